"""Nearest passages or statements by pgvector: an exact scan, or the workspace's own HNSW index where it is large."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from psycopg import sql

from core.db import Ids, fetch
from inference.encoder import QueryVector
from memories.indexing import hnsw
from memories.retrieval.bm25 import Sizes

PASSAGES, STATEMENTS = "memories_passage", "memories_statement"
LASTING = f"(SELECT * FROM {STATEMENTS} WHERE kind IN ('preference', 'attribute', 'relation')) AS lasting"
# Vectors have unit length, so the inner product is the cosine. The subquery keeps the planner off any index.
_BEST = "SELECT memory_id, vector <#> (SELECT %(vector)s::halfvec) AS distance FROM {} ORDER BY distance LIMIT {{rows}}"
# The workspaces are written out, since the best plan depends on their share of the table.
_OF_WORKSPACES = _BEST.format("{table} WHERE workspace_id IN ({workspaces}) AND encoder = {encoder}")
_OF_MEMORIES = _BEST.format(
    "unnest(%({ids})s::bigint[]) AS wanted, LATERAL (SELECT * FROM {table} WHERE memory_id = wanted OFFSET 0) AS p "
    "WHERE encoder = {encoder}"
)
# The index serves only this form: its own expression and condition, ascending, with a limit. The subquery sets
# the options for this one statement, which saves the three round trips of a transaction.
_APPROXIMATE = """
    SELECT memory_id, vector::halfvec({dimensions}) <#> (SELECT %(vector)s::halfvec({dimensions})) AS distance
    FROM {table} WHERE workspace_id = {workspace} AND encoder = {encoder} AND (
        SELECT set_config('hnsw.ef_search', '{breadth}', true)
            || set_config('hnsw.iterative_scan', 'relaxed_order', true)
    ) IS NOT NULL ORDER BY distance LIMIT {rows}
"""
_MIN_BREADTH, _MAX_BREADTH = 60, 1000  # of HNSW's search
_MAX_ROWS = 20_000


@dataclass(frozen=True)
class Scan:
    count: int  # memories
    table: str = PASSAGES
    among: Ids | None = None  # these must already be within the scope


def nearest(sizes: Sizes, query: QueryVector, count: int) -> Ids:
    """Up to `count` memories, nearest first."""
    return nearest_of_each(sizes, query, [Scan(count)])[0]


def nearest_of_each(sizes: Sizes, query: QueryVector, scans: Sequence[Scan]) -> list[Ids]:
    """The memories that each scan finds, nearest first. One statement runs all the scans."""
    found: dict[int, Ids] = {}
    pending = {number: scan.count * 3 // 2 for number, scan in enumerate(scans)}  # how many rows each reads
    while pending:
        selects = (_select(sizes, query, scans[number], rows, f"ids{number}") for number, rows in pending.items())
        among = {f"ids{number}": scans[number].among for number in pending}
        (columns,) = fetch(f"SELECT {', '.join(selects)}", {"vector": query.literal, **among}, binary=True)
        for (number, rows), ids in zip([*pending.items()], columns, strict=True):
            found[number] = np.array([*dict.fromkeys(ids)][: scans[number].count], np.int64)
            # One long memory can fill the list with its passages; then look further.
            if len(found[number]) < scans[number].count and len(ids) == rows < _MAX_ROWS:
                pending[number] *= 4
            else:
                del pending[number]
    return [*found.values()]


def _select(sizes: Sizes, query: QueryVector, scan: Scan, rows: int, ids: str) -> str:
    """An array of the nearest rows' memories. `ids` names the parameter that holds `scan.among`."""
    names = {"table": scan.table, "rows": int(rows), "encoder": sql.quote(query.encoder).replace("%", "%%")}
    if scan.among is not None:
        parts = [_OF_MEMORIES.format(ids=ids, **names)]
    else:
        index = {"dimensions": len(query.values), "breadth": min(max(rows, _MIN_BREADTH), _MAX_BREADTH)}
        large = sorted(workspace for workspace, size in sizes.passages.items() if size >= hnsw.LARGE)
        parts = [_APPROXIMATE.format(workspace=int(workspace), **index, **names) for workspace in large]
        if small := ", ".join(str(int(workspace)) for workspace in sorted(sizes.passages.keys() - large)):
            parts.append(_OF_WORKSPACES.format(workspaces=small, **names))
    union = " UNION ALL ".join(f"({part})" for part in parts)
    return f"ARRAY(SELECT memory_id FROM ({union}) AS _ ORDER BY distance, memory_id DESC LIMIT {int(rows)})"
