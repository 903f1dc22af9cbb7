"""Metrics and tests against independent implementations, and the verdicts that follow from them."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import ndcg_score, precision_score, recall_score

from evaluation import hypotheses, metrics, statistics
from evaluation.runs import selectors
from evaluation.runs.choices import Choice, record
from evaluation.runs.selectors import compare


def test_ranking_metrics_agree_with_scikit_learn():
    random, names = np.random.default_rng(0), np.array(list("abcdefghijklmnopqrst"))
    orders = [random.permutation(20) for _ in range(12)]
    truths = [random.permutation(20) <= number % 7 for number in range(12)]
    scored = metrics.ranking_scores([names[each].tolist() for each in truths], [names[each[:10]] for each in orders])
    for order, truth, scores in zip(orders, truths, scored, strict=True):
        place = order.argsort()
        for k in (1, 5, 10):
            assert scores[f"precision@{k}"] == pytest.approx(precision_score(truth, place < k))
            assert scores[f"recall@{k}"] == pytest.approx(recall_score(truth, place < k))
        assert scores["precision@5_ceiling"] == np.sort(truth)[-5:].mean()
        assert scores["ndcg@10"] == pytest.approx(ndcg_score([truth], [-place], k=10))
        first = place[truth].min() + 1
        assert scores["mrr"] == pytest.approx(1 / first if first <= 10 else 0)


def test_the_paired_test_agrees_with_scipy_for_questions_and_for_whole_histories():
    random = np.random.default_rng(0)
    before = random.random((8, 10))
    after = before + random.normal(0.1, 0.3, (8, 1)) + random.normal(0, 0.05, (8, 10))
    for groups, theirs in (
        (None, stats.ttest_rel(after.ravel(), before.ravel())),
        (np.repeat(range(8), 10).tolist(), stats.ttest_rel(after.mean(axis=1), before.mean(axis=1))),
    ):
        ours = statistics.paired(before.ravel(), after.ravel(), groups)
        assert ours.p == pytest.approx(theirs.pvalue)
        assert (ours.difference.low, ours.difference.high) == pytest.approx(tuple(theirs.confidence_interval()))


def test_a_few_choices_that_are_all_right_do_not_make_a_certainty(db):
    run = record(kind="tools", dataset="few", choices=[Choice(str(n), {"tool": "a"}, {"tool": "a"}) for n in range(10)])
    assert run.intervals["tool@1"] == pytest.approx(stats.binomtest(10, 10).proportion_ci(method="wilson"), abs=1e-4)


def test_choices_get_confusion_matrices_and_stand_against_their_target(db):
    def routed(expected, chosen):
        return Choice(f"{expected}\0{chosen}", {"level": expected, "domain": "code"}, {"level": chosen})

    assert selectors.runs_by_target()["level_accuracy"] is None
    run = record(kind="routing", dataset="some", choices=[routed("1", "1"), routed("2", "3"), routed("2", "2")] * 4)
    record(kind="routing", dataset="some", choices=[routed("1", "1")], strategy="baseline")
    assert run.confusions == {"level": {"1": {"1": 4}, "2": {"2": 4, "3": 4}}, "domain": {"code": {"none": 12}}}
    assert selectors.runs_by_target()["level_accuracy"] == run
    assert (run.metrics["level_accuracy"], run.sample_of("level_accuracy")) == (0.6667, 12)
    assert run.intervals["level_accuracy"][0] < 0.6667 < run.intervals["level_accuracy"][1]


@pytest.mark.parametrize(
    ("questions", "before", "after", "verdict"),
    [(200, 40, 160, "supported"), (200, 150, 160, "rejected"), (40, 20, 26, "undecided"), (20, 2, 20, "undecided")],
)
def test_a_verdict_follows_from_the_intervals(db, questions, before, after, verdict):
    for kind, baseline, candidate in (("retrieval", "keyword", "default"), ("gates", "triggers", "cues")):
        for strategy, found in ((baseline, before), (candidate, after)):
            cost = {"gate_ms": 0.01, "ms": 1, "retrieval_rate": 1}
            scores = [cost | {"recall@5": n < found, "precision@5": (n < found) / 5} for n in range(questions)]
            record(kind=kind, dataset="set", strategy=strategy, choices=[Choice("?", {}, {}, own) for own in scores])
    hybrid, cues = hypotheses.from_runs()
    assert hybrid.verdict == verdict
    # A tenth more is a smaller claim, which the middle cases neither reach nor rule out.
    assert cues.verdict == ("supported" if verdict == "supported" else "undecided")


def test_no_interval_reaches_beyond_what_is_possible(db):
    def scored(strategy, found):
        scores = [{"recall@5": each, "tokens": 90 * (n == 0), "tokens_at_level_3": 100} for n, each in enumerate(found)]
        return record(
            kind="retrieval", dataset="few", strategy=strategy, choices=[Choice("?", {}, {}, s) for s in scores]
        )

    poor, good = scored("keyword", [0, 0, 0]), scored("default", [1, 1, 0])
    assert (good.intervals["recall@5"], good.intervals["tokens_saved"], good.intervals["tokens"][0]) == (
        [0, 1],
        [0, 1],
        0,
    )
    assert compare(poor, good).metrics["recall@5"].difference.high == 1
