"""Marks where two texts differ, word by word."""

import re
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import LCSseq

_PIECE = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\s+|.", re.DOTALL)
_SHOWN = 3000  # characters


@dataclass(frozen=True)
class Stretch:
    text: str
    differs: bool


def _stretches(pieces: list[str], shared: set[int], is_cut: bool) -> list[Stretch]:
    differs = [place not in shared and not piece.isspace() for place, piece in enumerate(pieces)]
    for place in range(1, len(pieces) - 1):  # one mark for a run of words
        differs[place] |= pieces[place].isspace() and differs[place - 1] and differs[place + 1]
    runs = groupby(zip(pieces, differs, strict=True), lambda pair: pair[1])
    found = [Stretch("".join(piece for piece, _ in run), flag) for flag, run in runs]
    return [*found, Stretch(" …", False)] if is_cut else found


def differences(first: str, second: str) -> tuple[list[Stretch], list[Stretch]]:
    sides = [_PIECE.findall(text[:_SHOWN]) for text in (first, second)]
    places = [[place for place, piece in enumerate(pieces) if not piece.isspace()] for pieces in sides]
    ours, theirs = ([pieces[place].lower() for place in own] for pieces, own in zip(sides, places, strict=True))
    blocks = LCSseq.editops(ours, theirs).as_matching_blocks()
    left = {places[0][block.a + step] for block in blocks for step in range(block.size)}
    right = {places[1][block.b + step] for block in blocks for step in range(block.size)}
    return _stretches(sides[0], left, len(first) > _SHOWN), _stretches(sides[1], right, len(second) > _SHOWN)
