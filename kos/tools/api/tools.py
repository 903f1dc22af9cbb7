"""/v1/tools: the registry's views, calling a tool, and the user's calls."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from asgiref.sync import async_to_sync
from django.db import connection
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import user_of
from kos.tools import calls, erasing, execution, ranking, registry, selectors
from kos.tools.api import shapes
from kos.tools.models import ToolCall
from kos.tools.shapes import Call, Caller, Outcome
from memories.api.views import scope_for
from restapi.fields import Closed
from restapi.paging import page, page_of
from restapi.views import ApiView


class NotWaiting(APIException):
    status_code = 409
    default_code = "not_waiting"


def _outcomes(run: Callable[..., Awaitable[list[Outcome]]], caller: Caller, what: Sequence[Any]) -> list[Outcome]:
    if not connection.in_atomic_block:
        connection.close()  # the tools need the pool, and may take a while
    return async_to_sync(run)(caller, what)


def _waiting(request: Request, id: str) -> ToolCall:
    user = user_of(request)
    call = selectors.get_call(user, id)
    if not calls.waiting(user).filter(pk=call.pk).exists():
        raise NotWaiting(execution.NOT_WAITING)
    return call


class Tools(ApiView):
    @extend_schema(
        operation_id="tools_list", parameters=[shapes.ToolQuery], responses=page_of(shapes.RegistryToolSerializer)
    )
    def get(self, request: Request) -> Response:
        """List tools, built in and from MCP servers. With `q`, the best for that message come first."""
        query, scope = self.read_query(shapes.ToolQuery), scope_for(request)
        filters = {name: value for name, value in query.items() if name not in ("q", "limit", "offset")}
        entries = selectors.entries_for(scope, selectors.Wanted(**filters))
        if not query["q"]:
            return page(request, entries, query, lambda rows: [*map(shapes.tool, rows)])
        ranked = ranking.rank(query["q"], entries, user=scope.user, limit=len(entries))
        return page(request, ranked, query, lambda rows: [shapes.tool(each.entry, each.score) for each in rows])


class OneTool(ApiView):
    @extend_schema(responses=shapes.RegistryToolSerializer)
    def get(self, request: Request, name: str) -> Response:
        """One tool, with its schema and whether it is available."""
        return Response(shapes.tool(registry.get_entry(user_of(request), name)))

    @extend_schema(operation_id="tools_call", request=shapes.ToolInput, responses=shapes.ToolOutcomeSerializer)
    def post(self, request: Request, name: str) -> Response:
        """Call a tool. See `status`: it may have failed, or be waiting for confirmation."""
        entry, body = registry.get_entry(user_of(request), name), self.read(shapes.ToolInput)
        caller = selectors.caller_of_program(scope_for(request), body["workspace"])
        [outcome] = _outcomes(execution.run_calls, caller, [Call(entry.name, body["arguments"])])
        if outcome.is_invalid:
            raise ValidationError({"arguments": [outcome.result.text]})
        return Response(shapes.outcome(outcome))


class Calls(ApiView):
    @extend_schema(
        operation_id="tools_calls_list", parameters=[shapes.CallQuery], responses=page_of(shapes.PastCallSerializer)
    )
    def get(self, request: Request) -> Response:
        """List your calls, newest first. Results are not kept."""
        query = self.read_query(shapes.CallQuery)
        filters = {name: query[name] for name in ("name", "status") if name in query}
        rows = selectors.calls_of(user_of(request)).filter(**filters)
        return page(request, rows, query, lambda rows: [*map(shapes.past_call, rows)])

    @extend_schema(request=shapes.ToolBatch, responses=shapes.ToolOutcomesSerializer)
    def post(self, request: Request) -> Response:
        """Call several tools: at once where that is safe, and else in order. One's failure stops no other."""
        body = self.read(shapes.ToolBatch)
        caller = selectors.caller_of_program(scope_for(request), body["workspace"])
        outcomes = _outcomes(execution.run_calls, caller, [Call(**each) for each in body["calls"]])
        return Response({"results": [*map(shapes.outcome, outcomes)]})

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Delete the record of your calls, and what ranking has learned from them."""
        self.read_query(Closed)  # a filter must not be taken for "all"
        erasing.clear_history(user=user_of(request))
        return Response(status=204)


class OneCall(ApiView):
    @extend_schema(responses=shapes.PastCallSerializer)
    def get(self, request: Request, id: str) -> Response:
        """One of your calls."""
        return Response(shapes.past_call(selectors.get_call(user_of(request), id)))


class Confirm(ApiView):
    @extend_schema(request=None, responses=shapes.ToolOutcomeSerializer)
    def post(self, request: Request, id: str) -> Response:
        """Carry out a call that is waiting, exactly as it was shown."""
        self.read(Closed)
        call = _waiting(request, id)
        if call.in_chat:  # what it writes must be forgotten with the message that asked for it
            raise NotWaiting("That call is waiting in a chat. Answer it there.")
        if call.over_mcp:  # the model that asked may hold this key
            raise NotWaiting(f"That call was made over MCP, so a person confirms it, at {call.url}.")
        [outcome] = _outcomes(execution.confirm, selectors.caller_of_waiting(scope_for(request), call), [call.pk])
        if outcome.result.text == execution.NOT_WAITING:  # another request was first
            raise NotWaiting(execution.NOT_WAITING)
        return Response(shapes.outcome(outcome))


class Decline(ApiView):
    @extend_schema(request=None, responses=shapes.PastCallSerializer)
    def post(self, request: Request, id: str) -> Response:
        """Turn down a call that is waiting."""
        execution.decline(user_of(request), [_waiting(request, id).pk])
        return Response(shapes.past_call(selectors.get_call(user_of(request), id)))
