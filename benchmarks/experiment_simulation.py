"""Made-up experiments whose truth is known, judged by the served test. They live in memory, and nothing is stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from evaluation.experiments import sequential
from evaluation.experiments.assignment import is_assigned
from evaluation.experiments.metrics import OUTCOMES
from evaluation.experiments.sequential import Sample
from evaluation.statistics import ALPHA
from inference.runtime import Floats

PLANNED, EFFECT = 1000, 0.05  # an experiment's defaults
_NAIVE_BOUNDARY = float(ndtri(1 - ALPHA / 2))
_USERS_OF_A_SMALL_INSTANCE = 8
_PILOT = 100_000  # units


def _rating(mood: Floats, gain: Floats) -> Floats:
    """From 1 to 5, with a mean near 4 and a deviation near 1."""
    plain = 1.0 + np.searchsorted([0.02, 0.09, 0.27, 0.62], ndtr(mood))
    return _raised(plain, mood, gain * 4 / 0.62, 5)


def _thumb(mood: Floats, gain: Floats) -> Floats:
    return _raised((ndtr(mood) > 0.2).astype(float), mood, gain * 0.8 / 0.2, 1)


def _raised(values: Floats, mood: Floats, share: Floats, top: int) -> Floats:
    """One step, for that share of those that are not at the top. The mood's late digits serve as a second draw."""
    return np.minimum(values + (mood * 1e6 % 1 < share), top)


# Each takes standard normal draws and a relative gain in the mean.
_DRAWS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "rating": _rating,
    "thumbs": _thumb,
    "latency": lambda mood, gain: 200 * np.exp(mood) * (1 + gain),
    "errors": lambda mood, gain: (ndtr(mood) < 0.02 * (1 + gain)).astype(float),
}


@dataclass(frozen=True)
class Scenario:
    name: str
    outcome: str = "rating"
    effect: float = 0
    units: int | None = PLANNED  # an arm; None for as many as the report would ask for
    each: float = 1  # conversations of a unit, on average. Above 1, the units are users.
    days: int = 30
    ramps: bool = False  # the first third is at 10%, and everyone is happier afterwards
    loses: float = 0  # this share of the treatment's units leaves no trace


SCENARIOS = (
    Scenario("Identical arms: rating"),
    Scenario("Identical arms: rating, 90 days, three times the plan", units=3 * PLANNED, days=90),
    Scenario("Identical arms: thumbs", "thumbs"),
    Scenario("Identical arms: latency, long-tailed", "latency"),
    Scenario("Identical arms: errors, rare", "errors"),
    Scenario("Identical arms: 10% then 50%, with a trend", ramps=True),
    Scenario("Identical arms: by user, 200 an arm", units=200, each=10),
    Scenario("Identical arms: by user, 40 an arm", units=40, each=50),
    Scenario("Rating 5% higher, at the default plan", effect=EFFECT),
    Scenario("Rating 5% higher, at the size asked for", effect=EFFECT, units=None),
    Scenario("Thumbs 5% higher, at the size asked for", "thumbs", EFFECT, None),
    Scenario("Rating 5% higher, by user, at the size asked for", effect=EFFECT, units=None, each=10),
    Scenario("Identical arms, but the treatment loses 25% of its units", loses=0.25),
)


@dataclass(frozen=True)
class Result:
    scenario: Scenario
    experiments: int
    units: int
    # Shares of the experiments in which it happened at any daily look.
    declared: float  # that the arms differ; with a true effect, only in its direction
    naive: float  # the same, by an ordinary test of conversations
    uneven: float

    @property
    def holds(self) -> bool:
        """Within the error of the simulation itself."""

        def slack(share: float) -> float:
            return 2 * (share * (1 - share) / self.experiments) ** 0.5

        if self.scenario.effect:
            return self.declared >= sequential.POWER - slack(sequential.POWER)
        if self.scenario.loses:
            return self.uneven >= sequential.POWER - slack(sequential.POWER)
        return max(self.declared, self.uneven) <= ALPHA + slack(ALPHA)


def _traffic(scenario: Scenario, units: int, draw: Generator) -> Iterator[tuple[np.ndarray, np.ndarray, Floats]]:
    """For the control and then the treatment: each conversation's unit, day and outcome."""
    by_user, everyone = scenario.each > 1, 2 * units
    # Users differ tenfold in how busy they are, and their temper is 40% of the variance.
    counts = 1 + draw.poisson((scenario.each - 1) * draw.lognormal(-0.5, 1, everyone))
    unit = np.repeat(np.arange(everyone), counts)
    tempers = draw.normal(size=everyone if by_user or units >= _PILOT else _USERS_OF_A_SMALL_INSTANCE)
    tempers = (tempers - tempers.mean()) / tempers.std()
    day = draw.integers(scenario.days, size=len(unit))
    mood = 0.4**0.5 * tempers[unit % len(tempers)] + 0.6**0.5 * draw.normal(size=len(unit))
    is_early = (day < scenario.days / 3) & scenario.ramps
    place, is_lost = draw.random(everyone)[unit], draw.random(everyone)[unit] < scenario.loses
    for is_treatment in (False, True):
        early, late = (is_assigned(place, is_treatment=is_treatment, share=share) for share in (0.1, 0.5))
        own = np.where(is_early, early, late) & ~(is_lost & is_treatment)
        gain = np.full(own.sum(), scenario.effect * is_treatment)
        yield unit[own], day[own], _DRAWS[scenario.outcome](mood[own] - 0.5 * is_early[own], gain)


def _daily(unit: np.ndarray, day: np.ndarray, values: Floats, days: int) -> list[Sample]:
    """The arm as `experiments.aggregates` would add it up at the end of each day."""
    _, column = np.unique(unit, return_inverse=True)
    width = column.max() + 1
    counts, sums = (
        np.bincount(day * width + column, weights, days * width).reshape(days, width).cumsum(axis=0)
        for weights in (None, values)
    )
    means = sums / np.maximum(counts, 1)
    return _samples((counts > 0).sum(axis=1), counts.sum(axis=1), means.sum(axis=1), (means**2).sum(axis=1))


def _daily_ungrouped(day: np.ndarray, values: Floats, days: int) -> list[Sample]:
    counts, sums, squares = (np.bincount(day, weights, days).cumsum() for weights in (None, values, values**2))
    return _samples(counts, counts, sums, squares)


def _samples(units: np.ndarray, observations: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> list[Sample]:
    mean = sums / np.maximum(units, 1)
    variance = np.maximum(squares - sums * mean, 0) / np.maximum(units - 1, 1)
    return [
        Sample(*row) for row in zip(*(each.tolist() for each in (units, observations, mean, variance)), strict=True)
    ]


def _naive_sign(control: Sample, treatment: Sample) -> int:
    if min(control.units, treatment.units) < sequential.MIN_UNITS:
        return 0
    margin = _NAIVE_BOUNDARY * (control.variance / control.units + treatment.variance / treatment.units) ** 0.5
    difference = treatment.mean - control.mean
    return (difference > margin) - (difference < -margin)


def _units_asked_for(scenario: Scenario, draw: Generator) -> int:
    control, treatment = (_daily(u, day * 0, values, 1)[0] for u, day, values in _traffic(scenario, _PILOT, draw))
    return sequential.units_needed(
        effect=control.mean * scenario.effect,
        variance=(control.variance + treatment.variance) / 2,
        planned=PLANNED,
        span=OUTCOMES[scenario.outcome].span,
        each=scenario.each,
    )


def simulate(scenario: Scenario, *, experiments: int, seed: int) -> Result:
    draw = np.random.default_rng([seed, *scenario.name.encode()])
    units, span = scenario.units or _units_asked_for(scenario, draw), OUTCOMES[scenario.outcome].span
    counted = {1} if scenario.effect else {1, -1}
    declared = naive = uneven = 0
    for _ in range(experiments):
        arms = list(_traffic(scenario, units, draw))
        plain = [_daily_ungrouped(day, values, scenario.days) for _, day, values in arms]
        looks = list(zip(*([_daily(*arm, scenario.days) for arm in arms] if scenario.each > 1 else plain), strict=True))
        signs = (sequential.sign_of(sequential.difference(*look, planned=PLANNED, span=span)) for look in looks)
        declared += not counted.isdisjoint(signs)
        naive += not counted.isdisjoint(map(_naive_sign, *plain))
        uneven += any(sequential.is_uneven(one.units, other.units, planned=PLANNED) for one, other in looks)
    return Result(scenario, experiments, units, *(count / experiments for count in (declared, naive, uneven)))
