"""Asks the served pipeline each labelled question, and keeps what fitting needs."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evaluation.corpus_loader import Staged
from evaluation.datasets import is_kept_from_fitting
from evaluation.datasets.types import LabelledQuestion
from evaluation.progress import tracked
from memories.retrieval.pipeline import Ranking, Search, search
from memories.selectors import visible_memories

_UNANSWERABLE_SHARE = 0.25


@dataclass(frozen=True)
class Observation:
    store: Staged
    question: LabelledQuestion
    ranking: Ranking
    is_evidence: NDArray[np.bool_]  # for each row of the pool


def _speakers(store: Staged) -> list[str]:
    return sorted({draft.speaker for draft in store.history.drafts if draft.speaker})


def _with_unanswerable(store: Staged, stores: Sequence[Staged]) -> list[LabelledQuestion]:
    """A history with few unanswerable questions borrows some, or confidence would learn never to doubt its kind.

    It takes those that other sets could not answer either. Between named people, it also takes questions about
    other people and puts in one of its own names, so that a known name is not enough to pass.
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
    return [*own, *(LabelledQuestion(text, frozenset(), "borrowed") for text in borrowed)]


def observe(stores: Sequence[Staged], *, reranked: bool) -> list[Observation]:
    stores = [store for store in stores if not is_kept_from_fitting(store.history)]
    query = Search("", limit=1, strategy="thorough" if reranked else "default")
    asked = [(store, question) for store in stores for question in _with_unanswerable(store, stores)]
    keys = {id(store): dict(visible_memories(store.scope).values_list("external_id", "pk")) for store in stores}
    observations = []
    for store, question in tracked(asked, f"Observing ({query.strategy})", "questions"):
        ranking = search(store.scope, replace(query, text=question.text, now=store.history.now)).ranking
        # No fitted weight decides these: what falls in the period is the answer.
        if ranking and not ranking.relevance.question.is_only_a_period:
            evidence = [keys[id(store)][name] for name in question.evidence]
            observations.append(Observation(store, question, ranking, np.isin(ranking.relevance.pool.ids, evidence)))
    return observations
