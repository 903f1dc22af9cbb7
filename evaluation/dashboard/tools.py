"""Tools' calls: how fast, how often they fail, and whose breaker is open."""

from django.db.models import Q, QuerySet

from evaluation.dashboard import aggregates
from evaluation.dashboard.panels import Chart, Panel, count, duration, share, words
from evaluation.dashboard.periods import Lens
from kos.tools import breakers
from kos.tools.models import ToolCall

MOST_CALLS = 50_000
UNKNOWN = "(no such tool)"  # A model may call any name, and so that name may hold someone's words.

_CALLS = """
    SELECT name, max(service), count(*), count(*) FILTER (WHERE status = 'failed'), count(*) FILTER (WHERE cached),
           percentile_cont(ARRAY[0.5, 0.95]) WITHIN GROUP (ORDER BY latency_ms) FILTER (WHERE NOT cached)
    FROM (
        SELECT CASE WHEN tool_id IS NULL AND service = '' THEN %(unknown)s ELSE name END AS name,
               service, status, cached, latency_ms
        FROM tools_toolcall WHERE (%(user)s::bigint IS NULL OR user_id = %(user)s) AND status IN ('done', 'failed')
        AND created_at >= %(since)s AND created_at < %(until)s ORDER BY created_at DESC LIMIT %(most)s
    ) AS calls GROUP BY name ORDER BY 3 DESC, name
"""


def panel(lens: Lens) -> Panel:
    found = aggregates.rows_of(_CALLS, lens, unknown=UNKNOWN, most=MOST_CALLS)
    rows = [
        [
            words(name),
            count(calls, lens.address("dashboard-calls", tool=name)),
            count(failed, lens.address("dashboard-calls", tool=name, failed="on")),
            share(failed, calls),
            share(cached, calls),
            *map(duration, ends or (None, None)),
            words(("open" if breakers.is_open(service) else "closed") if service else "–"),
        ]
        for name, service, calls, failed, cached, ends in found
    ]
    note = "Times leave out cached calls. An open breaker holds back a failing service; it is this process's, just now."
    if sum(calls for _, _, calls, *_ in found) == MOST_CALLS:
        note += f" Of the period's newest {MOST_CALLS:,} calls."
    return Panel(
        "tools",
        "Tool latency, errors and breakers",
        ["Tool", "Calls", "Errors", "Error rate", "Cached", "p50", "p95", "Breaker"],
        rows,
        Chart("bars", {5: "accent", 6: "accent-soft"}, "ms", logarithmic=True, rows=8),
        note,
        when_empty="No tool was called in this period.",
    )


def calls_of(lens: Lens, *, tool: str, failed: bool) -> QuerySet[ToolCall]:
    """Newest first, and without their arguments."""
    calls = ToolCall.objects.filter(created_at__gte=lens.period.since, created_at__lt=lens.period.until)
    calls = calls.filter(status__in=["failed"] if failed else ["done", "failed"])
    unknown = Q(tool=None, service="")
    calls = calls.filter(unknown if tool == UNKNOWN else ~unknown & Q(name=tool))
    return (calls.filter(user=lens.owner) if lens.owner else calls).defer("arguments").order_by("-created_at", "-pk")
