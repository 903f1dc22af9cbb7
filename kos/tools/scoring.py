"""How well each tool suits a request: by meaning, by words, and by the requests that it is known to serve."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from accounts.models import User
from inference.runtime import Floats
from inference.tokens import both_ends
from kos.tools import usage, vectors
from kos.tools.encoder import tool_encoder
from kos.tools.types import Entry, Ranked
from kos.tools.vectors import Known, Served
from nlp.terms import query_terms

FITS = 0.4  # below this, a tool has little to do with the request
_HIGH = 0.8
_K1, _B = 1.2, 0.75
# Chosen on the part of MetaTool that `evaluate_tools` leaves out.
_WORDS, _NEAREST = 0.2, 0.25
_DESCRIPTION = 3  # it counts as so many requests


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


def _meaning(requests: Floats, tools: Sequence[Known], served: Sequence[Sequence[Served]]) -> Floats:
    """Mostly the cosine to the centre of what a tool has served, and a little to the nearest of those requests."""
    described = np.array([tool.vector for tool in tools])
    nearest, centres = described @ requests.T, _DESCRIPTION * described
    for row, own in enumerate(served):
        for each in own:
            centres[row] += each.total
            nearest[row] = np.maximum(nearest[row], (each.rows @ requests.T).max(axis=0))
    return ((1 - _NEAREST) * vectors.unit(centres) @ requests.T + _NEAREST * nearest).T


def scores(texts: Sequence[str], entries: Sequence[Entry], user: User | None = None) -> Floats:
    """A row for each text and a column for each tool, from 0 to 1."""
    if not entries:
        return np.zeros((len(texts), 0))
    encoder = tool_encoder()
    tools, learned = vectors.of_tools(encoder, entries), usage.learned(user, encoder)
    served = [
        [each for each in (tool.examples, learned.get(entry.name)) if each]
        for entry, tool in zip(entries, tools, strict=True)
    ]
    meaning = _meaning(np.array([vectors.of_request(encoder, text) for text in texts]), tools, served)
    total = meaning + _WORDS * np.tanh(np.array([_bm25(text, tools) for text in texts]) / 3)
    # The top is squeezed rather than cut off, which would make ties of the best matches.
    return np.maximum(np.minimum(total, _HIGH + (total - _HIGH) * (1 - _HIGH) / (1 + _WORDS - _HIGH)), 0)


def best(entries: Sequence[Entry], row: Floats, limit: int) -> list[Ranked]:
    return [Ranked(entries[place], round(float(row[place]), 4)) for place in np.argsort(-row, kind="stable")[:limit]]


def rank(message: str, entries: Sequence[Entry], *, user: User | None = None, limit: int = 10) -> list[Ranked]:
    """Best first."""
    return best(entries, scores([message], entries, user)[0], limit)
