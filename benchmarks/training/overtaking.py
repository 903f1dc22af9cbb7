"""Fits the model by which a later statement goes ahead of the best hit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from benchmarks.training import changes
from evaluation.corpus_loader import staged
from evaluation.datasets import load_datasets
from memories.changes.overtaking import Contest, clues
from memories.retrieval.pipeline import Search, search

_BATCH_SIZE = 130  # pairs; what a transaction has rolled back slows the rest of it


@dataclass(frozen=True)
class Example:
    contest: Contest
    newer_wins: bool
    source: str  # its pair or its history, which cross-validation must not split


def _from_pairs(pairs: Sequence[changes.LabelledPair]) -> Iterator[Example]:
    for start in range(0, len(pairs), _BATCH_SIZE):
        for outcome in changes.run(pairs[start : start + _BATCH_SIZE]):
            pair = outcome.pair
            for contest in outcome.contests.values():
                if contest.older == pair.older or (pair.replaces and contest.older == pair.newer):
                    yield Example(contest, pair.replaces and contest.newer == pair.newer, pair.older)


def _from_histories() -> Iterator[Example]:
    """A real store is full of later notes on the same subject that change nothing, which the pairs do not show."""
    with staged(load_datasets([Path("notes"), Path("chats")])) as stores:
        for number, store in enumerate(stores):
            for question in (each for each in store.history.questions if each.evidence):
                answers = {draft.content for draft in store.history.drafts if draft.external_id in question.evidence}
                result = search(store.scope, Search(question.text, now=store.history.now))
                for contest in changes.contests_in(store.scope, result).values():
                    if (contest.older in answers) != (contest.newer in answers):
                        yield Example(contest, contest.newer in answers, f"{store.dataset} {number}")


def examples() -> list[Example]:
    return list(chain(_from_pairs(changes.fitting_pairs()), _from_histories()))


def fit(found: Sequence[Example]) -> dict[str, float]:
    from sklearn.linear_model import LogisticRegression

    measured = [clues(each.contest) for each in found]
    model = LogisticRegression(fit_intercept=False, max_iter=1000)
    model.fit([list(each.values()) for each in measured], [each.newer_wins for each in found])
    return {name: round(float(weight), 3) for name, weight in zip(measured[0], model.coef_[0], strict=True)}
