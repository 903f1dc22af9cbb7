"""Tells which messages of a transcript are stored already."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from memories.models import Memory
from memories.services import Draft

_ON_ARRIVAL = timedelta(minutes=10)


def words_of(message: Draft | Memory) -> tuple[str | None, str | None, str]:
    return message.role, message.speaker, message.content


def is_same(sent: Draft, stored: Memory) -> bool:
    if sent.external_id and stored.external_id and sent.external_id != stored.external_id:
        return False
    return words_of(sent) == words_of(stored) and sent.timestamp in (None, stored.timestamp)


def unseen(sent: Sequence[Draft], stored: Sequence[Memory], *, is_import: bool) -> list[int]:
    """The places of the new ones. A message is known by its words, with its external id, its time or its place."""
    by_words: dict[tuple, list[Memory]] = {}
    for memory in stored:
        by_words.setdefault(words_of(memory), []).append(memory)
    # Words alone identify a message only in a resend. Sent by itself, a second "ok" is a new message.
    replayed = len(sent) if is_import else _replayed(sent, stored)
    named = {(memory.external_id, memory.content) for memory in stored}
    places = []
    for index, message in enumerate(sent):
        candidates = by_words.get(words_of(message), []) if index < replayed or message.timestamp else []
        twin = next((at for at, memory in enumerate(candidates) if is_same(message, memory)), None)
        if twin is not None:
            del candidates[twin]
        elif not (message.external_id and (message.external_id, message.content) in named):
            places.append(index)
        named.add((message.external_id, message.content))
    unmatched = [memory for each in by_words.values() for memory in each]
    return _not_heard_live(sent, places, unmatched) if is_import else places


def was_heard_live(memory: Memory) -> bool:
    """Live chat gives a message no id, and the time of its arrival, so the client's export agrees only in its words."""
    return not memory.external_id and abs(memory.created_at - memory.timestamp) < _ON_ARRIVAL


def _not_heard_live(sent: Sequence[Draft], places: Sequence[int], stored: Sequence[Memory]) -> list[int]:
    heard = Counter((memory.role, *memory.content.split()) for memory in stored if was_heard_live(memory))
    new = []
    for at in places:
        if heard and heard[words := (sent[at].role, *sent[at].content.split())]:
            heard[words] -= 1
        else:
            new.append(at)
    return new


def _replayed(sent: Sequence[Draft], stored: Sequence[Memory]) -> int:
    """How many of the sent messages may be repeats: all of a resend from the start, else the part that overlaps."""
    # A short part may well open as the conversation did, with another "continue", so its next message must agree too.
    opening = 1 if len(sent) >= len(stored) else 2
    if stored and all(map(is_same, sent[:opening], stored)):
        return len(sent)
    for start in range(len(stored)):
        overlap = min(len(sent), len(stored) - start)
        reaches_the_end = start + overlap == len(stored)
        if (reaches_the_end or overlap > 1) and all(is_same(sent[i], stored[start + i]) for i in range(overlap)):
            return overlap
    # Its opening was deleted since, but most of the rest is here.
    known = {words_of(memory) for memory in stored}
    return len(sent) if sum(words_of(message) in known for message in sent) > max(len(stored) / 2, 1) else 0
