"""Asks a traced question again, by the way that it came: chat or the protocol. No answer is written or stored."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from accounts.access import scope_of
from chat import planning, reading
from chat.history import history_before, turn_before
from chat.models import Turn
from chat.opening import Opened, open_turn
from chat.types import Ask
from evaluation import strategies
from memories.retrieval.pipeline import Hit, Ranking
from memories.retrieval.ranker import Ranker
from routing.levels import recall
from routing.models import Trace
from routing.policy import Policy
from routing.types import Context

DEPTH = 10
_DEEPER = 50  # where later memories have taken some of the first places


@dataclass(frozen=True)
class Replay:
    ranked: list[int]  # the best memories by search
    given: list[int]  # those that the answer would quote, or the model be given
    level: int
    milliseconds: float


class Replayer:
    """`wanted` are memories that count although they came after the question."""

    def __init__(self, trace: Trace, wanted: Collection[int] = ()) -> None:
        self._trace, self._wanted = trace, wanted
        self._turn = Turn.objects.filter(trace=trace).select_related("conversation").first()
        self._own = {self._turn.question_id, self._turn.reply_id} if self._turn else set()

    def known_then(self, hits: Sequence[Hit]) -> list[Hit]:
        """A question's own words, its reply and whatever came later must not crowd out what could be found then."""
        return [
            hit
            for hit in hits
            if hit.memory.pk in self._wanted
            or (hit.memory.pk not in self._own and hit.memory.created_at <= self._trace.created_at)
        ]

    def under(self, policy: Policy, ranker: Ranker | None = None) -> Replay:
        context = self._context(policy, ranker)
        started = time.perf_counter()
        query, level, given = self._by_chat(context) if self._turn else self._by_protocol(context)
        milliseconds = (time.perf_counter() - started) * 1000
        hits = recall.retrieve(context, query, DEPTH).hits
        if len(self.known_then(hits)) < len(hits):
            hits = recall.retrieve(context, query, _DEEPER).hits
        ranked, drawn_on = ([hit.memory.pk for hit in self.known_then(each)] for each in (hits, given))
        return Replay(ranked[:DEPTH], list(dict.fromkeys(drawn_on)), level, milliseconds)

    def ranking(self) -> Ranking | None:
        """To learn from. None where the question finds itself, which would teach that an exact match is wrong."""
        context = self._context(Policy(), None)
        query = self._turn and reading.read(context, *self._opening).query
        found = recall.retrieve(context, query or self._trace.query, 1).ranking
        return found if found and self._own.isdisjoint(found.relevance.pool.ids.tolist()) else None

    def _context(self, policy: Policy, ranker: Ranker | None) -> Context:
        then = self._trace.created_at
        if not self._turn:
            return Context(scope_of(self._trace.user), policy=policy, started=then, ranker=ranker, is_rehearsal=True)
        _, opened = self._opening
        policy = policy.for_chat_with_a_model() if opened.endpoints else policy
        return Context(opened.audience.scope, policy=policy, started=then, ranker=ranker)

    @cached_property
    def _opening(self) -> tuple[Ask, Opened]:
        assert self._turn
        user, conversation = self._trace.user, self._turn.conversation
        home = next((each for each in scope_of(user).grants if each.workspace_id == conversation.workspace_id), None)
        # A shared conversation draws on its own workspace alone.
        ask = Ask(user, self._trace.query, workspace=home.name if home and home.is_shared else None, writes=False)
        history = history_before(self._turn) if home else []
        previous = turn_before(self._turn)
        return ask, replace(open_turn(ask), history=history, previous=previous)

    def _by_chat(self, context: Context) -> tuple[str, int, Sequence[Hit]]:
        ask, opened = self._opening
        read = reading.read(context, ask, opened)
        if read.decision.order or read.consent is not None:  # which must not be carried out again
            return ask.message, 1, ()
        plan = planning.plan(context, ask, opened, read)
        given = plan.answer.sources if plan.material is None else plan.material.hits
        return read.query or ask.message, plan.answer.level, given

    def _by_protocol(self, context: Context) -> tuple[str, int, Sequence[Hit]]:
        query, is_routed = self._trace.query, bool(self._trace.route)
        if not is_routed and self._trace.operation == "search":  # the caller named the operation
            answer = recall.search(context, query, DEPTH)
        else:
            answer = strategies.answered(context, query, auto_level=context.policy.auto_level)
        return query, answer.level, answer.considered if answer.level == 3 else answer.sources
