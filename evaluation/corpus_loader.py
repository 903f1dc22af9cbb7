"""Stores labelled histories through the served write path, for the duration of one run."""

import hashlib
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.apps import apps
from django.db import connection, transaction

from accounts.access import Scope, scope_of
from accounts.models import User
from core.db import discard_plans
from evaluation.datasets.types import Dataset, History
from evaluation.progress import tracked
from evaluation.runner import Query
from inference.downloads import model_folder
from inference.encoder import Encoder, encoder_name
from inference.runtime import Floats
from memories.conversations import save_conversation
from memories.indexing import backlog
from memories.models import Conversation, FittedRanker, Memory
from memories.services import Draft, add_memories


@dataclass(frozen=True)
class StoredHistory:
    dataset: str
    history: History
    scope: Scope

    @cached_property
    def queries(self) -> list[Query]:
        ids = dict(Memory.objects.filter(owner=self.scope.user).values_list("external_id", "pk"))
        return [
            Query(self.scope, each.text, self.history.now, frozenset(ids[name] for name in each.evidence))
            for each in self.history.questions
        ]

    @cached_property
    def last_conversation(self) -> str:
        """Its public id."""
        number = len(self.history.conversations) - 1
        return Conversation.objects.get(owner=self.scope.user, external_id=str(number)).public_id


def scratch_user() -> User:
    """Call it in a transaction that will be rolled back."""
    return User.objects.create(username=f"evaluation-{secrets.token_hex(8)}", is_active=False)


@contextmanager
def scratch_store() -> Iterator[None]:
    """Shadows the store's tables with empty temporary ones for this connection, and rolls everything back.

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
        discard_plans()
        yield
        transaction.set_rollback(True)


@contextmanager
def staged(datasets: Sequence[Dataset]) -> Iterator[list[StoredHistory]]:
    """Stores each history for a new user, and rolls that back. Beside a running server, wrap it in `scratch_store`."""
    encoder = CachingEncoder(encoder_name())
    histories = [(dataset.name, history) for dataset in datasets for history in dataset.histories]
    with transaction.atomic():
        users = [scratch_user() for _ in histories]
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
            backlog.drain(user.pk)
        with connection.cursor() as cursor:  # autovacuum cannot see uncommitted rows, so the planner would expect none
            cursor.execute("ANALYZE memories_memory, memories_passage, memories_posting, memories_statement")
        yield [
            StoredHistory(name, history, scope_of(user)) for user, (name, history) in zip(users, histories, strict=True)
        ]
        transaction.set_rollback(True)


def _length(drafts: Sequence[Draft]) -> int:
    return sum(len(draft.content) for draft in drafts)


class CachingEncoder(Encoder):
    """Caches the vectors of labelled sets between runs: embedding takes minutes, and scoring takes seconds."""

    def encode_passages(self, texts: Sequence[str]) -> Floats:
        path = model_folder(self.name) / "evaluation-vectors.sqlite3"
        path.touch(0o600)
        keys = {text: hashlib.sha256(text.encode()).digest() for text in texts}
        with closing(sqlite3.connect(path, timeout=60)) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            rows = {
                text: cache.execute("SELECT vector FROM vectors WHERE key = ?", [keys[text]]).fetchone()
                for text in keys
            }
            found = {text: np.frombuffer(row[0], np.float32) for text, row in rows.items() if row}
            missing = [text for text in keys if text not in found]
            found.update(zip(missing, super().encode_passages(missing), strict=True))
            cache.executemany("REPLACE INTO vectors VALUES (?, ?)", [(keys[t], found[t].tobytes()) for t in missing])
        return np.array([found[text] for text in texts]).reshape(len(texts), self.dimensions)
