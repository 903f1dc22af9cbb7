"""Fits a ranker on some of the labelled questions, and judges it on the others."""

import hashlib
import random
from collections.abc import Sequence

import numpy as np

from accounts.access import Scope, scope_of
from evaluation.corpus_loader import Staged, scratch_store, staged
from evaluation.datasets import with_bundled
from evaluation.datasets.types import Dataset, History, LabelledQuestion
from evaluation.labels.comparison import ANSWERED, DECIDING, MISLED, Side, compare
from evaluation.labels.replay import Replayer
from evaluation.labels.selectors import Question
from evaluation.observations import Observation, observe
from evaluation.ranker_fit import fit_ranker
from evaluation.statistics import Paired, paired
from memories.retrieval.pipeline import Ranking, Result, Search, search
from memories.retrieval.ranker import Ranker

_OWN = "own labels"


def split(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """Those to fit on, and those held out. A question never changes sides, so trying again is no new roll of dice."""
    sides: tuple[list[Question], list[Question]] = ([], [])
    for question in questions:
        sides[hashlib.sha256(str(question.subject).encode()).digest()[0] % 2].append(question)
    return sides


def _observation(question: Question, ranking: Ranking | None, relevant: frozenset[int]) -> Observation | None:
    if ranking is None or ranking.relevance.question.is_only_a_period:
        return None
    store = Staged(_OWN, History(_OWN, [], [], []), Scope(question.trace.user, ()))
    asked = LabelledQuestion(ranking.relevance.question.text, frozenset(map(str, relevant)), _OWN)
    return Observation(store, asked, ranking, np.isin(ranking.relevance.pool.ids, list(relevant)))


def _unanswerable(bundled: Sequence[Dataset]) -> list[str]:
    """Every labelled question has an answer, so by those alone confidence would learn never to doubt."""
    asked = (question for dataset in bundled for history in dataset.histories for question in history.questions)
    texts = sorted({question.text for question in asked if not question.evidence})
    return random.Random(0).sample(texts, len(texts))


def _search(question: Question, text: str, ranker: Ranker) -> Result:
    """In the store of whoever asked that question."""
    return search(scope_of(question.trace.user), Search(text, limit=1, ranker=ranker))


def fit_and_judge(
    training: Sequence[Question], held_out: Sequence[Question], served: Side
) -> tuple[Ranker, dict[str, Paired]]:
    """With the bundled sets, which keep other kinds of memory findable, and lend questions that have no answer."""
    bundled = with_bundled([])
    lent = _unanswerable(bundled)
    own = [_observation(each, Replayer(each.trace).ranking(), each.relevant) for each in training]
    for each, text in zip(training[::3], lent[::2], strict=False):
        own.append(_observation(each, _search(each, text, served.ranker).ranking, frozenset()))
    with scratch_store(), staged(bundled) as stores:
        others = observe(stores, reranked=False)
    fitted = fit_ranker([*filter(None, own), *others], served.ranker)

    compared = compare(held_out, served, Side(served.policy, fitted))
    if probes := list(zip(held_out, lent[1::2], strict=False)):
        before, after = (
            [_search(*probe, ranker).confidence.overall >= served.policy.confident for probe in probes]
            for ranker in (served.ranker, fitted)
        )
        compared[MISLED] = paired(before, after)
    return fitted, compared


def objection(compared: dict[str, Paired]) -> str:
    """Why the new ranker is not adopted, if it is not."""
    deciding, answered = compared[DECIDING], compared[ANSWERED]
    if deciding.difference.value <= 0:
        return "It does not beat the served ranker."
    if not deciding.is_significant:
        return "Its lead could be chance. More labels may settle it."
    if answered.is_significant and answered.difference.value < 0:
        return "It ranks better, but its answers draw on fewer of the right memories."
    if (misled := compared.get(MISLED)) and misled.is_significant and misled.difference.value > 0:
        return "It ranks better, but is more often sure of an answer where there is none."
    return ""
