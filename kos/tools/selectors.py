"""Reads of calls and domains, and the filtered lists of tools that the API gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404

from accounts.access import Scope
from accounts.audience import audience_of_program
from accounts.models import User
from core.cleaning import clean_text
from core.ids import pk_of
from kos.tools import calls, catalog, ranking, registry
from kos.tools.models import CALL_PREFIX, Domain, ToolCall
from kos.tools.types import Caller, Result, ToolInfo

VIEWS = ("all", "classification", "execution", "context")


@dataclass(frozen=True)
class ToolFilters:
    view: str = "all"
    domain: str = ""
    workspace: str | None = None
    service: str = ""
    available: bool | None = None
    max_latency_ms: float | None = None


def caller_of_program(scope: Scope, workspace: str | None) -> Caller:
    """Raises Http404 for a workspace that the request may not read."""
    audience = audience_of_program(scope, workspace)
    return Caller(audience, audience.workspace)


def caller_of_waiting(scope: Scope, call: ToolCall) -> Caller:
    """A yes gives a call no more reach than the request that made it had."""
    if call.workspace_id and call.workspace_id not in scope.names:
        raise Http404("The workspace of that call was deleted, or is no longer shared with you.")
    return caller_of_program(scope, scope.names[call.workspace_id] if call.workspace_id else None)


def calls_of(user: User) -> QuerySet[ToolCall]:
    return calls.of_user(user).order_by("-created_at", "-pk")


def calls_for_staff(user: User) -> QuerySet[ToolCall]:
    """Arguments hold people's words, so other users' calls need the same permission as their memories."""
    return ToolCall.objects.order_by("-created_at", "-pk") if user.has_perm("memories.read_others") else calls_of(user)


def get_call(user: User, id: str) -> ToolCall:
    call = calls_of(user).filter(pk=pk_of(CALL_PREFIX, id) or 0).first()
    if call is None:
        raise Http404("There is no such call.")
    return call


def domains_for(user: User) -> QuerySet[Domain]:
    """Disabled domains are listed only for users who could enable them."""
    domains = Domain.objects.prefetch_related("tools").order_by("pk")
    return domains if user.has_perm("tools.change_domain") else domains.filter(enabled=True)


def get_domain(user: User, name: str) -> Domain:
    domain = domains_for(user).filter(name=clean_text(name)).first()
    if domain is None:
        raise Http404("There is no such domain.")
    return domain


def _session(caller: Caller) -> Mapping[str, Any]:
    """The user's focus and domain, read through their tool because this package does not import kos.work."""
    result = registry.BUILT_IN["session_state"].run(caller, {"action": "get"})
    assert isinstance(result, Result)
    return result.data


def _view(scope: Scope, filters: ToolFilters) -> list[ToolInfo]:
    if filters.view in ("all", "classification"):
        if filters.workspace:
            raise ValidationError({"workspace": "Only the views `execution` and `context` depend on a workspace."})
        return [entry for entry in registry.for_listing(scope.user) if entry.enabled or filters.view == "all"]
    caller = caller_of_program(scope, filters.workspace)
    if filters.view == "execution":
        return [entry for entry in registry.for_context(caller) if entry.available]
    session = _session(caller) if caller.audience.is_private else {}
    entries = registry.for_context(caller, domain=filters.domain or session.get("domain") or "")
    if not (focus := session.get("focus")):
        return entries
    return [each.entry for each in ranking.rank(focus, entries, user=scope.user, limit=len(entries))]


def entries_for(scope: Scope, filters: ToolFilters) -> list[ToolInfo]:
    """A tool whose latency is not yet known passes any limit, or it would never be measured."""
    rows = catalog.current.get()
    names = [domain.name for domain in rows.domains]
    if filters.domain and filters.domain not in names:
        raise ValidationError({"domain": f"There is no such domain. There are: {', '.join(names) or 'none'}."})
    return [
        entry
        for entry in _view(scope, filters)
        if (not filters.domain or rows.belongs(entry.name, filters.domain))
        and filters.service in ("", entry.service)
        and filters.available in (None, entry.available)
        and (filters.max_latency_ms is None or (entry.latency_ms or 0) <= filters.max_latency_ms)
    ]
