"""The rows of tools, servers and domains, as each process holds them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from django.db import connection

from kos.tools.models import Domain, McpServer, Tool
from kos.tools.ttl_cache import Recent

_MODELS = (Tool, McpServer, McpServer.users.through, Domain, Domain.tools.through)
# PostgreSQL gives every new version of a row a new xmin or ctid, however it was changed.
_ROWS = " UNION ALL ".join(f"SELECT xmin::text || ctid::text FROM {model._meta.db_table}" for model in _MODELS)
_VERSION = f"SELECT sum(hashtextextended(version, 0)) FROM ({_ROWS}) AS rows (version)"


@dataclass(frozen=True, eq=False)
class Catalog:
    """Shared between threads, so its rows are never changed."""

    tools: Mapping[str, Tool]
    domains: tuple[Domain, ...]  # those that are switched on
    domains_of: Mapping[str, tuple[str, ...]]  # by tool; one that is in none belongs to all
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


def _read() -> Catalog:
    with connection.cursor() as cursor:
        cursor.execute(_VERSION)
        return _load(cursor.fetchone()[0])


current = Recent(_read, seconds=1)
