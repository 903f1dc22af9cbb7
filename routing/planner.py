"""The planner: answers a routed message at level 1 or 2 if it can, and otherwise gathers material for level 3.

It only reads. Orders and tool calls are for the caller to carry out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django.http import Http404

from accounts.confinement import is_same_workspace
from memories.retrieval.candidates import SEARCHED_TYPES
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import read_question
from memories.selectors import get_memory
from nlp.terms import query_terms
from routing import formatting, gates, model_reranker, prompts, tools
from routing.context import about_me, builder, candidates, documents, periods
from routing.context.needs import Need
from routing.context.types import Material
from routing.decision import RouteDecision
from routing.grammar import Lookup
from routing.grammar.searches import IS_A_SEARCH, is_search
from routing.grammar.words import pattern
from routing.levels import check, lookup, quoting, recall
from routing.types import NOTHING, Answer, Context, RouteRequest
from routing.wording import is_statement

_SURE_OF_THE_ROUTE = 0.9
_SURE_OF_THE_NEED = 0.7
_A_PERIOD = _A_GUESS = 0.5
_SEEMS_TO_ASK = "It seems to ask for something that was said."
_READING_TOOLS = ("kb_read", "kb_search", "kb_synthesize", "memory_search")
_SUMMARY = pattern(r"\b(?:summar\w+|sum up|recap|overview|tl;?dr)\b")
_CONTRADICTION = pattern(r"\b(?:contradict\w*|inconsisten\w*|conflicting|disagree with each other)\b")


@dataclass(frozen=True)
class Plan:
    """Without material, `answer` is the reply. With material a model writes it, rewording `answer` if there is one."""

    route: str
    explanation: str
    answer: Answer | None = None  # from level 1 or 2
    material: Material | None = None
    task: str = "synthesize"  # or summarize or explain: the protocol's prompt
    asks_for_memory: bool = False  # the message asks for something from memory
    searched: bool = True  # False if the gate decided against it

    @property
    def level(self) -> int:
        return self.answer.level if self.answer and self.material is None else 3

    @property
    def hits(self) -> Sequence[Hit]:
        """The memories that are quoted, or given to the model."""
        return self.material.hits if self.material else self.answer.sources if self.answer else ()

    def as_answer(self, **fields: Any) -> Answer:
        """The answer that this plan came to. `fields` are what only became known while the reply was written."""
        planned: dict[str, Any] = {"route": self.route, "level": self.level, "explanation": self.explanation}
        return replace(self.answer or _plain(3, ""), **(planned | fields))


def plan(context: Context, request: RouteRequest, decision: RouteDecision) -> Plan:
    return _Planner(context, request, decision).plan()


def plan_command(
    context: Context, request: RouteRequest, decision: RouteDecision, text: str = "", sources: Sequence[Hit] = ()
) -> Plan:
    """For the result of a command that the caller has carried out."""
    level, operation = (1, "chat") if decision.is_declined else (decision.level, decision.route)
    answer = _plain(level, text, operation, sources=sources)
    if request.is_for_a_program:
        return _Planner(context, request, decision).answered(answer, decision.explanation)
    return Plan(decision.route, decision.explanation, answer)


def _plain(level: int, text: str, operation: str = "chat", **fields: Any) -> Answer:
    return Answer(operation, level, text, text, "", **fields)


class _Planner:
    def __init__(self, context: Context, request: RouteRequest, decision: RouteDecision) -> None:
        self.context, self.request, self.decision, self.policy = context, request, decision, context.policy
        self.skips_levels = request.has_model and not context.policy.auto_level

    @cached_property
    def wants_model(self) -> bool:
        """A client's tool that fits the message may know better than memory, which has only yesterday's balance."""
        request, user = self.request, self.context.scope.user
        if request.needs_model or request.prefers_model or request.in_scenario or self.skips_levels:
            return True
        return bool(request.client_tools and tools.fitting(request.message, request.client_tools, user))

    def plan(self) -> Plan:
        context, decision = self.context, self.decision
        if decision.is_command:
            return plan_command(context, self.request, decision)
        if decision.route == "clarify":
            question = f"You have notes on {decision.topic}. Shall I answer from your notes, or in general?"
            return self.answered(_plain(1, question, "clarify"), decision.explanation)
        if not decision.calls and decision.query and (gathered := self._document() or self._period()):
            return gathered
        if decision.calls or decision.is_about_this_chat or not decision.query:
            return self._plan(decision.explanation, material=Material(), asks_for_memory=decision.is_about_this_chat)
        if decision.lookup and (looked_up := self._look_up(decision.lookup)):
            return looked_up
        if named := documents.named_in(context, decision.query):
            return self._plan("It names a memory.", "synthesize", material=named, asks_for_memory=True)

        verdict = gates.decide(context, self.request, decision)
        if not verdict.retrieve:
            return self._plan(verdict.reason, material=Material(), searched=False)
        if self._is_general():
            self.decision = decision = replace(decision, route="direct")
            verdict = replace(verdict, reason="It seems to be a general question.")
        elif verdict.asks_for_memory:
            return self._recall(verdict)
        is_asked = builder.seems_to_ask(context, verdict.query)
        if is_asked and decision.route == "direct" and not is_statement(context, self.request.message):
            self.decision = replace(decision, route="recall", confidence=_A_GUESS)
            return self._recall(replace(verdict, reason=_SEEMS_TO_ASK))
        found = builder.build(context, verdict.query, is_asked=is_asked)
        remark = f" {formatting.counted(len(found.hits), 'memory')} seemed relevant all the same." if found.hits else ""
        asks = is_asked and decision.route == "tool" and bool(found.hits)
        return self._plan(verdict.reason + remark, material=self._reranked(found), asks_for_memory=asks)

    def _is_general(self) -> bool:
        """The router only guessed that it asks for memory, and the classifier of needs is sure that it does not."""
        decision = self.decision
        is_a_guess = decision.route == "recall" and decision.confidence <= _A_GUESS and not decision.is_follow_up
        if not is_a_guess or self.request.memory_only:
            return False
        return recall.needs_of(self.context, decision.query).probabilities[Need.GENERAL] >= _SURE_OF_THE_NEED

    def _is_settled_by_lookup(self, *open_operations: str) -> bool:
        """A program that asks for a list gets one. In chat, those operations give way to a fuller answer."""
        parsed = self.decision.lookup
        if parsed is None or self.request.memory_only:
            return parsed is not None
        return parsed.is_certain and (parsed.operation not in open_operations or bool(parsed.workspace))

    def _document(self) -> Plan | None:
        likely, is_a_tool = self.decision.likely, self.decision.route == "tool"
        if is_a_tool and max(likely, key=likely.__getitem__, default="") not in _READING_TOOLS:
            return None
        if self.request.has_attachments or self._is_settled_by_lookup("search", "list", "summarize"):
            return None
        if (found := documents.gather(self.context, self.request)) is None:
            return None
        if found.is_verbatim and not self.wants_model:
            answer = Answer("search", 2, found.quotable, found.digest, "", found.quotable)
            return self._plan("It asks for a saved text, which is given whole.", "recall", answer=answer)
        reason = "It is about one document."
        return self._plan(
            reason, "synthesize", material=found, task=self._task(self.request.message), asks_for_memory=True
        )

    def _period(self) -> Plan | None:
        context, request, decision = self.context, self.request, self.decision
        if decision.is_about_this_chat or decision.route == "tool" or self._is_settled_by_lookup("list"):
            return None
        if recall.needs_of(context, request.message).probabilities[Need.PERIOD] < _A_PERIOD:
            return None
        found = periods.gather(context, request.message, context.policy.context_tokens, request.conversation_id)
        if found is None:
            return None
        return self._plan("It asks about a period.", "synthesize", material=found, asks_for_memory=True)

    def _look_up(self, parsed: Lookup) -> Plan | None:
        """None if an uncertain lookup finds nothing. The message is then planned like any other."""
        context, request, reason = self.context, self.request, self.decision.explanation
        only, user = request.workspace, context.scope.user
        if request.client_tools and not parsed.is_certain:  # "check that the tests pass"
            return None
        try:
            if only and parsed.workspace and not is_same_workspace(user, parsed.workspace, only):
                raise Http404(f"This chat can read only the workspace {only}.")
            if parsed.operation in ("summarize", "explain"):
                found = self._named(parsed.ids)
                return self._plan(reason, "synthesize", material=found, task=parsed.operation, asks_for_memory=True)
            answer = _run_lookup(context, parsed, parsed.workspace or only, request.limit)
        except Http404 as error:
            if parsed.is_certain and request.memory_only:
                raise
            may_be_a_ticket = request.client_tools and any(each.startswith("#") for each in parsed.ids)
            is_final = parsed.is_certain and not may_be_a_ticket
            return self.answered(_plain(1, str(error)), reason, "lookup") if is_final else None
        is_empty = not answer.sources if parsed.operation == "suggest" else answer.extras.get("verdict") == "unknown"
        if is_empty and not parsed.is_certain:
            return None
        if request.client_tools and parsed.operation == "search" and (not answer.sources or self.wants_model):
            return None  # the client may search files, or the web
        return self.answered(answer, f"{reason} {answer.explanation}", self.decision.route)

    def _named(self, ids: Sequence[str]) -> Material:
        """The protocol reads long memories in several model calls. A chat reply is one call, so it gets passages."""
        if self.request.memory_only:
            return documents.whole(self.context, ids)
        for each in ids:
            get_memory(self.context.scope, each)  # raises if it is missing
        return documents.named_in(self.context, "", ids) or Material()

    def _recall(self, verdict: gates.Verdict) -> Plan:
        """The cascade: level 2 answers if search is sure enough, and otherwise level 3."""
        context, request, policy, query = self.context, self.request, self.policy, verdict.query
        needs = recall.needs_of(context, query)
        if needs.probabilities[Need.PROFILE] >= _SURE_OF_THE_NEED and (known := about_me.gather(context)):
            reason = f"{verdict.reason} This is the user's profile."
            if request.has_model or request.needs_model:
                return self._plan(reason, material=known, asks_for_memory=True)
            return self.answered(Answer("search", 1, known.hits, known.digest, "", known.hits), reason)
        if not self._may_skip_model():
            return self._for_model(verdict, verdict.reason)
        is_a_list = request.memory_only or needs.asks_for_memory < _SURE_OF_THE_NEED
        if is_a_list and is_search(query) and (listed := recall.related(context, query, request.limit)).sources:
            return self.answered(listed, f"{verdict.reason} {IS_A_SEARCH}")
        if (found := candidates.gather(context, query)) is None:
            return self._for_model(verdict, verdict.reason)
        quote = quoting.best_quote(context, found)
        sureness = f"{verdict.reason} A quote is {quote.probability:.0%} likely to be the whole answer"
        if quote.probability < policy.confident:
            reason = f"{verdict.reason} {quote.doubt}" if quote.doubt else f"{sureness}, which is too little."
            return self._for_model(verdict, reason, quote.probability)
        answer = replace(recall.shortlist(context, found.result, request.limit), confidence=quote.probability)
        # A person reads fewer quotes. A program gets the whole shortlist, and can choose among it.
        hits = answer.sources if request.memory_only else quote.hits
        return self._quoting(answer, hits, f"{sureness}, so no language model is needed.")

    def _may_skip_model(self) -> bool:
        route = self.decision.route
        is_a_question = route != "synthesize" if self.request.memory_only else route in ("recall", "lookup")
        return is_a_question and not (self.decision.is_follow_up or self.wants_model)

    def _for_model(self, verdict: gates.Verdict, reason: str, settled: float = 0) -> Plan:
        """Material for level 3. It answers itself if quotes must do without a model, or there is nothing at all."""
        context, request, query = self.context, self.request, verdict.query
        is_broad = self.decision.route == "synthesize" and not request.needs_model
        found = builder.build(context, query, is_asked=True, is_broad=is_broad, settled=settled)
        if verdict.expanded:
            found = builder.joined(found, builder.build(context, verdict.expanded, is_asked=True))
        if followed := recall.contenders(self._follow_up_hits(query)) if self.decision.is_follow_up else []:
            if not (request.has_model or is_broad):
                return self._quoting(_plain(2, ""), followed, f"{verdict.reason} These memories bear on it.")
            found = replace(builder.joined(Material(followed), found), quotable=followed)

        # The protocol's level 3 says this itself, and also reports a missing model.
        has_something = found.hits or found.work or request.earlier or request.anchors or request.memory_only
        is_sure = self.decision.confidence >= _SURE_OF_THE_ROUTE and not request.client_tools
        if not has_something and is_sure and self._may_skip_model():
            nothing = _plain(2, NOTHING, confidence=0.0, ranking=found.ranking)
            reason = f"{verdict.reason} Nothing stored bears on it, so no language model was called."
            return self.answered(nothing, reason)
        return self._plan(reason, material=self._reranked(found), task=self._task(query), asks_for_memory=True)

    def _task(self, query: str) -> str:
        if self.decision.route != "synthesize" or self.request.needs_model:
            return "synthesize"
        return "explain" if _CONTRADICTION.search(query) else "summarize" if _SUMMARY.search(query) else "synthesize"

    def _follow_up_hits(self, query: str) -> list[Hit]:
        """The earlier messages only say whom or what it is about, so a hit must hold a term of the follow-up itself."""
        wanted = set(read_question(self.request.message, self.context.now).terms)
        hits = recall.retrieve(self.context, query, candidates.DEPTH, is_wide=True).hits
        return [hit for hit in hits if not wanted.isdisjoint(query_terms(hit.excerpt))]

    def _reranked(self, found: Material) -> Material:
        if self.policy.model_reranks and self.request.has_model and len(found.hits) > 1:
            return replace(found, hits=model_reranker.rerank(self.context, self.decision.query, found.hits))
        return found

    def _quoting(self, answer: Answer, hits: Sequence[Hit], explanation: str) -> Plan:
        text = formatting.quotes(self.context, hits)
        return self.answered(replace(answer, value=hits, sources=hits, text=text), explanation)

    def answered(self, answer: Answer, explanation: str, route: str = "") -> Plan:
        """A finished answer, which the model rewords if the client or the policy insists on one."""
        lists_memories = bool(answer.sources) and answer.operation not in ("count", "exists")
        insists = self.skips_levels or (self.request.prefers_model and self.request.has_model and lists_memories)
        is_forced = insists and (route or self.decision.route) in ("lookup", "recall")
        if not (self.request.needs_model or is_forced):
            return self._plan(explanation, route, answer=answer)
        if self.request.memory_only:  # its prompt cites memories, and has a budget for them
            is_a_list = answer.operation in ("get", "search", "neighbors")
            findings = [] if is_a_list else [answer.text.partition("\n")[0]]
            hits = prompts.within_budget(self.context, answer.sources)
            found = Material(hits, answer.sources, answer.confidence, answer.ranking, findings)
        else:
            found = Material(answer.sources) if answer.operation == "search" else Material(findings=[answer.text])
        return self._plan(explanation, route, answer=answer, material=found)

    def _plan(self, explanation: str, route: str = "", **fields: Any) -> Plan:
        decision = self.decision
        if decision.route == "tool":  # it is given memories as a direct turn is, but stays a tool turn
            return Plan("tool", decision.explanation, **fields)
        # A memory-only query keeps its route only if the lookup answered it.
        was_no_lookup = self.request.memory_only and decision.route == "lookup" and decision.lookup
        return Plan(route or ("recall" if was_no_lookup else decision.route), explanation.strip(), **fields)


def _run_lookup(context: Context, parsed: Lookup, workspace: str | None, limit: int) -> Answer:
    filters = parsed.filters
    match parsed.operation:
        case "get":
            return lookup.get(context, parsed.ids[0])
        case "count":
            return lookup.count(context, filters, workspace, parsed.conversations)
        case "exists":
            return lookup.exists(context, filters, workspace, parsed.conversations)
        case "list":
            return lookup.newest(context, filters, limit, workspace)
        case "check":
            return check.check(context, parsed.claim)
        case "neighbors":
            return recall.neighbors(context, parsed.ids[0], limit)
        case "cluster":
            return recall.cluster(context, filters.topic)
        case "suggest":
            return recall.suggest(context, filters.topic or "", limit)
        case _:
            types = (
                SEARCHED_TYPES if filters.type in (None, "note") else (str(filters.type),)
            )  # people call anything a note
            return recall.related(context.within(workspace), filters.topic or "", limit, types)
