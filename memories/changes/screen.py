"""Chooses which candidates the judge reads, by a logistic model that is a hundred times cheaper.

It weighs how near two statements are, whether the newer's words tell of a change, and whether the older's tell of
something that can change. Nearness is a z-score, so the weights suit any encoder.
"""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from inference.downloads import model_folder
from inference.runtime import Floats
from nlp.terms import query_terms

WEIGHTS = Path(__file__).with_name("screen.json")
_WORD = re.compile(r"\w+|\*")


@dataclass(frozen=True, eq=False)
class Reading:
    """What the screen knows of one text."""

    words: frozenset[str]
    terms: frozenset[str]
    vector: Floats
    mean: float  # of its cosines with unrelated text
    spread: float


@cache
def served_weights() -> dict[str, float]:
    return json.loads(WEIGHTS.read_text())


@cache
def _background(encoder: str) -> Floats:
    return np.load(model_folder(encoder) / "background.npy")


def read(text: str, encoder: str, vector: Floats) -> Reading:
    words = _WORD.findall(re.sub(r"\d+", "0", re.sub("['’]", "", text.lower())))
    cosines = _background(encoder) @ vector
    spread = max(float(cosines.std()), 1e-6)
    return Reading(frozenset(words), frozenset(query_terms(text)), vector, float(cosines.mean()), spread)


def pair_features(older: Reading, newer: Reading, follows: bool) -> dict[str, float]:
    nearness = (2 * float(older.vector @ newer.vector) - older.mean - newer.mean) / (older.spread + newer.spread)
    both = {f"both {term}": 1.0 for term in older.terms & newer.terms}  # common ones say little
    shared = len(both)
    return both | {
        "bias": 1.0,
        "nearness": min(nearness, 9) / 2,
        "shared": min(shared, 2),
        "any_shared": shared > 0,
        "share": shared / max(len(older.terms), 1),
        "follows": follows,
        "numbers": "0" in older.words and "0" in newer.words,
    }


def word_features(role: str, reading: Reading) -> dict[str, float]:
    return dict.fromkeys((f"{role} {word}" for word in reading.words), 2 / math.sqrt(len(reading.words) + 4))


def features(older: Reading, newer: Reading, follows: bool) -> dict[str, float]:
    found = pair_features(older, newer, follows) | word_features("older", older) | word_features("newer", newer)
    return found | word_features("next", newer) if follows else found


def scorer() -> Callable[[Reading, Reading, bool], float]:
    """Gives the log-odds by `features`. Each text is in dozens of pairs, and its words are weighed only once."""
    weights = served_weights()

    def weigh(found: Mapping[str, float]) -> float:
        return sum(weights.get(name, 0) * value for name, value in found.items())

    of_words = cache(lambda role, reading: weigh(word_features(role, reading)))

    def log_odds(older: Reading, newer: Reading, follows: bool) -> float:
        words = of_words("older", older) + of_words("newer", newer) + (of_words("next", newer) if follows else 0)
        return weigh(pair_features(older, newer, follows)) + words

    return log_odds
