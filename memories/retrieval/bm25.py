"""Okapi BM25 over the postings table (Robertson and Zaragoza, 2009), with Lucene's never-negative IDF.

The unit is the passage, and a memory scores as its best passage. Statistics come from the scope alone, so nobody's
ranking depends on, or reveals, what somebody else has stored.

So that a search costs little more as the store grows, the rarest terms are read first, up to MAX_POSTINGS postings.
The commoner ones, which weigh least, are then looked up only for the candidates, much as in MaxScore (Turtle and
Flood, 1995).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from accounts.access import Scope
from core.db import Ids, fetch, unpack_ids
from inference.runtime import Floats
from nlp.terms import speaker_term

K1 = 1.2
B = 0.5
MAX_TERMS = 32  # of a longer query, the rarest are kept
MAX_POSTINGS = 6000  # postings
_COUNTED_TERMS = 2000
_COMMON = 200  # postings; choosing the rarest terms needs no count beyond this

_IN_SCOPE = "FROM memories_posting WHERE workspace_id = ANY(%(workspaces)s::bigint[])"
_PACKED = """
    array_send(array_agg(memory_id << 16 | passage)) AS places,
    array_send(array_agg(frequency::bigint << 16 | length)) AS figures
"""
_COLUMNS = "memory_id, passage, frequency, length"
_SIZES = """
    SELECT ARRAY[workspace_id, passages, terms] FROM memories_indexsize
    WHERE workspace_id = ANY(%(workspaces)s::bigint[]) AND passages > 0
"""
_COUNT = f"(SELECT count(*) FROM (SELECT {_IN_SCOPE} AND term = {{}} {{}}) AS _)"
_POSTINGS = f"""
    WITH counted AS MATERIALIZED (
        SELECT term, place, {{held}} AS held, {{spoken}} AS spoken
        FROM unnest(%(terms)s::text[], %(spoken)s::text[]) WITH ORDINALITY AS wanted (term, said, place)
    ), planned AS (
        SELECT *, %(most)s::bigint AS most, sum(held) OVER (
            ORDER BY held > 0, place > %(first)s::int, held, place
        ) AS so_far FROM counted
    )
    SELECT ARRAY({_SIZES}), held, spoken, so_far <= most, places, figures FROM planned, LATERAL (
        SELECT {_PACKED} FROM (
            SELECT {_COLUMNS} {_IN_SCOPE} AND term = planned.term AND held > 0 AND so_far <= greatest(most, held)
            ORDER BY workspace_id DESC, memory_id DESC LIMIT most
        ) AS _
    ) AS postings ORDER BY place
"""
_COUNTING_ALL = _POSTINGS.format(held=_COUNT.format("wanted.term", ""), spoken=_COUNT.format("said", ""))
_COUNTING_SOME = _POSTINGS.format(
    held=_COUNT.format("wanted.term", "LIMIT %(most)s::bigint + 1"),
    spoken=_COUNT.format("said", "LIMIT %(most)s::bigint"),
)
# The order leads the planner to the covering index, where a term's postings lie together.
_OF_SOME = f"""
    SELECT places, figures FROM unnest(%(terms)s::text[]) WITH ORDINALITY AS wanted (term, place), LATERAL (
        SELECT {_PACKED} FROM (
            SELECT {_COLUMNS} {_IN_SCOPE} AND term = wanted.term AND memory_id = ANY(%(ids)s::bigint[])
            ORDER BY workspace_id, memory_id
        ) AS _
    ) AS postings ORDER BY place
"""
_RAREST = f"""
    SELECT wanted.term FROM unnest(%(terms)s::text[]) AS wanted (term),
    LATERAL (SELECT count(*) AS held FROM (SELECT {_IN_SCOPE} AND term = wanted.term LIMIT {_COMMON}) AS _) AS counted
    WHERE held > 0 ORDER BY held, wanted.term LIMIT {MAX_TERMS}
"""


@dataclass(frozen=True)
class Sizes:
    passages: dict[int, int]  # by workspace
    terms: int

    @property
    def total(self) -> int:
        return sum(self.passages.values())


@dataclass(frozen=True)
class Matches:
    """Postings of some terms, a row for each, with their share of the BM25 score."""

    sizes: Sizes
    terms: tuple[str, ...]
    idf: Floats
    is_speaker: NDArray[np.bool_]
    term: Ids
    memory: Ids
    passage: Ids
    weight: Floats
    unread: frozenset[str] = frozenset()  # terms whose postings were read only in part

    @cached_property
    def is_whole(self) -> NDArray[np.bool_]:
        return np.array([term not in self.unread for term in self.terms], dtype=bool)

    @property
    def speakers(self) -> set[str]:
        """The terms that name someone who speaks in the scope."""
        return set(compress(self.terms, self.is_speaker))

    def of(self, terms: Sequence[str]) -> "Matches":
        wanted = set(terms)
        if wanted.issuperset(self.terms):
            return self
        chosen = np.array([term in wanted for term in self.terms], dtype=bool)
        kept = self.where(chosen[self.term])
        return replace(
            kept,
            terms=tuple(term for term in self.terms if term in wanted),
            idf=self.idf[chosen],
            is_speaker=self.is_speaker[chosen],
            term=(np.cumsum(chosen) - 1)[kept.term],
        )

    def where(self, rows: NDArray[np.bool_]) -> "Matches":
        return replace(self, **{name: getattr(self, name)[rows] for name in _OF_A_POSTING})

    @property
    def is_absent(self) -> NDArray[np.bool_]:
        """For each term, whether no text in the scope holds it."""
        return self.is_whole & (np.bincount(self.term, minlength=len(self.terms)) == 0)

    @cached_property
    def _best_passages(self) -> tuple[Ids, Ids, Floats]:
        places = self.memory << 16 | self.passage
        order = np.argsort(places, kind="stable")  # a stable sort merges the terms' sorted runs
        starts = _starts(places[order])
        keys, scores = places[order[starts]], np.add.reduceat(self.weight[order], starts)
        if self.passage.any():
            best_first = np.lexsort((-scores, keys >> 16))
            best = best_first[_starts(keys[best_first] >> 16)]
            keys, scores = keys[best], scores[best]
        return keys >> 16, keys & 0xFFFF, scores

    def best_passages(self) -> tuple[Ids, Ids, Floats]:
        """Every matching memory in order of id, its best passage, and that passage's score."""
        return self._best_passages

    def top(self, count: int, among: Ids | None = None) -> Ids:
        memories, _, scores = self.best_passages()
        if among is not None:
            allowed = np.isin(memories, among)
            memories, scores = memories[allowed], scores[allowed]
        if len(scores) > count > 0:
            contending = scores >= np.partition(scores, -count)[-count]
            memories, scores = memories[contending], scores[contending]
        return memories[np.lexsort((-memories, -scores))[:count]]


_OF_A_POSTING = ("term", "memory", "passage", "weight")


def _starts(ordered: Ids) -> Ids:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(ordered)])


def _postings(sizes: Sizes, idf: Floats, terms: Ids, packed: Sequence[Sequence[bytes | None]]) -> dict[str, Any]:
    places, figures = ([unpack_ids(row[column]) for row in packed] for column in (-2, -1))
    term = np.repeat(terms, [len(each) for each in places])
    place, figure = (np.concatenate([*arrays, np.zeros(0, np.int64)]) for arrays in (places, figures))
    frequency = figure >> 16
    relative_length = (figure & 0xFFFF) * (sizes.total / max(sizes.terms, 1))
    weight = idf[term] * frequency * (K1 + 1) / (frequency + K1 * (1 - B + B * relative_length))
    return dict(zip(_OF_A_POSTING, (term, place >> 16, place & 0xFFFF, weight), strict=True))


def match(scope: Scope, terms: Sequence[str], *, first: int = 0, roughly: int | None = None) -> Matches:
    """The first `first` terms are read before the others, however common they are.

    With `roughly`, no more postings than that are read or counted, so the terms left unread have no true IDF.
    """
    within = {"workspaces": np.array(scope.workspace_ids)}
    if len(terms) > MAX_TERMS:
        edges = [*terms[: _COUNTED_TERMS // 2], *terms[_COUNTED_TERMS // 2 :][-_COUNTED_TERMS // 2 :]]
        terms, first = [term for (term,) in fetch(_RAREST, within | {"terms": edges})], 0
    wanted = {"terms": [*terms], "spoken": [*map(speaker_term, terms)], "first": first, "most": roughly or MAX_POSTINGS}
    found = fetch(_COUNTING_SOME if roughly else _COUNTING_ALL, within | wanted, binary=True) if terms else []
    # The sizes come with every term's row.
    totals = found[0][0] if found else [row for (row,) in fetch(_SIZES, within, binary=True)]
    sizes = Sizes({workspace: passages for workspace, passages, _ in totals}, sum(row[2] for row in totals))
    held, spoken = (np.array([row[column] for row in found], dtype=np.int64) for column in (1, 2))
    unread = frozenset(term for term, row in zip(terms, found, strict=True) if not row[3])
    # A speaker's name counts as a term of each of their messages.
    holders = np.minimum(held + spoken, sizes.total)
    idf = np.log1p((sizes.total - holders + 0.5) / (holders + 0.5))
    postings = _postings(sizes, idf, np.arange(len(terms)), found)
    return Matches(sizes, tuple(terms), idf, spoken > 0, **postings, unread=unread)


def completed(matches: Matches, memory_ids: Ids) -> Matches:
    """Add these memories' postings for the terms that were read only in part."""
    if matches.unread.isdisjoint(matches.terms):
        return matches
    sizes, unread = matches.sizes, np.flatnonzero(~matches.is_whole)
    wanted = {"workspaces": np.array([*sizes.passages]), "terms": [matches.terms[i] for i in unread], "ids": memory_ids}
    added = _postings(sizes, matches.idf, unread, fetch(_OF_SOME, wanted, binary=True))
    kept = matches.where(matches.is_whole[matches.term])
    joined: dict[str, Any] = {name: np.concatenate([getattr(kept, name), added[name]]) for name in added}
    return replace(kept, **joined)


def top_among(matches: Matches, count: int, among: Ids | None, enough: int) -> Ids:
    """If a filter leaves too few of the postings that were read, also read those of the memories that pass it."""
    found = matches.top(count, among)
    if among is None or len(found) >= enough:
        return found
    return completed(matches, among).top(count, among)
