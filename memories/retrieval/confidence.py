"""The probability that the top results contain the answer.

It is the product of two logistic models: that memory holds an answer at all, and that, if so, it is among these.
The ranker's softmax alone cannot tell the first: in a store of one note, that note is always certain to be the best.
"""

import math
from dataclasses import dataclass

import numpy as np

from core.db import Ids
from inference.runtime import Floats
from memories.retrieval.ranker import Ranker
from memories.retrieval.relevance import Relevance

SHORTLIST = 3


@dataclass(frozen=True)
class Confidence:
    answerable: float = 0.0
    in_shortlist: float = 0.0  # given that it is answerable

    @property
    def overall(self) -> float:
        return self.answerable * self.in_shortlist


def _logit(probability: float) -> float:
    probability = min(max(probability, 0.01), 0.99)
    return math.log(probability / (1 - probability))


def features(r: Relevance, shortlist: Ids, probabilities: Floats, logits: dict[int, float]) -> dict[str, float]:
    """The features of the two models. `logits` are the cross-encoder's, if it ran."""
    first = shortlist[0]
    idf, is_speaker = r.subject.idf, r.subject.is_speaker
    absent = r.subject.is_absent & ~is_speaker
    unrelated = min(r.pool.vector.background_mean, 0.99)
    found = {
        "bias": 1.0,
        "shortlist_chance": _logit(probabilities[shortlist].sum()),
        "first_chance": _logit(probabilities[first]),
        "store_size": math.log(np.clip(r.subject.sizes.total, 100, 1000) / 100),
        "closeness": r.closeness[shortlist].max(),
        "nearness": 10 * (r.cosine[shortlist].max() - unrelated) / (1 - unrelated),
        "coverage": r.coverage()[shortlist].max(),
        "window_coverage": r.coverage(-2, -1, 1, 2)[shortlist].max(),
        "terms_held": min(r.held[shortlist].sum(axis=1).max(), 4),
        "holds_every_term": r.coverage()[shortlist].max() > 0.999,
        "terms_missed": min(len(idf) - r.held[shortlist].sum(axis=1).max(), 6),
        "absent_share": idf[absent].sum() / r.total_idf,
        "in_period": r.in_period[first],
        "outside_period": r.question.period is not None and not r.in_period[shortlist].any(),
    }
    if logits:
        best = max(logits.values())
        found |= {"best_logit": best / 4, "logit_above_floor": min(best, -7) + 7}
    # A note matches its question far more closely than a line of chat does, so each kind has weights of its own.
    kind = "note" if r.is_note[first] else "message"
    return {f"{kind}.{name}": float(value) for name, value in found.items()}


def bounds_of(feature: str) -> tuple[float | None, float | None]:
    """Features are correlated, so their signs are constrained: a better match must never lower the confidence."""
    name = feature.partition(".")[2]
    if name in ("bias", "terms_missed"):
        return None, None
    return (None, 0) if name in ("absent_share", "outside_period", "store_size") else (0, None)


def model_names(found: dict[str, float]) -> tuple[str, str]:
    stage = "reranked" if any(feature.endswith("best_logit") for feature in found) else "ranked"
    return f"{stage}_answerable", f"{stage}_in_shortlist"


def estimate(ranker: Ranker, found: dict[str, float]) -> Confidence:
    sums = (
        sum(weight * found.get(feature, 0) for feature, weight in ranker.confidence.get(name, {}).items())
        for name in model_names(found)
    )
    return Confidence(*(0.5 + math.tanh(total / 2) / 2 for total in sums))
