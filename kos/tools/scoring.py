"""How well each tool suits a request: by meaning, by words, and by the requests that it is known to serve."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from accounts.models import User
from inference.runtime import Floats
from inference.tokens import both_ends
from kos.tools import learning, vectors
from kos.tools.shapes import Entry, Ranked
from kos.tools.vectors import Known
from memories.text.terms import query_terms

FITS = 0.4
_K1, _B = 1.2, 0.75


def _bm25(text: str, tools: Sequence[Known]) -> Floats:
    terms = set(query_terms(both_ends(text, vectors.REQUEST_EDGE)))
    shared = [terms & tool.terms.keys() for tool in tools]
    holders = Counter(term for own in shared for term in own)
    count = max(len(tools), 50)
    rarity = {term: math.log(1 + (count - n + 0.5) / (n + 0.5)) / math.log(count) for term, n in holders.items()}
    usual = max(sum(tool.length for tool in tools) / len(tools), 1)
    scores = np.zeros(len(tools))
    for row, (tool, own) in enumerate(zip(tools, shared, strict=True)):
        damping = _K1 * (1 - _B + _B * tool.length / usual)
        scores[row] = sum(rarity[term] * tool.terms[term] * (_K1 + 1) / (tool.terms[term] + damping) for term in own)
    return scores


def scores(texts: Sequence[str], entries: Sequence[Entry], user: User | None = None) -> Floats:
    """A row for each text and a column for each tool, from 0 to 1."""
    if not entries:
        return np.zeros((len(texts), 0))
    encoder = vectors.tool_encoder()
    tools, learned = vectors.of_tools(encoder, entries), learning.learned(user, encoder)
    centres = np.array([tool.vector for tool in tools])
    for row, (entry, tool) in enumerate(zip(entries, tools, strict=True)):
        if len(tool.examples) or entry.name in learned:
            centre = (
                3 * tool.vector
                + tool.examples.sum(0)
                + np.sum(learned.get(entry.name, 0), axis=0 if entry.name in learned else None)
            )
            centres[row] = centre / np.linalg.norm(centre)
    rows = [centres @ vectors.of_request(encoder, text) + 0.2 * np.tanh(_bm25(text, tools) / 3) for text in texts]
    return np.clip(rows, 0, 1)


def best(entries: Sequence[Entry], row: Floats, limit: int) -> list[Ranked]:
    return [Ranked(entries[place], round(float(row[place]), 4)) for place in np.argsort(-row, kind="stable")[:limit]]


def rank(message: str, entries: Sequence[Entry], *, user: User | None = None, limit: int = 10) -> list[Ranked]:
    """Best first."""
    return best(entries, scores([message], entries, user)[0], limit)
