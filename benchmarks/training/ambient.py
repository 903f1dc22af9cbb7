"""Scores, and fits, the choice of memories for messages that ask for none."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
from django.utils import timezone

from evaluation.corpus_loader import StoredHistory
from evaluation.datasets import BUNDLED
from evaluation.datasets.types import Dataset, History, LabelledQuestion
from memories.selectors import visible_memories
from memories.services import Draft
from routing import ambient
from routing.types import Context

FIT, TEST = BUNDLED / "ambient" / "fit.json", BUNDLED / "ambient" / "test.json"
FILLER = BUNDLED / "scripts" / "filler.json"


@dataclass(frozen=True)
class Request(LabelledQuestion):
    allowed: frozenset[str] = frozenset()  # memories that are not needed, and do no harm


def read(path: Path) -> Dataset:
    """Each person's memories lie among 520 messages of unrelated chat."""
    histories, then = [], timezone.now() - timedelta(days=30)
    filler = [
        [Draft(turn[role], role=role, timestamp=then) for turn in turns for role in ("user", "assistant")]
        for every in [json.loads(FILLER.read_text("utf-8"))]
        for turns in (every[start : start + 10] for start in range(0, len(every), 10))
    ]
    for number, person in enumerate(json.loads(path.read_text("utf-8"))):
        drafts = [Draft(m["content"], external_id=m["id"], role=m["role"], timestamp=then) for m in person["memories"]]
        requests: list[LabelledQuestion] = [
            Request(each["text"], frozenset(each["needs"]), "", frozenset(each["allowed"]))
            for each in person["messages"]
        ]
        notes, said = [each for each in drafts if not each.role], [[each] for each in drafts if each.role]
        histories.append(History(str(number), notes, [*filler, *said], requests))
    return Dataset(path.stem, histories)


def given(store: StoredHistory, message: str) -> set[str | None]:
    return {hit.memory.external_id for hit in ambient.relevant(Context(store.scope), message).hits}


def score(stores: Sequence[StoredHistory]) -> dict[str, tuple[int, int]]:
    """Each figure as a part and its whole."""
    asked = [(q, given(store, q.text)) for store in stores for q in store.history.questions if isinstance(q, Request)]
    needy = [bool(found & request.evidence) for request, found in asked if request.evidence]
    others = [bool(found - request.allowed) for request, found in asked if not request.evidence]
    return {
        "needed a memory, and got it": (sum(needy), len(needy)),
        "needed none, and got one": (sum(others), len(others)),
    }


def fit(
    labelled: Sequence[StoredHistory], others: Sequence[StoredHistory], ordinary: Sequence[str]
) -> dict[str, float]:
    """Every store is also sent some `ordinary` requests, which are taken to need nothing from it."""
    from sklearn.linear_model import LogisticRegression

    rows, labels, draw = [], [], random.Random(0)
    for store in (*labelled, *others):
        requests = [each for each in store.history.questions if isinstance(each, Request)]
        names = dict(visible_memories(store.scope).values_list("pk", "external_id"))
        for request in (*requests, *(Request(text, frozenset(), "") for text in draw.sample(list(ordinary), 25))):
            ranking = ambient.search(Context(store.scope), request.text).ranking
            assert ranking
            clues = ambient.candidate_features(ranking.relevance, request.text)
            for pk, row in zip(ranking.relevance.pool.ids.tolist(), np.column_stack([*clues.values()]), strict=True):
                if names[pk] not in request.allowed:
                    rows.append(row)
                    labels.append(names[pk] in request.evidence)
    model = LogisticRegression(C=3, max_iter=1000).fit(np.array(rows), labels)
    weights = dict(zip(clues, model.coef_[0].tolist(), strict=True))
    weights["bias"] += float(model.intercept_[0])
    return {name: round(weight, 3) for name, weight in weights.items()}
