"""Okapi BM25 over the postings table (Robertson and Zaragoza, 2009), with Lucene's never-negative IDF.

The unit is the passage, and a memory scores as its best passage. Statistics come from the scope alone, so nobody's
ranking depends on, or reveals, what somebody else has stored.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from accounts.access import Scope
from inference.runtime import Floats
from memories.text.terms import speaker_term

K1 = 1.2
B = 0.5
MOST_TERMS = 32  # of a longer query, the rarest are kept
_COUNTED_TERMS = 2000
_COMMON = 200  # postings; choosing the rarest terms needs no count beyond this

Ids = NDArray[np.int64]

_ROW = np.dtype(
    [("memory", ">i8"), ("conversation", ">i8"), ("passage", ">i2"), ("frequency", ">i2"), ("length", ">i2")]
)
_IN_SCOPE = "FROM memories_posting WHERE workspace_id = ANY(%(workspaces)s)"
# Each term's postings come as one packed value: building a Python tuple for each would take ten times as long.
_POSTINGS = f"""
    SELECT (
        SELECT string_agg(int8send(memory_id) || int8send(conversation_id) || int2send(passage)
                          || int2send(frequency) || int2send(length), '')
        {_IN_SCOPE} AND term = wanted.term
    ), (SELECT count(*) {_IN_SCOPE} AND term = wanted.spoken)
    FROM unnest(%(terms)s::text[], %(spoken)s::text[]) WITH ORDINALITY AS wanted (term, spoken, place)
    ORDER BY place
"""
_RAREST = f"""
    SELECT wanted.term FROM unnest(%(terms)s::text[]) AS wanted (term),
    LATERAL (SELECT count(*) AS held FROM (SELECT {_IN_SCOPE} AND term = wanted.term LIMIT {_COMMON}) AS _) AS counted
    WHERE held > 0 ORDER BY held, wanted.term LIMIT {MOST_TERMS}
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

    terms: tuple[str, ...]
    idf: Floats
    is_speaker: NDArray[np.bool_]
    term: Ids
    memory: Ids
    passage: Ids
    conversation: Ids
    weight: Floats

    def of(self, terms: Sequence[str]) -> "Matches":
        wanted = set(terms)
        chosen = np.array([term in wanted for term in self.terms], dtype=bool)
        rows = chosen[self.term]
        return Matches(
            tuple(term for term in self.terms if term in wanted),
            self.idf[chosen],
            self.is_speaker[chosen],
            (np.cumsum(chosen) - 1)[self.term[rows]],
            self.memory[rows],
            self.passage[rows],
            self.conversation[rows],
            self.weight[rows],
        )

    def best_passages(self) -> tuple[Ids, Ids, Floats]:
        """Every matching memory in order of id, its best passage, and that passage's score."""
        keys, inverse = np.unique(self.memory << 16 | self.passage, return_inverse=True)
        scores = np.bincount(inverse, self.weight, len(keys)).astype(float)
        order = np.lexsort((-scores, keys >> 16))
        memories, first = np.unique(keys[order] >> 16, return_index=True)
        return memories, keys[order][first] & 0xFFFF, scores[order][first]

    def top(self, count: int, among: Ids | None = None) -> Ids:
        memories, _, scores = self.best_passages()
        if among is not None:
            allowed = np.isin(memories, among)
            memories, scores = memories[allowed], scores[allowed]
        return memories[np.lexsort((-memories, -scores))[:count]]


def index_sizes(scope: Scope) -> Sizes:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT workspace_id, passages, terms FROM memories_indexsize "
            "WHERE workspace_id = ANY(%s) AND passages > 0",
            [scope.workspace_ids],
        )
        rows = cursor.fetchall()
    return Sizes({workspace: passages for workspace, passages, _ in rows}, sum(terms for *_, terms in rows))


def match(sizes: Sizes, terms: Sequence[str]) -> Matches:
    workspaces = list(sizes.passages)
    with connection.cursor() as cursor:
        if len(terms) > MOST_TERMS:
            edges = [*terms[: _COUNTED_TERMS // 2], *terms[_COUNTED_TERMS // 2 :][-_COUNTED_TERMS // 2 :]]
            cursor.execute(_RAREST, {"workspaces": workspaces, "terms": edges})
            terms = [term for (term,) in cursor.fetchall()]
        cursor.execute(_POSTINGS, {"workspaces": workspaces, "terms": [*terms], "spoken": [*map(speaker_term, terms)]})
        found = cursor.fetchall()
    rows = np.frombuffer(b"".join(packed or b"" for packed, _ in found), _ROW)
    held = np.array([len(packed or b"") // _ROW.itemsize for packed, _ in found], dtype=np.int64)
    spoken = np.array([count for _, count in found], dtype=np.int64)
    # A speaker's name belongs to each of their messages, so it is as common as they are talkative.
    holders = np.minimum(held + spoken, sizes.total)
    idf = np.log1p((sizes.total - holders + 0.5) / (holders + 0.5))
    term = np.repeat(np.arange(len(terms)), held)
    frequency = rows["frequency"].astype(float)
    relative_length = rows["length"].astype(float) * sizes.total / max(sizes.terms, 1)
    weight = idf[term] * frequency * (K1 + 1) / (frequency + K1 * (1 - B + B * relative_length))
    memory, passage, conversation = (rows[name].astype(np.int64) for name in ("memory", "passage", "conversation"))
    return Matches(tuple(terms), idf, spoken > 0, term, memory, passage, conversation, weight)
