"""Fits a ranker on some of the labelled questions, and judges it on the others."""

import hashlib
from collections.abc import Sequence

import numpy as np

from accounts.access import Scope
from evaluation.datasets import with_bundled
from evaluation.datasets.shapes import History, LabelledQuestion
from evaluation.fitting import fit_ranker
from evaluation.labels.comparing import ANSWERED, DECIDING
from evaluation.labels.questions import Question
from evaluation.labels.replaying import Replayer
from evaluation.observations import Observation, observe
from evaluation.staging import Staged, scratch_store, staged
from evaluation.statistics import Paired
from memories.retrieval.ranker import Ranker

_OWN = "own labels"


def split(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """Those to fit on, and those held out. A question never changes sides, so trying again is no new roll of dice."""
    sides: tuple[list[Question], list[Question]] = ([], [])
    for question in questions:
        sides[hashlib.sha256(str(question.subject).encode()).digest()[0] % 2].append(question)
    return sides


def _observe_own(question: Question) -> Observation | None:
    ranking = Replayer(question.trace).ranking()
    if ranking is None or ranking.relevance.question.is_only_a_period:
        return None
    store = Staged(_OWN, History(_OWN, [], [], []), Scope(question.trace.user, ()))
    asked = LabelledQuestion(question.trace.query, frozenset(map(str, question.relevant)), _OWN)
    return Observation(store, asked, ranking, np.isin(ranking.relevance.pool.ids, list(question.relevant)))


def fit(questions: Sequence[Question], served: Ranker) -> Ranker:
    """With the bundled sets, which keep other kinds of memory findable and show confidence what has no answer."""
    own = list(filter(None, map(_observe_own, questions)))
    with scratch_store(), staged(with_bundled([])) as stores:
        bundled = observe(stores, reranked=False)
    return fit_ranker([*own, *bundled], served)


def objection(compared: dict[str, Paired]) -> str:
    """Why the new ranker is not adopted, if it is not."""
    deciding, answered = compared[DECIDING], compared[ANSWERED]
    if deciding.difference.value <= 0:
        return "It does not beat the served ranker."
    if not deciding.is_significant:
        return "Its lead could be chance. More labels may settle it."
    if answered.is_significant and answered.difference.value < 0:
        return "It ranks better, but its answers draw on fewer of the right memories."
    return ""
