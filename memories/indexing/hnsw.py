"""Partial HNSW indexes for each large workspace: one of its passages, and one of its statements.

HNSW filters after it scans, so in a shared index a small store beside a large one would get few rows or none.
With an index of its own, a large workspace needs no filter, and small ones are scanned exactly and pay nothing
on writes. Search is right with or without the index, so it is built in the background and can always be dropped.
"""

import hashlib

from django.db import connection
from procrastinate.contrib.django import app
from psycopg import sql

from core.db import try_advisory_lock
from memories.models import IndexSize, Passage

LARGE = 8_000  # passages; an exact scan of this many takes about as long as embedding the query
_MAX_SCANNED = 50_000  # vectors; past this, search needs the index even while more are being made
_MAX_DIMENSIONS = 4000  # pgvector's limit for halfvec
_TABLES = {"passage_hnsw_": "memories_passage", "statement_hnsw_": "memories_statement"}  # by their indexes' prefix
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
        is_due = all(map(built.get, named)) or not _is_filling(pk, encoder)
        wanted |= {name: place for name, place in named.items() if is_due or built.get(name)}
    return wanted


def _is_filling(workspace_id: int, encoder: str) -> bool:
    """Whether an import's vectors are still coming. Indexing them at once is far cheaper than one by one."""
    passages = Passage.objects.filter(workspace_id=workspace_id)
    return passages.filter(encoder="").exists() and passages.filter(encoder=encoder).count() < _MAX_SCANNED


def existing() -> dict[str, bool]:
    """Whether each is valid: an interrupted build leaves one that is not."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT relname, indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid "
            "WHERE indrelid = ANY(%s::regclass[]) AND relname ^@ ANY(%s)",
            [list(_TABLES.values()), list(_TABLES)],
        )
        return dict(cursor.fetchall())


def is_up_to_date(encoder: str) -> bool:
    return existing() == dict.fromkeys(_wanted(encoder), True)


def build_indexes(encoder: str, dimensions: int) -> None:
    """Make the indexes match the workspaces and the encoder. Blocks neither reads nor writes."""
    create = sql.SQL(
        "CREATE INDEX CONCURRENTLY {} ON {} USING hnsw ((vector::halfvec({})) halfvec_ip_ops) "
        "WHERE workspace_id = {} AND encoder = {}"
    )
    with try_advisory_lock(_LOCK) as is_locked, connection.cursor() as cursor:
        if not is_locked:
            return
        wanted = _wanted(encoder) if dimensions <= _MAX_DIMENSIONS else {}
        kept = {name for name, is_valid in existing().items() if is_valid and name in wanted}
        for name in existing().keys() - kept:
            cursor.execute(sql.SQL("DROP INDEX CONCURRENTLY {}").format(sql.Identifier(name)).as_string())
        for name in wanted.keys() - kept:
            table, workspace_id = wanted[name]
            names = map(sql.Identifier, (name, table))
            cursor.execute(create.format(*names, dimensions, workspace_id, encoder).as_string())
