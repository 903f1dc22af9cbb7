"""Runs each turn as a task of its own, which no disconnect can cancel, and lets clients follow its events."""

import asyncio
import weakref
from collections.abc import AsyncGenerator, Collection, Coroutine
from contextlib import suppress
from contextvars import Context

from chat.events import Event
from chat.pipeline import run_turn
from chat.types import ChatRequest
from core.executors import background_loop
from core.overload import Shares
from core.redis import invalidation

_KEPT_SECONDS = 60  # how long an ended turn can be resumed
_resumable: dict[tuple[int, str], "RunningTurn"] = {}
_shares = Shares()
_tasks: set[asyncio.Task[None]] = set()


def run_in_background(work: Coroutine[None, None, None]) -> None:
    """Starts a task on the background loop, with an empty context."""

    def start() -> None:
        task = asyncio.create_task(work)
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)

    background_loop().call_soon_threadsafe(start, context=Context())


class RunningTurn:
    """A turn in progress. It may be used from any thread and any event loop."""

    def __init__(self, request: ChatRequest, request_id: str | None = None) -> None:
        """Raises TooMany if the user has their share of turns running."""
        _shares.take(request.user.pk)
        self.events: list[Event] = []
        self._followers: set[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = set()
        self._stop = asyncio.Event()
        self._key = (request.user.pk, request_id or "")
        if request_id:
            _resumable[self._key] = self
        run_in_background(run_turn(request, self._emit, self._stop))

    @property
    def has_ended(self) -> bool:
        return bool(self.events) and self.events[-1].is_last

    def stop(self) -> None:
        """What was written so far is kept."""
        background_loop().call_soon_threadsafe(self._stop.set)

    async def follow(self, timeout: float | None = None) -> AsyncGenerator[Event, None]:
        """Every event, from the first. After `timeout` seconds without one, it gives one of the type `quiet`."""
        news = asyncio.Event()
        follower = (asyncio.get_running_loop(), news)
        self._followers.add(follower)
        try:
            seen = 0
            while True:
                news.clear()
                for event in self.events[seen:]:
                    seen += 1
                    yield event
                    if event.is_last:
                        return
                try:
                    async with asyncio.timeout(timeout):
                        await news.wait()
                except TimeoutError:
                    yield Event("quiet")
        finally:
            self._followers.discard(follower)

    def _emit(self, event: Event) -> None:
        if event.is_last:
            _shares.give_back(self._key[0])
        self.events.append(event)
        for loop, news in tuple(self._followers):
            with suppress(RuntimeError):  # its loop has closed
                loop.call_soon_threadsafe(news.set)
        if event.is_last and _resumable.get(self._key) is self:
            background_loop().call_later(_KEPT_SECONDS, _expire, self._key, weakref.ref(self))


def _expire(key: tuple[int, str], ended: weakref.ref[RunningTurn]) -> None:
    if _resumable.get(key) is ended():  # the id may have been used again
        _resumable.pop(key, None)


def find(user_id: int, request_id: str) -> RunningTurn | None:
    if invalidation.may_be_stale():
        drop_ended([user_id])
    return _resumable.get((user_id, request_id))


def drop_ended(user_ids: Collection[int] | None = None) -> None:
    """Called on forgetting, since a turn's events quote its sources. Clients can still read the transcript."""
    for key, running in list(_resumable.items()):
        if running.has_ended and (user_ids is None or key[0] in user_ids):
            _resumable.pop(key, None)
