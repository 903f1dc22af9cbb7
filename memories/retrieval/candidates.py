"""Gathers the memories worth ranking, with all that the signals need to know about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
from django.db import connection
from django.db.models import Q
from numpy.typing import NDArray

from accounts.access import Scope
from inference.encoder import QueryVector
from inference.runtime import Floats
from memories.indexing.entries import vector_literal
from memories.models import MemoryType
from memories.retrieval import bm25, vectors
from memories.retrieval.bm25 import Ids, Matches, Sizes
from memories.retrieval.question import Question
from memories.retrieval.stopwatch import Stopwatch
from memories.selectors import visible_memories
from memories.text.dates import Period

REACH = 2  # how many messages before and after a candidate are its neighbours
SEARCHED_TYPES = tuple(kind for kind in MemoryType.values if kind != MemoryType.SUMMARY)
YEARS_MEANT = 10  # how far back a date without a year is looked for
_MOST_IN_PERIOD = 2000  # the newest; the other sources of candidates cover the rest

_ROWS = f"""
    WITH wanted AS (
        SELECT unnest(%(seeds)s::bigint[]) AS id
        UNION
        SELECT neighbour.id FROM memories_memory seed, LATERAL (
            SELECT id FROM memories_memory WHERE conversation_id = seed.conversation_id
            AND position BETWEEN seed.position - {REACH} AND seed.position + {REACH} OFFSET 0
        ) AS neighbour WHERE seed.id = ANY(%(widened)s::bigint[])
    )
    SELECT m.id, coalesce(m.conversation_id, 0), coalesce(m.position, 0), date_part('epoch', m.timestamp),
           m.length, m.traits, coalesce(best.ordinal, 0), -best.distance, m.type, m.role, m.speaker
    FROM wanted, LATERAL (SELECT * FROM memories_memory WHERE id = wanted.id OFFSET 0) AS m
    LEFT JOIN LATERAL (
        SELECT ordinal, CASE WHEN encoder = %(encoder)s THEN vector <#> (SELECT %(vector)s::halfvec) END AS distance
        FROM memories_passage WHERE memory_id = m.id ORDER BY distance LIMIT 1
    ) AS best ON true
    WHERE m.workspace_id = ANY(%(workspaces)s) AND m.type = ANY(%(types)s) AND m.indexed ORDER BY m.id
"""


@dataclass(frozen=True)
class Sources:
    """How many candidates to take from where, for a given number of results."""

    keyword: int = 0
    semantic: int = 0
    widened: int = 0  # how many of the best of each bring their neighbours along
    dated: int = 0  # from inside the period that the question names


@dataclass(frozen=True)
class Pool:
    """The candidates as columns, in order of id."""

    question: Question
    vector: QueryVector
    now: datetime
    sizes: Sizes
    matches: Matches
    ids: Ids
    conversation: Ids  # 0 outside a conversation
    position: Ids
    seconds: Floats
    length: Ids
    traits: Ids
    nearest_passage: Ids
    cosine: Floats  # NaN where the current encoder has not embedded it yet
    types: Sequence[str]
    roles: Sequence[str | None]
    speakers: Sequence[str | None]

    def __len__(self) -> int:
        return len(self.ids)

    def rows_of(self, memory_ids: Ids) -> tuple[Ids, NDArray[np.bool_]]:
        """The rows of those of these memories that are in the pool, and which those are."""
        rows = np.minimum(np.searchsorted(self.ids, memory_ids), len(self) - 1)
        present = self.ids[rows] == memory_ids
        return rows[present], present

    def keyword_scores(self, matches: Matches) -> tuple[Floats, Ids]:
        """Each candidate's BM25 score, and the passage that earned it."""
        memories, passages, scores = matches.best_passages()
        rows, present = self.rows_of(memories)
        own_scores, own_passages = np.zeros(len(self)), self.nearest_passage.copy()
        own_scores[rows], own_passages[rows] = scores[present], passages[present]
        return own_scores, own_passages

    @cached_property
    def neighbours(self) -> dict[int, Ids]:
        """For each step within REACH, the row of the message that far away, or -1."""
        places = self.conversation << 32 | self.position
        order = np.argsort(places)
        found = {}
        for step in (*range(-REACH, 0), *range(1, REACH + 1)):
            rows = order[np.minimum(np.searchsorted(places[order], places + step), len(self) - 1)]
            found[step] = np.where((places[rows] == places + step) & (self.conversation > 0), rows, -1)
        return found


def occurrences(period: Period) -> list[tuple[datetime, datetime]]:
    return [period.years_earlier(years) for years in range(YEARS_MEANT if period.yearless else 1)]


def _ids_where(scope: Scope, condition: Q, most: int | None = None) -> Ids:
    rows = visible_memories(scope).filter(condition, indexed=True).order_by("-timestamp", "-pk")
    return np.array(rows.values_list("pk", flat=True)[:most], dtype=np.int64)


def _ids_in_period(scope: Scope, period: Period, types: Sequence[str]) -> Ids:
    ranges = [Q(timestamp__gte=start, timestamp__lt=end) for start, end in occurrences(period)]
    return _ids_where(scope, Q(*ranges, _connector=Q.OR) & Q(type__in=types), _MOST_IN_PERIOD)


def gather(
    scope: Scope,
    question: Question,
    vector: QueryVector,
    *,
    sources: Sources,
    types: Sequence[str],
    now: datetime,
    stopwatch: Stopwatch,
) -> Pool | None:
    """None if there is no candidate at all."""
    with stopwatch.stage("keyword"):
        sizes = bm25.index_sizes(scope)
        if not sizes.total:
            return None
        matches = bm25.match(sizes, [*question.terms, *question.side_terms])
        subject = matches.of(question.terms) if question.terms else matches
        among = None if types == SEARCHED_TYPES else _ids_where(scope, Q(type__in=types))
        ranked = [subject.top(sources.keyword, among)]
    with stopwatch.stage("vector"):
        if sources.semantic:
            ranked.append(vectors.nearest(sizes, vector, sources.semantic, among))
        if sources.dated and question.period and len(dated := _ids_in_period(scope, question.period, types)):
            ranked += [subject.top(sources.dated, dated), vectors.nearest(sizes, vector, sources.dated, dated)]
            if question.is_only_a_period:
                ranked.append(dated[: sources.dated])
    with stopwatch.stage("candidates"):
        seeds, widened = np.concatenate(ranked), np.concatenate([ids[: sources.widened] for ids in ranked])
        return _pool(scope, question, vector, now, sizes, matches, types, seeds.tolist(), widened.tolist())


def with_more(scope: Scope, pool: Pool, memory_ids: Sequence[int], types: Sequence[str]) -> Pool:
    seeds = [*pool.ids.tolist(), *memory_ids]
    return _pool(scope, pool.question, pool.vector, pool.now, pool.sizes, pool.matches, types, seeds, []) or pool


def _pool(
    scope: Scope,
    question: Question,
    vector: QueryVector,
    now: datetime,
    sizes: Sizes,
    matches: Matches,
    types: Sequence[str],
    seeds: list[int],
    widened: list[int],
) -> Pool | None:
    with connection.cursor() as cursor:
        cursor.execute(
            _ROWS,
            {
                "seeds": seeds,
                "widened": widened,
                "encoder": vector.encoder,
                "vector": vector_literal(vector.values),
                "workspaces": scope.workspace_ids,
                "types": list(types),
            },
        )
        rows = cursor.fetchall()
    if not rows:
        return None
    ids, conversation, position, seconds, length, traits, passage, cosine, kinds, roles, speakers = zip(
        *rows, strict=True
    )
    return Pool(
        question,
        vector,
        now,
        sizes,
        matches,
        ids=np.array(ids),
        conversation=np.array(conversation),
        position=np.array(position),
        seconds=np.array(seconds),
        length=np.array(length),
        traits=np.array(traits),
        nearest_passage=np.array(passage),
        cosine=np.array(cosine, dtype=float),
        types=kinds,
        roles=roles,
        speakers=speakers,
    )
