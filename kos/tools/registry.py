"""The one registry of built-in and MCP tools: which exist, who may use them, and whether they are available."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from django.http import Http404

from accounts.confinement import is_bound
from accounts.models import User
from kos.tools import breakers, catalog
from kos.tools.catalog import Catalog, Latency
from kos.tools.models import Tool
from kos.tools.types import Arguments, Caller, ToolError, ToolInfo, ToolSpec

BUILT_IN: dict[str, ToolSpec] = {}  # filled by kos/apps.py
_remote_spec: Callable[[Tool], ToolSpec]


def register(*tools: ToolSpec) -> None:
    BUILT_IN.update({tool.name: tool for tool in tools})


def register_remote(spec_of: Callable[[Tool], ToolSpec]) -> None:
    """`spec_of` builds the spec of an MCP server's tool from its row."""
    global _remote_spec
    _remote_spec = spec_of


@dataclass(frozen=True)
class RegisteredTool:
    entry: ToolInfo  # says whether the tool is switched on and set up, but nothing about its health
    row: Tool
    spec: ToolSpec

    def only_reads(self, arguments: Arguments) -> bool:
        reads = self.spec.only_reads
        return reads(arguments) if callable(reads) else reads

    @property
    def is_external(self) -> bool:
        return bool(self.row.server) or self.spec.service in ("web", "images")


def _is_allowed(rows: Catalog, tool: Tool, user: User) -> bool:
    server = tool.server
    if server is None:
        return tool.name in BUILT_IN  # a row may outlive its tool
    if is_bound(user):  # a server's files and accounts are in no workspace
        return False
    return server.enabled and (server.for_everyone or user.is_staff or user.pk in rows.users_of.get(server.pk, ()))


def _registered(rows: Catalog, tool: Tool) -> RegisteredTool:
    spec = _remote_spec(tool) if tool.server else BUILT_IN[tool.name]
    reason = spec.setup_hint()
    if not tool.enabled:
        reason = f"The tool {tool.name} is switched off. The operator can switch it on in the admin, under Tools."
    entry = ToolInfo(
        tool.name,
        spec.description,
        spec.parameters,
        spec.service,
        available=not reason,
        reason=reason,
        domains=rows.domains_of.get(tool.name, ()),
        enabled=tool.enabled,
        only_reads=spec.only_reads is True,
        may_ask=tool.asks_first if tool.server else bool(spec.confirmation or spec.writes_to),
    )
    return RegisteredTool(entry, tool, spec)


def _visible(rows: Catalog, user: User) -> Iterator[RegisteredTool]:
    return (_registered(rows, tool) for tool in rows.tools.values() if _is_allowed(rows, tool, user))


def _health_problem(tool: RegisteredTool, latency: Latency | None) -> str:
    service = tool.entry.service
    if breakers.is_open(service):
        return breakers.open_message(service)
    if tool.row.server and tool.row.server.healthy is False:
        return f"{breakers.label(service)} is not answering. The operator can see why in the admin."
    if latency and latency.mostly_times_out:
        return f"The tool {tool.entry.name} mostly times out, so it is paused for a few minutes."
    return ""


def _with_health(tool: RegisteredTool, latency: Latency | None = None) -> ToolInfo:
    reason = tool.entry.reason or _health_problem(tool, latency)
    if reason == tool.entry.reason and latency is None:
        return tool.entry
    return replace(tool.entry, available=not reason, reason=reason, latency_ms=latency.median_ms if latency else None)


def for_listing(user: User) -> list[ToolInfo]:
    """All tools that this user may see, even those switched off, with their health and latency."""
    latencies = catalog.latencies.get()
    return [_with_health(tool, latencies.get(tool.row.name)) for tool in _visible(catalog.current.get(), user)]


def for_classification(user: User) -> list[ToolInfo]:
    """All tools that are switched on and that this user may use, available or not."""
    return [_with_health(tool) for tool in _visible(catalog.current.get(), user) if tool.row.enabled]


def from_servers(user: User) -> list[ToolInfo]:
    """The MCP tools among `for_classification`."""
    rows = catalog.current.get()
    tools = (tool for tool in rows.tools.values() if tool.server and tool.enabled and _is_allowed(rows, tool, user))
    return [_with_health(_registered(rows, tool)) for tool in tools]


def for_operator(tool: Tool) -> ToolInfo:
    """The entry of any row, whoever may use it."""
    if not tool.server and tool.name not in BUILT_IN:
        return ToolInfo(tool.name, tool.description, tool.parameters, "", False, "It is no longer part of Recollect.")
    entry = _with_health(_registered(catalog.current.get(), tool), catalog.latencies.get().get(tool.name))
    if tool.server and not tool.server.enabled:
        return replace(entry, available=False, reason="Its server is switched off.")
    return entry


def get_entry(user: User, name: str) -> ToolInfo:
    entry = next((each for each in for_listing(user) if each.name == name), None)
    if entry is None:
        raise Http404("There is no such tool.")
    return entry


def by_domain(user: User) -> dict[str, list[ToolInfo]]:
    rows, entries = catalog.current.get(), for_classification(user)
    return {each.name: [entry for entry in entries if rows.belongs(entry.name, each.name)] for each in rows.domains}


def _can_write(caller: Caller) -> bool:
    """A workspace of the user's own need not exist: it is created when first named."""
    name = (caller.workspace or caller.scope.default_name).removeprefix(f"{caller.scope.user.username}/")
    grant = caller.scope.find(name)
    return caller.may_write and (grant.can_write if grant else "/" not in name)


def for_context(caller: Caller, *, domain: str = "", include_unhealthy: bool = False) -> list[ToolInfo]:
    """The tools that suit this caller and domain. One that is not set up is included, so the user can be told how."""
    rows, latencies, can_write = catalog.current.get(), catalog.latencies.get(), _can_write(caller)
    is_known = any(each.name == domain for each in rows.domains)
    entries = []
    for tool in _visible(rows, caller.scope.user):
        name = tool.row.name
        if tool.row.enabled and (can_write or tool.spec.only_reads) and (not is_known or rows.belongs(name, domain)):
            entry = _with_health(tool, latencies.get(name))
            if include_unhealthy or entry.available == tool.entry.available:
                entries.append(entry)
    return entries


def named(caller: Caller, names: Sequence[str]) -> list[ToolInfo]:
    """Those of the built-in tools that this caller can use now. It reads nothing about any other tool."""
    rows, can_write = catalog.current.get(), _can_write(caller)
    tools = (_registered(rows, rows.tools[name]) for name in names if name in rows.tools)
    entries = (_with_health(tool) for tool in tools if can_write or tool.spec.only_reads)
    return [entry for entry in entries if entry.available]


def for_execution(caller: Caller, name: str, rows: Catalog) -> RegisteredTool:
    """Raises ToolError if the caller cannot run the tool now."""
    tool, user = rows.tools.get(name), caller.scope.user
    if tool and tool.server and not is_bound(user):  # the user may have lost staff status since their socket opened
        user = User.objects.only("is_staff").filter(pk=user.pk).first() or User()
    if tool is None or not _is_allowed(rows, tool, user):
        names = [each.name for each in rows.tools.values() if each.enabled and _is_allowed(rows, each, user)]
        similar = get_close_matches(name[:64], names)
        raise ToolError(
            f"There is no tool named {name[:64]}." + (f" Similar: {', '.join(similar)}." if similar else "")
        )
    found = _registered(rows, tool)
    if not (found.entry.available or caller.by_order):
        raise ToolError(found.entry.reason)
    return found
