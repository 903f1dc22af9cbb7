"""Fits a Ranker. Every set weighs the same, however many questions it has: fitting to one kind wrecks the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from evaluation.observations import Observation
from inference.runtime import Floats
from memories.retrieval import confidence
from memories.retrieval.confidence import SHORTLIST
from memories.retrieval.dialogue_features import COLUMNS
from memories.retrieval.pipeline import add_logits
from memories.retrieval.ranker import Ranker, softmax
from memories.retrieval.second_stage import REST_COLUMNS, VECTOR_SIGNALS
from memories.retrieval.signals import LEAST_WEIGHTS, SIGNALS

_PENALTY = 1e-3
# Against the loss of all the questions together, so that fewer of them move the weights less.
_LOOK_PENALTY = {"talk": 4.0, "rest": 12.0}
_LEAST_TALK = 100  # questions


def _balance(observations: Sequence[Observation]) -> Floats:
    sizes = Counter(each.store.dataset for each in observations)
    return np.array([1 / sizes[each.store.dataset] / len(sizes) for each in observations])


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


def fit_signals(observations: Sequence[Observation]) -> dict[str, float]:
    findable = _findable(observations)
    bounds = [(LEAST_WEIGHTS.get(name), None) for name in SIGNALS]
    weights = _listwise(findable, [each.ranking.signals for each in findable], np.full(len(SIGNALS), _PENALTY), bounds)
    return dict(zip(SIGNALS, weights.round(4).tolist(), strict=True))


def _fit_look(
    observations: Sequence[Observation], ranker: Ranker, kind: Literal["talk", "rest"], columns: Sequence[str]
) -> dict[str, float]:
    """What a second look adds to the first one's scores. It may not take a signal below its least weight."""
    looked = [(each, getattr(each.ranking, kind)) for each in observations]
    useful = [(each, table) for each, table in looked if table is not None and table[each.is_evidence].any()]
    if len(useful) < _LEAST_TALK:
        return getattr(ranker, kind)
    chosen, tables = zip(*useful, strict=True)
    first = np.concatenate([ranker.score(each.ranking.signals) for each in chosen])
    bounds = [(LEAST_WEIGHTS[name] - ranker.signals[name] if name in LEAST_WEIGHTS else None, None) for name in columns]
    penalty = np.array([_LOOK_PENALTY[kind] / (4 if name in VECTOR_SIGNALS else 1) for name in columns])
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


def _logistic(observations: Sequence[Observation], clues: Sequence[dict[str, float]], labels: list[bool]) -> dict:
    """Logistic regression with bounds on the weights, which scikit-learn's lacks."""
    names = sorted({name for each in clues for name in each})
    table = np.array([[each.get(name, 0) for name in names] for each in clues])
    signs, importance = np.where(labels, 1, -1), _balance(observations)
    penalty = np.array([_PENALTY / (100 if name.endswith("bias") else 1) for name in names])

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = signs * (table @ weights)
        gradient = penalty * weights - table.T @ (importance * signs * expit(-margins))
        return float(penalty @ weights**2 / 2 - importance @ log_expit(margins)), gradient

    bounds = [confidence.bounds_of(name) for name in names]
    weights = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return dict(zip(names, weights.round(4).tolist(), strict=True))


def _fit_confidence(observations: Sequence[Observation], ranker: Ranker, *, reranked: bool) -> dict[str, dict]:
    """A model is left out if the questions give it only one outcome to learn from."""
    clues, held = [], []
    for each in observations:
        logits = each.ranking.logits if reranked else {}
        fitted = add_logits(each.ranking.scored_by(ranker), logits, ranker.rerank)
        order = np.argsort(-fitted)
        shortlist = order[:SHORTLIST]
        clues.append(confidence.clues(each.ranking.relevance, shortlist, softmax(fitted), logits))
        held.append(bool(each.is_evidence[shortlist].any()))
    answerable = [bool(each.question.evidence) for each in observations]
    answerable_name, shortlist_name = confidence.model_names(clues[0])
    models = {}
    for name, rows, labels in (
        (answerable_name, list(range(len(clues))), answerable),
        (shortlist_name, np.flatnonzero(answerable).tolist(), held),
    ):
        if len({labels[row] for row in rows}) == 2:
            chosen = [observations[row] for row in rows]
            models[name] = _logistic(chosen, [clues[row] for row in rows], [labels[row] for row in rows])
    return models


def fit_ranker(observations: Sequence[Observation], fallback: Ranker) -> Ranker:
    """What these observations cannot decide, such as the cross-encoder's weight if it never ran, is `fallback`'s."""
    ranker = replace(fallback, signals=fit_signals(observations))
    ranker = replace(ranker, talk=_fit_look(observations, ranker, "talk", COLUMNS))
    ranker = replace(ranker, rest=_fit_look(observations, ranker, "rest", REST_COLUMNS))
    models = _fit_confidence(observations, ranker, reranked=False)
    if all(each.ranking.logits for each in observations):
        ranker = replace(ranker, rerank=_fit_rerank(observations, ranker))
        models |= _fit_confidence(observations, ranker, reranked=True)
    return replace(ranker, confidence=fallback.confidence | models)
