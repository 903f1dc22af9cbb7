"""Runs synchronous code for a coroutine, which holds a database connection only while it is in here."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import ParamSpec, TypeVar

from django.db import connection

_QUEUE_PATIENCE = 4  # times the seconds for the work itself
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Threads:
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
        """Raises TimeoutError. The clock starts with the work, so that a burst of turns is slow but not forgetful."""
        loop, began = asyncio.get_running_loop(), asyncio.Event()

        def begin() -> _Result:
            loop.call_soon_threadsafe(began.set)
            return function(*args)

        result = self(begin)
        try:
            async with asyncio.timeout(_QUEUE_PATIENCE * seconds):
                await began.wait()
            async with asyncio.timeout(seconds):
                return await result
        finally:
            result.cancel()
