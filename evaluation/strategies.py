"""Scores strategies on labelled questions, through the served pipeline. Ranking metrics come from ir-measures."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import ir_measures
import numpy as np
from django.http import Http404
from ir_measures import RR, P, R, nDCG

from evaluation.corpus_loader import Staged
from evaluation.datasets import is_kept_from_fitting
from evaluation.datasets.types import LabelledQuestion
from evaluation.observations import Observation
from evaluation.progress import tracked
from evaluation.ranker_fit import fit_ranker
from memories.retrieval.confidence import SHORTLIST
from memories.retrieval.pipeline import Hit
from memories.retrieval.ranker import Ranker, bundled_ranker, served_ranker
from routing import protocol
from routing.levels import recall
from routing.policy import Policy, served_policy
from routing.types import Answer, Context

FOLDS = 5
DEPTH = 10
CUTS = (1, 5, 10)
METRICS = {
    **{f"recall@{k}": R @ k for k in CUTS},
    **{f"precision@{k}": P @ k for k in CUTS},
    "mrr": RR,
    "ndcg@10": nDCG @ 10,
}


@dataclass(frozen=True)
class Outcome:
    question: LabelledQuestion
    ranked: list[str]
    confidence: float
    milliseconds: float
    hits: Sequence[Hit] = ()  # those of `ranked`
    given: Sequence[Hit] = ()  # what level 3 would put before the model
    level: int | None = None
    measures: dict[str, float] = field(default_factory=dict)  # whatever else was measured

    @property
    def is_shortlisted(self) -> bool:
        return bool(self.question.evidence.intersection(self.ranked[:SHORTLIST]))


def held_out_rankers(stores: Sequence[Staged], observations: Sequence[Observation]) -> Callable[[Staged], Ranker]:
    """For each history, one set of weights, fitted on all sets at once but never on that history.

    The served weights are already that for the starter set.
    """
    fitted_on = [store for store in stores if not is_kept_from_fitting(store.history)]
    fold_of = {id(store): number % FOLDS for number, store in enumerate(fitted_on)}
    fallback = replace(bundled_ranker(), talk={}, rest={})  # those may have been fitted on these very histories
    rankers = {
        fold: fit_ranker([each for each in observations if fold_of[id(each.store)] != fold], fallback)
        for fold in tracked(set(fold_of.values()), "Fitting", "folds")
    }
    return lambda store: rankers[fold_of[id(store)]] if id(store) in fold_of else served_ranker()


def names_of(hits: Sequence[Hit]) -> list[str]:
    return list(dict.fromkeys(str(hit.memory.external_id) for hit in hits))


def policy_of(strategy: str) -> Policy:
    """As in a chat with a model, one search serves every level."""
    return replace(served_policy(), strategy=strategy).for_chat_with_a_model()


def answered(context: Context, question: str, *, auto_level: bool = True) -> Answer:
    """The served answer. A question that seems to name a memory, as "#42" does, is told that there is none."""
    try:
        return protocol.answer(context, question, auto_level=auto_level)
    except Http404 as error:
        return Answer("get", 1, str(error), str(error), "")


def _ask(context: Context, question: LabelledQuestion) -> Outcome:
    started = time.perf_counter()
    result = recall.retrieve(context, question.text, DEPTH)
    milliseconds = (time.perf_counter() - started) * 1000
    answer, forced = answered(context, question.text), answered(context, question.text, auto_level=False)
    measures: dict[str, float] = {"tokens": answer.tokens_used, "tokens_at_level_3": forced.tokens_used}
    if question.evidence:
        given = names_of(forced.considered)
        right = len(question.evidence.intersection(given))
        measures["given_recall"] = right / len(question.evidence)
        if given:
            measures["given_precision"] = right / len(given)
    hits, sureness = result.hits, result.confidence.overall
    return Outcome(question, names_of(hits), sureness, milliseconds, hits, forced.considered, answer.level, measures)


def rehearsals(
    stores: Sequence[Staged], stage: str, policy: Policy, ranker_for: Callable[[Staged], Ranker]
) -> Iterator[tuple[Context, LabelledQuestion]]:
    asked = [(store, question) for store in stores for question in store.history.questions]
    for store, question in tracked(asked, f"{stores[0].dataset}, {stage}", "questions"):
        now, ranker = store.history.now, ranker_for(store)
        yield Context(store.scope, policy=policy, started=now, ranker=ranker, is_rehearsal=True), question


def ask_all(stores: Sequence[Staged], strategy: str, ranker_for: Callable[[Staged], Ranker]) -> list[Outcome]:
    """In the order of the set. No language model is called."""
    return [_ask(*each) for each in rehearsals(stores, strategy, policy_of(strategy), ranker_for)]


def scores_of(outcomes: Sequence[Outcome]) -> list[dict[str, float]]:
    """Each question's ranking metrics: none if it has no evidence, and 0 if nothing was found."""
    scored = {str(number): each for number, each in enumerate(outcomes) if each.question.evidence}
    evidence = {number: dict.fromkeys(each.question.evidence, 1) for number, each in scored.items()}
    run = {number: {name: -float(place) for place, name in enumerate(each.ranked)} for number, each in scored.items()}
    values = {(row.query_id, row.measure): row.value for row in ir_measures.iter_calc(METRICS.values(), evidence, run)}
    scores: list[dict[str, float]] = [{} for _ in outcomes]
    for number in scored:
        own = {name: values.get((number, measure), 0.0) for name, measure in METRICS.items()}
        # Five results hold no more evidence than there is.
        own |= {f"precision@{k}_ceiling": min(len(evidence[number]), k) / k for k in CUTS}
        scores[int(number)] = own | {"precision@5_of_ceiling": own["precision@5"] / own["precision@5_ceiling"]}
    return scores


def ranking_metrics(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Means over the questions that have evidence."""
    scores = list(filter(None, scores_of(outcomes)))
    return {name: sum(each[name] for each in scores) / len(scores) for name in METRICS}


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
