"""Nearest passages by pgvector: an exact scan, or the workspace's own HNSW index where it is large."""

from typing import Any

import numpy as np
from django.db import connection, transaction

from inference.encoder import QueryVector
from memories.indexing import hnsw
from memories.indexing.entries import vector_literal
from memories.retrieval.bm25 import Ids, Sizes

# Vectors have unit length, so the inner product is the cosine. The subquery keeps the planner off any index.
_EXACT = """
    SELECT memory_id, vector <#> (SELECT %(vector)s::halfvec) AS distance FROM memories_passage
    WHERE {where} AND encoder = %(encoder)s ORDER BY distance LIMIT %(passages)s
"""
# The index serves only this shape: its own expression, ascending, with a limit.
_APPROXIMATE = """
    SELECT memory_id, vector::halfvec({dimensions}) <#> %(vector)s::halfvec({dimensions}) AS distance
    FROM memories_passage WHERE workspace_id = {workspace} AND encoder = %(encoder)s
    ORDER BY distance LIMIT %(passages)s
"""
_TUNING = "SELECT set_config('hnsw.ef_search', %s, true), set_config('hnsw.iterative_scan', 'relaxed_order', true)"
_MOST_PASSAGES = 20_000


def nearest(sizes: Sizes, query: QueryVector, count: int, among: Ids | None = None) -> Ids:
    """Up to `count` memories, nearest first. `among` must already be within the scope."""
    passages = count + count // 2
    while True:
        found = _nearest_passages(sizes, query, passages, among)
        memories = list(dict.fromkeys(found))
        # One long memory can fill the list with its passages; then look further.
        if len(memories) >= count or len(found) < passages or passages >= _MOST_PASSAGES:
            return np.array(memories[:count], dtype=np.int64)
        passages *= 4


def _nearest_passages(sizes: Sizes, query: QueryVector, passages: int, among: Ids | None) -> list[int]:
    parameters: dict[str, Any] = {
        "vector": vector_literal(query.values),
        "encoder": query.encoder,
        "passages": passages,
    }
    large = [workspace for workspace, size in sizes.passages.items() if size >= hnsw.LARGE and among is None]
    scans = [_APPROXIMATE.format(dimensions=len(query.values), workspace=int(workspace)) for workspace in large]
    if among is not None:
        parameters["among"] = among.tolist()
        scans.append(_EXACT.format(where="memory_id = ANY(%(among)s)"))
    elif len(large) < len(sizes.passages):
        parameters["small"] = [workspace for workspace in sizes.passages if workspace not in large]
        scans.append(_EXACT.format(where="workspace_id = ANY(%(small)s)"))
    union = " UNION ALL ".join(f"({scan})" for scan in scans)
    statement = f"SELECT memory_id FROM ({union}) AS scans ORDER BY distance, memory_id DESC LIMIT %(passages)s"
    with connection.cursor() as cursor:
        if large:
            with transaction.atomic():
                cursor.execute(_TUNING, [str(min(max(passages, 100), 1000))])
                cursor.execute(statement, parameters)
        else:
            cursor.execute(statement, parameters)
        return [memory_id for (memory_id,) in cursor.fetchall()]
