"""Scores, and fits, the handling of facts that change, on pairs of an older and a newer statement."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.access import Scope, scope_of
from accounts.models import User
from evaluation.corpus_loader import CachingEncoder, scratch_user
from evaluation.datasets import BUNDLED
from inference.encoder import Encoder, encoder_name
from memories.changes import classifier
from memories.changes.features import clues
from memories.changes.overtaking import Contest
from memories.models import Memory, Pair
from memories.retrieval.later_statements import find_contests
from memories.retrieval.pipeline import Result, Search, search
from memories.retrieval.ranker import served_ranker
from memories.services import Draft, add_memories
from nlp.facts import read_facts

HELD_OUT = BUNDLED / "changes" / "test.json"
_UNRELATED = Path(__file__).parents[2] / "inference" / "background.txt"
_ASKED_AT = datetime(2026, 6, 1, 12, tzinfo=UTC)
_FOLDS = 5


@dataclass(frozen=True)
class LabelledPair:
    older: str
    newer: str
    replaces: bool
    question: str


@dataclass(frozen=True)
class Outcome:
    pair: LabelledPair
    is_superseded: bool
    is_queued: bool
    newer_is_first: bool = False  # of all the memories found
    older_is_first: bool = False
    contests: dict[int, Contest] = field(default_factory=dict)  # only for fitting


def read_pairs(path: Path) -> list[LabelledPair]:
    shape = {"older": str, "newer": str, "replaces": bool, "question": str}
    try:
        records = json.loads(path.read_bytes())
        if records and all(isinstance(record[name], kind) for record in records for name, kind in shape.items()):
            return [LabelledPair(*(record[name] for name in shape)) for record in records]
    except OSError as error:
        raise ValidationError(f"{path}: {error.strerror}.") from None
    except (LookupError, TypeError, ValueError):
        pass
    raise ValidationError(f"{path} must hold a JSON list of objects with older, newer, replaces and question.")


def fitting_pairs() -> list[LabelledPair]:
    return [pair for path in sorted(HELD_OUT.parent.glob("fit*.json")) for pair in read_pairs(path)]


def contests_in(scope: Scope, result: Result) -> dict[int, Contest]:
    """The later statements that compete with the ranker's best hit, before any reordering."""
    if result.ranking is None:
        return {}
    fitted = served_ranker().score(result.ranking.signals)
    return find_contests(scope, result.ranking.relevance, fitted, int(fitted.argmax()))


def run(pairs: Sequence[LabelledPair]) -> list[Outcome]:
    """Each pair is alone among the same unrelated notes, in a transaction that is rolled back."""
    encoder = CachingEncoder(encoder_name())
    lines = filter(None, _UNRELATED.read_text("utf-8").splitlines())
    unrelated = [Draft(line, timestamp=_ASKED_AT - timedelta(days=1 + 2 * age)) for age, line in enumerate(lines)]
    with transaction.atomic():
        user = scratch_user()
        add_memories(user=user, drafts=unrelated, encoder=encoder)
        outcomes = [_try(user, pair, encoder) for pair in pairs]
        transaction.set_rollback(True)
    return outcomes


@transaction.atomic
def _try(user: User, pair: LabelledPair, encoder: Encoder) -> Outcome:
    older, newer = (
        add_memories(user=user, drafts=[Draft(text, timestamp=_ASKED_AT - timedelta(days=age))], encoder=encoder)[0]
        for text, age in ((pair.older, 120), (pair.newer, 30))
    )
    scope = scope_of(user)
    result = search(scope, Search(pair.question, now=_ASKED_AT))
    hits = result.hits
    outcome = Outcome(
        pair,
        is_superseded=Memory.objects.filter(pk=older.pk, superseded_by=newer).exists(),
        is_queued=Pair.objects.filter(older=older, newer=newer, state=Pair.State.OPEN).exists(),
        newer_is_first=bool(hits) and hits[0].memory.pk == newer.pk,
        older_is_first=bool(hits) and hits[0].memory.pk == older.pk,
        contests=contests_in(scope, result),
    )
    transaction.set_rollback(True)
    return outcome


def _examples(pairs: Sequence[LabelledPair]) -> Iterator[tuple[dict[str, float], bool, float]]:
    """A label is for a whole pair, so its facts share one example's weight."""
    for pair in pairs:
        newer = read_facts(pair.newer)
        found = [each for old in read_facts(pair.older) for new in newer if (each := clues(old, new))]
        yield from ((each, pair.replaces, 1 / len(found)) for each in found)


def fit(pairs: Sequence[LabelledPair]) -> dict[str, float]:
    from sklearn.linear_model import LogisticRegression

    examples, labels, shares = zip(*_examples(pairs), strict=True)
    names = list(examples[0])
    rows = [[example[name] for name in names] for example in examples]
    model = LogisticRegression(C=1.5, fit_intercept=False, max_iter=1000).fit(rows, labels, sample_weight=shares)
    return {name: round(float(weight), 3) for name, weight in zip(names, model.coef_[0], strict=True)}


def cross_validate(pairs: Sequence[LabelledPair]) -> list[Outcome]:
    """Of the judgement alone: nothing is stored or searched."""
    outcomes = []
    for fold in range(_FOLDS):
        weights = fit([pair for place, pair in enumerate(pairs) if place % _FOLDS != fold])
        for pair in pairs[fold::_FOLDS]:
            found = classifier.verdicts(read_facts(pair.older), read_facts(pair.newer), weights)
            is_sure = any(verdict.is_sure for verdict in found)
            outcomes.append(Outcome(pair, is_sure, bool(found) and not is_sure))
    return outcomes
