"""What an experiment shows so far, in figures and in plain words."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from evaluation.experiments import sequential
from evaluation.experiments.aggregates import totals_of
from evaluation.experiments.metrics import OUTCOMES, Outcome
from evaluation.experiments.models import Experiment, Stage, Unit
from evaluation.experiments.sequential import MIN_UNITS, POWER, Sample
from evaluation.statistics import Estimate

Conclusion = Literal["not enough data", "better", "worse", "higher", "lower", "no difference", "uneven split"]
_NOTHING = (Sample(), Sample())


@dataclass(frozen=True)
class Row:
    """One outcome in both arms."""

    name: str
    outcome: Outcome
    control: Sample
    treatment: Sample
    difference: Estimate | None  # treatment minus control; no interval while there are too few units
    conclusion: Conclusion
    is_primary: bool

    @property
    def label(self) -> str:
        return self.outcome.label

    @property
    def shown_control(self) -> str:
        return self.outcome.show(self.control.mean if self.control.units else None)

    @property
    def shown_treatment(self) -> str:
        return self.outcome.show(self.treatment.mean if self.treatment.units else None)

    @property
    def shown_difference(self) -> str:
        found, show = self.difference, self.outcome.show
        if found is None or found.low is None:
            return show(found.value if found else None, "+")
        return f"{show(found.value, '+')} ({show(found.low, '+')} to {show(found.high, '+')})"


@dataclass(frozen=True)
class Report:
    conclusion: Conclusion  # the primary outcome's, unless the split is uneven
    summary: str
    rows: list[Row]  # the primary outcome first
    units: tuple[int, int]  # the control's and the treatment's
    conversations: tuple[int, int]
    is_uneven: bool
    split: str
    needed: int  # per arm, with the primary outcome: units, or the planned conversations until the variance is known
    progress: float  # towards that, from 0 to 1
    need: str
    counted_at: datetime

    @property
    def primary(self) -> Row:
        return self.rows[0]

    def row(self, name: str) -> Row:
        return next(row for row in self.rows if row.name == name)


def _conclusion(outcome: Outcome, difference: Estimate | None, worth_finding: float) -> Conclusion:
    if sign := sequential.sign_of(difference):
        if outcome.wanted:
            return "better" if sign == outcome.wanted else "worse"
        return "higher" if sign > 0 else "lower"
    if difference is None or difference.low is None or difference.high is None:
        return "not enough data"
    return "no difference" if max(-difference.low, difference.high) < worth_finding else "not enough data"


def _effect(experiment: Experiment, control: Sample) -> float:
    return abs(control.mean) * experiment.effect_percent / 100


def _row(experiment: Experiment, name: str, control: Sample, treatment: Sample) -> Row:
    outcome = OUTCOMES[name]
    difference = sequential.difference(control, treatment, planned=experiment.planned, span=outcome.span)
    if difference and outcome.is_bounded:
        difference = difference.within(-outcome.span, outcome.span)
    conclusion = _conclusion(outcome, difference, _effect(experiment, control))
    return Row(name, outcome, control, treatment, difference, conclusion, name == experiment.primary)


def _need(experiment: Experiment, row: Row) -> tuple[int, float, str]:
    control, treatment = row.control, row.treatment
    have, effect = min(control.units, treatment.units), _effect(experiment, control)
    if have < MIN_UNITS or not effect:
        words = f"The plan is {experiment.planned:,} conversations an arm that have the primary outcome."
        if have < MIN_UNITS:
            words += f" The real need is worked out once each arm has {MIN_UNITS} {experiment.unit}s with it."
        seen = min(control.observations, treatment.observations) if experiment.unit == Unit.USER else have
        return experiment.planned, min(seen / experiment.planned, 1), words
    needed = sequential.units_needed(
        effect=effect,
        variance=(control.variance + treatment.variance) / 2,
        planned=experiment.planned,
        span=row.outcome.span,
        each=(control.observations + treatment.observations) / (control.units + treatment.units),
    )
    words = (
        f"At the spread seen so far, finding a change of {experiment.effect_percent}% with {POWER:.0%} power takes "
        f"{needed:,} {experiment.unit}s an arm that have the primary outcome. The smaller arm has {have:,}."
    )
    return needed, min(have / needed, 1), words


def _summary(experiment: Experiment, row: Row, conclusion: Conclusion) -> str:
    if experiment.window[0] is None:
        if experiment.stage in (Stage.ALL, Stage.ROLLED_BACK):
            return "Not enough data: its arms were never served side by side."
        return "Not enough data: the comparison begins at 10% or 50%."
    if conclusion == "uneven split":
        return "Do not trust these figures: the arms should be of one size, and are not."
    if row.difference is None or row.difference.low is None:
        return (
            f"Not enough data: {row.label.lower()} is known for {row.control.units:,} {experiment.unit}s in the "
            f"control and {row.treatment.units:,} in the treatment, and the test needs {MIN_UNITS} in each."
        )
    openings = {
        "not enough data": "Not enough data to tell the arms apart",
        "no difference": f"Any difference is smaller than {experiment.effect_percent}%",
    }
    return (
        f"{openings.get(conclusion, f'The treatment is {conclusion}')}. {row.label} is {row.shown_treatment} against "
        f"the control's {row.shown_control}, a difference of {row.shown_difference}."
    )


def report(experiment: Experiment, *, fresh: bool = False) -> Report:
    """From a count that is at most ten minutes old, or with `fresh` a new one."""
    totals, counted_at = totals_of(experiment, fresh=fresh)
    names = sorted(OUTCOMES, key=lambda name: name != experiment.primary)
    rows = [_row(experiment, name, *totals.get(name, _NOTHING)) for name in names]
    control, treatment = (sample.units for sample in totals.get("latency", _NOTHING))  # every request has one
    one, other = (sample.observations for sample in totals.get("conversations", _NOTHING))
    is_uneven = sequential.is_uneven(control, treatment, planned=experiment.planned)
    split = f"The control has {control:,} {experiment.unit}s and the treatment {treatment:,}. " + (
        "Chance does not explain that: one arm may be losing requests before they are traced."
        if is_uneven
        else "That fits an even split."
    )
    conclusion: Conclusion = "uneven split" if is_uneven else rows[0].conclusion
    summary = _summary(experiment, rows[0], conclusion)
    need = _need(experiment, rows[0])
    return Report(conclusion, summary, rows, (control, treatment), (one, other), is_uneven, split, *need, counted_at)
