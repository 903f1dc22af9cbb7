"""Derives `Statement.replaced_by` from the links between memories. Nothing else writes that field."""

from collections.abc import Collection

from django.db import connection

from memories.changes.models import DOUBTFUL
from memories.models import Pair

# A link outdates the statements that its changes name. If it has none, as with a version, it outdates them all.
# A note that the user ended a fact with outdates only the statements that it quotes.
_MARK = f"""
    WITH links AS (
        SELECT id AS older, superseded_by_id AS newer FROM memories_memory
        WHERE id = ANY(%(ids)s) AND superseded_by_id IS NOT NULL
    ), every_link AS (
        SELECT * FROM links UNION SELECT older_id, newer_id FROM memories_pair JOIN links ON older = older_id
        WHERE kind = '{Pair.Kind.CONTRADICTION}' AND state = '{Pair.State.CONFIRMED}'
    ), parts AS (
        SELECT s.id, l.newer, coalesce(e.is_quoted, c.id IS NOT NULL) AS is_named,
            count(c.id) OVER (PARTITION BY l.older, l.newer) + (e.is_quoted IS NOT NULL)::int AS named
        FROM every_link l JOIN memories_statement s ON s.memory_id = l.older
        LEFT JOIN memories_change c ON c.statement_id = s.id AND c.newer_id = l.newer AND c.probability >= {DOUBTFUL}
        LEFT JOIN LATERAL (
            SELECT strpos(lower(n.content), lower(rtrim(substr(o.content, s.start + 1, s."end" - s.start), '.!'))) > 0
            FROM memories_memory n, memories_memory o
            WHERE n.id = l.newer AND o.id = l.older AND n.metadata ->> 'profile' = 'ended' OFFSET 0
        ) AS e (is_quoted) ON true
        WHERE l.newer <> ALL(%(gone)s::bigint[])
    ), marks AS (
        SELECT DISTINCT ON (id) id, newer FROM parts WHERE is_named OR named = 0 ORDER BY id, is_named DESC, newer
    )
    UPDATE memories_statement s SET replaced_by_id = marks.newer
    FROM memories_statement own LEFT JOIN marks USING (id)
    WHERE s.id = own.id AND own.memory_id = ANY(%(ids)s) AND own.replaced_by_id IS DISTINCT FROM marks.newer
"""


def mark(memory_ids: Collection[int], gone: Collection[int] = ()) -> None:
    """Call it after any change to these memories' links. Links to those that are about to be `gone` do not count."""
    if memory_ids:
        with connection.cursor() as cursor:
            cursor.execute(_MARK, {"ids": list(memory_ids), "gone": list(gone)})
