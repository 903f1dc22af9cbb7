"""Memories that a message names by id, such as a file that was just dropped into the chat."""

from collections import Counter

from memories.ids import MENTION, memory_pk
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import read_question
from memories.selectors import visible_memories
from nlp.passages import split_passages
from nlp.terms import query_terms
from routing.levels.material import Material
from routing.types import Context

_MOST_PASSAGES = 6  # about what the budget holds


def _passages(memory: Memory, wanted: set[str], count: int) -> list[Hit]:
    """Those with the message's rarest words, and then others from all through the text."""
    texts = [memory.content[start:end].strip() for start, end in split_passages(memory.content)]
    held = [wanted.intersection(query_terms(text)) if wanted else set() for text in texts]
    spread = Counter(term for terms in held for term in terms)
    matching = sorted((n for n, terms in enumerate(held) if terms), key=lambda n: -sum(1 / spread[t] for t in held[n]))
    evenly = (n * len(texts) // count for n in range(count))
    return [Hit(memory, texts[n]) for n in list(dict.fromkeys([*matching, *evenly]))[:count]]


def named_in(context: Context, message: str, ids: tuple[str, ...] = ()) -> Material | None:
    """Unless the grammar has read `ids`, only the long form counts: "#412" may well be a ticket."""
    ids = ids or tuple(each for each in MENTION.findall(message) if not each.startswith("#"))
    pks = list(filter(None, map(memory_pk, ids)))[:_MOST_PASSAGES]
    memories = list(visible_memories(context.scope).filter(pk__in=pks)) if pks else []
    if not memories:
        return None
    wanted = set(read_question(MENTION.sub(" ", message), context.now).terms)
    each = [_passages(memory, wanted, _MOST_PASSAGES // len(memories)) for memory in memories]
    return Material([hit for hits in each for hit in hits], [hits[0] for hits in each], 1.0)
