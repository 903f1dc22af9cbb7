"""Asks the served pipeline each labelled question, and keeps what fitting needs."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from evaluation.datasets.shapes import LabelledQuestion
from evaluation.staging import Staged
from memories.retrieval.pipeline import Ranking, Search, search
from memories.selectors import visible_memories

_UNANSWERABLE_SHARE = 0.15


@dataclass(frozen=True)
class Observation:
    store: Staged
    question: LabelledQuestion
    ranking: Ranking
    is_evidence: NDArray[np.bool_]  # for each row of the pool


def _with_unanswerable(store: Staged, stores: Sequence[Staged]) -> list[LabelledQuestion]:
    """A history with few unanswerable questions borrows other sets', or confidence would learn never to doubt it."""
    own = store.history.questions
    others = [
        q for other in stores if other.dataset != store.dataset for q in other.history.questions if not q.evidence
    ]
    lacking = int(_UNANSWERABLE_SHARE * len(own)) - sum(not question.evidence for question in own)
    return [*own, *random.Random(store.history.name).sample(others, min(max(lacking, 0), len(others)))]


def observe(stores: Sequence[Staged], *, reranked: bool) -> list[Observation]:
    query = Search("", limit=1, strategy="thorough" if reranked else "default")
    asked = [(store, question) for store in stores for question in _with_unanswerable(store, stores)]
    keys = {id(store): dict(visible_memories(store.scope).values_list("external_id", "pk")) for store in stores}
    observations = []
    for store, question in tqdm(asked, desc=f"Observing ({query.strategy})", unit=" questions", mininterval=2):
        ranking = search(store.scope, replace(query, text=question.text, now=store.history.now)).ranking
        # No fitted weight decides these: what falls in the period is the answer.
        if ranking and not ranking.relevance.question.is_only_a_period:
            evidence = [keys[id(store)][name] for name in question.evidence]
            observations.append(Observation(store, question, ranking, np.isin(ranking.relevance.pool.ids, evidence)))
    return observations
