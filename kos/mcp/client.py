"""Kept connections to the servers, on an event loop of their own. Any thread and any loop may use them."""

import asyncio
import atexit
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from django.utils import timezone

from core.executors import Threads
from kos.mcp import discovery
from kos.mcp.config import Access, access_of
from kos.mcp.results import result_of
from kos.tools.models import McpServer
from kos.tools.types import Arguments, Result, ToolError

if TYPE_CHECKING:
    from kos.mcp.connection import Connection

logger = logging.getLogger(__name__)

SECONDS_TO_CHECK = 60
CHECK_EVERY = timedelta(minutes=5)
_SECONDS_BETWEEN_SWEEPS = 15
_threads = Threads(2, "mcp")
_kept: dict[int, "Connection"] = {}
_open: set["Connection"] = set()  # these, and those still closing
_starting = threading.Lock()
_T = TypeVar("_T")


@cache
def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="mcp", daemon=True).start()
    Context().run(asyncio.run_coroutine_threadsafe, _sweep_for_ever(), loop)
    atexit.register(close)
    return loop


def _submit(work: Coroutine[Any, Any, _T]) -> Future[_T]:
    with _starting:
        loop = _start_loop()
    return Context().run(asyncio.run_coroutine_threadsafe, work, loop)


async def call(server_id: int, remote_name: str, arguments: Arguments, seconds: float) -> Result:
    """Raises ToolError if the call is at fault, and ServiceDown if the server is."""
    return await asyncio.wrap_future(_submit(_call(server_id, remote_name, arguments, seconds)))


def examine(access: Access) -> tuple[list[Any] | None, str]:
    """Its tools, or what is wrong. Blocks. It leaves open only a connection that was open before."""
    return _submit(_examine(access)).result()


def close(server_id: int | None = None) -> None:
    """One server's connection in this process, or all. Blocks for a few seconds at most."""
    if _open:
        with suppress(TimeoutError):
            _submit(_close(server_id)).result(5)


def _connect(access: Access) -> "Connection":
    from kos.mcp.connection import Connection  # the SDK takes a second and tens of megabytes

    connection = Connection(access)
    _open.add(connection)
    connection.task.add_done_callback(lambda _: _open.discard(connection))
    return connection


def _current(access: Access) -> "Connection | None":
    connection = _kept.get(access.server_id)
    if connection and (connection.has_ended or connection.access != access):
        _kept.pop(access.server_id).end()
    return _kept.get(access.server_id)


async def _through_kept(access: Access, request: Callable[["Connection"], Awaitable[_T]]) -> _T:
    from kos.mcp.connection import Stale

    def kept() -> "Connection":
        return _current(access) or _kept.setdefault(access.server_id, _connect(access))

    with suppress(Stale):
        return await request(kept())
    return await request(kept())


def _rows(*server_ids: int) -> dict[int, McpServer]:
    return McpServer.objects.filter(enabled=True).in_bulk(server_ids)


async def _call(server_id: int, name: str, arguments: Arguments, seconds: float) -> Result:
    server = (await _threads(_rows, server_id)).get(server_id)
    if server is None:
        raise ToolError("This tool's MCP server was removed or switched off.")
    return result_of(await _through_kept(access_of(server), lambda each: each.call(name, arguments, seconds)))


async def _examine(access: Access) -> tuple[list[Any] | None, str]:
    passing = None if _current(access) else _connect(access)
    try:
        if passing:
            return await passing.list_tools(SECONDS_TO_CHECK), ""
        return await _through_kept(access, lambda each: each.list_tools(SECONDS_TO_CHECK)), ""
    except ToolError as error:
        return None, getattr(error, "detail", str(error))
    finally:
        if passing:
            passing.end()
            await asyncio.wait([passing.task])


async def _close(server_id: int | None) -> None:
    closing = [each for each in _open if server_id in (None, each.access.server_id)]
    for connection in closing:
        _kept.pop(connection.access.server_id, None)
        connection.end()
    await asyncio.gather(*(each.task for each in closing), return_exceptions=True)


async def _sweep() -> None:
    """Another process may have changed a row. A server that is kept here is also checked here, a little before the
    worker would start a second copy of it to do so.
    """
    kept = dict(_kept)
    rows = await _threads(_rows, *kept)
    for server_id, connection in kept.items():
        if server_id not in rows or access_of(rows[server_id]) != connection.access:
            connection.end()
        if connection.has_ended and _kept.get(server_id) is connection:
            del _kept[server_id]
    for server in rows.values():
        is_due = not server.checked_at or timezone.now() - server.checked_at > CHECK_EVERY * 0.8
        if is_due and _current(access := access_of(server)):
            tools, error = await _examine(access)
            await _threads(discovery.record, access, tools=tools, error=error)


async def _sweep_for_ever() -> None:
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_SWEEPS)
        try:
            if _kept:
                await _sweep()
        except Exception as error:  # the database may be away for a moment
            logger.warning("The MCP connections could not be looked over: %s", error)
