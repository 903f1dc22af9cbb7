"""Chooses the memories that level 3 works from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inference.llm import client
from memories.anchors import anchors_of
from memories.retrieval.pipeline import Hit, Ranking
from memories.retrieval.question import read_question
from memories.selectors import Filters, find_memories, get_memory, turn_around
from nlp import identity
from routing import prompts
from routing.levels import recall
from routing.types import Context, as_hit


@dataclass(frozen=True)
class Material:
    hits: Sequence[Hit] = ()  # for the model, best first
    quotable: Sequence[Hit] = ()  # good enough to show with no model to judge them
    confidence: float = 0.0
    ranking: Ranking | None = None
    findings: Sequence[str] = ()  # sentences from level 1, such as counts
    is_partial: bool = False  # all on a subject was wanted, and it did not fit


def named(context: Context, entity_ids: Sequence[str]) -> Material:
    memories = {memory.pk: memory for memory in (get_memory(context.scope, each) for each in entity_ids)}
    hits = [as_hit(memory) for memory in memories.values()]
    return Material(hits, hits, 1.0)


def for_question(context: Context, question: str, *, broad: bool = False) -> Material:
    """`broad` is for summaries and the like, which need all on a subject rather than one that holds an answer."""
    policy = context.policy
    read = read_question(question, context.now)
    if broad and not read.has_subject and read.period is None:  # "Summarize my notes"
        most = 3 * policy.context_memories
        hits = [as_hit(memory) for memory in find_memories(context.scope, Filters())[: most + 1]]
        kept = prompts.within_budget(context, hits[:most])
        return Material(kept, hits[:5], 1.0 if hits else 0.0, is_partial=len(kept) < len(hits))

    result = recall.retrieve(
        context, question, policy.context_memories * (2 if broad else 1), policy.strategy_for_model
    )
    answerable = result.confidence.answerable
    related = [hit for hit in result.hits if hit.is_related]
    if read.is_only_a_period or (broad and related):
        hits, quotable = related, related[:5]
    else:
        likely = recall.contenders(result.hits)
        hits = [hit for hit in result.hits if hit.is_related or hit in likely]
        hits = hits if answerable >= policy.worth_a_model else []
        is_worth_it = answerable >= policy.worth_quoting and result.confidence.overall >= policy.least_quoted
        quotable = likely if is_worth_it else []
    if context.is_rehearsal or client.is_configured():
        hits = prompts.within_budget(context, _with_whole_turns(context, hits))
    confidence = result.confidence.overall if hits else 0.0
    is_partial = broad and result.related > sum(hit in hits for hit in related)
    return Material(hits, quotable, confidence, result.ranking, is_partial=is_partial)


def with_profile(context: Context, question: str, found: Material) -> Material:
    """With the facts about the user that answer the question, from outside the request's workspace."""
    anchors = anchors_of(context.profile) if context.profile else []
    outside = (each for each in anchors if each.memory.workspace_id not in context.scope.names)
    hits = [Hit(each.memory, each.text) for each in outside if identity.answers(question, each.text)][:3]
    return replace(found, hits=[*hits, *found.hits], quotable=[*hits, *found.quotable])


def _with_whole_turns(context: Context, hits: Sequence[Hit]) -> list[Hit]:
    """A reply makes little sense without what it answered. The best few bring that along, ahead of the rest."""
    best, rest = hits[:5], hits[5:]
    around = [as_hit(memory) for memory in turn_around(context.scope, [hit.memory for hit in best])]
    later = {hit.memory.pk for hit in rest}
    return [*best, *(hit for hit in around if hit.memory.pk not in later), *rest]


def joined(first: Material, second: Material) -> Material:
    """What two searches found, the best of each first."""

    def merge(one: Sequence[Hit], other: Sequence[Hit]) -> list[Hit]:
        in_turn = [*one[:3], *other[:3], *one[3:], *other[3:]]
        return list({hit.memory.pk: hit for hit in in_turn}.values())

    return replace(
        first,
        hits=merge(first.hits, second.hits),
        quotable=merge(first.quotable, second.quotable),
        confidence=max(first.confidence, second.confidence),
        ranking=first.ranking or second.ranking,
        findings=[*first.findings, *second.findings],
    )
