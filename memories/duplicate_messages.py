"""Finds which messages of a transcript are already stored."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from memories.models import Memory
from memories.services import Draft

_ON_ARRIVAL = timedelta(minutes=10)


def message_key(message: Draft | Memory) -> tuple[str | None, str | None, str]:
    return message.role, message.speaker, message.content


def is_same(sent: Draft, stored: Memory) -> bool:
    if sent.external_id and stored.external_id and sent.external_id != stored.external_id:
        return False
    return message_key(sent) == message_key(stored) and sent.timestamp in (None, stored.timestamp)


def unseen(sent: Sequence[Draft], stored: Sequence[Memory], *, is_import: bool) -> list[int]:
    """The indexes of the new messages. A message is matched by its text, with its external id, time or position."""
    by_words: dict[tuple, list[Memory]] = {}
    for memory in stored:
        by_words.setdefault(message_key(memory), []).append(memory)
    # Words alone identify a message only in a resend. Sent by itself, a second "ok" is a new message.
    replayed = len(sent) if is_import else _replayed(sent, stored)
    named = {(memory.external_id, memory.content) for memory in stored}
    places = []
    for index, message in enumerate(sent):
        candidates = by_words.get(message_key(message), []) if index < replayed or message.timestamp else []
        twin = next((at for at, memory in enumerate(candidates) if is_same(message, memory)), None)
        if twin is not None:
            del candidates[twin]
        elif not (message.external_id and (message.external_id, message.content) in named):
            places.append(index)
        named.add((message.external_id, message.content))
    unmatched = [memory for each in by_words.values() for memory in each]
    return _without_live_copies(sent, places, unmatched) if is_import else places


def came_from_live_chat(memory: Memory) -> bool:
    """A message from live chat has no id and our own timestamp, so only its text matches an export."""
    return not memory.external_id and abs(memory.created_at - memory.timestamp) < _ON_ARRIVAL


def _without_live_copies(sent: Sequence[Draft], places: Sequence[int], stored: Sequence[Memory]) -> list[int]:
    live = Counter((memory.role, *memory.content.split()) for memory in stored if came_from_live_chat(memory))
    new = []
    for at in places:
        if live and live[words := (sent[at].role, *sent[at].content.split())]:
            live[words] -= 1
        else:
            new.append(at)
    return new


def _replayed(sent: Sequence[Draft], stored: Sequence[Memory]) -> int:
    """How many of the sent messages may be repeats: all of a resend from the start, else the overlapping part."""
    # A short fragment may begin like the conversation ("continue"), so its second message must match too.
    opening = 1 if len(sent) >= len(stored) else 2
    if stored and all(map(is_same, sent[:opening], stored)):
        return len(sent)
    for start in range(len(stored)):
        overlap = min(len(sent), len(stored) - start)
        reaches_the_end = start + overlap == len(stored)
        if (reaches_the_end or overlap > 1) and all(is_same(sent[i], stored[start + i]) for i in range(overlap)):
            return overlap
    # The opening was deleted, but most of the rest is stored.
    known = {message_key(memory) for memory in stored}
    return len(sent) if sum(message_key(message) in known for message in sent) > max(len(stored) / 2, 1) else 0
