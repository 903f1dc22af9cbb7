"""One view for each of the protocol's operations, `/v1/context` and `/v1/route`."""

from collections.abc import Callable
from typing import Any

from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from accounts.audience import Audience, audience_of_program
from core.api.views import ApiView
from inference.llm import configuration
from inference.tokens import estimate_tokens
from kos.tools.ranking import entries_from
from kos.work import context as kos_context
from memories.api.serializers import filters_from
from memories.api.views import scope_for
from memories.retrieval.candidates import SEARCHED_TYPES
from routing import protocol, router
from routing.api.responses import AnswerSerializer, ContextTextSerializer, DecisionSerializer, present_answer
from routing.api.serializers import (
    CheckSerializer,
    ClusterSerializer,
    ContextQuerySerializer,
    CountSerializer,
    GetSerializer,
    NeighborsSerializer,
    ProtocolSerializer,
    ReasonSerializer,
    RouteSerializer,
    SearchSerializer,
    SuggestSerializer,
    SummarizeSerializer,
    SynthesizeSerializer,
)
from routing.context import briefing
from routing.levels import check, generate, lookup, reason, recall
from routing.policy import policy_for
from routing.tool_suggestions import tools_for
from routing.types import Answer, Context, RouteRequest

Body = dict[str, Any]
Operation = Callable[[Context, Body], Answer]
protocol_routes: list[URLPattern] = []

# What a trace keeps as the query. Not `suggest`'s context: it is often a message, and would survive its deletion.
_QUERY_FIELDS = ("query", "claim", "topic", "entity_id")


def _context(audience: Audience, *, prefer_recent: bool = False, for_a_model: bool) -> Context:
    policy = policy_for(audience.scope.user).for_models(configuration.endpoints() if for_a_model else ())
    return Context(audience.scope, prefer_recent, policy, audience=audience)


def _operation(suffix: str, serializer: type[Serializer], *, writes: bool = False) -> Callable[[Operation], Operation]:
    def register(run: Operation) -> Operation:
        class View(ApiView):
            @extend_schema(description=run.__doc__, request=serializer, responses=AnswerSerializer, tags=["protocol"])
            def post(self, request: Request) -> Response:
                body = self.read(serializer)
                options = body["context"] if isinstance(body.get("context"), dict) else body
                audience = audience_of_program(scope_for(request), options.get("workspace"))
                context = _context(audience, prefer_recent=options.get("prefer_recent", False), for_a_model=writes)
                query = next((body[name] for name in _QUERY_FIELDS if isinstance(body.get(name), str)), "")
                answer, trace = protocol.traced(context, query, lambda: run(context, body))
                return Response(present_answer(answer, trace, audience.profile))

        protocol_routes.append(path(f"v1/memory/protocol{suffix}", View.as_view()))
        return run

    return register


@_operation("", ProtocolSerializer)
def _auto(context: Context, body: Body) -> Answer:
    """Answer at the cheapest level that answers well."""
    auto_level = body["auto_level"] and context.policy.auto_level
    return protocol.answer(context, body["query"], max_results=body["max_results"], auto_level=auto_level)


@_operation("/get", GetSerializer)
def _get(context: Context, body: Body) -> Answer:
    """Level 1: one memory."""
    return lookup.get(context, body["entity_id"])


@_operation("/count", CountSerializer)
def _count(context: Context, body: Body) -> Answer:
    """Level 1: how many memories match. The number is in `count`."""
    return lookup.count(context, filters_from(body), body.get("workspace"))


@_operation("/exists", CountSerializer)
def _exists(context: Context, body: Body) -> Answer:
    """Level 1: whether any memory matches. The boolean is in `exists`."""
    return lookup.exists(context, filters_from(body), body.get("workspace"))


@_operation("/check", CheckSerializer)
def _check(context: Context, body: Body) -> Answer:
    """Level 1: the memories closest to a claim. How well they support it, from 0 to 1, is in `consistency`."""
    return check.check(context, body["claim"])


@_operation("/search", SearchSerializer)
def _search(context: Context, body: Body) -> Answer:
    """Level 2: the best memories, best first."""
    types = (body["type"],) if body.get("type") else SEARCHED_TYPES
    return recall.search(context, body["query"], body["limit"], body.get("strategy"), types, filters_from(body))


@_operation("/suggest", SuggestSerializer)
def _suggest(context: Context, body: Body) -> Answer:
    """Level 2: patterns and procedures that fit a situation."""
    return recall.suggest(context, body["context"], body["limit"])


@_operation("/neighbors", NeighborsSerializer)
def _neighbors(context: Context, body: Body) -> Answer:
    """Level 2: the memories most related to one."""
    return recall.neighbors(context, body["entity_id"], body["limit"])


@_operation("/cluster", ClusterSerializer)
def _cluster(context: Context, body: Body) -> Answer:
    """Level 2: memories in labelled groups: up to 100 on a query, or else the newest 500."""
    return recall.cluster(context, body.get("query"))


@_operation("/synthesize", SynthesizeSerializer, writes=True)
def _synthesize(context: Context, body: Body) -> Answer:
    """Level 3: a written answer that cites its sources."""
    return protocol.synthesize(context, body["query"], body.get("max_tokens"))


@_operation("/summarize", SummarizeSerializer, writes=True)
def _summarize(context: Context, body: Body) -> Answer:
    """Level 3: a summary of the named memories, or of those on a query."""
    return generate.summarize(context, body.get("entity_ids", ()), body.get("query", ""), body.get("max_tokens"))


@_operation("/explain", SummarizeSerializer, writes=True)
def _explain(context: Context, body: Body) -> Answer:
    """Level 3: how memories contradict each other, and how to resolve it."""
    return generate.explain(context, body.get("entity_ids", ()), body.get("query", ""), body.get("max_tokens"))


@_operation("/reason", ReasonSerializer, writes=True)
def _reason(context: Context, body: Body) -> Answer:
    """Level 3: an answer reached in `steps`, each of which retrieves through levels 1 and 2."""
    return reason.reason(context, body["query"], body["max_steps"], body.get("max_tokens"))


class ContextText(ApiView):
    @extend_schema(request=ContextQuerySerializer, responses=ContextTextSerializer, tags=["protocol"])
    def post(self, request: Request) -> Response:
        """What chat would tell a model for this query. Nothing is stored."""
        body = self.read(ContextQuerySerializer)
        context = _context(audience_of_program(scope_for(request), body.get("workspace")), for_a_model=False)
        told = briefing.for_program(context, body["query"], body.get("max_tokens"))
        return Response(
            {
                "text": told.text,
                "sources": [hit.memory.public_id for hit in told.sources],
                "tokens": estimate_tokens(told.text),
                "incomplete": told.is_partial,
                "indexing": context.scope.is_indexing,
            }
        )


class Route(ApiView):
    @extend_schema(request=RouteSerializer, responses=DecisionSerializer, tags=["protocol"])
    def post(self, request: Request) -> Response:
        """Decide what a message needs. Nothing is run or stored."""
        body, context = self.read(RouteSerializer), Context(scope_for(request))
        message, own = body["message"], entries_from(body.get("tools") or ())
        kos = kos_context.load(context.scope, personal=audience_of_program(context.scope).may_see_plan)
        decision = router.decide(context, RouteRequest(message, kos=kos, tools=own))
        tools = [
            {"name": each.entry.name, "score": round(each.score, 4), "available": each.entry.available}
            for each in tools_for(context, message, decision, own)
        ]
        return Response(
            {
                "route": decision.route,
                "level": decision.level,
                "tools": tools,
                "domains": decision.domains,
                "confidence": round(decision.confidence, 4),
                "explanation": decision.explanation,
            }
        )
