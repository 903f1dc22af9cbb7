"""Finds what bears on a message that does not ask for anything from memory."""

import re

from memories.text.terms import query_terms
from routing.answers import Context
from routing.levels import recall
from routing.levels.material import Material

_MOST = 3
_OWN = re.compile(r"\b(?:my|our)\s+(\w+(?:\s+\w+)?)", re.IGNORECASE)


def relevant(context: Context, message: str) -> Material:
    result = recall.retrieve(context, message, context.policy.context_memories)
    own = set(query_terms(" ".join(_OWN.findall(message))))
    is_sure = result.confidence.overall >= context.policy.confident
    hits = [
        hit
        for place, hit in enumerate(result.hits)
        if (is_sure and place == 0) or (hit.memory.role != "assistant" and own & set(query_terms(hit.excerpt)))
    ][:_MOST]
    return Material(hits, hits, result.confidence.overall if hits else 0.0, result.ranking)
