"""Puts labelled histories into the store through the served write path, for the length of one run."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import connection, transaction
from tqdm import tqdm

from accounts.access import Scope, scope_of
from accounts.models import User
from evaluation.datasets.shapes import Dataset, History
from evaluation.vector_cache import CachingEncoder
from inference.encoder import encoder_name
from memories.conversations import save_conversation
from memories.writing import add_memories


@dataclass(frozen=True)
class Staged:
    dataset: str
    history: History
    scope: Scope


@contextmanager
def staged(datasets: Sequence[Dataset]) -> Iterator[list[Staged]]:
    """Each history belongs to a user of its own, in a transaction that is rolled back: nobody else ever sees it."""
    encoder = CachingEncoder(encoder_name())
    histories = [(dataset.name, history) for dataset in datasets for history in dataset.histories]
    characters = sum(len(draft.content) for _, history in histories for draft in history.drafts)
    with transaction.atomic():
        stores = []
        with tqdm(desc="Storing", total=characters, unit=" characters", unit_scale=True, mininterval=2) as progress:
            for name, history in histories:
                user = User.objects.create(username=f"evaluation-{secrets.token_hex(8)}", is_active=False)
                add_memories(user=user, drafts=history.notes, encoder=encoder)
                progress.update(sum(len(note.content) for note in history.notes))
                for number, messages in enumerate(history.conversations):
                    save_conversation(user=user, messages=messages, external_id=str(number), encoder=encoder)
                    progress.update(sum(len(message.content) for message in messages))
                stores.append(Staged(name, history, scope_of(user)))
        with connection.cursor() as cursor:  # autovacuum cannot see these rows, and would have them planned as none
            cursor.execute("ANALYZE memories_memory, memories_passage, memories_posting")
        yield stores
        transaction.set_rollback(True)
