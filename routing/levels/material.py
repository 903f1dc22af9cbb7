"""Chooses the memories that level 3 works from."""

from collections import Counter
from collections.abc import Sequence

from django.core.exceptions import ValidationError

from memories.ids import MENTION, memory_pk
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import read_question
from memories.selectors import get_memory, visible_memories
from nlp.passages import split_passages
from nlp.terms import query_terms
from routing.context import builder
from routing.context.types import Material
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
    return builder.build(context, question, is_asked=True, is_broad=broad)
