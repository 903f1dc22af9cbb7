"""Runs each turn as a task of its own, which no disconnect can cancel, and lets edges follow it."""

import asyncio
import threading
import weakref
from collections.abc import AsyncGenerator, Coroutine
from contextlib import suppress
from contextvars import Context
from functools import cache

from chat.events import Event
from chat.pipeline import Handler
from chat.types import Ask
from core.redis import invalidation

_KEPT_SECONDS = 60  # after its end, for a client that was away just then
_resumable: dict[tuple[int, str], "Running"] = {}
_tasks: set[asyncio.Task[None]] = set()
_starting = threading.Lock()


@cache
def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="chat", daemon=True).start()
    return loop


def _loop() -> asyncio.AbstractEventLoop:
    """One for all turns, whoever calls, so that they share their connections to the model."""
    with _starting:
        return _start_loop()


def run_beside(work: Coroutine[None, None, None]) -> None:
    """As a task on the turns' loop, with a context of its own."""

    def start() -> None:
        task = asyncio.create_task(work)
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)

    _loop().call_soon_threadsafe(start, context=Context())


class Running:
    """May be used from any thread and any event loop."""

    def __init__(self, ask: Ask, request_id: str | None = None) -> None:
        self.events: list[Event] = []
        self._followers: set[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = set()
        self._handler = Handler(ask, self._emit)
        self._key = (ask.user.pk, request_id or "")
        if request_id:
            _resumable[self._key] = self
        run_beside(self._handler.run())

    @property
    def has_ended(self) -> bool:
        return bool(self.events) and self.events[-1].is_last

    def stop(self) -> None:
        """What was written so far is kept."""
        _loop().call_soon_threadsafe(self._handler.stop)

    async def follow(self, patience: float | None = None) -> AsyncGenerator[Event, None]:
        """Every event, from the first. After `patience` seconds without one, it gives one of the type `quiet`."""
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
                    async with asyncio.timeout(patience):
                        await news.wait()
                except TimeoutError:
                    yield Event("quiet")
        finally:
            self._followers.discard(follower)

    def _emit(self, event: Event) -> None:
        self.events.append(event)
        for loop, news in tuple(self._followers):
            with suppress(RuntimeError):  # its loop has closed
                loop.call_soon_threadsafe(news.set)
        if event.is_last and _resumable.get(self._key) is self:
            _loop().call_later(_KEPT_SECONDS, _expire, self._key, weakref.ref(self))


def _expire(key: tuple[int, str], ended: weakref.ref[Running]) -> None:
    if _resumable.get(key) is ended():  # the id may have been used again
        _resumable.pop(key, None)


def find(user_id: int, request_id: str) -> Running | None:
    if invalidation.may_be_stale():
        drop_ended([])
    return _resumable.get((user_id, request_id))


def drop_ended(_memory_ids: list[int]) -> None:
    """An eraser. The events of a turn hold its sources, and a client can read an ended one from the transcript."""
    for key, running in list(_resumable.items()):
        if running.has_ended:
            _resumable.pop(key, None)
