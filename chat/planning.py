"""Decides what a message needs in the light of its conversation, and answers it as cheaply as is good."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.http import Http404

from chat.asking import Ask, Exchange
from chat.opening import Opened
from chat.plans import Plan, saying
from memories.models import MemoryType
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import read_question
from memories.text import identity
from memories.text.terms import query_terms
from routing import ambient, gates, reordering, router, wording
from routing.answers import NOTHING, Answer, Context
from routing.grammar import talk
from routing.levels import material, recall
from routing.levels.dispatch import run_lookup
from routing.levels.material import Material
from routing.router import Decision

_FROM_MEMORY = ("lookup", "recall", "synthesize")
_LISTED = 5
_CONTEXT_CHARACTERS = 300
_SURE_OF_THE_ROUTE = 0.9


@dataclass(frozen=True)
class Reading:
    decision: Decision
    query: str  # the message, with as much of the conversation as it needs
    is_follow_up: bool = False
    is_about_this_chat: bool = False
    consent: bool | None = None  # the answer to "shall I forget these?"


def _with_context(message: str, history: Sequence[Exchange]) -> str:
    """Back to the last message that stood by itself."""
    earlier = []
    for exchange in reversed(history[-3:]):
        if not talk.is_small_talk(exchange.asked):
            earlier.append(exchange.asked[-_CONTEXT_CHARACTERS:])
            if not talk.is_follow_up(exchange.asked):
                break
    return " ".join([*reversed(earlier), message])


def read(context: Context, ask: Ask, opened: Opened) -> Reading:
    message, previous = ask.message, opened.previous
    if previous and previous.offer and not ask.continues and (talk.is_yes(message) or talk.is_no(message)):
        decision = Decision("forget", 1.0, "It answers the question whether to forget.")
        return Reading(decision, message, consent=talk.is_yes(message))
    if opened.history and (side := talk.chosen_side(message)):
        asked = router.decide(context, opened.history[-1].asked)
        if asked.route == "clarify":
            route, query = ("synthesize", asked.topic) if side == "notes" else ("direct", "")
            return Reading(Decision(route, 1.0, "It says which was meant."), query)
    if talk.is_small_talk(message) or not message:
        return Reading(Decision("direct", 1.0, "It is small talk."), "")
    decision = router.decide(context, message)
    if (decision.order and ask.continues) or (decision.route == "clarify" and (ask.needs_model or ask.scenario)):
        decision = Decision("direct", 1.0, "It goes to the model as it is.")
    if decision.order or decision.lookup or not opened.history:
        return Reading(decision, message)
    if talk.is_about_this_chat(message):
        decision = Decision("synthesize", 1.0, "It is about this conversation.")
        return Reading(decision, message, is_about_this_chat=True)
    if not talk.is_follow_up(message):
        return Reading(decision, message)
    query = _with_context(message, opened.history)
    if decision.route not in _FROM_MEMORY:
        before = previous.route if previous and previous.route else router.classify(context, query).route
        route = "recall" if before in _FROM_MEMORY else "direct"
        decision = Decision(route, 0.5, "It follows on from the last turn, and is searched together with it.")
    return Reading(decision, query, is_follow_up=True)


def for_the_model(route: str, explanation: str, found: Material | None = None, *, is_asked: bool = False) -> Plan:
    return Plan(saying(route, 3, "", explanation), found or Material(), is_asked)


def plan(context: Context, ask: Ask, opened: Opened, reading: Reading) -> Plan:
    """For every route but the orders."""
    decision = reading.decision
    made = _plan(context, ask, opened, reading)
    return replace(made, answer=replace(made.answer, route=made.answer.route or decision.route))


def _plan(context: Context, ask: Ask, opened: Opened, reading: Reading) -> Plan:
    decision = reading.decision
    if decision.route == "clarify":
        question = f"You have notes on {decision.topic}. Shall I answer from your notes, or in general?"
        return Plan(saying("clarify", decision.level, question, decision.explanation))
    if reading.is_about_this_chat or not reading.query:
        return for_the_model(decision.route, decision.explanation, is_asked=reading.is_about_this_chat)
    if decision.route != "direct" and not reading.is_follow_up and (looked_up := _look_up(context, ask, decision)):
        return looked_up

    verdict = gates.GATES[context.policy.gate](
        context, gates.Question(ask.message, reading.query, decision, ask.writes)
    )
    if not verdict.retrieve:
        made = for_the_model("direct", verdict.reason)
    elif verdict.is_asked:
        made = _recalled(context, ask, opened, replace(reading, query=verdict.query))
        made = replace(made, answer=made.answer.because(verdict.reason))
        if verdict.expanded and made.material:
            more = material.for_question(context, verdict.expanded)
            made = replace(made, material=material.joined(made.material, more))
    else:
        found = ambient.relevant(context, verdict.query)
        remark = f" {wording.counted(len(found.hits), 'memory')} seemed relevant all the same." if found.hits else ""
        made = for_the_model(decision.route, verdict.reason + remark, found)
    tokens = verdict.tokens
    if context.policy.model_reranks and opened.endpoints and made.material and len(made.material.hits) > 1:
        hits, used = reordering.by_model(context, reading.query, made.material.hits)
        made, tokens = replace(made, material=replace(made.material, hits=hits)), tokens + used
    return replace(made, answer=replace(made.answer, tokens_used=tokens))


def _look_up(context: Context, ask: Ask, decision: Decision) -> Plan | None:
    lookup = decision.lookup or router.parse(context, ask.message)
    if lookup is None:
        return None
    try:
        if lookup.operation in ("summarize", "explain"):
            found = material.named(context, lookup.ids)
            whole = [replace(hit, excerpt=hit.memory.content[: 6000 // len(found.hits)]) for hit in found.hits]
            return for_the_model("synthesize", decision.explanation, replace(found, hits=whole), is_asked=True)
        answer = run_lookup(context, lookup, _LISTED)
    except Http404 as error:
        return Plan(saying("lookup", 1, str(error), decision.explanation)) if lookup.is_certain else None
    return Plan(answer.because(decision.explanation)) if answer else None


def _own_words_first(context: Context, query: str, hits: Sequence[Hit]) -> list[Hit]:
    """A reply to "My bike is green" says it again, and is no second source for it."""
    if read_question(query, context.now).asks_assistant:
        return list(hits)
    asked = {(hit.memory.conversation_id, hit.memory.position): hit for hit in hits if hit.memory.role == "user"}

    def is_echo(hit: Hit) -> bool:
        before = asked.get((hit.memory.conversation_id, (hit.memory.position or 0) - 1))
        return (
            hit.memory.role == "assistant"
            and before is not None
            and "?" not in before.memory.content
            and talk.tells_something(before.memory.content)
        )

    return [hit for hit in hits if not is_echo(hit)]


def _quoting(context: Context, answer: Answer, hits: Sequence[Hit], explanation: str) -> Plan:
    text = wording.quotes(context, hits)
    return Plan(replace(answer, value=hits, sources=hits, text=text, explanation=explanation))


def _by_search(context: Context, reading: Reading) -> Plan | None:
    query, policy = reading.query, context.policy
    if router.is_search(query) and (listed := recall.related(context, query, _LISTED)).sources:
        return Plan(replace(listed, explanation="It is a search, so the list is the answer."))
    for strategy in dict.fromkeys([policy.strategy, policy.strategy_for_model]):
        shortlist = recall.shortlist(context, query, _LISTED, strategy)
        if shortlist.confidence >= policy.confident:
            hits = _own_words_first(context, query, shortlist.sources)
            sureness = f"Search is {shortlist.confidence:.0%} sure that its best memories hold the answer"
            return _quoting(context, shortlist, hits, f"{sureness}, so no language model is needed.")
    return None


def _recalled(context: Context, ask: Ask, opened: Opened, reading: Reading) -> Plan:
    decision, query = reading.decision, reading.query
    is_broad = decision.route == "synthesize"
    is_plain_question = decision.route in ("recall", "lookup") and not reading.is_follow_up
    wants_model = ask.needs_model or ask.model or ask.scenario
    if is_plain_question and not wants_model and (answered := _by_search(context, reading)):
        return answered

    found = material.for_question(context, query, broad=is_broad)
    if is_broad and opened.endpoints:
        summaries = recall.retrieve(context, query, 2, types=(MemoryType.SUMMARY,)).hits
        found = replace(found, hits=[*found.hits[:3], *(hit for hit in summaries if hit.is_related), *found.hits[3:]])
    if reading.is_follow_up:
        found = _for_follow_up(context, ask.message, query, found)
    anchors = [Hit(each.memory, each.text) for each in opened.anchors if identity.answers(ask.message, each.text)][:3]
    found = replace(found, quotable=anchors or _own_words_first(context, query, found.quotable))
    if found.quotable and not opened.endpoints and not is_broad and (anchors or reading.is_follow_up):
        return _quoting(context, saying(decision.route, 2, ""), found.quotable, "These memories bear on it.")
    has_nothing = not (found.hits or found.quotable or opened.history or opened.anchors)
    if has_nothing and is_plain_question and not wants_model and decision.confidence >= _SURE_OF_THE_ROUTE:
        explanation = "Nothing stored bears on it, so no language model was called."
        return Plan(saying(decision.route, 2, NOTHING, explanation, confidence=0.0, ranking=found.ranking))
    return replace(
        for_the_model(decision.route, "", found, is_asked=True), long_shots=_long_shots(context, query, found)
    )


def _long_shots(context: Context, query: str, found: Material) -> list[Hit]:
    """The model is called anyway, and it knows that a trawler is a boat where search does not."""
    if len(found.hits) >= _LISTED or context.policy.strategy != context.policy.strategy_for_model:
        return []
    known = {hit.memory.pk for hit in found.hits}
    hits = recall.retrieve(context, query, context.policy.context_memories).hits
    return [hit for hit in hits if hit.memory.pk not in known and hit.memory.role != "assistant"][:_LISTED]


def _for_follow_up(context: Context, message: str, query: str, found: Material) -> Material:
    """The context only says whom or what it is about. What is wanted now is in the follow-up's own words."""
    wanted = set(read_question(message, context.now).terms)
    if not wanted:
        return found
    result = recall.retrieve(context, query, context.policy.context_memories)
    fitting = [hit for hit in result.hits if not wanted.isdisjoint(query_terms(hit.excerpt))]
    hits = {hit.memory.pk: hit for hit in (*fitting[:3], *found.hits)}
    return replace(found, hits=list(hits.values()), quotable=recall.contenders(fitting))
