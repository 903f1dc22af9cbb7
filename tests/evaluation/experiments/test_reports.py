from datetime import timedelta

import pytest
from django.db.models import F

from chat.models import Rating
from evaluation.experiments import aggregates, stages
from evaluation.experiments.analysis import report
from evaluation.experiments.models import Experiment, StageChange
from evaluation.hypotheses import satisfaction
from routing import traces
from routing.models import Trace
from tests.evaluation.experiments.experimenting import converse, start, traced


def test_every_outcome_is_counted_for_its_own_arm(ada):
    experiment = start("50")
    control, treatment = experiment.pair
    converse(ada.user, control, [2, 4], hits=[1, 2], helpful=False, goal_met=False, latency_ms=100, tokens_used=50)
    _, failed = converse(ada.user, treatment, [5, None], hits=[4], helpful=True, goal_met=True, latency_ms=20)
    Trace.objects.filter(pk=failed.pk).update(sources=[], failed=True)
    converse(ada.user, None, [1, 1, 1], latency_ms=9000)

    found = report(experiment)
    assert {row.name: (row.shown_control, row.shown_treatment) for row in found.rows} == {
        "rating": ("3.00", "5.00"),
        "thumbs": ("0.0%", "100.0%"),
        "conversation_success": ("0.0%", "100.0%"),
        "precision@5": ("0.300", "0.800"),
        "retrieval_rate": ("100.0%", "50.0%"),
        "latency": ("100 ms", "20 ms"),
        "tokens": ("50", "0"),
        "errors": ("0.0%", "50.0%"),
    }
    assert found.units == found.conversations == (2, 2)
    assert found.conclusion == "not enough data"
    assert "needs 30 in each" in found.summary
    assert found.needed == 1000


def test_a_clear_effect_is_declared_and_the_need_follows_from_the_spread(ada):
    experiment = start("10", "50")
    control, treatment = experiment.pair
    converse(ada.user, control, [2, 3, 4] * 30, latency_ms=100)
    converse(ada.user, treatment, [4, 5] * 45, latency_ms=300)
    found = report(experiment)
    assert found.conclusion == "better"
    assert found.summary.startswith("The treatment is better. Rating is 4.50 against the control's 3.00")
    assert found.row("latency").conclusion == "worse"
    assert found.row("retrieval_rate").conclusion == "not enough data"
    assert 550 < found.needed < 750
    assert found.progress == 90 / found.needed


def test_arms_that_are_alike_are_said_to_be_so_only_with_enough_data(ada):
    experiment = start("50", effect_percent=20)
    for arm in experiment.pair:
        converse(ada.user, arm, [3, 5] * 15)
    assert report(experiment).summary.startswith("Not enough data to tell the arms apart")
    for arm in experiment.pair:
        converse(ada.user, arm, [3, 5] * 30)
    assert report(experiment).summary.startswith("Any difference is smaller than 20%")


def test_one_users_many_conversations_are_one_unit(ada, bob):
    experiment = start("50", unit="user")
    control, treatment = experiment.pair
    converse(ada.user, control, [1] * 50)
    converse(bob.user, treatment, [5] * 50)
    traced(bob.user, treatment, latency_ms=520).save()  # by the protocol, with no conversation
    found = report(experiment)
    assert (found.conclusion, found.units, found.conversations) == ("not enough data", (1, 1), (50, 50))
    assert found.row("latency").treatment.mean == pytest.approx(20)


def test_an_uneven_split_overrules_the_result(ada):
    experiment = start("50")
    control, treatment = experiment.pair
    converse(ada.user, control, [2] * 150)
    converse(ada.user, treatment, [5] * 50)
    found = report(experiment)
    assert (found.conclusion, found.primary.conclusion) == ("uneven split", "better")
    assert found.summary.startswith("Do not trust")


def test_the_comparison_ends_when_everyone_gets_the_treatment_and_outlives_its_traces(ada):
    experiment = start("50")
    for arm in experiment.pair:
        converse(ada.user, arm, [3, 3])
    stages.move(experiment=experiment, stage="100")
    converse(ada.user, experiment.pair[1], [5, 5, 5])
    assert report(experiment).units == (2, 2)

    earlier = timedelta(days=2)
    StageChange.objects.update(at=F("at") - earlier)
    Trace.objects.update(created_at=F("created_at") - earlier)
    Rating.objects.update(rating_at=F("rating_at") - earlier)
    aggregates.recount()
    Trace.objects.all().delete()
    aggregates.recount()
    assert report(Experiment.objects.get(), fresh=True).primary.shown_treatment == "3.00"


@pytest.mark.parametrize(
    ("ratings", "finding"),
    [([1, 2, 4, 5], "supported"), ([4, 4, 4, 4], "rejected"), ([1, 5, 1, 5, 5, 1, 5, 2], "undecided")],
)
def test_satisfaction_is_judged_from_rated_conversations_and_called_observational(ada, ratings, finding):
    assert "Not enough data" in satisfaction().evidence
    converse(ada.user, None, (ratings * 10)[:40], hits=[1, 2, 3, 4] * 10)
    found = satisfaction()
    assert found.verdict == finding
    assert found.evidence.startswith("Observational")


def test_an_experiment_that_moved_precision_decides_the_hypothesis(ada):
    control, treatment = start("50").pair
    converse(ada.user, control, [2, 3] * 40, hits=[2] * 80)
    converse(ada.user, treatment, [4, 5] * 40, hits=[4] * 80)
    found = satisfaction()
    assert found.verdict == "supported"
    assert found.evidence.startswith("From an experiment")
    assert "+16.0%" in found.evidence


def test_after_a_rollback_every_stage_is_offered_and_the_comparison_goes_on(ada, settings):
    experiment = start("50")
    for arm in experiment.pair:
        converse(ada.user, arm, [3])
    for stage in ("100", "rolled_back"):
        stages.move(experiment=experiment, stage=stage)
        converse(ada.user, experiment.pair[1], [5])
    assert stages.next_stages(experiment) == ["shadow", "10", "50", "100"]
    stages.move(experiment=experiment, stage="10")
    converse(ada.user, experiment.pair[1], [4])
    settings.RECOLLECT_TRACE_DAYS = 0
    traces.delete_old()
    found = report(experiment)
    assert (found.units, found.primary.shown_treatment) == ((1, 2), "3.50")
