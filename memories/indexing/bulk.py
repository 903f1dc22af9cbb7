"""`memories.services.insert` for imports: the same rows, less the vectors, at several times the speed."""

import json
from collections.abc import Iterator, Sequence

from django.db import connection
from django.utils import timezone

from memories import wiki_hooks
from memories.indexing import entries
from memories.models import Memory

_NEW_IDS = "SELECT nextval(pg_get_serial_sequence('memories_memory', 'id')) FROM generate_series(1, %s)"


def insert(memories: Sequence[Memory]) -> list[entries.Entries]:
    """The caller holds the workspaces' locks, and adds vectors, anchors and changed facts later.

    Index entries are written first, which deferred constraints allow, so that PostgreSQL stores one memory's postings
    while Python tokenizes the next.
    """
    if not memories:
        return []
    fields, rows = Memory._meta.concrete_fields, []

    def prepared() -> Iterator[entries.Entries]:
        for memory in memories:
            memory.created_at = memory.created_at or timezone.now()
            memory.withheld = True
            wiki_hooks.describe(wiki_hooks.Write(memory))
            if memory.indexed:
                yield from wiki_hooks.with_titles(entries.prepare([memory], None))
            values = (getattr(memory, field.attname) for field in fields)
            rows.append([json.dumps(value) if isinstance(value, dict) else value for value in values])

    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(_NEW_IDS, [len(memories)])
        for memory, (pk,) in zip(memories, cursor.fetchall(), strict=True):
            memory.pk = pk
        written = entries.add(prepared())
        columns = ", ".join(f'"{field.column}"' for field in fields)
        with cursor.copy(f"COPY memories_memory ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    wiki_hooks.keep([wiki_hooks.Write(memory) for memory in memories], wiki_hooks.Origin.IMPORT)
    return written
