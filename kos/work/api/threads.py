"""`/v1/threads`."""

from typing import Any

from django.db import transaction
from django.db.models import Q
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import user_of
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from kos.work import selectors, threads
from kos.work.api.serializers import (
    ThreadEditSerializer,
    ThreadNoteSerializer,
    ThreadQuery,
    ThreadSerializer,
    WholeThreadSerializer,
    present_thread,
)
from memories.api.views import scope_for

_NOTES_SHOWN = 100


def _whole(request: Request, id: str) -> dict[str, Any]:
    scope = scope_for(request)
    thread = selectors.get_thread(scope, id)
    log = selectors.log_of(thread, scope.user)
    notes = ThreadNoteSerializer(log[:_NOTES_SHOWN], many=True).data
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
        return Response(_whole(request, thread.public_id), status=201)


class OneThread(ApiView):
    @extend_schema(responses=WholeThreadSerializer)
    def get(self, request: Request, id: str) -> Response:
        """One thread, with its latest notes."""
        return Response(_whole(request, id))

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
        return Response(_whole(request, id))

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
