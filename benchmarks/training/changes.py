"""Scores the handling of facts that change, on pairs of an older and a newer statement."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.access import scope_of
from accounts.models import User
from benchmarks.training.change_pairs import is_held_back
from evaluation.corpus_loader import CachingEncoder, scratch_user
from evaluation.datasets import BUNDLED
from inference.encoder import Encoder, encoder_name
from memories.indexing import backlog
from memories.models import Memory, Pair
from memories.retrieval.pipeline import Search, search
from memories.services import Draft, add_memories

HELD_OUT = BUNDLED / "changes" / "test.json"
_UNRELATED = Path(__file__).parents[2] / "inference" / "background.txt"
_ASKED_AT = datetime(2026, 6, 1, 12, tzinfo=UTC)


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
    newer_is_first: bool  # of all the memories found
    older_is_first: bool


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


def held_back_pairs() -> list[LabelledPair]:
    paths = sorted(HELD_OUT.parent.glob("fit*.json"))
    return [pair for path in paths for pair in read_pairs(path) if is_held_back(pair.older)]


def run(pairs: Sequence[LabelledPair]) -> list[Outcome]:
    """Each pair is alone among the same unrelated notes, in a transaction that is rolled back."""
    encoder = CachingEncoder(encoder_name())
    lines = filter(None, _UNRELATED.read_text("utf-8").splitlines())
    unrelated = [Draft(line, timestamp=_ASKED_AT - timedelta(days=1 + 2 * age)) for age, line in enumerate(lines)]
    with transaction.atomic():
        user = scratch_user()
        add_memories(user=user, drafts=unrelated, encoder=encoder)
        backlog.drain(user.pk)
        outcomes = [_try(user, pair, encoder) for pair in pairs]
        transaction.set_rollback(True)
    return outcomes


@transaction.atomic
def _try(user: User, pair: LabelledPair, encoder: Encoder) -> Outcome:
    def write(text: str, age: int) -> Memory:
        (memory,) = add_memories(user=user, drafts=[Draft(text, timestamp=_ASKED_AT - timedelta(age))], encoder=encoder)
        backlog.drain(user.pk)
        return memory

    older, newer = write(pair.older, 120), write(pair.newer, 30)
    hits = search(scope_of(user), Search(pair.question, now=_ASKED_AT)).hits
    outcome = Outcome(
        pair,
        is_superseded=Memory.objects.filter(pk=older.pk, superseded_by=newer).exists(),
        is_queued=Pair.objects.filter(older=older, newer=newer, state=Pair.State.OPEN).exists(),
        newer_is_first=bool(hits) and hits[0].memory.pk == newer.pk,
        older_is_first=bool(hits) and hits[0].memory.pk == older.pk,
    )
    transaction.set_rollback(True)
    return outcome
