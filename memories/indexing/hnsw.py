"""Partial HNSW indexes for each large workspace: one of its passages, and one of its statements.

HNSW filters after it scans, so in a shared index a small store beside a large one would get few rows or none.
With an index of its own, a large workspace needs no filter, and small ones are scanned exactly and pay nothing
on writes. Search is right with or without the index, so it is built in the background and can always be dropped.

These indexes are never vacuumed. When pgvector's vacuum runs beside an insert, versions before 0.8.4 can corrupt the
graph or fail the insert, and in every version it is slower than a new build. So a table that has one is set to skip
index cleanup. Once enough of its rows are dead, its indexes are dropped, it is vacuumed, and they are built again.
"""

import hashlib

from django.db import connection
from procrastinate.contrib.django import app
from psycopg import sql

from core.db import try_advisory_lock
from memories.models import IndexSize, Pending

LARGE = 8_000  # passages; an exact scan of this many takes about as long as embedding the query
_MAX_DIMENSIONS = 4000  # pgvector's limit for halfvec
_TABLES = {"passage_hnsw_": "memories_passage", "statement_hnsw_": "memories_statement"}  # by their indexes' prefix
_MAX_DEAD_SHARE = 0.2  # of a table's live rows, as for autovacuum
_GUARD = "vacuum_index_cleanup=off"
_LOCK = 0x686E7377


def request_if_grown(workspace_id: int, added: int) -> None:
    if IndexSize.objects.filter(pk=workspace_id, passages__gte=LARGE, passages__lt=LARGE + added).exists():
        request_build()


def request_build() -> None:
    app.configure_task("memories.build_indexes").defer()


def _wanted(encoder: str) -> dict[str, tuple[str, int]]:
    """The table and the workspace of each index, by its name."""
    tag = hashlib.sha256(encoder.encode()).hexdigest()[:8]
    large = IndexSize.objects.filter(passages__gte=LARGE).values_list("pk", flat=True)
    built = existing()
    wanted: dict[str, tuple[str, int]] = {}
    for pk in large:
        named = {f"{prefix}{pk}_{tag}": (table, pk) for prefix, table in _TABLES.items()}
        is_due = all(map(built.get, named)) or not _is_filling(pk)
        wanted |= {name: place for name, place in named.items() if is_due or built.get(name)}
    return wanted


def _is_filling(workspace_id: int) -> bool:
    """Whether an import's vectors are still coming. Indexing them at once is far cheaper than one by one."""
    unembedded = (Pending.Stage.OWN_WORDS, Pending.Stage.REST)
    return Pending.objects.filter(workspace_id=workspace_id, stage__in=unembedded).exists()


def existing() -> dict[str, bool]:
    """Whether each is valid: an interrupted build leaves one that is not."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT relname, indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid "
            "WHERE indrelid = ANY(%s::regclass[]) AND relname ^@ ANY(%s)",
            [list(_TABLES.values()), list(_TABLES)],
        )
        return dict(cursor.fetchall())


def _table_of(index: str) -> str:
    return next(table for prefix, table in _TABLES.items() if index.startswith(prefix))


def _guarded() -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT relname FROM pg_class WHERE oid = ANY(%s::regclass[]) AND %s = ANY(reloptions)",
            [[*_TABLES.values()], _GUARD],
        )
        return {table for (table,) in cursor.fetchall()}


def unguarded() -> set[str]:
    """The tables whose HNSW indexes a vacuum would enter, and so may have damaged already."""
    return set(map(_table_of, existing())) - _guarded()


def _is_bloated(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {table}")  # after a vacuum without index cleanup, only this counts the dead rows
        cursor.execute("SELECT n_dead_tup, n_live_tup FROM pg_stat_user_tables WHERE relid = %s::regclass", [table])
        dead, live = cursor.fetchone()
    return dead > _MAX_DEAD_SHARE * live


def is_up_to_date(encoder: str) -> bool:
    return existing() == dict.fromkeys(_wanted(encoder), True) and not unguarded()


def build_indexes(encoder: str, dimensions: int) -> None:
    """Make the indexes match the workspaces and the encoder, and clear out dead rows. Blocks no read or write."""
    create = sql.SQL(
        "CREATE INDEX CONCURRENTLY {} ON {} USING hnsw ((vector::halfvec({})) halfvec_ip_ops) "
        "WHERE workspace_id = {} AND encoder = {}"
    )
    with try_advisory_lock(_LOCK) as is_locked, connection.cursor() as cursor:
        if not is_locked:
            return
        every, suspect = _wanted(encoder) if dimensions <= _MAX_DIMENSIONS else {}, unguarded()
        for table in _TABLES.values():
            wanted = {name: workspace_id for name, (own, workspace_id) in every.items() if own == table}
            built = {name: is_valid for name, is_valid in existing().items() if _table_of(name) == table}
            kept = {name for name in wanted if built.get(name)}
            if kept and (table in suspect or _is_bloated(table)):
                kept = set()
            for name in built.keys() - kept:
                cursor.execute(sql.SQL("DROP INDEX CONCURRENTLY {}").format(sql.Identifier(name)).as_string())
            if not wanted and table in _guarded():
                cursor.execute(f"ALTER TABLE {table} RESET (vacuum_index_cleanup)")
            if wanted and not kept:
                cursor.execute(f"VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) {table}")
                cursor.execute(f"ALTER TABLE {table} SET ({_GUARD})")
            for name in wanted.keys() - kept:
                names = map(sql.Identifier, (name, table))
                cursor.execute(create.format(*names, dimensions, wanted[name], encoder).as_string())
