"""What a request is told when it is past its share or a deadline, or has lost a race with a deletion."""

import threading
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

import prometheus_client
from psycopg import errors
from rest_framework.exceptions import APIException

SHARE = 64  # requests that one user may have under way, and chat turns too
_LOCK_WAITERS = 12  # of the 18 threads in core.executors
_PLACE_SECONDS = 1
_refusals = prometheus_client.Counter("recollect_refusals", "Requests and turns that were past their user's share.")


class Overload(APIException):
    """Worth trying again after `wait` seconds, and no sign that a service is down."""

    wait = 2


class TooMany(Overload):
    status_code = 429
    default_code = "too_many_requests"
    default_detail = f"You have too many requests under way: the limit is {SHARE} at once. Try again in a moment."


class Locked(Overload):
    status_code = 409
    default_code = "workspace_busy"
    default_detail = "Another change to this workspace is taking a long time. Try again in a moment."


class Deleted(Overload):
    status_code = 409
    default_code = "deleted_meanwhile"
    default_detail = "The workspace, or something else that this needs, was deleted just now, so nothing was stored."


class Late(Overload):
    status_code = 503
    default_code = "overloaded"
    default_detail = "Recollect is too busy to finish that in time. Try again in a moment."


def overload_of(error: BaseException) -> Overload | None:
    """The error itself, or what PostgreSQL's error stands for."""
    if isinstance(error.__cause__, errors.LockNotAvailable | errors.DeadlockDetected):
        return Locked()
    if isinstance(error.__cause__, errors.QueryCanceled):
        return Late()
    if isinstance(error.__cause__, errors.ForeignKeyViolation):
        return Deleted()
    return error if isinstance(error, Overload) else None


class Shares:
    """Counts what each user has under way in this process."""

    def __init__(self) -> None:
        self._held: Counter[Hashable] = Counter()
        self._lock = threading.Lock()

    def take(self, user: Hashable, limit: int = SHARE) -> None:
        with self._lock:
            if self._held[user] >= limit:
                _refusals.inc()
                raise TooMany
            self._held[user] += 1

    def give_back(self, user: Hashable) -> None:
        with self._lock:
            self._held[user] -= 1
            if not self._held[user]:
                del self._held[user]


_places: WeakValueDictionary[int, threading.Semaphore] = WeakValueDictionary()
_places_lock = threading.Lock()


@contextmanager
def waiting_for_lock(workspace_id: int) -> Iterator[None]:
    """Keeps the many writers of one shared workspace from taking every thread and connection while it is locked."""
    with _places_lock:
        places = _places.setdefault(workspace_id, threading.Semaphore(_LOCK_WAITERS))
    if not places.acquire(timeout=_PLACE_SECONDS):
        raise Locked
    try:
        yield
    finally:
        places.release()
