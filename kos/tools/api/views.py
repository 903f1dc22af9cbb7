"""/v1/tools and /v1/domains."""

from collections.abc import Sequence
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import user_of
from accounts.models import User
from core import executors
from core.api.fields import StrictSerializer
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from kos.tools import calls, deletion, execution, ranking, registry, selectors, services
from kos.tools.api import serializers
from kos.tools.models import Domain, ToolCall
from kos.tools.types import Call
from memories.api.views import scope_for


class NotWaiting(APIException):
    status_code = 409
    default_code = "not_waiting"


def _waiting(request: Request, id: str) -> ToolCall:
    user = user_of(request)
    call = selectors.get_call(user, id)
    if not calls.waiting(user).filter(pk=call.pk).exists():
        raise NotWaiting(execution.NOT_WAITING)
    return call


class Tools(ApiView):
    @extend_schema(
        operation_id="tools_list",
        parameters=[serializers.ToolQuery],
        responses=page_of(serializers.RegistryToolSerializer),
    )
    def get(self, request: Request) -> Response:
        """List tools, built in and from MCP servers. With `q`, the best for that message come first."""
        query, scope = self.read_query(serializers.ToolQuery), scope_for(request)
        filters = {name: value for name, value in query.items() if name not in ("q", "limit", "offset")}
        entries = selectors.entries_for(scope, selectors.ToolFilters(**filters))
        if not query["q"]:
            return page(request, entries, query, lambda rows: [*map(serializers.tool, rows)])
        ranked = ranking.rank(query["q"], entries, user=scope.user, limit=len(entries))
        return page(request, ranked, query, lambda rows: [serializers.tool(each.entry, each.score) for each in rows])


class OneTool(ApiView):
    @extend_schema(responses=serializers.RegistryToolSerializer)
    def get(self, request: Request, name: str) -> Response:
        """One tool, with its schema and whether it is available."""
        return Response(serializers.tool(registry.get_entry(user_of(request), name)))

    @extend_schema(
        operation_id="tools_call", request=serializers.ToolInput, responses=serializers.ToolOutcomeSerializer
    )
    def post(self, request: Request, name: str) -> Response:
        """Call a tool. See `status`: it may have failed, or be waiting for confirmation."""
        entry, body = registry.get_entry(user_of(request), name), self.read(serializers.ToolInput)
        caller = selectors.caller_of_program(scope_for(request), body["workspace"])
        [outcome] = executors.run_sync(execution.run_calls(caller, [Call(entry.name, body["arguments"])]))
        if outcome.is_invalid:
            raise ValidationError({"arguments": [outcome.result.text]})
        return Response(serializers.outcome(outcome))


class Calls(ApiView):
    @extend_schema(
        operation_id="tools_calls_list",
        parameters=[serializers.CallQuery],
        responses=page_of(serializers.PastCallSerializer),
    )
    def get(self, request: Request) -> Response:
        """List your calls, newest first. Results are not kept."""
        query = self.read_query(serializers.CallQuery)
        filters = {name: query[name] for name in ("name", "status") if name in query}
        rows = selectors.calls_of(user_of(request)).filter(**filters)
        return page(request, rows, query, lambda rows: [*map(serializers.past_call, rows)])

    @extend_schema(request=serializers.ToolBatch, responses=serializers.ToolOutcomesSerializer)
    def post(self, request: Request) -> Response:
        """Call several tools: at once where that is safe, and else in order. One's failure stops no other."""
        body = self.read(serializers.ToolBatch)
        caller = selectors.caller_of_program(scope_for(request), body["workspace"])
        outcomes = executors.run_sync(execution.run_calls(caller, [Call(**each) for each in body["calls"]]))
        return Response({"results": [*map(serializers.outcome, outcomes)]})

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Delete the record of your calls, and what ranking has learned from them."""
        self.read_query(StrictSerializer)  # a filter must not be taken for "all"
        deletion.clear_history(user=user_of(request))
        return Response(status=204)


class OneCall(ApiView):
    @extend_schema(responses=serializers.PastCallSerializer)
    def get(self, request: Request, id: str) -> Response:
        """One of your calls."""
        return Response(serializers.past_call(selectors.get_call(user_of(request), id)))


class Confirm(ApiView):
    @extend_schema(request=None, responses=serializers.ToolOutcomeSerializer)
    def post(self, request: Request, id: str) -> Response:
        """Carry out a call that is waiting, exactly as it was shown."""
        self.read(StrictSerializer)
        call = _waiting(request, id)
        if call.in_chat:  # what it writes must be forgotten with the message that asked for it
            raise NotWaiting("That call is waiting in a chat. Answer it there.")
        if call.over_mcp:  # the model that asked may hold this key
            raise NotWaiting(f"That call was made over MCP, so a person confirms it, at {call.url}.")
        [outcome] = executors.run_sync(
            execution.confirm(selectors.caller_of_waiting(scope_for(request), call), [call.pk])
        )
        if outcome.result.text == execution.NOT_WAITING:  # another request was first
            raise NotWaiting(execution.NOT_WAITING)
        return Response(serializers.outcome(outcome))


class Decline(ApiView):
    @extend_schema(request=None, responses=serializers.PastCallSerializer)
    def post(self, request: Request, id: str) -> Response:
        """Turn down a call that is waiting."""
        execution.decline(user_of(request), [_waiting(request, id).pk])
        return Response(serializers.past_call(selectors.get_call(user_of(request), id)))


def _present_domains(user: User, domains: Sequence[Domain]) -> list[dict[str, Any]]:
    usable, known = registry.by_domain(user), {entry.name for entry in registry.for_listing(user)}
    return [
        {
            **{name: getattr(domain, name) for name in ("name", "description", "prompt", "examples", "enabled")},
            "own_tools": sorted(tool.name for tool in domain.tools.all() if tool.name in known),
            "tools": [entry.name for entry in usable.get(domain.name, ())],
        }
        for domain in domains
    ]


class Domains(ApiView):
    @extend_schema(
        operation_id="domains_list", parameters=[PageQuery], responses=page_of(serializers.ToolDomainSerializer)
    )
    def get(self, request: Request) -> Response:
        """List the domains, each with its tools."""
        user = user_of(request)
        return page(
            request, selectors.domains_for(user), self.read_query(PageQuery), lambda rows: _present_domains(user, rows)
        )

    @extend_schema(request=serializers.DomainFields, responses={201: serializers.ToolDomainSerializer})
    def post(self, request: Request) -> Response:
        """Add a domain, for all users. It takes the permission `tools.add_domain`."""
        domain = services.save_domain(user=user_of(request), domain=Domain(), **self.read(serializers.DomainFields))
        return Response(_present_domains(user_of(request), [domain])[0], 201)


class OneDomain(ApiView):
    @extend_schema(responses=serializers.ToolDomainSerializer)
    def get(self, request: Request, name: str) -> Response:
        """One domain, with its tools."""
        user = user_of(request)
        return Response(_present_domains(user, [selectors.get_domain(user, name)])[0])

    @extend_schema(request=serializers.DomainFields, responses=serializers.ToolDomainSerializer)
    def patch(self, request: Request, name: str) -> Response:
        """Change the given fields. It takes the permission `tools.change_domain`."""
        user, fields = user_of(request), self.read(serializers.DomainFields, partial=True)
        domain = services.save_domain(user=user, domain=selectors.get_domain(user, name), **fields)
        return Response(_present_domains(user, [domain])[0])

    @extend_schema(responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        """Delete a domain that is not built in. It takes the permission `tools.delete_domain`."""
        user = user_of(request)
        services.delete_domain(user=user, domain=selectors.get_domain(user, name))
        return Response(status=204)
