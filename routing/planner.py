"""The planner: answers a routed message at level 1 or 2 if it can, and otherwise gathers material for level 3.

It only reads. Orders and tool calls are for the caller to carry out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.http import Http404

from accounts.confinement import is_same_workspace
from memories import anchors
from memories.models import MemoryType
from memories.retrieval.candidates import SEARCHED_TYPES
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import read_question
from memories.selectors import get_memory
from nlp import identity
from nlp.terms import query_terms
from routing import ambient, formatting, gates, model_reranker, prompts
from routing.context.types import Material
from routing.grammar import Lookup
from routing.grammar.words import pattern
from routing.levels import check, lookup, material, recall
from routing.router import IS_A_SEARCH, RouteDecision, is_search
from routing.types import NOTHING, Answer, Context, RouteRequest

_SURE_OF_THE_ROUTE = 0.9
_ABOUT_ME = pattern(
    r"\W*(?:who am i|(?:tell me )?(?:what|everything|all) (?:do )?you (?:know|remember) about me"
    r"|tell me about myself)\W*"
)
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
    weak_hits: Sequence[Hit] = ()  # weak hits, which the model sees but which are sources only if it uses them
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
    return _Planner(context, request, decision).answered(answer, decision.explanation)


def _plain(level: int, text: str, operation: str = "chat", **fields: Any) -> Answer:
    return Answer(operation, level, text, text, "", **fields)


class _Planner:
    def __init__(self, context: Context, request: RouteRequest, decision: RouteDecision) -> None:
        self.context, self.request, self.decision, self.policy = context, request, decision, context.policy
        self.skips_levels = request.has_model and not context.policy.auto_level
        self.wants_model = request.needs_model or request.prefers_model or request.in_scenario or self.skips_levels

    def plan(self) -> Plan:
        context, decision = self.context, self.decision
        if decision.is_command:
            return plan_command(context, self.request, decision)
        if decision.route == "clarify":
            question = f"You have notes on {decision.topic}. Shall I answer from your notes, or in general?"
            return self.answered(_plain(1, question, "clarify"), decision.explanation)
        runs_calls = decision.calls and not self.request.needs_model
        if runs_calls or decision.is_about_this_chat or not decision.query:
            return self._plan(decision.explanation, material=Material(), asks_for_memory=decision.is_about_this_chat)
        if decision.lookup and (looked_up := self._look_up(decision.lookup)):
            return looked_up
        if named := material.named_in(context, decision.query):
            return self._plan("It names a memory.", "synthesize", material=named, asks_for_memory=True)

        verdict = gates.decide(context, self.request, decision)
        if not verdict.retrieve:
            return self._plan(verdict.reason, material=Material(), searched=False)
        if verdict.asks_for_memory:
            return self._recall(verdict)
        found = ambient.relevant(context, verdict.query)
        remark = f" {formatting.counted(len(found.hits), 'memory')} seemed relevant all the same." if found.hits else ""
        return self._plan(verdict.reason + remark, material=self._reranked(found))

    def _look_up(self, parsed: Lookup) -> Plan | None:
        """None if an uncertain lookup finds nothing. The message is then planned like any other."""
        context, request, reason = self.context, self.request, self.decision.explanation
        only, user = request.workspace, context.scope.user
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
            return self.answered(_plain(1, str(error)), reason, "lookup") if parsed.is_certain else None
        is_empty = not answer.sources if parsed.operation == "suggest" else answer.extras.get("verdict") == "unknown"
        if is_empty and not parsed.is_certain:
            return None
        return self.answered(answer, f"{reason} {answer.explanation}", self.decision.route)

    def _named(self, ids: Sequence[str]) -> Material:
        """The protocol reads long memories in several model calls. A chat reply is one call, so it gets passages."""
        if self.request.memory_only:
            return material.whole(self.context, ids)
        for each in ids:
            get_memory(self.context.scope, each)  # raises if it is missing
        return material.named_in(self.context, "", ids) or Material()

    def _recall(self, verdict: gates.Verdict) -> Plan:
        """The cascade: level 2 answers if search is sure enough, and otherwise level 3."""
        context, request, policy, query = self.context, self.request, self.policy, verdict.query
        if request.anchors and not self.wants_model and _ABOUT_ME.fullmatch(request.message[:100]):
            known = anchors.within_budget(list(request.anchors), policy.anchor_tokens)
            hits = [Hit(anchor.memory, anchor.text) for anchor in reversed(known)]
            return self._quoting(_plain(1, ""), hits, f"{verdict.reason} These are the user's anchors.")
        if not self._may_skip_model():
            return self._for_model(verdict, verdict.reason)
        if is_search(query) and (listed := recall.related(context, query, request.limit)).sources:
            return self.answered(listed, f"{verdict.reason} {IS_A_SEARCH}")
        # Level 3 would run the slower search anyway, and that search may settle the question by itself.
        for strategy in dict.fromkeys([policy.strategy, policy.strategy_for_model]):
            shortlist = recall.shortlist(context, query, request.limit, strategy)
            sureness = f"Search is {shortlist.confidence:.0%} sure that its best memories hold the answer"
            if shortlist.confidence >= policy.confident:
                hits = self._worth_quoting(query, shortlist.sources)
                return self._quoting(shortlist, hits, f"{verdict.reason} {sureness}, so no language model is needed.")
        return self._for_model(verdict, f"{verdict.reason} {sureness}, which is too little.")

    def _worth_quoting(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        """A person reads fewer quotes. A program gets the whole shortlist, since a dropped hit may be the answer."""
        return list(hits) if self.request.memory_only else recall.worth_quoting(self.context, query, hits)

    def _may_skip_model(self) -> bool:
        route = self.decision.route
        is_a_question = route != "synthesize" if self.request.memory_only else route in ("recall", "lookup")
        return is_a_question and not (self.decision.is_follow_up or self.wants_model)

    def _for_model(self, verdict: gates.Verdict, reason: str) -> Plan:
        """Material for level 3. It answers itself if quotes must do without a model, or there is nothing at all."""
        context, request, query = self.context, self.request, verdict.query
        is_broad = self.decision.route == "synthesize"
        searched = material.for_question(context, query, broad=is_broad)
        summaries = self._summaries(query) if is_broad and request.has_model else []
        followed = self._follow_up_hits(query) if self.decision.is_follow_up else []
        anchored = [Hit(a.memory, a.text) for a in request.anchors if identity.answers(request.message, a.text)]
        direct = anchored[:3] or recall.contenders(followed)
        if direct and not request.has_model and not is_broad:
            return self._quoting(_plain(2, ""), direct, f"{verdict.reason} These memories bear on it.")

        ranked = [*followed[:3], *searched.hits[:3], *summaries, *searched.hits[3:]]
        hits = list({hit.memory.pk: hit for hit in ranked}.values())
        quotable = direct or (searched.quotable if is_broad else self._worth_quoting(query, searched.quotable))
        # The protocol's level 3 says this itself, and also reports a missing model.
        has_nothing = not (hits or quotable or request.earlier or request.anchors or request.memory_only)
        if has_nothing and self._may_skip_model() and self.decision.confidence >= _SURE_OF_THE_ROUTE:
            nothing = _plain(2, NOTHING, confidence=0.0, ranking=searched.ranking)
            reason = f"{verdict.reason} Nothing stored bears on it, so no language model was called."
            return self.answered(nothing, reason)

        found, task = replace(searched, hits=hits, quotable=quotable), self._task(query)
        if task == "synthesize":
            found = material.with_profile(context, query, found)
        if verdict.expanded:
            found = material.joined(found, material.for_question(context, verdict.expanded))
        weak_hits = self._weak_hits(query, hits)
        return self._plan(reason, material=self._reranked(found), task=task, asks_for_memory=True, weak_hits=weak_hits)

    def _task(self, query: str) -> str:
        if self.decision.route != "synthesize" or self.request.needs_model:
            return "synthesize"
        return "explain" if _CONTRADICTION.search(query) else "summarize" if _SUMMARY.search(query) else "synthesize"

    def _summaries(self, query: str) -> Sequence[Hit]:
        hits = recall.retrieve(self.context, query, 2, types=(MemoryType.SUMMARY,)).hits
        return [hit for hit in hits if hit.is_related]

    def _follow_up_hits(self, query: str) -> list[Hit]:
        """The earlier messages only say whom or what it is about, so a hit must hold a term of the follow-up itself."""
        wanted = set(read_question(self.request.message, self.context.now).terms)
        hits = recall.retrieve(self.context, query, self.policy.context_memories).hits
        return [hit for hit in hits if not wanted.isdisjoint(query_terms(hit.excerpt))]

    def _weak_hits(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        """The model is called anyway, and it knows that a trawler is a boat where search does not."""
        request, policy = self.request, self.policy
        if request.memory_only or len(hits) >= request.limit or policy.strategy != policy.strategy_for_model:
            return []
        known = {hit.memory.pk for hit in hits}
        others = recall.retrieve(self.context, query, policy.context_memories).hits
        return [hit for hit in others if hit.memory.pk not in known and hit.memory.role != "assistant"][: request.limit]

    def _reranked(self, found: Material) -> Material:
        if self.policy.model_reranks and self.request.has_model and len(found.hits) > 1:
            return replace(found, hits=model_reranker.rerank(self.context, self.decision.query, found.hits))
        return found

    def _quoting(self, answer: Answer, hits: Sequence[Hit], explanation: str) -> Plan:
        text = formatting.quotes(self.context, hits)
        return self.answered(replace(answer, value=hits, sources=hits, text=text), explanation)

    def answered(self, answer: Answer, explanation: str, route: str = "") -> Plan:
        """A finished answer, which the model rewords if the client or the policy insists on one."""
        is_forced = self.skips_levels and (route or self.decision.route) in ("lookup", "recall")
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
