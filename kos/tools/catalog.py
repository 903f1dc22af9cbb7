"""Each process's short-lived copy of the rows of tools, servers and domains, and of the tools' recent latency."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

from django.db import connection

from kos.tools.models import Domain, McpServer, Tool

_Value = TypeVar("_Value")
_MODELS = (Tool, McpServer, McpServer.users.through, Domain, Domain.tools.through)
# PostgreSQL gives every new version of a row a new xmin or ctid, however it was changed.
_ROWS = " UNION ALL ".join(f"SELECT xmin::text || ctid::text FROM {model._meta.db_table}" for model in _MODELS)
_VERSION = f"SELECT sum(hashtextextended(version, 0)) FROM ({_ROWS}) AS rows (version)"
_MIN_TIMEOUTS = 3
# Only the last ten minutes count against a tool, because one that is no longer offered gets no new calls.
_LATENCIES = """
    SELECT t.name, percentile_cont(0.5) WITHIN GROUP (ORDER BY latency_ms),
        count(*) FILTER (WHERE is_recent), count(*) FILTER (WHERE is_recent AND timed_out)
    FROM tools_tool t, LATERAL (
        SELECT latency_ms, timed_out, created_at > now() - interval '10 minutes' AS is_recent FROM tools_toolcall
        WHERE tool_id = t.id AND NOT cached AND (status = 'done' OR timed_out) ORDER BY created_at DESC LIMIT 20
    ) AS calls
    GROUP BY t.name
"""


class _Cached(Generic[_Value]):
    """The result of `read`, reused for some seconds so that a chat message costs no query."""

    def __init__(self, read: Callable[[], _Value], seconds: float) -> None:
        self._read, self._seconds = read, seconds
        self._cached: tuple[float, _Value] | None = None

    def get(self, *, fresh: bool = False) -> _Value:
        if connection.in_atomic_block:  # a transaction sees its own changes, which may yet be rolled back
            return self._read()
        cached, now = self._cached, time.monotonic()
        if fresh or cached is None or now >= cached[0]:
            cached = self._cached = (now + self._seconds, self._read())
        return cached[1]

    def expire(self, **_signal: object) -> None:
        self._cached = None


@dataclass(frozen=True, eq=False)
class Catalog:
    """Shared between threads, so its rows are never changed."""

    tools: Mapping[str, Tool]
    domains: tuple[Domain, ...]  # those that are switched on
    domains_of: Mapping[str, tuple[str, ...]]  # by tool; a tool in no domain belongs to all
    users_of: Mapping[int, set[int]]  # by server

    def belongs(self, tool: str, domain: str) -> bool:
        return domain in self.domains_of.get(tool, (domain,))


@lru_cache(maxsize=1)
def _load(_version: object) -> Catalog:
    domains_of: dict[str, tuple[str, ...]] = defaultdict(tuple)
    links = Domain.tools.through.objects.filter(domain__enabled=True).order_by("domain_id")
    for tool, domain in links.values_list("tool__name", "domain__name"):
        domains_of[tool] += (domain,)
    users_of = defaultdict(set)
    for server_id, user_id in McpServer.users.through.objects.values_list("mcpserver_id", "user_id"):
        users_of[server_id].add(user_id)
    tools = {tool.name: tool for tool in Tool.objects.select_related("server").order_by("pk")}
    return Catalog(tools, tuple(Domain.objects.filter(enabled=True).order_by("pk")), dict(domains_of), dict(users_of))


def _read_catalog() -> Catalog:
    with connection.cursor() as cursor:
        cursor.execute(_VERSION)
        return _load(cursor.fetchone()[0])


@dataclass(frozen=True)
class Latency:
    median_ms: float
    mostly_times_out: bool


def _read_latencies() -> dict[str, Latency]:
    with connection.cursor() as cursor:
        cursor.execute(_LATENCIES)
        return {
            name: Latency(round(median, 1), timeouts >= _MIN_TIMEOUTS and timeouts > calls / 2)
            for name, median, calls, timeouts in cursor.fetchall()
        }


current = _Cached(_read_catalog, seconds=1)
latencies = _Cached(_read_latencies, seconds=5)
