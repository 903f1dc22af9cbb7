"""The process's shared thread pools, and its background event loop.

A coroutine holds a database connection only while one of its functions runs in a pool. No function may wait for other
work in its own pool.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import ParamSpec, TypeVar

from django.db import connection

_QUEUE_TIMEOUT_FACTOR = 4  # a function may wait for a thread this many times as long as it may run
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Threads:
    """A thread pool for coroutines. Like `asyncio.to_thread`, it runs a function in a copy of the caller's context."""

    def __init__(self, count: int, name: str) -> None:
        self._executor = ThreadPoolExecutor(count, thread_name_prefix=name)

    def __call__(
        self, function: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> asyncio.Future[_Result]:
        def call() -> _Result:
            try:
                return function(*args, **kwargs)
            finally:
                connection.close()

        return asyncio.wrap_future(self._executor.submit(copy_context().run, call))

    async def within(self, seconds: float, function: Callable[..., _Result], *args: object) -> _Result:
        """Raises TimeoutError. The time counts from when the function starts, so a burst of calls only queues."""
        loop, began = asyncio.get_running_loop(), asyncio.Event()

        def begin() -> _Result:
            loop.call_soon_threadsafe(began.set)
            return function(*args)

        result = self(begin)
        try:
            async with asyncio.timeout(_QUEUE_TIMEOUT_FACTOR * seconds):
                await began.wait()
            async with asyncio.timeout(seconds):
                return await result
        finally:
            result.cancel()


# Separate pools, so that a stuck search or a long paste never keeps a message from being stored.
database = Threads(4, "database")  # short queries and writes
search = Threads(4, "search")  # routing and retrieval
indexing = Threads(2, "indexing")  # embeds texts of any length
blocking = Threads(40, "blocking")  # work that releases its database connection while it waits for a language model

_loop_lock = threading.Lock()


@cache
def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="background-loop", daemon=True).start()
    return loop


def background_loop() -> asyncio.AbstractEventLoop:
    """For coroutines that outlive a request or share connections: chat turns, model calls and MCP sessions."""
    with _loop_lock:
        return _start_loop()
