"""The pages for Today, threads and saved requests. Each form posts to the page that it is on."""

from datetime import date, time, timedelta
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from accounts import move_checks
from accounts.access import DEFAULT_WORKSPACE, Scope
from accounts.decorators import scoped_page
from core.cleaning import clean_text
from core.ids import pk_of
from kos.tools.domains import all_domains
from kos.work import agenda, clock, days, plans, saved_requests, selectors, session, threads
from kos.work.models import Note, Status, Thread
from kos.work.times import split_time

_PAGE_SIZE = 50
_MAX_THREADS = 12
UNKNOWN_ACTION = "That is not something that this page can do."


def posted_fields(request: HttpRequest) -> dict[str, str]:
    return {name: clean_text(text) for name, text in request.POST.dict().items() if isinstance(text, str)}


def _posted_time(posted: dict[str, str]) -> time | None:
    return clock.parse_time(posted["time"]) if posted.get("time") else None


def _add_item(request: HttpRequest, scope: Scope, posted: dict[str, str], day: date) -> None:
    """If the time field is empty, the text may give one: "call mum at 5pm"."""
    text, at = posted.get("text", ""), _posted_time(posted)
    if at is None and (said := split_time(text)).time:
        text, (day, at) = said.rest, clock.require_moment(said.time, timezone.localtime(), day, task=text)
    (added,) = plans.add_items(user=scope.user, day=day, items=[plans.NewItem(text, time=at)])
    if not added.is_new:
        messages.info(request, f"“{added.line.label}” is already on this plan.")


def _change_plan(request: HttpRequest, scope: Scope, posted: dict[str, str], day: date) -> None:
    user, id, today = scope.user, posted.get("item", ""), days.today_of(scope.user)
    day = agenda.day_showing(user, day, id)
    match posted.get("do"):
        case "add":
            _add_item(request, scope, posted, day)
        case "time" | "untime":
            plans.change_item(user=user, day=day, id=id, time=_posted_time(posted) if posted["do"] == "time" else None)
        case "tick" | "untick":
            plans.change_item(user=user, day=day, id=id, done=posted["do"] == "tick")
        case "reword":
            plans.change_item(user=user, day=day, id=id, text=posted.get("text", ""))
        case "move":
            line = plans.change_item(user=user, day=day, id=id, to=days.require_day(posted.get("to", ""), today))
            messages.info(request, f"Moved “{line.text}” to {days.plan_name(line.day, today)}.")
        case "place" if posted.get("position", "").isdecimal():
            plans.change_item(user=user, day=day, id=id, position=int(posted["position"][:9]))
        case "remove":
            messages.info(request, f"Removed “{plans.remove_item(user=user, day=day, id=id).text}”.")
        case "focus":
            session.set_state(scope=scope, focus=posted.get("focus"), domain=posted.get("domain"))
        case _:
            raise ValidationError(UNKNOWN_ACTION)


def _threads_context(scope: Scope, rows: list[Thread]) -> dict[str, Any]:
    grants = {grant.workspace_id: grant for grant in scope.grants}
    return {
        "threads": [(row, grants[row.workspace_id]) for row in rows],
        "workspaces": move_checks.workspace_choices(scope),
    }


def _existing_workspace(scope: Scope, workspace: str | None) -> str | None:
    """Rejects an unknown workspace, which the services would otherwise create."""
    if workspace and not scope.find(workspace) and workspace != DEFAULT_WORKSPACE:
        raise ValidationError("There is no such workspace. Choose one from the list.")
    return workspace


@scoped_page
def plan(request: HttpRequest, scope: Scope, day: str = "today") -> HttpResponse:
    user, today = scope.user, days.today_of(scope.user)
    shown = agenda.get_day(user, day)
    if request.method == "POST":
        posted = posted_fields(request)
        _change_plan(request, scope, posted, shown)
        return redirect(request.path + "?adding" * (posted["do"] == "add"))
    monday = shown - timedelta(shown.weekday())
    week = agenda.agendas(user, [monday + timedelta(offset) for offset in range(7)])
    current = week[shown.weekday()]
    active = selectors.with_latest(scope).filter(status=Status.ACTIVE)
    context = {
        "tab": "plan",
        "is_adding": "adding" in request.GET,
        "plan": current,
        "name": days.relative_name(shown, today),
        "timed": sum(line.time_on_day is not None for line in current.items),
        "done": sum(line.done for line in current.items),
        "today": today,
        "next_day": max(shown + timedelta(1), today),
        "week": [(each, sum(not line.done for line in each.items) * (each.date >= today)) for each in week],
        "earlier": agenda.url_of(shown - timedelta(7)),
        "later": agenda.url_of(shown + timedelta(7)),
        "state": selectors.state_of(scope),
        "domains": [field.name.lower() for field in all_domains()],
    }
    return render(request, "work/today.html", context | _threads_context(scope, list(active[:_MAX_THREADS])))


@scoped_page
def all_requests(request: HttpRequest, scope: Scope) -> HttpResponse:
    user, posted = scope.user, posted_fields(request)
    if request.method != "POST":
        return render(request, "work/requests.html", {"saved": saved_requests.saved_by(user)})
    name, text, current = (posted.get(field, "") for field in ("name", "text", "current"))
    match posted.get("do"):
        case "add":
            messages.info(request, f"Saved /{saved_requests.save_request(user=user, name=name, text=text).name}.")
        case "edit":
            saved = saved_requests.change_request(user=user, current=current, name=name, text=text)
            messages.info(request, f"Saved /{saved.name}.")
        case "delete":
            saved_requests.delete_request(user=user, name=current)
            messages.info(request, f"Deleted /{current}.")
        case _:
            raise ValidationError(UNKNOWN_ACTION)
    return redirect(request.path)


@scoped_page
def all_threads(request: HttpRequest, scope: Scope) -> HttpResponse:
    if request.method == "POST":
        posted = posted_fields(request)
        workspace = _existing_workspace(scope, posted.get("workspace"))
        return redirect(threads.start_thread(user=scope.user, title=posted.get("title", ""), workspace=workspace).url)
    status = next((each for each in Status.values if each == request.GET.get("status")), Status.ACTIVE)
    rows = selectors.with_latest(scope).filter(status=status)
    shown = Paginator(rows, _PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "tab": "threads",
        "status": status,
        "statuses": Status.values,
        "page": shown,
        "state": selectors.state_of(scope),
    }
    return render(request, "work/threads.html", context | _threads_context(scope, list(shown)))


def _change_thread(request: HttpRequest, scope: Scope, posted: dict[str, str], thread: Thread) -> str:
    user = scope.user
    match posted.get("do"):
        case "note":
            threads.add_note(user=user, thread=thread, text=posted.get("text", ""))
        case "unnote":
            threads.delete_note(user=user, thread=thread, id=posted.get("note", ""))
        case "edit":
            workspace, confirm = move_checks.move_in_form(posted)
            fields: dict[str, Any] = {name: posted.get(name) for name in ("title", "description", "seen")}
            fields |= {"workspace": _existing_workspace(scope, workspace), "confirm": confirm}
            fields["share_history"] = confirm and "share_history" in posted
            threads.change_thread(user=user, thread=thread, **fields)
        case status if status in Status.values:
            threads.change_thread(user=user, thread=thread, status=status)
        case "focus" | "unfocus":
            session.set_state(scope=scope, focus=thread.public_id if posted["do"] == "focus" else "")
        case "delete":
            threads.delete_thread(user=user, thread=thread)
            messages.info(request, f"Deleted the thread “{thread.title}”.")
            return "/threads"
        case _:
            raise ValidationError(UNKNOWN_ACTION)
    return thread.url


def _page_with(log: QuerySet[Note], note_id: str) -> int:
    """The number of the log's page that shows that note, or else 1."""
    pk = pk_of("note", note_id)
    pks = list(log.values_list("pk", flat=True)) if pk else []
    return pks.index(pk) // _PAGE_SIZE + 1 if pk and pk in pks else 1


@scoped_page
def one_thread(request: HttpRequest, scope: Scope, id: str) -> HttpResponse:
    thread, posted = selectors.get_thread(scope, id), posted_fields(request)
    move, is_stale = None, False
    if request.method == "POST":
        try:
            return redirect(_change_thread(request, scope, posted, thread))
        except move_checks.ReadersChange as question:
            move = question
        except threads.StaleEdit:
            is_stale = True
    grant = next(grant for grant in scope.grants if grant.workspace_id == thread.workspace_id)
    log = selectors.log_of(thread, scope.user)
    page = request.GET.get("page") or _page_with(log, request.GET.get("note", ""))
    context = {
        "tab": "threads",
        "thread": thread,
        "grant": grant,
        "workspaces": move_checks.workspace_choices(scope, thread.workspace_id),
        "typed": posted or {"title": thread.title, "description": thread.description, "workspace": grant.name},
        "move": move,
        "is_stale": is_stale,
        "seen": threads.edit_fingerprint(thread),
        "has_logged_notes": move and log.filter(automatic=True).exists(),
        "is_focus": selectors.state_of(scope).thread == thread,
        "page": Paginator(log, _PAGE_SIZE).get_page(page),
    }
    return render(request, "work/thread.html", context, status=409 if move or is_stale else 200)
