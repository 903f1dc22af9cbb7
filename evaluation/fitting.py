"""Fits the ranker and its confidence. Every set has equal weight, because fitting to one kind harms the others."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from accounts.models import User
from evaluation.corpus_loader import StoredHistory
from evaluation.datasets import is_held_out
from evaluation.progress import tracked
from evaluation.runner import Query
from inference.runtime import Floats
from memories.retrieval import confidence
from memories.retrieval.confidence import SHORTLIST
from memories.retrieval.dialogue_features import COLUMNS
from memories.retrieval.pipeline import Ranking, add_logits
from memories.retrieval.ranker import Ranker, bundled_ranker, softmax
from memories.retrieval.second_stage import REST_COLUMNS, VECTOR_SIGNALS
from memories.retrieval.signals import MIN_WEIGHTS, SIGNALS
from routing.levels import recall
from routing.policy import Policy

_PENALTY = 1e-3
# Relative to the summed loss, so that a smaller set of questions moves the weights less.
_SECOND_STAGE_PENALTY = {"talk": 4.0, "rest": 12.0}
_MIN_SECOND_STAGE = 100  # questions
_UNANSWERABLE_SHARE = 0.25
_FOLDS = 5


@dataclass(frozen=True)
class Observation:
    """A labelled question, with the candidates and signals of its search."""

    dataset: str
    query: Query
    ranking: Ranking

    @cached_property
    def is_evidence(self) -> NDArray[np.bool_]:
        return np.isin(self.ranking.relevance.pool.ids, list(self.query.relevant))


def observation(dataset: str, query: Query, ranking: Ranking | None) -> Observation | None:
    """None where the weights decide nothing, or where a question found itself and would teach against exact matches."""
    if ranking is None or ranking.relevance.question.is_only_a_period:
        return None
    finds_itself = not query.own_messages.isdisjoint(ranking.relevance.pool.ids.tolist())
    return None if finds_itself else Observation(dataset, query, ranking)


def observe(stores: Sequence[StoredHistory], *, reranked: bool) -> list[Observation]:
    stores = [store for store in stores if not is_held_out(store.history)]
    policy = Policy(strategy="thorough" if reranked else "default")
    asked = [(store.dataset, query) for store in stores for query in (*store.queries, *_unanswerable(store, stores))]
    found = (
        observation(dataset, query, recall.retrieve(query.context(policy), query.text, 1).ranking)
        for dataset, query in tracked(asked, f"Observing ({policy.strategy})", "questions")
    )
    return list(filter(None, found))


def _speakers(store: StoredHistory) -> list[str]:
    return sorted({draft.speaker for draft in store.history.drafts if draft.speaker})


def _unanswerable(store: StoredHistory, stores: Sequence[StoredHistory]) -> list[Query]:
    """Negative examples for a history that has too few, without which confidence would always be high.

    They are other sets' unanswerable questions, and other histories' questions with one of this history's speakers
    substituted, so that a known name alone does not give confidence.
    """
    own, names = store.history.questions, _speakers(store)
    foreign, renamed = [], []
    for other in stores:
        if other.dataset != store.dataset:
            foreign += [question.text for question in other.history.questions if not question.evidence]
        if names and other is not store and (theirs := _speakers(other)):
            anyone = re.compile("|".join(map(re.escape, theirs)))
            renamed += [anyone.sub(lambda _: names[0], question.text, count=1) for question in other.history.questions]
    lacking = max(int(_UNANSWERABLE_SHARE * len(own)) - sum(not question.evidence for question in own), 0)
    draw = random.Random(store.history.name).sample
    borrowed = draw(renamed, min(lacking // 2, len(renamed)))
    borrowed += draw(foreign, min(lacking - len(borrowed), len(foreign)))
    return [Query(store.scope, text, store.history.now) for text in borrowed]


def _balance(observations: Sequence[Observation]) -> Floats:
    sizes = Counter(each.dataset for each in observations)
    return np.array([1 / sizes[each.dataset] / len(sizes) for each in observations])


def _listwise(
    observations: Sequence[Observation],
    tables: Sequence[Floats],
    penalty: Floats,
    bounds: list | None = None,
    given: Floats | float = 0,
) -> Floats:
    """ListNet's top-one loss (Cao et al., 2007): cross-entropy between the softmax of the scores and the evidence.

    The scores start from `given`.
    """
    signals = np.vstack(tables)
    sizes = np.array([len(table) for table in tables])
    starts = np.cumsum(sizes) - sizes
    target = np.concatenate([each.is_evidence / each.is_evidence.sum() for each in observations])
    importance = np.repeat(_balance(observations), sizes)

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = given + signals @ weights
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        scores -= np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), sizes)
        gradient = signals.T @ (importance * (np.exp(scores) - target))
        return -(importance * target) @ scores + penalty @ weights**2 / 2, gradient + penalty * weights

    start = np.zeros(signals.shape[1])
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7, "maxiter": 500}).x


def _findable(observations: Sequence[Observation]) -> list[Observation]:
    return [each for each in observations if each.is_evidence.any()]


def _fit_signals(observations: Sequence[Observation]) -> dict[str, float]:
    findable = _findable(observations)
    bounds = [(MIN_WEIGHTS.get(name), None) for name in SIGNALS]
    weights = _listwise(findable, [each.ranking.signals for each in findable], np.full(len(SIGNALS), _PENALTY), bounds)
    return dict(zip(SIGNALS, weights.round(4).tolist(), strict=True))


def _fit_second_stage(
    observations: Sequence[Observation], ranker: Ranker, kind: Literal["talk", "rest"], columns: Sequence[str]
) -> dict[str, float]:
    """The weights that the second stage adds to the first one's. No signal may end below its minimum weight."""
    tables_of = [(each, getattr(each.ranking, kind)) for each in observations]
    useful = [(each, table) for each, table in tables_of if table is not None and table[each.is_evidence].any()]
    if len(useful) < _MIN_SECOND_STAGE:
        return getattr(ranker, kind)
    chosen, tables = zip(*useful, strict=True)
    first = np.concatenate([ranker.score(each.ranking.signals) for each in chosen])
    bounds = [(MIN_WEIGHTS[name] - ranker.signals[name] if name in MIN_WEIGHTS else None, None) for name in columns]
    penalty = np.array([_SECOND_STAGE_PENALTY[kind] / (4 if name in VECTOR_SIGNALS else 1) for name in columns])
    weights = _listwise(chosen, tables, penalty / len(chosen), bounds, first)
    return {name: weight for name, weight in zip(columns, weights.round(4).tolist(), strict=True) if weight}


def _fit_rerank(observations: Sequence[Observation], ranker: Ranker) -> float:
    findable = _findable(observations)
    tables = []
    for each in findable:
        fitted = each.ranking.scored_by(ranker)
        tables.append(np.column_stack([fitted, add_logits(np.zeros(len(fitted)), each.ranking.logits, 1)]))
    fitted_weight, logit_weight = _listwise(findable, tables, np.full(2, _PENALTY))
    return round(float(logit_weight / fitted_weight), 4)


def fit_logistic(table: Floats, labels: ArrayLike, importance: Floats, penalty: Floats, bounds: list) -> list[float]:
    """Logistic regression with bounds on the weights, which scikit-learn's lacks."""
    signs = np.where(labels, 1, -1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = signs * (table @ weights)
        gradient = penalty * weights - table.T @ (importance * signs * expit(-margins))
        return float(penalty @ weights**2 / 2 - importance @ log_expit(margins)), gradient

    return minimize(loss, np.zeros(table.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds).x.round(4).tolist()


def _logistic(observations: Sequence[Observation], features: Sequence[dict[str, float]], labels: list[bool]) -> dict:
    names = sorted({name for each in features for name in each})
    table = np.array([[each.get(name, 0) for name in names] for each in features])
    penalty = np.array([_PENALTY / (100 if name.endswith("bias") else 1) for name in names])
    bounds = [confidence.bounds_of(name) for name in names]
    return dict(zip(names, fit_logistic(table, labels, _balance(observations), penalty, bounds), strict=True))


def _fit_confidence(observations: Sequence[Observation], ranker: Ranker, *, reranked: bool) -> dict[str, dict]:
    """A model is left out if the questions give it only one outcome to learn from."""
    features, held = [], []
    for each in observations:
        logits = each.ranking.logits if reranked else {}
        fitted = add_logits(each.ranking.scored_by(ranker), logits, ranker.rerank)
        order = np.argsort(-fitted)
        shortlist = order[:SHORTLIST]
        features.append(confidence.features(each.ranking.relevance, shortlist, softmax(fitted), logits))
        held.append(bool(each.is_evidence[shortlist].any()))
    answerable = [bool(each.query.relevant) for each in observations]
    answerable_name, shortlist_name = confidence.model_names(features[0])
    models = {}
    for name, rows, labels in (
        (answerable_name, list(range(len(features))), answerable),
        (shortlist_name, np.flatnonzero(answerable).tolist(), held),
    ):
        if len({labels[row] for row in rows}) == 2:
            chosen = [observations[row] for row in rows]
            models[name] = _logistic(chosen, [features[row] for row in rows], [labels[row] for row in rows])
    return models


def fit_ranker(observations: Sequence[Observation], fallback: Ranker) -> Ranker:
    """Weights that the observations cannot decide, such as the cross-encoder's if it never ran, stay `fallback`'s."""
    ranker = replace(fallback, signals=_fit_signals(observations))
    ranker = replace(ranker, talk=_fit_second_stage(observations, ranker, "talk", COLUMNS))
    ranker = replace(ranker, rest=_fit_second_stage(observations, ranker, "rest", REST_COLUMNS))
    models = _fit_confidence(observations, ranker, reranked=False)
    if all(each.ranking.logits for each in observations):
        ranker = replace(ranker, rerank=_fit_rerank(observations, ranker))
        models |= _fit_confidence(observations, ranker, reranked=True)
    return replace(ranker, confidence=fallback.confidence | models)


def held_out_rankers(stores: Sequence[StoredHistory], *, reranked: bool) -> dict[User, Ranker]:
    """Cross-validation: for each history's user, a ranker fitted on the other folds of all the sets.

    The starter set gets none, because the served ranker was never fitted on it.
    """
    observations = observe(stores, reranked=reranked)
    users = [store.scope.user for store in stores if not is_held_out(store.history)]
    folds = {user: number % _FOLDS for number, user in enumerate(users)}
    fallback = replace(bundled_ranker(), talk={}, rest={})  # these two may have been fitted on the same histories
    rankers = {
        fold: fit_ranker([each for each in observations if folds[each.query.scope.user] != fold], fallback)
        for fold in tracked(set(folds.values()), "Fitting", "folds")
    }
    return {user: rankers[fold] for user, fold in folds.items()}
