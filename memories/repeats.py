"""Tells which messages of a transcript are stored already."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from memories.models import Memory
from memories.writing import Draft

_ON_ARRIVAL = timedelta(minutes=10)


def words_of(message: Draft | Memory) -> tuple[str | None, str | None, str]:
    return message.role, message.speaker, message.content


def _is_same(sent: Draft, stored: Memory) -> bool:
    if sent.external_id and stored.external_id and sent.external_id != stored.external_id:
        return False
    return words_of(sent) == words_of(stored) and sent.timestamp in (None, stored.timestamp)


def continues(
    sent: Sequence[Draft], title: str, stored: Sequence[Memory], stored_title: str, *, is_import: bool
) -> bool:
    """Whether two transcripts that have no id, and open with the same words, are of one conversation."""
    if not all(map(_is_same, sent, stored)):
        # All that is stored is in the file, so the difference is a forgotten message that is being brought back.
        return is_import and len(stored) > 1 and len(sent) - len(unseen(sent, stored, is_import=True)) >= len(stored)
    is_renamed = is_import and (min(len(sent), len(stored)) > 1 or any(each.timestamp for each in sent[: len(stored)]))
    return stored_title in (title, "") or is_renamed


def unseen(sent: Sequence[Draft], stored: Sequence[Memory], *, is_import: bool) -> list[int]:
    """The places of the new ones. A message is known by its external id, else by its words and time or place."""
    by_words: dict[tuple, list[Memory]] = {}
    for memory in stored:
        by_words.setdefault(words_of(memory), []).append(memory)
    # Words alone identify a message only in a resend. Sent by itself, a second "ok" is a new message.
    replayed = len(sent) if is_import else _replayed(sent, stored)
    external_ids = {memory.external_id for memory in stored}
    places = []
    for index, message in enumerate(sent):
        candidates = by_words.get(words_of(message), []) if index < replayed or message.timestamp else []
        twin = next((at for at, memory in enumerate(candidates) if _is_same(message, memory)), None)
        if twin is not None:
            del candidates[twin]
        elif not (message.external_id and message.external_id in external_ids):
            places.append(index)
        external_ids.add(message.external_id)
    unmatched = [memory for each in by_words.values() for memory in each]
    return _not_heard_live(sent, places, unmatched) if is_import else places


def _not_heard_live(sent: Sequence[Draft], places: Sequence[int], stored: Sequence[Memory]) -> list[int]:
    """Live chat gives a message no id, and the time of its arrival, so the client's export agrees only in its words."""
    heard = Counter(
        (memory.role, *memory.content.split())
        for memory in stored
        if not memory.external_id and abs(memory.created_at - memory.timestamp) < _ON_ARRIVAL
    )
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
    if stored and all(map(_is_same, sent[:opening], stored)):
        return len(sent)
    for start in range(len(stored)):
        overlap = min(len(sent), len(stored) - start)
        reaches_the_end = start + overlap == len(stored)
        if (reaches_the_end or overlap > 1) and all(_is_same(sent[i], stored[start + i]) for i in range(overlap)):
            return overlap
    # Its opening was deleted since, but most of the rest is here.
    known = {words_of(memory) for memory in stored}
    return len(sent) if sum(words_of(message) in known for message in sent) > max(len(stored) / 2, 1) else 0
