"""The fitted weights: of the signals, of the cross-encoder, and of the confidence. `evaluation.fitting` makes them."""

import json
import time
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np

from inference.encoder import encoder_name
from inference.runtime import Floats
from memories.models import FittedRanker
from memories.retrieval.signals import SIGNALS

BUNDLED = Path(__file__).with_name("ranker.json")
_REFRESH_SECONDS = 5


@dataclass(frozen=True)
class Ranker:
    signals: dict[str, float]  # one that is not listed counts for nothing
    rerank: float  # the weight of the cross-encoder's logit
    confidence: dict[str, dict[str, float]]  # logistic models, by name

    @cached_property
    def _weights(self) -> Floats:
        return np.array([self.signals.get(name, 0.0) for name in SIGNALS])

    def score(self, signals: Floats) -> Floats:
        return signals @ self._weights


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max())
    return raised / raised.sum()


@cache
def bundled_ranker() -> Ranker:
    return Ranker(**json.loads(BUNDLED.read_text()))


@lru_cache(maxsize=1)
def _newest(encoder: str, _period: int) -> Ranker:
    weights = FittedRanker.objects.filter(encoder=encoder).values_list("weights", flat=True).order_by("pk").last()
    return Ranker(**weights) if weights else bundled_ranker()


def served_ranker() -> Ranker:
    """The newest refit for this encoder, else the bundled weights. A refit reaches every process within seconds."""
    return _newest(encoder_name(), int(time.monotonic() // _REFRESH_SECONDS))
