"""Panels on tool calls and on the growth of the wiki."""

from itertools import accumulate

from django.db.models import Q, QuerySet
from django.urls import reverse

from evaluation.dashboard.filters import Filters
from evaluation.dashboard.panels import Chart, Panel, count, duration, share, text
from kos.tools import breakers
from kos.tools.models import ToolCall

MAX_CALLS = 50_000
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
# Step 0 is all that came before the period. A link counts once the page that it names is there too.
_MADE = """
    WITH pages AS NOT MATERIALIZED (
        SELECT memory_id, p.created_at FROM wiki_page p JOIN accounts_workspace w ON w.id = p.workspace_id
        WHERE (%(user)s::bigint IS NULL OR w.owner_id = %(user)s) AND p.created_at < %(until)s
    )
    SELECT 0, width_bucket(created_at, %(starts)s), count(*) FROM pages GROUP BY 2
    UNION ALL SELECT 1, width_bucket(greatest(l.created_at, target.created_at), %(starts)s), count(*)
    FROM wiki_link l JOIN pages source ON source.memory_id = l.source_id
    JOIN pages target ON target.memory_id = l.target_id
    WHERE l.created_at < %(until)s GROUP BY 2
"""


def tool_calls(filters: Filters) -> Panel:
    found = filters.query(_CALLS, unknown=UNKNOWN, most=MAX_CALLS)
    rows = [
        [
            text(name),
            count(calls, filters.url("dashboard-calls", tool=name)),
            count(failed, filters.url("dashboard-calls", tool=name, failed="on")),
            share(failed, calls),
            share(cached, calls),
            *map(duration, ends or (None, None)),
            text(("open" if breakers.is_open(service) else "closed") if service else "–"),
        ]
        for name, service, calls, failed, cached, ends in found
    ]
    note = "Times leave out cached calls. An open breaker holds back a failing service; it is this process's, just now."
    if sum(calls for _, _, calls, *_ in found) == MAX_CALLS:
        note += f" Of the period's newest {MAX_CALLS:,} calls."
    return Panel(
        "tools",
        "Tool latency, errors and breakers",
        ["Tool", "Calls", "Errors", "Error rate", "Cached", "p50", "p95", "Breaker"],
        rows,
        Chart("bars", {5: "accent", 6: "accent-soft"}, "ms", logarithmic=True, rows=8),
        note,
        when_empty="No tool was called in this period.",
    )


def calls_of(filters: Filters, *, tool: str, failed: bool) -> QuerySet[ToolCall]:
    """Newest first, and without their arguments."""
    calls = ToolCall.objects.filter(filters.condition, status__in=["failed"] if failed else ["done", "failed"])
    unknown = Q(tool=None, service="")
    calls = calls.filter(unknown if tool == UNKNOWN else ~unknown & Q(name=tool))
    return calls.defer("arguments").order_by("-created_at", "-pk")


def link_growth(filters: Filters) -> Panel:
    steps = filters.period.steps
    made = {(kind, step): number for kind, step, number in filters.query(_MADE)}
    pages, links = (list(accumulate(made.get((kind, n), 0) for n in range(len(steps) + 1)))[1:] for kind in (0, 1))
    rows = [[text(step.label), *map(count, both)] for step, *both in zip(steps, pages, links, strict=True)]
    return Panel(
        "links",
        "Growth of the link graph",
        [filters.period.unit, "Pages", "Links"],
        rows if made else [],
        Chart("lines", {1: "level-2", 2: "accent"}),
        note="The wiki's pages and links that are still there, by when they were made.",
        when_empty="No pages yet. Write one in the wiki, and link it to another with [[its title]].",
        shows_table=False,
        links={"Your graph": reverse("wiki-graph")},
    )
