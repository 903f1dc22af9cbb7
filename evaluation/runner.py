"""Asks a question of the served pipeline, under a given policy and ranker. Nothing is stored.

Runs, replays, refits and shadow searches all go through `ask`, and `evaluation.metrics` scores the results.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.http import Http404

from accounts.access import Scope, scope_of
from chat import planning, reading
from chat.history import history_before, turn_before
from chat.models import Turn
from chat.opening import open_turn
from chat.types import Ask
from memories.retrieval.pipeline import Hit, Result
from memories.retrieval.ranker import Ranker
from routing import protocol
from routing.levels import recall
from routing.models import Trace
from routing.policy import Policy
from routing.types import Answer, Context

DEPTH = 10
_DEEPER = 50  # used when memories newer than the question take some of the first places


@dataclass(frozen=True)
class Query:
    scope: Scope
    text: str
    asked_at: datetime
    relevant: frozenset[int] = frozenset()  # ids of the memories that answer it
    trace: Trace | None = None  # set when a real request is asked again
    turn: Turn | None = None  # set if that request was a chat turn

    @classmethod
    def from_trace(cls, trace: Trace, relevant: frozenset[int] = frozenset()) -> "Query":
        turn = Turn.objects.filter(trace=trace).select_related("conversation").first()
        return cls(scope_of(trace.user), trace.query, trace.created_at, relevant, trace, turn)

    @property
    def own_messages(self) -> set[int | None]:
        return {self.turn.question_id, self.turn.reply_id} if self.turn else set()

    def context(self, policy: Policy, ranker: Ranker | None = None) -> Context:
        """A dry run: the call that would write the answer is only priced."""
        return Context(self.scope, policy=policy, started=self.asked_at, ranker=ranker, is_rehearsal=True)

    def without_later(self, hits: Sequence[Hit]) -> list[Hit]:
        """Drops a traced question's own turn, and memories stored after it unless they are labelled relevant."""
        return [
            hit
            for hit in hits
            if self.trace is None
            or hit.memory.pk in self.relevant
            or (hit.memory.pk not in self.own_messages and hit.memory.created_at <= self.asked_at)
        ]


@dataclass(frozen=True)
class Response:
    answer: Answer
    search: Result  # a plain search for the question, whether or not the pipeline made one
    ranked: list[Hit]  # its best hits
    given: list[Hit]  # what the answer quotes, or what a model would be given
    ms: float  # to plan the answer


def ask(query: Query, context: Context) -> Response:
    """A traced question goes the way it first came: through chat or through the protocol."""
    if query.turn:
        context, text, answer, given, ms = _through_chat(query, query.turn, context)
    else:
        started = time.perf_counter()
        text, answer = query.text, _through_protocol(query, context)
        given = answer.considered if answer.level == 3 else answer.sources
        ms = (time.perf_counter() - started) * 1000
    search = recall.retrieve(context, text, DEPTH)
    if len(query.without_later(search.hits)) < len(search.hits):
        search = recall.retrieve(context, text, _DEEPER)
    return Response(answer, search, query.without_later(search.hits)[:DEPTH], query.without_later(given), ms)


def ask_both(query: Query, first: Context, second: Context) -> tuple[Response, Response]:
    """Alternates the order by trace, because whichever is asked second finds the caches warm."""
    if query.trace and query.trace.pk % 2:
        return ask(query, first), ask(query, second)
    later = ask(query, second)
    return ask(query, first), later


def ids_of(hits: Sequence[Hit]) -> list[int]:
    return list(dict.fromkeys(hit.memory.pk for hit in hits))


def _through_protocol(query: Query, context: Context) -> Answer:
    if query.trace and not query.trace.route and query.trace.operation == "search":  # the caller named the operation
        return recall.search(context, query.text, DEPTH)
    try:
        return protocol.answer(context, query.text, auto_level=context.policy.auto_level)
    except Http404 as error:  # the question seems to name a memory, as "#42" does
        return Answer("get", 1, str(error), str(error), "")


def _through_chat(query: Query, turn: Turn, context: Context) -> tuple[Context, str, Answer, Sequence[Hit], float]:
    home = next((each for each in query.scope.grants if each.workspace_id == turn.conversation.workspace_id), None)
    request = Ask(query.scope.user, query.text, workspace=home.name if home and home.is_shared else None, writes=False)
    opened = replace(open_turn(request), history=history_before(turn) if home else [], previous=turn_before(turn))
    policy = context.policy.for_chat_with_a_model() if opened.endpoints else context.policy
    context = replace(context, scope=opened.audience.scope, policy=policy, is_rehearsal=False)
    started = time.perf_counter()
    read = reading.read(context, request, opened)
    if read.decision.order or read.consent is not None:
        return context, query.text, Answer("chat", 1, "", "", ""), (), 0
    plan = planning.plan(context, request, opened, read)
    given = plan.answer.sources if plan.material is None else plan.material.hits
    return context, read.query or query.text, plan.answer, given, (time.perf_counter() - started) * 1000
