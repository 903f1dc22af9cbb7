"""`/v1/threads`, `/v1/plans` and `/v1/kos`. A plan is named by its date, by a word such as `today`, or by its id."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.db import transaction
from django.db.models import Q
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.audience import audience_of
from accounts.authentication import user_of
from accounts.models import User
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from kos.work import agenda, context, days, plans, selectors, session, threads
from kos.work.api.serializers import (
    ActiveThreadSerializer,
    ContextQuery,
    KosContextSerializer,
    PlanItemChangeSerializer,
    PlanItemSerializer,
    PlanQuery,
    PlanSerializer,
    SessionStateSerializer,
    ThreadEditSerializer,
    ThreadNoteSerializer,
    ThreadQuery,
    ThreadSerializer,
    TodaySerializer,
    WholeThreadSerializer,
    present_thread,
)
from kos.work.days import today_of
from memories.api.views import scope_for

_MAX_NOTES = 100


def _thread_detail(request: Request, id: str) -> dict[str, Any]:
    scope = scope_for(request)
    thread = selectors.get_thread(scope, id)
    log = selectors.log_of(thread, scope.user)
    notes = ThreadNoteSerializer(log[:_MAX_NOTES], many=True).data
    return present_thread(thread, scope) | {"notes": notes, "note_count": log.count()}


class Threads(ApiView):
    @extend_schema(operation_id="threads_list", parameters=[ThreadQuery], responses=page_of(ThreadSerializer))
    def get(self, request: Request) -> Response:
        """Threads of work, the most recently changed first."""
        query = self.read_query(ThreadQuery)
        scope = scope_for(request).within(query.get("workspace"))
        lookups = {
            lookup: query[name] for name, lookup in (("status", "status"), ("title", "title__iexact")) if name in query
        }
        rows = selectors.with_latest(scope).filter(**lookups)
        if words := query.get("q"):
            rows = rows.filter(Q(title__icontains=words) | Q(description__icontains=words))
        return page(request, rows, query, lambda shown: [present_thread(thread, scope) for thread in shown])

    @extend_schema(request=ThreadSerializer, responses={201: WholeThreadSerializer})
    @transaction.atomic
    def post(self, request: Request) -> Response:
        """Start a thread."""
        fields, user = self.read(ThreadSerializer), user_of(request)
        note = fields.pop("note", None)
        thread = threads.start_thread(user=user, **fields)
        if note:
            threads.add_note(user=user, thread=thread, text=note)
        return Response(_thread_detail(request, thread.public_id), status=201)


class OneThread(ApiView):
    @extend_schema(responses=WholeThreadSerializer)
    def get(self, request: Request, id: str) -> Response:
        """One thread, with its latest notes."""
        return Response(_thread_detail(request, id))

    @extend_schema(request=ThreadEditSerializer, responses=WholeThreadSerializer)
    @transaction.atomic
    def patch(self, request: Request, id: str) -> Response:
        """Change the given fields."""
        thread, user = selectors.get_thread(scope_for(request), id), user_of(request)
        fields = self.read(ThreadEditSerializer, partial=True)
        note = fields.pop("note", None)
        threads.change_thread(user=user, thread=thread, confirm=True, **fields)
        if note:
            threads.add_note(user=user, thread=thread, text=note)
        return Response(_thread_detail(request, id))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Delete a thread and its log."""
        threads.delete_thread(user=user_of(request), thread=selectors.get_thread(scope_for(request), id))
        return Response(status=204)


class Notes(ApiView):
    @extend_schema(parameters=[PageQuery], responses=page_of(ThreadNoteSerializer))
    def get(self, request: Request, id: str) -> Response:
        """A thread's log, newest first."""
        log = selectors.log_of(selectors.get_thread(scope_for(request), id), user_of(request))
        return page(request, log, self.read_query(PageQuery), lambda rows: ThreadNoteSerializer(rows, many=True).data)

    @extend_schema(request=ThreadNoteSerializer, responses={201: ThreadNoteSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Add a note to a thread's log."""
        thread = selectors.get_thread(scope_for(request), id)
        note = threads.add_note(user=user_of(request), thread=thread, **self.read(ThreadNoteSerializer))
        return Response(ThreadNoteSerializer(note).data, status=201)


class OneNote(ApiView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str, note: str) -> Response:
        """Delete a note."""
        threads.delete_note(user=user_of(request), thread=selectors.get_thread(scope_for(request), id), id=note)
        return Response(status=204)


def _add_items(user: User, day: date, items: Sequence[dict[str, Any]]) -> Response:
    plans.add_items(user=user, day=day, items=[plans.NewItem(**item) for item in items])
    return Response(PlanSerializer(agenda.agenda(user, day)).data, status=201)


class Plans(ApiView):
    @extend_schema(operation_id="plans_list", parameters=[PlanQuery], responses=page_of(PlanSerializer))
    def get(self, request: Request) -> Response:
        """The user's plans, the latest day first."""
        query, user = self.read_query(PlanQuery), user_of(request)
        first = max(query.get(name, days.MIN_DAY) for name in ("date", "date_from"))
        last = min(query.get(name, days.MAX_DAY) for name in ("date", "date_to"))
        planned = agenda.planned_days(user, first, last)
        return page(request, planned, query, lambda shown: PlanSerializer(agenda.agendas(user, shown), many=True).data)

    @extend_schema(request=PlanSerializer, responses={201: PlanSerializer})
    def post(self, request: Request) -> Response:
        """Add items to a day's plan. One that is open there already is not added again."""
        body, user = self.read(PlanSerializer), user_of(request)
        return _add_items(user, body.get("date") or days.today_of(user), body["items"])


class OnePlan(ApiView):
    @extend_schema(responses=PlanSerializer)
    def get(self, request: Request, day: str) -> Response:
        """A day's plan, which may be empty. Today's includes the open items of earlier days."""
        user = user_of(request)
        return Response(PlanSerializer(agenda.agenda(user, agenda.get_day(user, day))).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, day: str) -> Response:
        """Delete the items that were put on this day. Items carried over from earlier days stay."""
        user = user_of(request)
        plans.delete_plan(user=user, day=agenda.get_day(user, day))
        return Response(status=204)


class Items(ApiView):
    @extend_schema(request=PlanItemSerializer, responses={200: PlanItemSerializer, 201: PlanItemSerializer})
    def post(self, request: Request, day: str) -> Response:
        """Add one item. The status is 200 if it was there already."""
        user = user_of(request)
        when, item = agenda.get_day(user, day), plans.NewItem(**self.read(PlanItemSerializer))
        (added,) = plans.add_items(user=user, day=when, items=[item])
        return Response(PlanItemSerializer(added.line).data, status=201 if added.is_new else 200)


class OneItem(ApiView):
    @extend_schema(request=PlanItemChangeSerializer, responses=PlanItemSerializer)
    def patch(self, request: Request, day: str, id: str) -> Response:
        """Reword an item, tick it off, reorder it, or move it to another day or time."""
        user = user_of(request)
        when = agenda.get_day(user, day)
        line = plans.change_item(user=user, day=when, id=id, **self.read(PlanItemChangeSerializer))
        return Response(PlanItemSerializer(line).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, day: str, id: str) -> Response:
        """Remove an item."""
        user = user_of(request)
        plans.remove_item(user=user, day=agenda.get_day(user, day), id=id)
        return Response(status=204)


_session_schema = extend_schema(request=SessionStateSerializer, responses=SessionStateSerializer)


class SessionState(ApiView):
    @extend_schema(responses=SessionStateSerializer)
    def get(self, request: Request) -> Response:
        """The user's focus and domain."""
        return Response(SessionStateSerializer(selectors.state_of(scope_for(request))).data)

    def _store(self, request: Request, **defaults: str) -> Response:
        parts = defaults | {name: text or "" for name, text in self.read(SessionStateSerializer).items()}
        state = session.set_state(scope=scope_for(request), focus=parts.get("focus"), domain=parts.get("domain"))
        return Response(SessionStateSerializer(state).data)

    @_session_schema
    def patch(self, request: Request) -> Response:
        """Change the given parts. Null clears one. The focus may be a thread's id, or words of its title."""
        return self._store(request)

    @_session_schema
    def post(self, request: Request) -> Response:
        """The same as PATCH."""
        return self._store(request)

    @_session_schema
    def put(self, request: Request) -> Response:
        """Set the given parts, and clear the others."""
        return self._store(request, focus="", domain="")

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Clear both."""
        session.set_state(scope=scope_for(request), focus="", domain="")
        return Response(status=204)


class Context(ApiView):
    @extend_schema(parameters=[ContextQuery], responses=KosContextSerializer)
    def get(self, request: Request) -> Response:
        """What the assistant is told: session state, up to 8 active threads, and up to 20 items of today's plan."""
        scope = scope_for(request)
        audience = audience_of(scope, named=self.read_query(ContextQuery).get("workspace"))
        work = context.load(audience.scope, personal=audience.may_see_plan)
        return Response(
            {
                "session": {"focus": work.focus, "domain": work.domain, "thread": work.focus_thread},
                "threads": ActiveThreadSerializer(work.threads, many=True).data,
                "plan": TodaySerializer({"date": today_of(scope.user), "items": work.plan}).data,
            }
        )
