"""The requests that each tool has served for each user. They count only in that user's own ranking."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from cachetools import LRUCache
from django.db import connection

from accounts.confinement import is_bound
from accounts.models import User
from core.redis.invalidation import Users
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
Learned = Mapping[str, vectors.RequestVectors]  # by tool

_cache: LRUCache[int, tuple[tuple, Learned]] = LRUCache(
    20_000, getsizeof=lambda cached: min(1 + sum(map(len, cached[1].values())), 20_000)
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
            vector=vectors.of_request(encoder, text, user.pk).astype(np.float16).tobytes(),
            question_id=question,
        )
        for name, text in served
    ]
    Use.objects.bulk_create(uses)
    with connection.cursor() as cursor:
        cursor.executemany(_TRIM, [(user.pk, name, KEPT) for name in dict(served)])


def learned(user: User | None, encoder: Encoder) -> Learned:
    if user is None or user.pk is None or is_bound(user):  # a bound key's scores would hint at other requests
        return {}
    with connection.cursor() as cursor:
        cursor.execute(_VERSION, [user.pk])
        version = (*cursor.fetchone(), encoder.name)
    with _lock:
        cached = _cache.get(user.pk)
    if cached is None or cached[0] != version:
        rows = defaultdict(list)
        for name, vector in Use.objects.filter(user=user, encoder=encoder.name).values_list("name", "vector"):
            rows[name].append(np.frombuffer(vector, np.float16))
        cached = (version, {name: vectors.RequestVectors(np.array(own, np.float32)) for name, own in rows.items()})
        with _lock:
            _cache[user.pk] = cached
    return cached[1]


def drop_cached(user_ids: Users) -> None:
    with _lock:
        for user_id in list(_cache) if user_ids is None else user_ids:
            _cache.pop(user_id, None)
