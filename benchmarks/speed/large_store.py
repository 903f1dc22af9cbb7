"""Stores of two sizes among many others, for `bench_scale`. These run inside the scratch instance's settings."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from django.db import connection

from accounts.keys import create_key
from accounts.models import User
from benchmarks.speed.synthetic import RUN, recombine, workspace_of_new_user
from evaluation.corpus_loader import CachingEncoder
from evaluation.datasets import load_datasets
from inference.encoder import encoder_name
from memories.conversations import save_conversation
from memories.indexing import hnsw, maintenance
from memories.services import add_memories

_OF_ANOTHER_USER = 5000  # memories


def fill(paths: Sequence[str], sizes: Sequence[int], total: int) -> list[str]:
    """For each size, the key of a user who has that many memories."""
    seeder, encoder = User.objects.create_user("seeds"), CachingEncoder(encoder_name())
    for dataset in load_datasets([*map(Path, paths)]):
        for history in dataset.histories:
            notes = [replace(draft, external_id=None) for draft in history.notes]
            add_memories(user=seeder, drafts=notes, encoder=encoder)
            for number, messages in enumerate(history.conversations):
                name = f"{dataset.name} {history.name} {number}"
                save_conversation(user=seeder, messages=messages, external_id=name, encoder=encoder)
    runs = [own for size in sizes for own in [workspace_of_new_user(f"has{size}")] * (size // RUN)]
    for number, start in enumerate(range(sum(sizes), total, _OF_ANOTHER_USER)):
        runs += [workspace_of_new_user(f"other{number}")] * (min(_OF_ANOTHER_USER, total - start) // RUN)
    random.Random(0).shuffle(runs)  # on disk, a user's conversations lie between other people's
    recombine(runs, days=30)
    maintenance.build_indexes()
    return [create_key(user=User.objects.get(username=f"has{size}"), name="bench")[1] for size in sizes]


def drop_vector_indexes() -> None:
    with connection.cursor() as cursor:
        for name in hnsw.existing():
            cursor.execute(f"DROP INDEX {name}")
