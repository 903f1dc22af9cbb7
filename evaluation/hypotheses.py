"""The three hypotheses: two that runs can settle, and one that needs live ratings.

A part of a claim is supported if its 95% interval lies wholly on the claimed side of the claimed effect, and rejected
if it lies wholly on the other. A claim is supported if all its parts are, and rejected if any is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from django.db import connection
from django.db.models import QuerySet

from evaluation import statistics
from evaluation.experiments import analysis, sequential
from evaluation.experiments.models import SHARES, Experiment
from evaluation.labels.judgements import SERVED
from evaluation.models import Run
from evaluation.runs.selectors import Comparison, comparable_with, compare, finished_runs
from evaluation.runs.services import RunOptions
from evaluation.statistics import Estimate, Paired
from evaluation.targets import MIN_SAMPLE

Finding = Literal["supported", "rejected", "undecided"]

HYBRID = "Hybrid search beats keyword-only search by 20% in precision@5 and 30% in recall@5."
CUES = "Expanded triggers add 10% recall for under 1 ms."
NEEDED = RunOptions(strategies=("default", "keyword"), gates=("triggers", "cues"))
_BUNDLED_RANKER_SAW = ("locomo", "beam", "notes", "chats")
_SEARCHED = 50  # how many of the newest runs are searched for a comparable pair

SATISFACTION = "20% more precision brings 5% more satisfaction"
MORE_PRECISION, MORE_SATISFACTION = 0.2, 0.05
MIN_CONVERSATIONS = 30

_RATED = f"""
    SELECT r.user_id, avg(served.precision), r.rating FROM ({SERVED}) AS served
    JOIN routing_trace t ON t.id = served.trace_id
    JOIN routing_trace rated USING (conversation)
    JOIN chat_rating r ON r.trace_id = rated.id AND r.user_id = t.user_id
    WHERE r.rating IS NOT NULL GROUP BY r.id
"""


@dataclass(frozen=True)
class Verdict:
    claim: str
    verdict: Finding
    evidence: str
    url: str = ""  # of the figures behind it


def from_runs(among: Sequence[Run] | None = None) -> list[Verdict]:
    """From the newest pairs of runs that are large enough, or from those given."""
    return [_hybrid(among), _cues(among)]


def _hybrid(among: Sequence[Run] | None) -> Verdict:
    comparison = _newest(Run.Kind.RETRIEVAL, "keyword", "default", ["precision@5", "recall@5"], among)
    if comparison is None:
        return _too_little(HYBRID, "the strategies default and keyword")
    precision, recall = comparison.metrics["precision@5"], comparison.metrics["recall@5"]
    evidence = f"{_setting(comparison)}: precision@5 {_gain(precision)}; recall@5 {_gain(recall)}."
    return Verdict(HYBRID, _all_of(_gains(precision, 0.2), _gains(recall, 0.3)), evidence, comparison.url)


def _cues(among: Sequence[Run] | None) -> Verdict:
    comparison = _newest(Run.Kind.GATES, "triggers", "cues", ["recall@5", "gate_ms", "ms", "retrieval_rate"], among)
    if comparison is None:
        return _too_little(CUES, "the gates cues and triggers")
    recall, rate = comparison.metrics["recall@5"], comparison.metrics["retrieval_rate"]
    deciding, in_all = comparison.metrics["gate_ms"].difference, comparison.metrics["ms"].difference
    evidence = (
        f"{_setting(comparison)}: recall@5 {_gain(recall)}, for {deciding.show('+.3f')} ms in the gate. "
        f"It searches for {rate.candidate:.0%} of the questions instead of {rate.baseline:.0%}, and with those "
        f"searches the mean question takes {in_all.value:+.1f} ms."
    )
    return Verdict(CUES, _all_of(_gains(recall, 0.1), _side(deciding, 1, is_above=False)), evidence, comparison.url)


def _too_little(claim: str, compared: str) -> Verdict:
    needed = f"runs of {compared} on one set of at least {MIN_SAMPLE} questions"
    return Verdict(claim, "undecided", f"There is not enough data: it needs {needed}.")


def _newest(
    kind: str, baseline: str, candidate: str, names: list[str], among: Sequence[Run] | None
) -> Comparison | None:
    def of(runs: QuerySet[Run], strategy: str) -> QuerySet[Run]:
        runs = runs.filter(strategy=strategy, questions__gte=MIN_SAMPLE)
        return runs if among is None else runs.filter(pk__in=[run.pk for run in among])

    for run in of(finished_runs(kind), candidate)[:_SEARCHED]:
        alike = comparable_with(run).filter(versions=run.versions, cross_validated=run.cross_validated)
        if partner := of(alike, baseline).first():
            return compare(partner, run, names)
    return None


def _setting(comparison: Comparison) -> str:
    run, recall = comparison.candidate, comparison.metrics["recall@5"]
    notes = [
        f"{recall.pairs:,} questions " + (f"of {recall.groups} histories" if recall.groups else "taken as independent")
    ]
    if run.cross_validated:
        notes.append("cross-validated")
    elif run.dataset in _BUNDLED_RANKER_SAW:
        notes.append("which the ranker may have been fitted on")
    return f"On {run.dataset} ({', '.join(notes)})"


def _gain(paired: Paired) -> str:
    change = paired.relative.show("+.0%") if paired.relative else paired.difference.show("+.3f")
    return f"{paired.candidate:.3f} against {paired.baseline:.3f}, {change}"


def _gains(paired: Paired, claimed: float) -> Finding:
    if paired.relative and paired.relative.low is not None:
        return _side(paired.relative, claimed)
    return _side(paired.difference, claimed * paired.baseline)  # a mean at or next to 0 gives a ratio no interval


def _side(estimate: Estimate, claimed: float, *, is_above: bool = True) -> Finding:
    if estimate.low is None or estimate.high is None or estimate.low <= claimed <= estimate.high:
        return "undecided"
    return "supported" if (estimate.low > claimed) == is_above else "rejected"


def _all_of(*parts: Finding) -> Finding:
    if "rejected" in parts:
        return "rejected"
    return "undecided" if "undecided" in parts else "supported"


def _by_experiment(experiment: Experiment) -> Verdict | None:
    """None unless the experiment changed precision."""
    report = analysis.report(experiment)
    precision, rating = report.row("precision@5"), report.row("rating")
    cause, effect = precision.difference, rating.difference
    if report.is_uneven or not (cause and effect and sequential.sign_of(cause) and precision.control.mean):
        return None
    if effect.low is None or effect.high is None or cause.low is None or cause.high is None:
        return None
    scale = MORE_PRECISION * precision.control.mean / rating.control.mean
    ends = [scale * top / bottom for top in (effect.low, effect.high) for bottom in (cause.low, cause.high)]
    gain = Estimate(scale * effect.value / cause.value, min(ends), max(ends))
    evidence = (
        f"From an experiment, number {experiment.pk}: precision@5 changed by {precision.shown_difference} and the "
        f"rating by {rating.shown_difference}. In proportion, 20% more precision changes the rating by "
        f"{gain.show('+.1%')}, if nothing else about the arms mattered."
    )
    return Verdict(SATISFACTION, _side(gain, MORE_SATISFACTION), evidence)


def _by_observation() -> Verdict:
    with connection.cursor() as cursor:
        cursor.execute(_RATED)
        rows = cursor.fetchall()
    if len(rows) < MIN_CONVERSATIONS:
        lack = (
            f"It takes {MIN_CONVERSATIONS} conversations with a rating and marked sources, and there are {len(rows)}."
        )
        return Verdict(SATISFACTION, "undecided", f"Not enough data. {lack}")
    users, precision, rating = np.array(rows, float).T
    if np.ptp(precision) < 1e-9:
        return Verdict(SATISFACTION, "undecided", "Not enough data: precision is the same in every rated conversation.")
    apart = precision - precision.mean()
    # The least-squares slope, scaled to a share of the mean rating.
    scale = MORE_PRECISION * precision.mean() / rating.mean()
    gain = statistics.ratio((scale * apart * (rating - rating.mean())).tolist(), (apart**2).tolist(), users.tolist())
    evidence = (
        f"Observational, so it shows no cause. Over {len(rows):,} rated conversations, 20% more precision@5 goes with "
        f"a rating that differs by {gain.show('+.1%')}."
    )
    return Verdict(SATISFACTION, _side(gain, MORE_SATISFACTION), evidence)


def satisfaction() -> Verdict:
    """From the newest experiment that moved precision, or else from all rated conversations."""
    compared = Experiment.objects.filter(history__stage__in=SHARES).distinct().order_by("-pk")
    found = map(_by_experiment, compared.prefetch_related("arms", "history"))
    return next(filter(None, found), None) or _by_observation()
