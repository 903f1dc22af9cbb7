"""Nearest passages or statements by pgvector: an exact scan, or the workspace's own HNSW index where it is large."""

from typing import Any

import numpy as np
from psycopg import sql

from core.db import Ids, fetch
from inference.encoder import QueryVector
from memories.indexing import hnsw
from memories.retrieval.bm25 import Sizes

PASSAGES, STATEMENTS = "memories_passage", "memories_statement"
LASTING = f"(SELECT * FROM {STATEMENTS} WHERE kind IN ('preference', 'attribute', 'relation')) AS lasting"
# Vectors have unit length, so the inner product is the cosine. The subquery keeps the planner off any index.
_DISTANCE = "vector <#> (SELECT %(vector)s::halfvec) AS distance"
_BEST = "ORDER BY distance LIMIT %(passages)s::int"
# The workspaces are written out, since the best plan depends on their share of the table.
_OF_WORKSPACES = f"""
    SELECT memory_id, {_DISTANCE} FROM {{table}} WHERE workspace_id IN ({{small}}) AND encoder = {{encoder}} {_BEST}
"""
_OF_MEMORIES = f"""
    SELECT memory_id, {_DISTANCE} FROM unnest(%(among)s::bigint[]) AS wanted,
    LATERAL (SELECT * FROM {{table}} WHERE memory_id = wanted OFFSET 0) AS p
    WHERE encoder = %(encoder)s::text {_BEST}
"""
# The index serves only this form: its own expression and condition, ascending, with a limit. The subquery sets
# the options for this one statement, which saves the three round trips of a transaction.
_APPROXIMATE = """
    SELECT memory_id, vector::halfvec({dimensions}) <#> (SELECT %(vector)s::halfvec({dimensions})) AS distance
    FROM {table} WHERE workspace_id = {workspace} AND encoder = {encoder} AND (
        SELECT set_config('hnsw.ef_search', '{breadth}', true)
            || set_config('hnsw.iterative_scan', 'relaxed_order', true)
    ) IS NOT NULL ORDER BY distance LIMIT {passages}
"""
_EF_SEARCH = 100
_MAX_PASSAGES = 20_000


def nearest(sizes: Sizes, query: QueryVector, count: int, among: Ids | None = None, table: str = PASSAGES) -> Ids:
    """Up to `count` memories, nearest first. `among` must already be within the scope."""
    passages = count + count // 2 if table == PASSAGES else 2 * count
    while True:
        found = _nearest_rows(table, sizes, query, passages, among)
        memories = list(dict.fromkeys(found))
        # One long memory can fill the list with its passages; then look further.
        if len(memories) >= count or len(found) < passages or passages >= _MAX_PASSAGES:
            return np.array(memories[:count], dtype=np.int64)
        passages *= 4


def _nearest_rows(table: str, sizes: Sizes, query: QueryVector, passages: int, among: Ids | None) -> list[int]:
    parameters: dict[str, Any] = {"vector": query.literal, "encoder": query.encoder, "passages": passages}
    large = [workspace for workspace, size in sizes.passages.items() if size >= hnsw.LARGE and among is None]
    scans = [_approximate(table, workspace, query, passages) for workspace in large]
    if among is not None:
        parameters["among"] = among
        scans.append(_OF_MEMORIES.format(table=table))
    elif len(large) < len(sizes.passages):
        small = ", ".join(str(int(workspace)) for workspace in sorted(sizes.passages.keys() - large))
        scans.append(_OF_WORKSPACES.format(table=table, small=small, encoder=_quoted(query.encoder)))
    union = " UNION ALL ".join(f"({scan})" for scan in scans)
    statement = f"SELECT memory_id FROM ({union}) AS scans ORDER BY distance, memory_id DESC"
    return [memory_id for (memory_id,) in fetch(statement, parameters, binary=True)[:passages]]


def _quoted(name: str) -> str:
    return sql.quote(name).replace("%", "%%")


def _approximate(table: str, workspace: int, query: QueryVector, passages: int) -> str:
    return _APPROXIMATE.format(
        table=table,
        dimensions=len(query.values),
        workspace=int(workspace),
        encoder=_quoted(query.encoder),
        breadth=min(max(passages, _EF_SEARCH), 1000),
        passages=int(passages),
    )
