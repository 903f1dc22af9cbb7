"""Plans the answer to a message that asks for something from memory."""

import re
from collections.abc import Sequence
from dataclasses import replace

from chat.opening import Opened
from chat.plans import Plan, for_the_model, saying
from chat.reading import Reading
from chat.types import Ask
from memories import anchors
from memories.models import MemoryType
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import read_question
from nlp import identity
from nlp.terms import query_terms, words
from routing import formatting, router
from routing.grammar.dialogue import is_statement
from routing.levels import material, recall
from routing.levels.material import Material
from routing.types import NOTHING, Answer, Context

LISTED = 5
_SURE_OF_THE_ROUTE = 0.9
_NEARLY_AS_GOOD = 0.5  # as a share of the best one's score
_ABOUT_ME = re.compile(
    r"\W*(?:who am i|(?:tell me )?(?:what|everything|all) (?:do )?you (?:know|remember) about me"
    r"|tell me about myself)\W*",
    re.IGNORECASE,
)


def _worth_quoting(context: Context, query: str, hits: Sequence[Hit]) -> list[Hit]:
    """Each wording once, and after the best only those that are on the subject too."""
    question = read_question(query, context.now)
    if question.is_only_a_period:
        return list(hits)
    told = {
        (hit.memory.conversation_id, hit.memory.position)
        for hit in hits
        if hit.memory.role == "user" and not question.asks_assistant and is_statement(hit.memory.content)
    }
    # A reply to "My bike is green" says it again, and is no second source for it.
    own = [
        h
        for h in hits
        if h.memory.role != "assistant" or (h.memory.conversation_id, (h.memory.position or 0) - 1) not in told
    ]
    versions = {hit.memory.superseded_by_id for hit in own}
    kept: dict[tuple[str, ...], Hit] = {}
    for hit in own:
        is_close = (hit.score or 0) >= _NEARLY_AS_GOOD * (own[0].score or 0)
        is_version = hit.memory.superseded_by_id or hit.memory.pk in versions
        if (
            is_close
            or is_version
            or not set(question.terms).isdisjoint(query_terms(f"{hit.memory.speaker or ''} {hit.excerpt}"))
        ):
            kept.setdefault(tuple(words(hit.excerpt)), hit)
    return list(kept.values())


def _quoting(context: Context, answer: Answer, hits: Sequence[Hit], explanation: str) -> Plan:
    text = formatting.quotes(context, hits)
    return Plan(replace(answer, value=hits, sources=hits, text=text, explanation=explanation))


def _by_search(context: Context, reading: Reading) -> Plan | None:
    query, policy = reading.query, context.policy
    if router.is_search(query) and (listed := recall.related(context, query, LISTED)).sources:
        return Plan(replace(listed, explanation="It is a search, so the list is the answer."))
    for strategy in dict.fromkeys([policy.strategy, policy.strategy_for_model]):
        shortlist = recall.shortlist(context, query, LISTED, strategy)
        if shortlist.confidence >= policy.confident:
            hits = _worth_quoting(context, query, shortlist.sources)
            sureness = f"Search is {shortlist.confidence:.0%} sure that its best memories hold the answer"
            return _quoting(context, shortlist, hits, f"{sureness}, so no language model is needed.")
    return None


def recalled(context: Context, ask: Ask, opened: Opened, reading: Reading) -> Plan:
    decision, query = reading.decision, reading.query
    is_broad = decision.route == "synthesize"
    is_plain_question = decision.route in ("recall", "lookup") and not reading.is_follow_up
    wants_model = ask.needs_model or ask.model or ask.scenario or (opened.endpoints and not context.policy.auto_level)
    if opened.anchors and not wants_model and _ABOUT_ME.fullmatch(ask.message[:100]):
        known = anchors.within_budget(list(opened.anchors), context.policy.anchor_tokens)
        hits = [Hit(each.memory, each.text) for each in reversed(known)]
        return _quoting(context, saying(decision.route, 1, ""), hits, "These are the user's anchors.")
    if is_plain_question and not wants_model and (answered := _by_search(context, reading)):
        return answered

    found = material.for_question(context, query, broad=is_broad)
    if is_broad and opened.endpoints:
        summaries = recall.retrieve(context, query, 2, types=(MemoryType.SUMMARY,)).hits
        found = replace(found, hits=[*found.hits[:3], *(hit for hit in summaries if hit.is_related), *found.hits[3:]])
    fitting = _for_follow_up(context, ask.message, query) if reading.is_follow_up else []
    found = replace(found, hits=list({hit.memory.pk: hit for hit in (*fitting[:3], *found.hits)}.values()))
    answering = [Hit(each.memory, each.text) for each in opened.anchors if identity.answers(ask.message, each.text)]
    plain = answering[:3] or recall.contenders(fitting)
    if plain and not opened.endpoints and not is_broad:
        return _quoting(context, saying(decision.route, 2, ""), plain, "These memories bear on it.")
    found = replace(
        found, quotable=plain or (found.quotable if is_broad else _worth_quoting(context, query, found.quotable))
    )
    has_nothing = not (found.hits or found.quotable or opened.history or opened.anchors)
    if has_nothing and is_plain_question and not wants_model and decision.confidence >= _SURE_OF_THE_ROUTE:
        explanation = "Nothing stored bears on it, so no language model was called."
        return Plan(saying(decision.route, 2, NOTHING, explanation, confidence=0.0, ranking=found.ranking))
    return replace(
        for_the_model(decision.route, "", found, is_asked=True), long_shots=_long_shots(context, query, found)
    )


def _long_shots(context: Context, query: str, found: Material) -> list[Hit]:
    """The model is called anyway, and it knows that a trawler is a boat where search does not."""
    if len(found.hits) >= LISTED or context.policy.strategy != context.policy.strategy_for_model:
        return []
    known = {hit.memory.pk for hit in found.hits}
    hits = recall.retrieve(context, query, context.policy.context_memories).hits
    return [hit for hit in hits if hit.memory.pk not in known and hit.memory.role != "assistant"][:LISTED]


def _for_follow_up(context: Context, message: str, query: str) -> list[Hit]:
    """The context only says whom or what it is about. What is wanted now is in the follow-up's own words."""
    wanted = set(read_question(message, context.now).terms)
    hits = recall.retrieve(context, query, context.policy.context_memories).hits
    return [hit for hit in hits if not wanted.isdisjoint(query_terms(hit.excerpt))]
