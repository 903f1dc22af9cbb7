"""The one registry of built-in and MCP tools, and its views."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

from django.http import Http404

from accounts.confinement import is_bound
from accounts.models import User
from kos.tools import breakers, builtin, catalog, latency, scoring
from kos.tools.catalog import Catalog
from kos.tools.models import Tool
from kos.tools.types import Arguments, BuiltIn, Caller, Entry, ToolError


@dataclass(frozen=True)
class Runnable:
    """A tool with all that running it takes."""

    entry: Entry
    row: Tool
    code: BuiltIn | None  # none for an MCP tool

    def only_reads(self, arguments: Arguments) -> bool:
        reads = self.code.only_reads if self.code else self.row.only_reads
        return reads(arguments) if callable(reads) else reads

    @property
    def only_writes(self) -> bool:
        return not (self.code.only_reads if self.code else self.row.only_reads)

    @property
    def is_outside(self) -> bool:
        return self.code is None or self.entry.service in ("web", "images")


def _is_allowed(rows: Catalog, tool: Tool, user: User) -> bool:
    server = tool.server
    if server is None:
        return tool.name in builtin.BUILT_IN  # a row may outlive its tool
    if is_bound(user):  # a server's files and accounts are in no workspace
        return False
    return server.enabled and (server.for_everyone or user.is_staff or user.pk in rows.users_of.get(server.pk, ()))


def _runnable(rows: Catalog, tool: Tool) -> Runnable:
    """Its entry says whether it is switched on and set up, and nothing of its health."""
    code = None if tool.server else builtin.BUILT_IN[tool.name]
    service = code.service if code else f"{breakers.MCP}{tool.server}"
    reason = code.missing() if code else ""
    if not tool.enabled:
        reason = f"The tool {tool.name} is switched off. The operator can switch it on in the admin, under Tools."
    described, domains = code or tool, rows.domains_of.get(tool.name, ())
    entry = Entry(
        tool.name,
        described.description,
        described.parameters,
        service,
        not reason,
        reason,
        domains,
        enabled=tool.enabled,
        only_reads=described.only_reads is True,
        may_ask=bool(code.concern or code.writes_to) if code else tool.asks_first,
    )
    return Runnable(entry, tool, code)


def _visible(rows: Catalog, user: User) -> Iterator[Runnable]:
    return (_runnable(rows, tool) for tool in rows.tools.values() if _is_allowed(rows, tool, user))


def _ailment(tool: Runnable, speed: latency.Speed | None) -> str:
    service = tool.entry.service
    if breakers.is_open(service):
        return breakers.resting(service)
    if tool.row.server and tool.row.server.healthy is False:
        return f"{breakers.in_words(service)} is not answering. The operator can see why in the admin."
    if speed and speed.mostly_times_out:
        return f"The tool {tool.entry.name} mostly times out, and is left alone for a few minutes."
    return ""


def _examined(tool: Runnable, speed: latency.Speed | None = None) -> Entry:
    reason = tool.entry.reason or _ailment(tool, speed)
    if reason == tool.entry.reason and speed is None:
        return tool.entry
    return replace(tool.entry, available=not reason, reason=reason, latency_ms=speed.median_ms if speed else None)


def for_listing(user: User) -> list[Entry]:
    """All that this user may know of, even what is switched off, with its health and latency."""
    speeds = latency.current.get()
    return [_examined(tool, speeds.get(tool.row.name)) for tool in _visible(catalog.current.get(), user)]


def for_classification(user: User) -> list[Entry]:
    """All that are switched on and that this user may use, ready or not."""
    return [_examined(tool) for tool in _visible(catalog.current.get(), user) if tool.row.enabled]


def from_servers(user: User) -> list[Entry]:
    """Those of `for_classification` that are not built in."""
    rows = catalog.current.get()
    tools = (tool for tool in rows.tools.values() if tool.server and tool.enabled and _is_allowed(rows, tool, user))
    return [_examined(_runnable(rows, tool)) for tool in tools]


def for_operator(tool: Tool) -> Entry:
    """Any row, whoever may use it."""
    if not tool.server and tool.name not in builtin.BUILT_IN:
        return Entry(tool.name, tool.description, tool.parameters, "", False, "It is no longer part of Recollect.")
    entry = _examined(_runnable(catalog.current.get(), tool), latency.current.get().get(tool.name))
    if tool.server and not tool.server.enabled:
        return replace(entry, available=False, reason="Its server is switched off.")
    return entry


def get_entry(user: User, name: str) -> Entry:
    entry = next((each for each in for_listing(user) if each.name == name), None)
    if entry is None:
        raise Http404("There is no such tool.")
    return entry


def by_domain(user: User) -> dict[str, list[Entry]]:
    rows, entries = catalog.current.get(), for_classification(user)
    return {each.name: [entry for entry in entries if rows.belongs(entry.name, each.name)] for each in rows.domains}


def _can_write(caller: Caller) -> bool:
    """One's own workspace is created when first named."""
    name = (caller.workspace or caller.scope.default_name).removeprefix(f"{caller.scope.user.username}/")
    grant = caller.scope.find(name)
    return caller.may_write and (grant.can_write if grant else "/" not in name)


def for_context(caller: Caller, *, domain: str = "", focus: str = "", with_ailing: bool = False) -> list[Entry]:
    """What makes sense here and now, with those that suit the `focus` first.

    A tool that is not set up stays, as not available, so that the user can be told how to get it.
    """
    rows, speeds, can_write = catalog.current.get(), latency.current.get(), _can_write(caller)
    is_known = any(each.name == domain for each in rows.domains)
    entries = []
    for tool in _visible(rows, caller.scope.user):
        name = tool.row.name
        if tool.row.enabled and (can_write or not tool.only_writes) and (not is_known or rows.belongs(name, domain)):
            entry = _examined(tool, speeds.get(name))
            if with_ailing or entry.available == tool.entry.available:
                entries.append(entry)
    if not focus:
        return entries
    return [each.entry for each in scoring.rank(focus, entries, user=caller.scope.user, limit=len(entries))]


def for_execution(caller: Caller, name: str, rows: Catalog | None = None) -> Runnable:
    """Raises ToolError, with what to do about it. Give `rows` only if they were read just now."""
    rows, user = rows or catalog.current.get(now=True), caller.scope.user
    tool = rows.tools.get(name)
    if tool and tool.server and not is_bound(user):  # a socket may outlive its user's being staff
        user = User.objects.only("is_staff").filter(pk=user.pk).first() or User()
    if tool is None or not _is_allowed(rows, tool, user):
        names = [each.name for each in rows.tools.values() if each.enabled and _is_allowed(rows, each, user)]
        similar = get_close_matches(name[:64], names)
        raise ToolError(
            f"There is no tool named {name[:64]}." + (f" Similar: {', '.join(similar)}." if similar else "")
        )
    found = _runnable(rows, tool)
    if not found.entry.available:
        raise ToolError(found.entry.reason)
    return found
