"""Keeps PostgreSQL's statistics fresh during a bulk write, which outruns autovacuum."""

from django.db import connection

_TABLES = ", ".join(f"memories_{name}" for name in "conversation memory passage pending posting statement".split())
_MIN_ROWS = 200  # memories; no plan is bad for fewer
_VACUUM_EVERY = 5000


class Statistics:
    def __init__(self) -> None:
        self._unanalyzed = self._unvacuumed = 0

    def note(self, added: int) -> None:
        """Call between transactions. The cost is proportional to the rows added."""
        self._unanalyzed += added
        self._unvacuumed += added
        if self._unanalyzed < _MIN_ROWS or connection.in_atomic_block:
            return
        with connection.cursor() as cursor:
            cursor.execute("SELECT reltuples FROM pg_class WHERE oid = 'memories_memory'::regclass")
            # A plan made for a small table scans all of it, even to check a foreign key.
            if self._unanalyzed > 2 * cursor.fetchone()[0]:
                cursor.execute(f"ANALYZE (SKIP_LOCKED) {_TABLES}")
                self._unanalyzed = 0
            # BM25 gets an index-only scan only on vacuumed pages.
            if self._unvacuumed >= _VACUUM_EVERY:
                cursor.execute("VACUUM (SKIP_LOCKED, INDEX_CLEANUP OFF, TRUNCATE OFF) memories_posting")
                self._unvacuumed = 0
