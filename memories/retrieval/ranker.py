"""The fitted weights: of the signals, of the cross-encoder, and of the confidence. `evaluation.fitting` makes them."""

import json
import logging
import time
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inference.encoder import encoder_name
from inference.runtime import Floats
from memories.models import FittedRanker
from memories.retrieval.signals import SIGNALS
from memories.retrieval.talk import COLUMNS

logger = logging.getLogger(__name__)

BUNDLED = Path(__file__).with_name("ranker.json")
_REFRESH_SECONDS = 5


@dataclass(frozen=True)
class Ranker:
    signals: dict[str, float]  # one that is not listed counts for nothing
    rerank: float  # the weight of the cross-encoder's logit
    confidence: dict[str, dict[str, float]]  # logistic models, by name
    talk: dict[str, float] = field(default_factory=dict)  # of the second look at messages between people

    @cached_property
    def _weights(self) -> Floats:
        return np.array([self.signals.get(name, 0.0) for name in SIGNALS])

    @cached_property
    def _talk_weights(self) -> Floats:
        return np.array([self.talk.get(name, 0.0) for name in COLUMNS])

    def score(self, signals: Floats, talk: Floats | None = None) -> Floats:
        return signals @ self._weights + (0 if talk is None else talk @ self._talk_weights)

    def contributions(self, signals: Floats, rows: NDArray[np.int64], talk: Floats | None = None) -> dict[str, Floats]:
        """What each signal adds to the scores of those rows. Traces rely on these adding up to `score`."""
        parts = dict(zip(SIGNALS, (signals[rows] * self._weights).T, strict=True))
        if talk is not None:
            for name, added in zip(COLUMNS, (talk[rows] * self._talk_weights).T, strict=True):
                parts[name] = parts.get(name, 0) + added
        return parts


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max())
    return raised / raised.sum()


@cache
def bundled_ranker() -> Ranker:
    return Ranker(**json.loads(BUNDLED.read_text()))


def ranker_from(fitted: FittedRanker) -> Ranker | None:
    """None if a version with other signals, or with another kind of ranker, fitted it."""
    try:
        ranker = Ranker(**fitted.weights)
        return ranker if set(ranker.signals) == set(SIGNALS) and set(ranker.talk) <= set(COLUMNS) else None
    except TypeError:
        return None


def newest_refit(encoder: str) -> FittedRanker | None:
    return FittedRanker.objects.filter(encoder=encoder).order_by("pk").last()


@cache
def _warn_once(pk: int) -> None:
    logger.warning("Fitted ranker %s does not match this version's signals, so the bundled one is served.", pk)


@lru_cache(maxsize=1)
def _newest(encoder: str, _period: int) -> Ranker:
    if fitted := newest_refit(encoder):
        if ranker := ranker_from(fitted):
            return ranker
        _warn_once(fitted.pk)
    return bundled_ranker()


def refresh() -> None:
    """For this process at once."""
    _newest.cache_clear()


def served_ranker() -> Ranker:
    """The newest refit for this encoder, else the bundled weights. A refit reaches every process within seconds."""
    return _newest(encoder_name(), int(time.monotonic() // _REFRESH_SECONDS))
