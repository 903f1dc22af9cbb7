"""How fast each tool has been of late, from the calls of all processes."""

from dataclasses import dataclass

from django.db import connection

from kos.tools.ttl_cache import Recent

_LEAST_CALLS = 3
# Only the last ten minutes count against a tool: one that is left out gets no calls with which to clear its name.
_MEASURE = """
    SELECT t.name, percentile_cont(0.5) WITHIN GROUP (ORDER BY latency_ms),
        count(*) FILTER (WHERE is_recent), count(*) FILTER (WHERE is_recent AND timed_out)
    FROM tools_tool t, LATERAL (
        SELECT latency_ms, timed_out, created_at > now() - interval '10 minutes' AS is_recent FROM tools_toolcall
        WHERE tool_id = t.id AND NOT cached AND (status = 'done' OR timed_out) ORDER BY created_at DESC LIMIT 20
    ) AS calls
    GROUP BY t.name
"""


@dataclass(frozen=True)
class Speed:
    median_ms: float
    mostly_times_out: bool


def _read() -> dict[str, Speed]:
    with connection.cursor() as cursor:
        cursor.execute(_MEASURE)
        return {
            name: Speed(round(median, 1), late >= _LEAST_CALLS and late > calls / 2)
            for name, median, calls, late in cursor.fetchall()
        }


current = Recent(_read, seconds=5)
