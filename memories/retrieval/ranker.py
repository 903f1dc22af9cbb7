"""The fitted weights: of the signals, of the cross-encoder, and of the confidence."""

import json
import logging
import time
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np

from inference.encoder import encoder_name
from inference.runtime import Floats
from memories.models import FittedRanker
from memories.retrieval.dialogue_features import COLUMNS
from memories.retrieval.second_stage import REST_COLUMNS
from memories.retrieval.signals import SIGNALS

logger = logging.getLogger(__name__)

BUNDLED = Path(__file__).with_name("ranker.json")
_REFRESH_SECONDS = 5


@dataclass(frozen=True)
class Ranker:
    signals: dict[str, float]  # one that is not listed counts for nothing
    rerank: float  # the weight of the cross-encoder's logit
    confidence: dict[str, dict[str, float]]  # logistic models, by name
    talk: dict[str, float] = field(default_factory=dict)  # second-stage weights for dialogue
    rest: dict[str, float] = field(default_factory=dict)  # second-stage weights for everything else

    @cached_property
    def weights(self) -> list[Floats]:
        """Of the first stage, and what the second adds for dialogue and for the rest."""
        stages = ((self.signals, SIGNALS), (self.talk, COLUMNS), (self.rest, REST_COLUMNS))
        return [np.array([weights.get(name, 0.0) for name in names]) for weights, names in stages]

    def score(self, signals: Floats, talk: Floats | None = None, rest: Floats | None = None) -> Floats:
        first, *second = self.weights
        tables = zip((talk, rest), second, strict=True)
        return signals @ first + sum(table @ weights for table, weights in tables if table is not None)


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max())
    return raised / raised.sum()


@cache
def bundled_ranker() -> Ranker:
    return Ranker(**json.loads(BUNDLED.read_text()))


def ranker_from(fitted: FittedRanker) -> Ranker | None:
    """None if it weighs a signal that this version lacks, or is another kind of ranker."""
    try:
        ranker = Ranker(**fitted.weights)
        weights = ((ranker.signals, SIGNALS), (ranker.talk, COLUMNS), (ranker.rest, REST_COLUMNS))
        return ranker if all(set(names) <= set(known) for names, known in weights) else None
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
    """Drop this process's cached ranker."""
    _newest.cache_clear()


def served_ranker() -> Ranker:
    """The newest refit for this encoder, else the bundled weights. A refit reaches every process within seconds."""
    return _newest(encoder_name(), int(time.monotonic() // _REFRESH_SECONDS))
