"""A two-sided test that may be read at any time, as often as one likes.

It is the normal-mixture confidence sequence (Howard, Ramdas, McAuliffe and Sekhon, 2021, "Time-uniform,
nonparametric, nonasymptotic confidence sequences") with the variance estimated, so it is asymptotic. Each unit of
assignment gives one value, its own mean, and weighs the same however busy it is.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

from evaluation.statistics import ALPHA, Estimate

MIN_UNITS = 30  # per arm; with fewer, the variance is too uncertain
POWER = 0.8
SPLIT_ALPHA = 0.001


@dataclass(frozen=True)
class Sample:
    """One arm's values of one outcome."""

    units: int = 0
    observations: int = 0
    mean: float = 0.0  # of the units' own means
    variance: float = 0.0  # of the units' own means


def boundary(progress: float, alpha: float = ALPHA) -> float:
    """In standard errors, at this share of the planned sample. It is lowest, about 3, near the plan."""
    surprise = -2 * math.log(alpha)
    mixed = (surprise + math.log1p(surprise)) * progress
    return math.sqrt((1 + 1 / mixed) * (surprise + math.log1p(mixed)))


def difference(control: Sample, treatment: Sample, *, planned: int, span: float) -> Estimate | None:
    """Treatment minus control. With 95% confidence, the interval holds the truth at every look at once."""
    arms = (control, treatment)
    if not all(arm.units for arm in arms):
        return None
    value = treatment.mean - control.mean
    if min(arm.units for arm in arms) < MIN_UNITS:
        return Estimate(value)
    # Adds the variance of one extreme unit, so that an outcome which was never seen still has some uncertainty.
    error = math.sqrt(sum((arm.variance + span**2 / arm.units) / arm.units for arm in arms))
    # The clock is the observations, since a fixed set of users goes on giving new ones.
    margin = error * boundary(min(arm.observations for arm in arms) / planned)
    return Estimate(value, value - margin, value + margin)


def sign_of(estimate: Estimate | None) -> int:
    """1 or -1 if the arms are shown to differ, else 0."""
    if estimate is None or estimate.low is None or estimate.high is None:
        return 0
    return (estimate.low > 0) - (estimate.high < 0)


def power(units: float, *, effect: float, variance: float, planned: int, span: float, each: float = 1) -> float:
    """The power of one look at `units` per arm, with `each` observations per unit. Earlier looks only add to it."""
    error = math.sqrt(2 * (variance + span**2 / units) / units)
    return NormalDist().cdf(abs(effect) / error - boundary(units * each / planned))


def units_needed(*, effect: float, variance: float, planned: int, span: float, each: float = 1) -> int:
    """The units per arm that reach POWER. `effect` must not be 0."""
    units = float(planned)
    for _ in range(30):  # the boundary moves so slowly with the size that this settles in a few rounds
        ratio = 2 * ((boundary(units * each / planned) + NormalDist().inv_cdf(POWER)) / effect) ** 2
        units = max((ratio * variance + math.sqrt((ratio * variance) ** 2 + 4 * ratio * span**2)) / 2, MIN_UNITS)
    return math.ceil(units)


def is_uneven(control: int, treatment: int, *, planned: int) -> bool:
    """A sequential test for a sample ratio mismatch between arms that should be equal in size."""
    total = control + treatment
    return total > 0 and abs(control - treatment) > math.sqrt(total) * boundary(total / 2 / planned, SPLIT_ALPHA)
