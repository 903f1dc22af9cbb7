"""Intervals and paired tests for scores that come in groups, such as the questions of one history.

The standard error is the jackknife's, leaving out one group at a time, with Student's t on one fewer than the groups
(MacKinnon, Nielsen and Webb, 2023). With one score to a group, that is the ordinary paired t-test.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from inference.runtime import Floats

ALPHA = 0.05
MIN_GROUPS = 5  # with fewer, the scores are taken as independent, and `groups` is 0


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. There is no interval if the sample is too small."""

    value: float
    low: float | None = None
    high: float | None = None

    def within(self, least: float, most: float) -> "Estimate":
        """Clips the interval to the possible values."""
        if self.low is None or self.high is None:
            return self
        return Estimate(self.value, max(self.low, least), min(self.high, most))

    def show(self, spec: str = ".3f") -> str:
        interval = "" if self.low is None else f" ({self.low:{spec}} to {self.high:{spec}})"
        return f"{self.value:{spec}}{interval}"


@dataclass(frozen=True)
class Paired:
    baseline: float
    candidate: float
    difference: Estimate  # candidate minus baseline
    relative: Estimate | None  # as a share of the baseline; None if either mean is 0
    p: float  # two-sided, that the difference is 0
    pairs: int
    groups: int
    won: int
    lost: int

    @property
    def is_significant(self) -> bool:
        return self.p < ALPHA

    @property
    def shown_p(self) -> str:
        return "<0.001" if self.p < 0.001 else f"{self.p:.3f}"


def _labels(groups: Sequence[Hashable] | None) -> np.ndarray | None:
    numbers: dict[Hashable, int] = {}
    labels = np.array([numbers.setdefault(group, len(numbers)) for group in groups or ()])
    return labels if len(numbers) >= MIN_GROUPS else None


def _jackknife(table: Floats, labels: np.ndarray, of_means: Callable[[Floats], Floats]) -> float:
    sums = np.column_stack([np.bincount(labels, column) for column in table.T])
    without = of_means((sums.sum(axis=0) - sums) / (len(table) - np.bincount(labels))[:, None])
    return float(np.sqrt((len(without) - 1) * without.var()))


def _estimate(table: Floats, labels: np.ndarray | None, of_means: Callable[[Floats], Floats]) -> tuple[Estimate, float]:
    """A function of the columns' means, and the p-value of its being 0."""
    from scipy.special import stdtr, stdtrit  # large, and only reports need it

    value = float(of_means(table.mean(axis=0, keepdims=True))[0])
    if len(table) < 2:
        return Estimate(value), 1.0
    ways = [np.arange(len(table))] if labels is None else [np.arange(len(table)), labels]
    with np.errstate(divide="ignore", invalid="ignore"):
        # A few groups may agree by luck, so the error is never taken as less than that of independent scores.
        error = np.max([_jackknife(table, each, of_means) for each in ways])
    if not np.isfinite(error):
        return Estimate(value), 1.0
    degrees = ways[-1].max()
    margin = float(stdtrit(degrees, 1 - ALPHA / 2) * error)
    by_signs = 0.5**degrees if abs(value) > 1e-12 else 1  # a sign test, for when all scores are equal
    p = 2 * stdtr(degrees, -abs(value) / error) if error > 1e-12 else by_signs
    return Estimate(value, value - margin, value + margin), float(p)


def mean(scores: Sequence[float], groups: Sequence[Hashable] | None = None) -> Estimate:
    return _estimate(np.array(scores, float)[:, None], _labels(groups), lambda means: means[:, 0])[0]


def share(scores: Sequence[float], groups: Sequence[Hashable] | None = None) -> Estimate:
    """The mean of scores between 0 and 1. If all are 0, or all 1, they show no spread, and the interval is Wilson's."""
    found = mean(scores, groups)
    if found.value not in (0, 1):
        return found.within(0, 1)
    width = 1 / (1 + len(scores) / NormalDist().inv_cdf(1 - ALPHA / 2) ** 2)
    return Estimate(1, 1 - width, 1) if found.value else Estimate(0, 0, width)


def ratio(parts: Sequence[float], wholes: Sequence[float], groups: Sequence[Hashable] | None = None) -> Estimate:
    """The ratio of two sums. The second must not be 0."""
    table = np.array([parts, wholes], float).T
    return _estimate(table, _labels(groups), lambda means: means[:, 0] / means[:, 1])[0]


def paired(
    baseline: Sequence[float],
    candidate: Sequence[float],
    groups: Sequence[Hashable] | None = None,
    *,
    are_shares: bool = False,
) -> Paired:
    """Compares two systems' scores on the same questions, in the same order. `groups` names each one's history."""
    table, labels = np.array([baseline, candidate], float).T, _labels(groups)
    difference, p = _estimate(table, labels, lambda means: means[:, 1] - means[:, 0])
    before, after = table.mean(axis=0).tolist()
    if are_shares:
        difference = difference.within(-1, 1)
    relative = None
    if before > 0 and after > 0:  # a ratio is nearer to normal on the scale of its logarithm
        logs, _ = _estimate(table, labels, lambda means: np.log(means[:, 1] / means[:, 0]))
        relative = Estimate(*(float(np.expm1(end)) for end in (logs.value, logs.low, logs.high) if end is not None))
    won, lost = int((table[:, 1] > table[:, 0]).sum()), int((table[:, 1] < table[:, 0]).sum())
    counted = 0 if labels is None else int(labels.max()) + 1
    return Paired(before, after, difference, relative, p, len(table), counted, won, lost)
