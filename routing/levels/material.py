"""Chooses the memories that level 3 works from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from django.core.exceptions import ValidationError

from inference.llm import client
from memories.anchors import anchors_of
from memories.ids import MENTION, memory_pk
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import read_question
from memories.selectors import Filters, find_memories, get_memory, other_halves_of_turns, visible_memories
from nlp import identity
from nlp.passages import split_passages
from nlp.terms import query_terms
from routing import prompts
from routing.context.types import Material
from routing.levels import recall
from routing.types import Context, as_hit

MAX_SUMMARY_BYTES = 100_000
_MAX_PASSAGES = 6  # from memories that a message names; about what the budget holds


def whole(context: Context, entity_ids: Sequence[str]) -> Material:
    """Every passage of each memory."""
    memories = list(dict.fromkeys(get_memory(context.scope, each) for each in entity_ids))
    if sum(len(memory.content.encode()) for memory in memories) > MAX_SUMMARY_BYTES:
        problem = f"Together they hold more than {MAX_SUMMARY_BYTES // 1000} KB. Name fewer."
        raise ValidationError({"entity_ids": problem})
    hits = [Hit(memory, memory.content[a:b]) for memory in memories for a, b in split_passages(memory.content)]
    return Material(hits, [as_hit(memory) for memory in memories], 1.0)


def named_in(context: Context, message: str, ids: Sequence[str] = ()) -> Material | None:
    """The best passages of the memories with those ids, or else of those that the message names.

    In the message only the form mem_4k2 counts, since "#412" may be a ticket.
    """
    ids = ids or [each for each in MENTION.findall(message) if not each.startswith("#")]
    pks = list(filter(None, map(memory_pk, ids)))[:_MAX_PASSAGES]
    memories = list(visible_memories(context.scope).filter(pk__in=pks)) if pks else []
    if not memories:
        return None
    wanted = set(read_question(MENTION.sub(" ", message), context.now).terms)
    passages = [_best_passages(memory, wanted, _MAX_PASSAGES // len(memories)) for memory in memories]
    return Material([hit for hits in passages for hit in hits], [hits[0] for hits in passages], 1.0)


def _best_passages(memory: Memory, wanted: set[str], count: int) -> list[Hit]:
    """The passages with the rarest of the wanted terms, and then others spread evenly through the text."""
    texts = [memory.content[start:end].strip() for start, end in split_passages(memory.content)]
    held = [wanted.intersection(query_terms(text)) if wanted else set() for text in texts]
    spread = Counter(term for terms in held for term in terms)
    matching = sorted((n for n, terms in enumerate(held) if terms), key=lambda n: -sum(1 / spread[t] for t in held[n]))
    evenly = (n * len(texts) // count for n in range(count))
    return [Hit(memory, texts[n]) for n in list(dict.fromkeys([*matching, *evenly]))[:count]]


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
    if context.is_dry_run or client.is_configured():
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
    """Adds the other half of the best hits' turns, since a reply makes little sense without its question."""
    best, rest = hits[:5], hits[5:]
    around = [as_hit(memory) for memory in other_halves_of_turns(context.scope, [hit.memory for hit in best])]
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
