"""Tombstones for the sentences that were forgotten from a page or document. Its file still has them."""

from collections.abc import Collection, Iterable, Sequence

from memories.deletion import tombstones
from memories.models import Mark
from nlp.passages import sentences

_ANY = ""  # marks a memory that has lost some sentence
_SHORTEST = 4  # characters; not the number of a list item


def _mark(memory_id: int, sentence: str) -> str:
    return tombstones.keyed_hash("sentence", memory_id, sentence)


def leave(edits: Iterable[tuple[int, int, str, str]]) -> None:
    """Each is an owner's id, a memory's id, the text that is forgotten, and the text that stays."""
    marks = []
    for owner_id, memory_id, old, new in edits:
        staying = {_mark(memory_id, each) for each in sentences(new)}
        if lost := {_mark(memory_id, each) for each in sentences(old) if len(each) >= _SHORTEST} - staying:
            marks += [Mark(owner_id=owner_id, digest=each) for each in (*lost, _mark(memory_id, _ANY))]
    Mark.objects.bulk_create(marks, ignore_conflicts=True)


def having_lost(owner_ids: Sequence[int], memory_ids: Iterable[int]) -> set[int]:
    digests = {_mark(pk, _ANY): pk for pk in memory_ids}
    return {digests[each] for each in tombstones.marked(owner_ids, list(digests))} if digests else set()


def without_forgotten(owner_ids: Sequence[int], memory_ids: Collection[int], text: str) -> str:
    """The text less the sentences that were forgotten from those memories."""
    digests = {_mark(pk, each): each for pk in memory_ids for each in sentences(text)}
    marked = tombstones.marked(owner_ids, list(digests)) if digests else set()
    if not marked:
        return text
    lines = []
    for line in text.splitlines(keepends=True):
        gone = [each for each in sentences(line) if any(_mark(pk, each) in marked for pk in memory_ids)]
        for each in gone:
            before, _, after = line.partition(each)
            line = before + after.lstrip(" ")
        lines += [line] if not gone or any(map(str.isalpha, line)) else []
    return "".join(lines)
