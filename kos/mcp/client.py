"""Persistent connections to MCP servers. They live on the background loop, and any thread or loop may use them."""

import asyncio
import atexit
import json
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

from core import executors
from core.cleaning import clean_json, clean_text
from kos.mcp import discovery
from kos.mcp.config import ServerConfig, config_of
from kos.tools.models import McpServer
from kos.tools.types import Arguments, Result, ToolError

if TYPE_CHECKING:
    from kos.mcp.connection import Connection

logger = logging.getLogger(__name__)

SECONDS_TO_CHECK = 60
CHECK_EVERY = timedelta(minutes=5)
_SECONDS_BETWEEN_SWEEPS = 15
_MAX_RESULT = 100_000  # characters
_persistent: dict[int, "Connection"] = {}
_open: set["Connection"] = set()  # also temporary ones, and those still closing
_starting = threading.Lock()
_T = TypeVar("_T")


@cache
def _start_sweeping() -> None:
    Context().run(asyncio.run_coroutine_threadsafe, _sweep_forever(), executors.background_loop())
    atexit.register(close)


def _submit(work: Coroutine[Any, Any, _T]) -> Future[_T]:
    """In an empty context, so that a connection does not keep the context of the request that opened it."""
    with _starting:
        _start_sweeping()
    return Context().run(asyncio.run_coroutine_threadsafe, work, executors.background_loop())


async def call(server_id: int, remote_name: str, arguments: Arguments, seconds: float) -> Result:
    """Raises ToolError if the call is at fault, and ServiceDown if the server is."""
    return await asyncio.wrap_future(_submit(_call(server_id, remote_name, arguments, seconds)))


def list_tools(access: ServerConfig) -> tuple[list[Any] | None, str]:
    """The server's tools, or an error message. Blocks. A connection that it has to open is closed again."""
    return _submit(_list_tools(access)).result()


def close(server_id: int | None = None) -> None:
    """Closes this process's connection to one server, or to all. Blocks for a few seconds at most."""
    if _open:
        with suppress(TimeoutError):
            _submit(_close(server_id)).result(5)


def _connect(access: ServerConfig) -> "Connection":
    from kos.mcp.connection import Connection  # importing the SDK takes a second and tens of megabytes

    connection = Connection(access)
    _open.add(connection)
    connection.task.add_done_callback(lambda _: _open.discard(connection))
    return connection


def _current(access: ServerConfig) -> "Connection | None":
    connection = _persistent.get(access.server_id)
    if connection and (connection.has_ended or connection.access != access):
        _persistent.pop(access.server_id).end()
    return _persistent.get(access.server_id)


async def _request(access: ServerConfig, request: Callable[["Connection"], Awaitable[_T]]) -> _T:
    from kos.mcp.connection import Stale

    def connection() -> "Connection":
        return _current(access) or _persistent.setdefault(access.server_id, _connect(access))

    with suppress(Stale):
        return await request(connection())
    return await request(connection())


def _enabled_servers(*server_ids: int) -> dict[int, McpServer]:
    return McpServer.objects.filter(enabled=True).in_bulk(server_ids)


def _text_of(block: Any) -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"{block.name}: {block.uri}"
    if block.type == "resource":
        return getattr(block.resource, "text", None) or f"(A file that cannot be shown: {block.resource.uri})"
    return f"(It also gave {block.type} data, which cannot be shown.)"


def _to_result(answer: Any) -> Result:
    structured = "" if answer.structured_content is None else json.dumps(answer.structured_content, ensure_ascii=False)
    text = clean_text("\n\n".join(map(_text_of, answer.content)) or structured)
    if answer.is_error:
        raise ToolError(text[:2000] or "The tool failed, and did not say why.")
    if len(text) > _MAX_RESULT:
        text = f"{text[:_MAX_RESULT]}\n\n(Cut after {_MAX_RESULT:,} of {len(text):,} characters.)"
    has_data = isinstance(answer.structured_content, dict) and len(structured) <= _MAX_RESULT
    return Result(text or "Done.", clean_json(answer.structured_content, 256) if has_data else {})


async def _call(server_id: int, name: str, arguments: Arguments, seconds: float) -> Result:
    server = (await executors.run(_enabled_servers, server_id)).get(server_id)
    if server is None:
        raise ToolError("This tool's MCP server was removed or switched off.")
    return _to_result(await _request(config_of(server), lambda each: each.call(name, arguments, seconds)))


async def _list_tools(access: ServerConfig) -> tuple[list[Any] | None, str]:
    temporary = None if _current(access) else _connect(access)
    try:
        if temporary:
            return await temporary.list_tools(SECONDS_TO_CHECK), ""
        return await _request(access, lambda each: each.list_tools(SECONDS_TO_CHECK)), ""
    except ToolError as error:
        return None, getattr(error, "detail", str(error))
    finally:
        if temporary:
            temporary.end()
            await asyncio.wait([temporary.task])


async def _close(server_id: int | None) -> None:
    closing = [each for each in _open if server_id in (None, each.access.server_id)]
    for connection in closing:
        _persistent.pop(connection.access.server_id, None)
        connection.end()
    await asyncio.gather(*(each.task for each in closing), return_exceptions=True)


async def _sweep() -> None:
    """Closes connections whose row another process has changed, and checks the health of connected servers.

    The check comes a little before the worker's, which would have to start a second copy of the server.
    """
    connected = dict(_persistent)
    rows = await executors.run(_enabled_servers, *connected)
    for server_id, connection in connected.items():
        if server_id not in rows or config_of(rows[server_id]) != connection.access:
            connection.end()
        if connection.has_ended and _persistent.get(server_id) is connection:
            del _persistent[server_id]
    for server in rows.values():
        is_due = not server.checked_at or timezone.now() - server.checked_at > CHECK_EVERY * 0.8
        if is_due and _current(access := config_of(server)):
            tools, error = await _list_tools(access)
            await executors.run(discovery.record, access, tools=tools, error=error)


async def _sweep_forever() -> None:
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_SWEEPS)
        try:
            if _persistent:
                await _sweep()
        except Exception as error:  # the database may be down for a moment
            logger.warning("The MCP connections could not be checked: %s", error)
