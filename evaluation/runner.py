"""Asks a question of the served pipeline, under a given policy and ranker. Nothing is stored.

Runs, replays, refits and shadow searches all go through `ask`, and `evaluation.metrics` scores the results.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.http import Http404

from accounts.access import Scope, scope_of
from chat import dry_run
from chat.models import Turn
from memories.retrieval.pipeline import Hit, Result
from memories.retrieval.ranker import Ranker
from routing import planner, protocol, router
from routing.levels import recall
from routing.models import Trace
from routing.policy import Policy
from routing.types import Answer, Context, RouteRequest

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
        return Context(self.scope, policy=policy, started=self.asked_at, ranker=ranker, is_dry_run=True)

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
    query: Query
    context: Context
    search_text: str  # the question, with what the router added from its conversation
    answer: Answer
    hits: Sequence[Hit]
    ms: float
    searched: bool = True  # False if chat's gate decided against it

    @property
    def given(self) -> list[Hit]:
        """What the answer quotes, or what a model would be given."""
        return self.query.without_later(self.hits)

    @property
    def search(self) -> Result:
        """A plain search for the question, whether or not the pipeline made one. The context caches it."""
        found = recall.retrieve(self.context, self.search_text, DEPTH)
        is_complete = len(self.query.without_later(found.hits)) == len(found.hits)
        return found if is_complete else recall.retrieve(self.context, self.search_text, _DEEPER)

    @property
    def ranked(self) -> list[Hit]:
        return self.query.without_later(self.search.hits)[:DEPTH]


def ask(query: Query, context: Context, *, as_chat: bool = False) -> Response:
    """Through the protocol, unless it was a chat turn. `as_chat` plans it as the first message of a chat."""
    started = time.perf_counter()
    if query.turn:
        run = dry_run.replay(query.turn, query.text, context.policy, context.ranker, now=query.asked_at)
        context, decision, plan, ms = run.context, run.decision, run.plan, run.milliseconds
    elif as_chat:
        request = RouteRequest(query.text, has_model=True, is_private=True)
        decision = router.decide(context, request)
        plan, ms = planner.plan(context, request, decision), (time.perf_counter() - started) * 1000
    else:
        answer = _through_protocol(query, context)
        hits = answer.considered if answer.level == 3 else answer.sources
        return Response(query, context, query.text, answer, hits, (time.perf_counter() - started) * 1000)
    return Response(query, context, decision.query or query.text, plan.as_answer(), plan.hits, ms, plan.searched)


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
