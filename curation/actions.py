"""The POST views of “My memory”. Each redirects back to its page, or first shows a confirmation."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.contrib import auth, messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from accounts.access import Scope, scope_of
from accounts.decorators import scoped_page
from accounts.models import Workspace
from curation import account_deletion, merge, moves, retention, review, selectors, services
from curation.forms import ContentForm, RetentionForm, first_error
from memories.deletion.forgetting import BACKUPS
from memories.models import Memory
from memories.selectors import get_memory
from memories.services import Draft, add_memories


def _next_url(request: HttpRequest) -> str:
    given = request.POST.get("next", "")
    is_ours = given.startswith(reverse("my-memory")) and given.isprintable()
    return given if is_ours and url_has_allowed_host_and_scheme(given, None) else reverse("my-memory")


def action(view: Callable[..., HttpResponse | str]) -> Callable[..., HttpResponse]:
    """Scopes a POST view to the user's own workspaces. If it returns a string, redirects back with that message."""

    @scoped_page
    @require_POST
    @wraps(view)
    def wrapper(request: HttpRequest, scope: Scope, **kwargs: Any) -> HttpResponse:
        outcome = view(request, selectors.own_workspaces(scope), **kwargs)
        if isinstance(outcome, HttpResponse):
            return outcome
        messages.success(request, outcome)
        return redirect(_next_url(request))

    return wrapper


def validated(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        raise ValidationError(first_error(form))
    return form.cleaned_data


def confirmation_page(request: HttpRequest, template: str, **values: Any) -> HttpResponse:
    return render(request, f"curation/{template}.html", {"origin": _next_url(request), "backups": BACKUPS, **values})


def _move(request: HttpRequest, scope: Scope, memory: Memory) -> HttpResponse | str:
    if "destination" not in request.POST:
        return confirmation_page(request, "ask_move", memory=memory, workspaces=moves.destinations(scope))
    one = Memory.objects.filter(pk=memory.pk)
    planned = moves.plan_move(scope=scope, memories=one, destination=request.POST["destination"])
    if planned.agreement not in ("", request.POST.get("agreed")):
        return confirmation_page(request, "ask_move", move=planned)
    moves.move(scope=scope, memories=one, planned=planned)
    return f"Moved to “{planned.name}”."


@action
def change(request: HttpRequest, scope: Scope, id: str) -> HttpResponse | str:
    memory = get_memory(scope, id)
    one = Memory.objects.filter(pk=memory.pk)
    match request.POST.get("do"):
        case "edit":
            changes = validated(ContentForm(request.POST))
            services.edit(scope=scope, memory=memory, changes=changes, forgets="forgets" in request.POST)
            return "Saved."
        case "undo-edit":
            services.undo_edit(scope=scope, earlier=memory)
            return "This text is current again."
        case "move":
            return _move(request, scope_of(scope.user), memory)
        case "pin":
            services.set_pinned(scope=scope, memories=one, pinned=True)
            return "Pinned. It is now put before the model in every chat."
        case "unpin":
            services.set_pinned(scope=scope, memories=one, pinned=False)
            return "Unpinned. It can still be found."
        case "restore":
            review.restore(scope=scope, memories=one)
            return "It is current again."
    raise ValidationError("Say what to do: edit, undo-edit, move, pin, unpin or restore.")


@action
def add_anchor(request: HttpRequest, scope: Scope) -> str:
    add_memories(user=scope.user, drafts=[Draft(validated(ContentForm(request.POST))["content"], anchor=True)])
    return "Added."


@action
def decide(request: HttpRequest, scope: Scope, pk: int) -> HttpResponse | str:
    pair, decision = review.get_pair(scope, pk), request.POST.get("decision", "")
    if decision == "explain":
        return confirmation_page(request, "explanation", explanation=review.explain(scope=scope, pair=pair))
    if decision == "merge" and "content" not in request.POST:
        return confirmation_page(request, "ask_merge", text=merge.proposed_text([pair.older, pair.newer]))
    if decision == "merge":
        both = Memory.objects.filter(pk__in=[pair.older_id, pair.newer_id])
        merge.merge(scope=scope, memories=both, **validated(ContentForm(request.POST)))
        return "Merged."
    review.decide(scope=scope, pair=pair, decision=decision)
    return "Both are kept." if decision == review.Choice.BOTH else "Done. The other is kept as an earlier version."


@action
def undo_decision(request: HttpRequest, scope: Scope, pk: int) -> str:
    review.undo(scope=scope, pk=pk)
    return "The decision is undone."


@action
def set_retention(request: HttpRequest, scope: Scope, pk: int) -> HttpResponse | str:
    if pk not in scope.workspace_ids:
        raise Http404("There is no such workspace.")
    workspace, days = Workspace.objects.get(pk=pk), validated(RetentionForm(request.POST))["days"]
    if not request.POST.get("sure") and (due := retention.describe_expired(workspace, days)):
        return confirmation_page(request, "ask_retention", workspace=workspace, days=days, due=due)
    retention.set_retention(user=scope.user, workspace=workspace, days=days)
    return f"Memories there are kept for {days:,} day{pluralize(days)}." if days else "Memories there are kept."


@action
def delete_account(request: HttpRequest, scope: Scope) -> HttpResponse:
    user = scope.user
    account_deletion.check_may_leave(user)
    if "confirmation" not in request.POST:
        return confirmation_page(request, "ask_account", inventory=account_deletion.inventory(user))
    account_deletion.check_confirmation(user, request.POST["confirmation"])
    account_deletion.delete_account(actor=user, user=user)
    auth.logout(request)
    return redirect("account-deleted")


def account_deleted(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return redirect("my-data")
    return render(request, "curation/deleted.html", {"backups": BACKUPS})
