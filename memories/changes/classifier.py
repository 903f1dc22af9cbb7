"""How likely one text is to replace another: a logistic model over the features of each pair of their facts."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from memories.changes.features import GROUNDS, clues
from nlp.facts import Fact

WEIGHTS = Path(__file__).with_name("weights.json")
SURE = 0.7
DOUBTFUL = 0.3
# If any of these features is present, the pair goes to review whatever its score.
_HEDGES = """
    adds passing long_ago old_episode old_today swap_in_episode subject_added other_actor region loose_swap
    only_announced only_worded ended_partly ended_loosely ended_elsewhere ended_at_times denied_partly denied_once
""".split()


@dataclass(frozen=True)
class Verdict:
    fact: Fact  # of the older text
    chance: float
    is_sure: bool
    reason: str  # quotes neither text


@cache
def served_weights() -> dict[str, float]:
    return json.loads(WEIGHTS.read_text())


def verdicts(
    older: Sequence[Fact], newer: Sequence[Fact], weights: Mapping[str, float] | None = None, least: float = DOUBTFUL
) -> list[Verdict]:
    """One for each of the older facts that may be out of date, the likeliest first."""
    weights = weights or served_weights()
    found = []
    for old in older:
        weighed = [_weigh(old, each, weights) for new in newer if (each := clues(old, new))]
        if weighed and (best := max(weighed, key=_strength)).chance >= least:
            found.append(best)
    return sorted(found, key=_strength, reverse=True)


def _strength(verdict: Verdict) -> tuple[bool, float]:
    return verdict.is_sure, verdict.chance


def _weigh(old: Fact, found: dict[str, float], weights: Mapping[str, float]) -> Verdict:
    chance = 1 / (1 + math.exp(-sum(weights.get(name, 0) * value for name, value in found.items())))
    is_sure = chance >= SURE and not any(found[name] for name in _HEDGES)
    return Verdict(old, chance, is_sure, next(reason for name, reason in GROUNDS.items() if found[name]))
