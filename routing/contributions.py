"""What each signal added to the best candidates' scores, packed for a trace: about 1 KB, where JSON would take 15."""

import zlib
from collections.abc import Collection, Iterable
from functools import cache

import numpy as np

from memories.retrieval.explanation import score_parts
from memories.retrieval.pipeline import Ranking

EXPLAINED = 10  # of the best candidates
RETIRED = "retired"  # stands for the signals that a later version no longer has
_PART = np.dtype([("name", "<u4"), ("points", "<f2", EXPLAINED)])


@cache
def _checksum(name: str) -> int:
    return zlib.crc32(name.encode())


def pack(ranking: Ranking) -> bytes:
    rows = ranking.order[:EXPLAINED]
    parts = score_parts(ranking, rows)
    packed = np.zeros(len(parts), _PART)
    packed["name"] = [_checksum(name) for name in parts]
    packed["points"][:, : len(rows)] = list(parts.values())
    return packed[packed["points"].any(axis=1)].tobytes()


def without(packed: bytes, places: Collection[int]) -> bytes:
    """Removes the candidates at those places, counted from 0. The later ones move up."""
    parts = np.frombuffer(packed, _PART).copy()
    kept = parts["points"][:, [place for place in range(EXPLAINED) if place not in places]]
    parts["points"] = np.pad(kept, ((0, 0), (0, EXPLAINED - kept.shape[1])))
    return parts[parts["points"].any(axis=1)].tobytes()


def unpack(packed: bytes, names: Iterable[str]) -> list[dict[str, float]]:
    """For each of the first ten places, its points by signal."""
    known = {_checksum(name): name for name in names}
    places: list[dict[str, float]] = [{} for _ in range(EXPLAINED)]
    for part in np.frombuffer(packed, _PART):
        name = known.get(int(part["name"]), RETIRED)
        for place, points in zip(places, part["points"].tolist(), strict=True):
            place[name] = place.get(name, 0) + points
    return places
