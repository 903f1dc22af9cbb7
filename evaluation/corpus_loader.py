"""Puts labelled histories into the store through the served write path, for the length of one run."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from django.apps import apps
from django.db import connection, transaction

from accounts.access import Scope, scope_of
from accounts.models import User
from core.db import forget_plans
from evaluation.datasets.types import Dataset, History
from evaluation.progress import tracked
from evaluation.vector_cache import CachingEncoder
from inference.encoder import encoder_name
from memories.conversations import save_conversation
from memories.models import FittedRanker
from memories.services import Draft, add_memories


@dataclass(frozen=True)
class Staged:
    dataset: str
    history: History
    scope: Scope


@contextmanager
def scratch_store() -> Iterator[None]:
    """Within it, this connection finds empty tables of its own in place of the store's, and all is rolled back.

    PostgreSQL looks among a session's temporary tables first, so the served code runs unchanged. Users' tables get
    no dead rows, no skewed statistics, and none of the locks that would hold up a vacuum or an index build.
    """
    models = apps.get_app_config("memories").get_models(include_auto_created=True)
    with transaction.atomic(), connection.cursor() as cursor:
        for table, key in [(each._meta.db_table, each._meta.auto_field) for each in models if each is not FittedRanker]:
            cursor.execute("SELECT pg_get_serial_sequence(%s, %s)", [table, key.column if key else None])
            (sequence,) = cursor.fetchone()
            cursor.execute(f'CREATE TEMPORARY TABLE "{table}" (LIKE "{table}" INCLUDING ALL EXCLUDING IDENTITY)')
            if key and sequence:  # so that an id never means one thing here and another outside
                cursor.execute(
                    f'ALTER TABLE pg_temp."{table}" ALTER "{key.column}" SET DEFAULT nextval(%s)', [sequence]
                )
        forget_plans()
        yield
        transaction.set_rollback(True)


@contextmanager
def staged(datasets: Sequence[Dataset]) -> Iterator[list[Staged]]:
    """Each history belongs to a user of its own, in a transaction that is rolled back: nobody else ever sees it.

    Beside a running server, use it within `scratch_store`.
    """
    encoder = CachingEncoder(encoder_name())
    histories = [(dataset.name, history) for dataset in datasets for history in dataset.histories]
    with transaction.atomic():
        users = [User.objects.create(username=f"evaluation-{secrets.token_hex(8)}", is_active=False) for _ in histories]
        parts = [
            (user, number, drafts)
            for user, (_, history) in zip(users, histories, strict=True)
            for number, drafts in enumerate([history.notes, *history.conversations], -1)
        ]
        for user, number, drafts in tracked(parts, "Storing", "characters", lambda part: _length(part[2])):
            if number < 0:
                add_memories(user=user, drafts=drafts, encoder=encoder)
            else:
                save_conversation(user=user, messages=drafts, external_id=str(number), encoder=encoder)
        with connection.cursor() as cursor:  # autovacuum cannot see these rows, and would have them planned as none
            cursor.execute("ANALYZE memories_memory, memories_passage, memories_posting")
        yield [Staged(name, history, scope_of(user)) for user, (name, history) in zip(users, histories, strict=True)]
        transaction.set_rollback(True)


def _length(drafts: Sequence[Draft]) -> int:
    return sum(len(draft.content) for draft in drafts)
