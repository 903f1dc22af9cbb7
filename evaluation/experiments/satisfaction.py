"""The third hypothesis: 20% more precision brings 5% more satisfaction, which is the conversation's rating."""

import numpy as np
from django.db import connection

from evaluation import statistics
from evaluation.experiments import analysis, sequential
from evaluation.experiments.models import SHARES, Experiment
from evaluation.labels.judgements import SERVED
from evaluation.statistics import Estimate
from evaluation.verdicts import Finding, Verdict

CLAIM = "20% more precision brings 5% more satisfaction"
MORE_PRECISION, MORE_SATISFACTION = 0.2, 0.05
LEAST_CONVERSATIONS = 30

_RATED = f"""
    SELECT r.user_id, avg(served.precision), r.rating FROM ({SERVED}) AS served
    JOIN routing_trace t ON t.id = served.trace_id
    JOIN routing_trace rated USING (conversation)
    JOIN chat_rating r ON r.trace_id = rated.id AND r.user_id = t.user_id
    WHERE r.rating IS NOT NULL GROUP BY r.id
"""


def _finding(gain: Estimate) -> Finding:
    if gain.low is None or gain.high is None:
        return "undecided"
    return (
        "supported" if gain.low >= MORE_SATISFACTION else "rejected" if gain.high < MORE_SATISFACTION else "undecided"
    )


def _by_experiment(experiment: Experiment) -> Verdict | None:
    """Only one that moved precision can say what follows from that."""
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
    return Verdict(CLAIM, _finding(gain), evidence)


def _by_observation() -> Verdict:
    with connection.cursor() as cursor:
        cursor.execute(_RATED)
        rows = cursor.fetchall()
    if len(rows) < LEAST_CONVERSATIONS:
        lack = (
            f"It takes {LEAST_CONVERSATIONS} conversations with a rating and marked sources, and there are {len(rows)}."
        )
        return Verdict(CLAIM, "undecided", f"Not enough data. {lack}")
    users, precision, rating = np.array(rows, float).T
    if np.ptp(precision) < 1e-9:
        return Verdict(CLAIM, "undecided", "Not enough data: precision is the same in every rated conversation.")
    apart = precision - precision.mean()
    # The least-squares slope, scaled to a share of the mean rating.
    scale = MORE_PRECISION * precision.mean() / rating.mean()
    gain = statistics.ratio((scale * apart * (rating - rating.mean())).tolist(), (apart**2).tolist(), users.tolist())
    evidence = (
        f"Observational, so it shows no cause. Over {len(rows):,} rated conversations, 20% more precision@5 goes with "
        f"a rating that differs by {gain.show('+.1%')}."
    )
    return Verdict(CLAIM, _finding(gain), evidence)


def verdict() -> Verdict:
    """From the newest experiment that moved precision, or else from all rated conversations."""
    compared = Experiment.objects.filter(history__stage__in=SHARES).distinct().order_by("-pk")
    found = map(_by_experiment, compared.prefetch_related("arms", "history"))
    return next(filter(None, found), None) or _by_observation()
