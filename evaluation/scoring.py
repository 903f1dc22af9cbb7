"""Scores strategies on labelled questions, through the served pipeline. Ranking metrics come from ir-measures."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import ir_measures
import numpy as np
from ir_measures import RR, P, R, nDCG
from tqdm import tqdm

from evaluation.datasets.shapes import LabelledQuestion
from evaluation.fitting import fit_ranker
from evaluation.observations import Observation
from evaluation.staging import Staged
from memories.retrieval.confidence import SHORTLIST
from memories.retrieval.pipeline import Search, search
from memories.retrieval.ranker import Ranker, bundled_ranker
from routing.policy import Policy

FOLDS = 5
DEPTH = 10
METRICS = {
    "recall@1": R @ 1,
    "recall@5": R @ 5,
    "recall@10": R @ 10,
    "precision@5": P @ 5,
    "mrr": RR,
    "ndcg@10": nDCG @ 10,
}


@dataclass(frozen=True)
class Outcome:
    question: LabelledQuestion
    ranked: list[str]
    confidence: float
    milliseconds: float

    @property
    def is_shortlisted(self) -> bool:
        return bool(self.question.evidence.intersection(self.ranked[:SHORTLIST]))


def held_out_rankers(stores: Sequence[Staged], observations: Sequence[Observation]) -> Callable[[Staged], Ranker]:
    """For each history, one set of weights, fitted on all sets at once but never on that history."""
    fold_of = {id(store): number % FOLDS for number, store in enumerate(stores)}
    rankers = {
        fold: fit_ranker([each for each in observations if fold_of[id(each.store)] != fold], bundled_ranker())
        for fold in tqdm(set(fold_of.values()), desc="Fitting", unit=" folds")
    }
    return lambda store: rankers[fold_of[id(store)]]


def ask_all(stores: Sequence[Staged], strategy: str, ranker_for: Callable[[Staged], Ranker]) -> list[Outcome]:
    outcomes = []
    asked = [(store, question) for store in stores for question in store.history.questions]
    for store, question in tqdm(asked, desc=f"{stores[0].dataset}, {strategy}", unit=" questions", mininterval=2):
        query = Search(question.text, DEPTH, strategy, now=store.history.now, ranker=ranker_for(store))
        started = time.perf_counter()
        result = search(store.scope, query)
        milliseconds = (time.perf_counter() - started) * 1000
        ranked = [str(hit.memory.external_id) for hit in result.hits]
        outcomes.append(Outcome(question, ranked, result.confidence.overall, milliseconds))
    return outcomes


def ranking_metrics(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Means over the questions that have evidence. One that found nothing scores 0."""
    scored = {str(number): each for number, each in enumerate(outcomes) if each.question.evidence}
    evidence = {number: dict.fromkeys(each.question.evidence, 1) for number, each in scored.items()}
    run = {number: {name: -float(place) for place, name in enumerate(each.ranked)} for number, each in scored.items()}
    totals: dict[object, float] = defaultdict(float)
    for row in ir_measures.iter_calc(METRICS.values(), evidence, run):
        totals[row.measure] += row.value
    return {name: totals[measure] / len(scored) for name, measure in METRICS.items()}


def confidence_metrics(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """How often level 2 would answer, how often rightly, and the expected calibration error over ten bins."""
    confidence = np.array([each.confidence for each in outcomes])
    right = np.array([each.is_shortlisted for each in outcomes])
    answerable = np.array([bool(each.question.evidence) for each in outcomes])
    confident = confidence >= Policy().confident
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
    metrics = {"calibration_error": np.abs(gaps).sum() / len(outcomes), "confident": confident[answerable].mean()}
    if confident.any():
        metrics["confident_and_right"] = right[confident].mean()
    if not answerable.all():
        metrics["confident_without_answer"] = confident[~answerable].mean()
    return metrics


def all_metrics(outcomes: Sequence[Outcome]) -> dict[str, float]:
    median, slow = np.percentile([each.milliseconds for each in outcomes], [50, 95])
    metrics = ranking_metrics(outcomes) | confidence_metrics(outcomes) | {"p50_ms": median, "p95_ms": slow}
    return {name: round(float(value), 4) for name, value in metrics.items()}


def recall_by_category(outcomes: Sequence[Outcome]) -> dict[str, float]:
    categories = defaultdict(list)
    for each in outcomes:
        if each.question.evidence:
            categories[each.question.category].append(each)
    return {name: round(ranking_metrics(group)["recall@5"], 4) for name, group in sorted(categories.items())}
