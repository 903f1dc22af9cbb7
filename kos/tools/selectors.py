"""Reads of calls and domains, and the registry's views as they are asked for from outside."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404

from accounts.access import Scope
from accounts.audience import audience_of_program
from accounts.models import User
from core.cleaning import clean_text
from core.ids import pk_of
from kos.tools import calls, catalog, registry
from kos.tools.models import CALL_PREFIX, Domain, ToolCall
from kos.tools.types import Caller, Entry
from kos.work.selectors import State, state_of

VIEWS = ("all", "classification", "execution", "context")


@dataclass(frozen=True)
class Wanted:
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
    """Arguments are people's words, so the others' take the permission that their memories do."""
    return ToolCall.objects.order_by("-created_at", "-pk") if user.has_perm("memories.read_others") else calls_of(user)


def get_call(user: User, id: str) -> ToolCall:
    call = calls_of(user).filter(pk=pk_of(CALL_PREFIX, id) or 0).first()
    if call is None:
        raise Http404("There is no such call.")
    return call


def domains_for(user: User) -> QuerySet[Domain]:
    """Those that are switched off are shown to whoever could switch them on."""
    domains = Domain.objects.prefetch_related("tools").order_by("pk")
    return domains if user.has_perm("tools.change_domain") else domains.filter(enabled=True)


def get_domain(user: User, name: str) -> Domain:
    domain = domains_for(user).filter(name=clean_text(name)).first()
    if domain is None:
        raise Http404("There is no such domain.")
    return domain


def _view(scope: Scope, wanted: Wanted) -> list[Entry]:
    if wanted.view in ("all", "classification"):
        if wanted.workspace:
            raise ValidationError({"workspace": "Only the views `execution` and `context` depend on a workspace."})
        return [entry for entry in registry.for_listing(scope.user) if entry.enabled or wanted.view == "all"]
    caller = caller_of_program(scope, wanted.workspace)
    if wanted.view == "execution":
        return [entry for entry in registry.for_context(caller) if entry.available]
    state = state_of(scope) if caller.audience.is_private else State()
    return registry.for_context(caller, domain=wanted.domain or state.domain, focus=state.focus)


def entries_for(scope: Scope, wanted: Wanted) -> list[Entry]:
    """A tool whose latency is not yet known passes any limit, or it would never be measured."""
    rows = catalog.current.get()
    names = [domain.name for domain in rows.domains]
    if wanted.domain and wanted.domain not in names:
        raise ValidationError({"domain": f"There is no such domain. There are: {', '.join(names) or 'none'}."})
    return [
        entry
        for entry in _view(scope, wanted)
        if (not wanted.domain or rows.belongs(entry.name, wanted.domain))
        and wanted.service in ("", entry.service)
        and wanted.available in (None, entry.available)
        and (wanted.max_latency_ms is None or (entry.latency_ms or 0) <= wanted.max_latency_ms)
    ]
