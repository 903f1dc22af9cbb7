"""Scores each question, summarizes the scores, and compares two systems on the same questions."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np

from evaluation import statistics
from evaluation.statistics import Estimate, Paired

Scores = Mapping[str, float]  # of one question; a metric that does not apply to it is absent

# Every metric but these costs lies between 0 and 1.
COSTS = ("tokens", "tokens_at_level_3", "prompt_tokens", "prompt_tokens_with_tools", "ms", "gate_ms")
LOWER_IS_BETTER = (*COSTS, "misleading", "unanswerable_quoted")
_CUTS = (1, 5, 10)


def ranking_scores(relevant: Sequence[Collection], rankings: Sequence[Sequence]) -> list[dict[str, float]]:
    """A question with no relevant id gets no scores, and an empty ranking scores 0."""
    return [_ranking_score(set(ids), ranking) if ids else {} for ids, ranking in zip(relevant, rankings, strict=True)]


def _ranking_score(relevant: set, ranking: Sequence) -> dict[str, float]:
    """As trec_eval defines them. Its Python binding has no wheel for Linux on Arm, so they are worked out here."""
    ranks = [rank for rank, each in enumerate(dict.fromkeys(ranking), 1) if each in relevant]
    found = {k: sum(rank <= k for rank in ranks) for k in _CUTS}
    scores = {f"recall@{k}": found[k] / len(relevant) for k in _CUTS} | {f"precision@{k}": found[k] / k for k in _CUTS}
    scores["mrr"] = 1 / ranks[0] if ranks else 0.0
    scores["ndcg@10"] = _gain_at_10(ranks) / _gain_at_10(range(1, len(relevant) + 1))
    scores |= {f"precision@{k}_ceiling": min(len(relevant), k) / k for k in _CUTS}  # what a perfect ranking would score
    return scores | {"precision@5_of_ceiling": scores["precision@5"] / scores["precision@5_ceiling"]}


def _gain_at_10(ranks: Sequence[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks if rank <= 10)


def given_scores(relevant: frozenset[int], given: Collection[int]) -> dict[str, float]:
    """Recall and precision of the memories that an answer quotes or a model is given."""
    if not relevant:
        return {}
    right = len(relevant.intersection(given))
    return {"given_recall": right / len(relevant)} | ({"given_precision": right / len(given)} if given else {})


def calibration(
    confidence: np.ndarray, right: np.ndarray, answerable: np.ndarray, threshold: float
) -> dict[str, float]:
    """How often level 2 would answer, how often rightly, and the expected calibration error over ten bins."""
    confident = confidence >= threshold
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
    metrics = {"calibration_error": np.abs(gaps).sum() / len(right), "confident": confident[answerable].mean()}
    if confident.any():
        metrics["confident_and_right"] = right[confident].mean()
    if not answerable.all():
        metrics["confident_without_answer"] = confident[~answerable].mean()
    return rounded(metrics)


def summarize(scores: Sequence[Scores], groups: Sequence[Hashable]) -> dict[str, Estimate]:
    """The mean of each metric, with its interval, over the questions that have it."""

    def column(name: str) -> tuple[list[float], list[Hashable]]:
        rows = [n for n, each in enumerate(scores) if name in each]
        return [scores[n][name] for n in rows], [groups[n] for n in rows]

    found = {
        name: statistics.mean(*column(name)).within(0, math.inf) if name in COSTS else statistics.share(*column(name))
        for name in dict.fromkeys(name for each in scores for name in each)
    }
    if "precision@5_ceiling" in found:  # a ratio of the means, so that the three figures agree
        share = statistics.ratio(column("precision@5")[0], *column("precision@5_ceiling"))
        found["precision@5_of_ceiling"] = share.within(0, 1)
    if sum(column("tokens_at_level_3")[0]):
        used = statistics.ratio(column("tokens")[0], *column("tokens_at_level_3"))
        used = used.within(0, max(used.value, 1))
        found["tokens_saved"] = Estimate(*(1 - end for end in (used.value, used.high, used.low) if end is not None))
    return found


def compare(
    baseline: Sequence[Scores], candidate: Sequence[Scores], groups: Sequence[Hashable], names: Collection[str]
) -> dict[str, Paired]:
    """A paired test of each named metric, over the questions that have it on both sides."""
    tests = {}
    for name in names:
        rows = zip(baseline, candidate, groups, strict=True)
        if pairs := [(one[name], other[name], group) for one, other, group in rows if name in one and name in other]:
            before, after, paired_groups = zip(*pairs, strict=True)
            tests[name] = statistics.paired(before, after, paired_groups, are_shares=name not in COSTS)
    return tests


def rounded(values: Scores) -> dict[str, float]:
    return {name: round(float(value), 4) for name, value in values.items()}
