"""The threads on which a server does its synchronous work, shared fairly between users, and its background event loop.

Work needs a slot. Each user has a queue and at most a few slots, and a free slot goes to whoever has the fewest. So
work that is slow, or waits for a lock, holds up only its own user. A slot stands for a database connection too.
"""

import asyncio
import threading
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ParamSpec, TypeVar

import prometheus_client
from django.db import connection

from core.overload import Late

SLOTS = 18  # the connection pool has two more, for /health and /metrics
_PER_USER = 3
_SPARE = 6  # once this many are taken, the rest are kept for users who have none
_QUEUE_SECONDS = 60
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

user: ContextVar[Hashable] = ContextVar("user", default=None)  # whose queue work joins; never used to grant access
_clock: ContextVar[asyncio.Timeout | None] = ContextVar("clock", default=None)
_queues: dict[Hashable, deque["_Slot"]] = {}  # whoever was served last is last
_taken: Counter[Hashable] = Counter()
_lock = threading.Lock()
_thread = threading.local()
_threads = ThreadPoolExecutor(10_000, thread_name_prefix="work")  # started on demand; the slots bound their work
_waited = prometheus_client.Counter("recollect_work_waited_seconds", "Time that steps of requests waited for a slot.")


class _Slot(Future[None]):
    """A place in the current user's queue. It is done when its turn has come."""

    def __init__(self) -> None:
        super().__init__()
        self.user, self.queued_at, self.is_taken = user.get(), time.monotonic(), False
        with _lock:
            _queues.setdefault(self.user, deque()).append(self)
        _hand_out()

    def release(self) -> None:
        """Or leaves the queue. Safe to repeat."""
        self.cancel()
        with _lock:
            if self.is_taken:
                self.is_taken = False
                _taken[self.user] -= 1
                if not _taken[self.user]:
                    del _taken[self.user]
        _hand_out()


def _hand_out() -> None:
    while slot := _next_slot():
        slot.set_result(None)


def _next_slot() -> _Slot | None:
    with _lock:
        while _queues:
            whose = min(_queues, key=_taken.__getitem__)
            if _taken[whose] >= _PER_USER or _taken.total() >= (_SPARE if _taken[whose] else SLOTS):
                break
            queue = _queues.pop(whose)
            slot = queue.popleft()
            if queue:
                _queues[whose] = queue
            if slot.set_running_or_notify_cancel():
                slot.is_taken = True
                _taken[whose] += 1
                return slot
    return None


async def run(function: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
    """Like `asyncio.to_thread`. Cancelling drops work that is still queued. Raises Late if the queue is too slow."""
    slot = _Slot()
    try:
        if not slot.done():
            await _wait_for(slot)
        work = _threads.submit(copy_context().run, _work, slot, partial(function, *args, **kwargs))
    except BaseException:
        slot.release()
        raise
    work.add_done_callback(lambda _: slot.release())  # it may be cancelled before it begins
    return await asyncio.wrap_future(work)


@asynccontextmanager
async def timeout(seconds: float) -> AsyncIterator[None]:
    """Like `asyncio.timeout`, but time in the queue does not count."""
    async with asyncio.timeout(seconds) as clock:
        token = _clock.set(clock)
        try:
            yield
        finally:
            _clock.reset(token)


async def _wait_for(slot: _Slot) -> None:
    def set_clock(when: float | None) -> None:
        if clock and due:
            with suppress(RuntimeError):  # its block has ended, and this task has outlived it
                clock.reschedule(when)

    clock = _clock.get()
    due = clock.when() if clock else None
    set_clock(None)
    try:
        await asyncio.wait([asyncio.wrap_future(slot)], timeout=_QUEUE_SECONDS)
    finally:
        _waited.inc(waited := time.monotonic() - slot.queued_at)
        set_clock(due and due + waited)
    if not slot.done():
        raise Late


def _work(slot: _Slot, function: Callable[[], _Result]) -> _Result:
    _thread.slot = slot
    _clock.set(None)  # it belongs to the caller's event loop
    try:
        return function()
    finally:
        try:
            connection.close()
        finally:
            _thread.slot.release()


@contextmanager
def waiting() -> Iterator[None]:
    """Gives up this thread's slot and connection while it waits for something else. A transaction keeps both."""
    slot = getattr(_thread, "slot", None)
    if not connection.in_atomic_block:
        connection.close()
    if slot is None or connection.in_atomic_block:
        yield
        return
    slot.release()
    try:
        yield
    finally:
        _thread.slot = _Slot()
        try:
            _thread.slot.result(_QUEUE_SECONDS)
        except TimeoutError:
            raise Late from None


def run_sync(coroutine: Coroutine[Any, Any, _Result]) -> _Result:
    """For synchronous callers. The coroutine must have deadlines of its own."""
    with waiting():
        return asyncio.run_coroutine_threadsafe(coroutine, background_loop()).result()


@dataclass(frozen=True)
class Load:
    running: int
    queued: int
    longest_wait: float  # seconds


def load() -> Load:
    with _lock:
        queued = [slot.queued_at for queue in _queues.values() for slot in queue if not slot.cancelled()]
        return Load(_taken.total(), len(queued), time.monotonic() - min(queued) if queued else 0.0)


@cache
def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="background-loop", daemon=True).start()
    return loop


def background_loop() -> asyncio.AbstractEventLoop:
    """For coroutines that outlive a request or share connections: chat turns, model calls and MCP sessions."""
    with _lock:
        return _start_loop()
