"""Caches the results of reads. A key includes the user, their scope and a count of writes, so no hit is stale."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from cachetools import TLRUCache
from django.db import connection
from django.utils import timezone

from core.redis.invalidation import Users
from kos.tools.registry import RegisteredTool
from kos.tools.types import Arguments, Caller, Result

SECONDS = 60
EXTERNAL_SECONDS = 15  # shorter, because changes to files or the web are not announced
_CAPACITY = 32_000_000  # characters
_VERSIONS = """
    SELECT (SELECT array_agg(writes ORDER BY workspace_id) FROM memories_indexsize WHERE workspace_id = ANY(%s)),
        ARRAY(SELECT (SELECT max(wrote_at) FROM tools_toolcall WHERE service = wanted) FROM unnest(%s::text[]) wanted)
"""


@dataclass(frozen=True)
class Key:
    digest: bytes  # a hash, because the arguments are the user's words
    user_id: int
    seconds: float
    erasures: int


def _size(result: Result) -> int:
    return 500 + len(result.text) + len(str(result.data)) + sum(len(hit.memory.content) for hit in result.sources)


_results: TLRUCache[Key, Result] = TLRUCache(_CAPACITY, lambda key, _, now: now + key.seconds, getsizeof=_size)
_lock = threading.Lock()
_erasures: Counter[int | None] = Counter()  # how often each user's results were dropped, or with None everyone's
_sweeper: threading.Timer | None = None


def _erasures_of(user_id: int) -> int:
    return _erasures[user_id] + _erasures[None]


class Keys:
    """The keys of one batch. Create it before any call runs, so that a concurrent write invalidates them."""

    def __init__(self, caller: Caller, tools: Collection[RegisteredTool]) -> None:
        self._caller, self._erasures = caller, _erasures_of(caller.scope.user.pk)
        services = sorted({tool.entry.service for tool in tools if tool.is_external})
        with connection.cursor() as cursor:
            cursor.execute(_VERSIONS, [caller.scope.workspace_ids, services])
            self._writes, wrote = cursor.fetchone()
        self._wrote = dict(zip(services, wrote, strict=True))

    def of(self, tool: RegisteredTool, arguments: Arguments) -> Key:
        caller, user = self._caller, self._caller.scope.user
        if tool.is_external:
            state: list[object] = [self._wrote[tool.entry.service], tool.row.server and tool.row.server.updated_at]
        else:
            today = timezone.localdate(timezone=user.zone)
            state = [self._writes, caller.workspace, caller.question, caller.may_write, caller.strategy]
            state += [user.timezone, today]
        grants = sorted(map(repr, caller.scope.grants))
        whole = json.dumps(
            [user.pk, grants, caller.audience.shared, state, tool.row.pk, arguments], sort_keys=True, default=str
        )
        seconds = EXTERNAL_SECONDS if tool.is_external else SECONDS
        return Key(hashlib.blake2b(whole.encode(), digest_size=16).digest(), user.pk, seconds, self._erasures)


def get(key: Key) -> Result | None:
    with _lock:
        return _results.get(key)


def put(key: Key, result: Result) -> None:
    if result.degraded or _size(result) > _CAPACITY / 8:
        return
    with _lock:
        if key.erasures == _erasures_of(key.user_id):  # otherwise the result may hold what has just been forgotten
            _results[key] = result
            _schedule_sweep()


def _schedule_sweep() -> None:
    """Expires entries on a timer, so that even an idle process drops what another process has forgotten."""
    global _sweeper
    if _sweeper is None and _results:
        _sweeper = threading.Timer(EXTERNAL_SECONDS, _sweep)
        _sweeper.daemon = True
        _sweeper.start()


def _sweep() -> None:
    global _sweeper
    with _lock:
        _results.expire()
        _sweeper = None
        _schedule_sweep()


def drop(user_ids: Users) -> None:
    with _lock:
        _erasures.update([None] if user_ids is None else user_ids)
        _results.expire()
        for key in [key for key in _results if user_ids is None or key.user_id in user_ids]:
            _results.pop(key, None)
