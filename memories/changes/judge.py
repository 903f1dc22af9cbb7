"""How likely a later text is to outdate an earlier one: a cross-encoder for entailment, tuned to that question."""

import logging
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from inference.downloads import ModelUnavailable, ensure_model
from inference.runtime import Manifest, OnnxModel, parallel_map

BASE = "cross-encoder/nli-deberta-v3-xsmall"
UPDATES = Path(__file__).with_name("judge.npz")
_TEMPERATURE = 1.5  # tuning leaves it too sure of itself; chosen on the held-back pairs
_load_lock = threading.Lock()
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Case:
    older: str
    newer: str
    follows: bool = False  # the newer was said right after, so "no, the 5th" refers to the older

    def as_read(self) -> tuple[str, str]:
        return _plain(self.older), ("next: " if self.follows else "") + _plain(self.newer)


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split()).rstrip(".")


def fetch() -> Path | None:
    """Downloads it if need be. Recollect works without it, so a failure is only reported."""
    try:
        return ensure_model(BASE, "tuned", UPDATES)
    except ModelUnavailable as error:
        logger.warning("%s Until then, changed facts are only queued for review.", error)
        return None


@cache
def _load() -> OnnxModel | None:
    folder = fetch()
    return OnnxModel(folder, Manifest.read(folder)) if folder else None


def load() -> OnnxModel | None:
    """None if it could not be downloaded. That is tried once in a process, and must not fail a write."""
    with _load_lock:
        return _load()


def log_odds(cases: Sequence[Case]) -> list[float] | None:
    if not cases:
        return []
    if (model := load()) is None:
        return None
    shapes = [_shape(case) for case in cases]
    alike = dict(zip(shapes, cases, strict=True))
    scores = parallel_map(lambda case: float(model.run(model.tokenize(*case.as_read()))[0]), list(alike.values()))
    by_shape = dict(zip(alike, scores, strict=True))
    return [by_shape[shape] / _TEMPERATURE for shape in shapes]


def _shape(case: Case) -> str:
    """Which numbers are equal matters, and their values hardly do. So a log of a thousand rows is judged once."""
    seen: dict[str, int] = {}
    return re.sub(r"\d+", lambda number: str(seen.setdefault(number[0], len(seen))), "\n".join(case.as_read()))
