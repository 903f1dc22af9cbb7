"""Reads statements for search: the nearest to a query, and those of given memories."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from accounts.access import Scope
from core.db import Ids, fetch
from inference.encoder import QueryVector, vector_literal
from inference.runtime import Floats

_SELECT = """
    SELECT s.id, s.memory_id, s.start, s."end", s.kind, s.topic, s.weight, s.subject, s.held_at, s.amount, s.unit,
           s.replaced_by_id IS NOT NULL, s.other_words,
           CASE WHEN s.encoder = %(encoder)s THEN -(s.vector <#> (SELECT %(vector)s::halfvec)) END AS cosine,
           CASE WHEN s.encoder = %(encoder)s THEN -(s.vector <#> (SELECT %(answer)s::halfvec)) END
"""
_IN_SCOPE = "s.workspace_id = ANY(%(workspaces)s::bigint[])"
_OF_MEMORIES = f"""
    {_SELECT} FROM unnest(%(ids)s::bigint[]) AS wanted,
    LATERAL (SELECT * FROM memories_statement WHERE memory_id = wanted OFFSET 0) AS s
    WHERE {_IN_SCOPE} ORDER BY s.memory_id, s.start
"""
_OF_KINDS = f"""
    {_SELECT} FROM memories_statement s
    WHERE {_IN_SCOPE} AND (s.kind = ANY(%(kinds)s::text[]) OR %(amounts)s::bool AND s.amount IS NOT NULL)
    AND %(topic)s::text IN ('', s.topic)
    AND s.held_at >= %(start)s::timestamptz AND s.held_at < %(end)s::timestamptz
    ORDER BY s.held_at DESC, s.id DESC LIMIT %(limit)s::int
"""


@dataclass(frozen=True)
class Match:
    """A statement, and how close it is to the query."""

    id: int
    memory_id: int
    start: int
    end: int
    kind: str
    topic: str
    weight: float
    subject: str
    held_at: datetime
    amount: Decimal | None
    unit: str
    is_outdated: bool
    other_words: str
    closeness: float  # the cosine as a z-score; 0 until the current encoder has embedded it
    likeness: float = 0.0  # the cosine with the likely answer, if one was given


def _matches(
    statement: str, scope: Scope, vector: QueryVector, answer: Floats | None = None, **parameters: Any
) -> list[Match]:
    parameters["answer"] = None if answer is None else vector_literal(answer)
    parameters |= {"workspaces": np.array(scope.workspace_ids), "encoder": vector.encoder, "vector": vector.literal}
    mean, spread = vector.background_mean, vector.background_spread
    return [
        Match(*row, closeness=0.0 if cosine is None else (cosine - mean) / spread, likeness=likeness or 0.0)  # type: ignore[misc]
        for *row, cosine, likeness in fetch(statement, parameters, binary=True)
    ]


def of_memories(
    scope: Scope, vector: QueryVector, memory_ids: Ids, answer: Floats | None = None
) -> dict[int, list[Match]]:
    """By memory, in the order of its text."""
    found = defaultdict(list)
    for match in _matches(_OF_MEMORIES, scope, vector, answer, ids=memory_ids):
        found[match.memory_id].append(match)
    return dict(found)


def newest(
    scope: Scope,
    vector: QueryVector,
    period: tuple[datetime, datetime],
    limit: int,
    kinds: Sequence[str],
    with_amounts: bool = False,
    topic: str = "",
) -> list[Match]:
    """Those of the kinds, and perhaps all that give an amount, newest first."""
    bounds = {"start": period[0], "end": period[1], "limit": limit, "topic": topic}
    return _matches(_OF_KINDS, scope, vector, None, kinds=[*map(str, kinds)], amounts=with_amounts, **bounds)
