"""Tells which new files are missing ones under another name."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from rapidfuzz.fuzz import ratio

from kos.folders.models import SyncedFile
from kos.folders.scanning import Found
from transfer.readers.vaults import is_markdown

_LIKENESS = 0.5
_COMMON = 50  # files; what more of them share is a template, and tells nothing

Missing = tuple[str, SyncedFile]  # with its name, which is empty if nothing stored has it


def likeness(one: Sequence[int], other: Sequence[int]) -> float:
    return len(set(one) & set(other)) / max(len(one), len(other), 1)


def is_same_file(row: SyncedFile, file: Found) -> bool:
    return bool(file.sketch) and (row.digest == file.digest or likeness(row.sketch, file.sketch) >= _LIKENESS)


def _kind(name: str) -> str:
    return ".md" if is_markdown(name) else PurePosixPath(name).suffix.lower()


def _candidates(missing: Sequence[Missing], new: Sequence[Found]) -> Iterator[tuple[float, int, Found]]:
    by_digest, by_hash = defaultdict(list), defaultdict(list)
    for at, (_, row) in enumerate(missing):
        is_recent = row.state != SyncedFile.State.DELETED  # a file deleted earlier must come back as it was
        if row.digest and (is_recent or row.sketch):
            by_digest[row.digest].append(at)
        for each in row.sketch if is_recent else ():
            by_hash[each].append(at)
    for file in new:
        yield from ((2.0, at, file) for at in by_digest[file.digest])
        for at in Counter(at for each in file.sketch if len(by_hash[each]) <= _COMMON for at in by_hash[each]):
            if (score := likeness(missing[at][1].sketch, file.sketch)) >= _LIKENESS:
                yield score, at, file


def renames(missing: Sequence[Missing], new: Sequence[Found]) -> list[tuple[str, SyncedFile, Found]]:
    """The same bytes count first, then the most similar text, and among equals the most similar name."""

    def rank(candidate: tuple[float, int, Found]) -> tuple[float, bool, float]:
        score, at, file = candidate
        name = missing[at][0]
        return score, name.rpartition("/")[2] == file.name.rpartition("/")[2], ratio(name, file.name)

    pairs, taken = {}, set()
    for _, at, file in sorted(_candidates(missing, new), key=rank, reverse=True):
        name, row = missing[at]
        if at not in taken and file.name not in pairs and (not name or _kind(name) == _kind(file.name)):
            pairs[file.name] = name, row, file
            taken.add(at)
    return [pairs[name] for name in sorted(pairs)]
