"""What each user has asked of each tool. Nobody's requests count towards anybody else's ranking."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from cachetools import LRUCache
from django.db import connection

from accounts.confinement import is_bound
from accounts.models import User
from inference.encoder import Encoder
from kos.tools import vectors
from kos.tools.encoder import tool_encoder
from kos.tools.models import Use

KEPT = 30  # the newest, for each user and tool
_VERSION = "SELECT count(*), sum(id) FROM tools_use WHERE user_id = %s"
_TRIM = """
    DELETE FROM tools_use WHERE id IN (
        SELECT id FROM tools_use WHERE user_id = %s AND name = %s ORDER BY id DESC OFFSET %s
    )
"""
Learned = Mapping[str, vectors.Served]  # by tool

_held: LRUCache[int, tuple[tuple, Learned]] = LRUCache(
    20_000, getsizeof=lambda held: min(1 + sum(map(len, held[1].values())), 20_000)
)
_lock = threading.Lock()


def learn(*, user: User, served: Sequence[tuple[str, str]], question: int | None = None) -> None:
    """`served` are tools' names, each with the words that asked for it."""
    encoder = tool_encoder()
    uses = [
        Use(
            user=user,
            name=name,
            encoder=encoder.name,
            vector=vectors.of_request(encoder, text).astype(np.float16).tobytes(),
            question_id=question,
        )
        for name, text in served
    ]
    Use.objects.bulk_create(uses)
    with connection.cursor() as cursor:
        cursor.executemany(_TRIM, [(user.pk, name, KEPT) for name in dict(served)])


def learned(user: User | None, encoder: Encoder) -> Learned:
    if user is None or user.pk is None or is_bound(user):  # its scores would hint at requests made elsewhere
        return {}
    with connection.cursor() as cursor:
        cursor.execute(_VERSION, [user.pk])
        version = (*cursor.fetchone(), encoder.name)
    with _lock:
        held = _held.get(user.pk)
    if held is None or held[0] != version:
        rows = defaultdict(list)
        for name, vector in Use.objects.filter(user=user, encoder=encoder.name).values_list("name", "vector"):
            rows[name].append(np.frombuffer(vector, np.float16))
        held = (version, {name: vectors.Served(np.array(own, np.float32)) for name, own in rows.items()})
        with _lock:
            _held[user.pk] = held
    return held[1]


def drop_held() -> None:
    with _lock:
        _held.clear()
