"""The stdio and HTTP transports, each with a limit on the size of what a server may send."""

import asyncio
import json
import os
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from core.cleaning import clean_json
from inference.llm import transport
from kos.mcp.config import ServerConfig

MAX_MESSAGE_BYTES = 8 * 2**20  # one message
TOO_LARGE = f"it sent more than {MAX_MESSAGE_BYTES // 2**20} MB at once"
_STRAY_LINES = 1000  # in a row; a few are usual, from servers that log to stdout
_KEPT_OUTPUT = 4000
_SECONDS_TO_EXIT = 1
# A watchdog that stops the server's process group when its own stdin closes, which happens even on SIGKILL.
_WATCHDOG = 'read _; kill -s TERM -- "-$0" && sleep 2 && kill -s KILL -- "-$0"'


@dataclass
class Diagnostics:
    """What a transport saw, to explain a failure with."""

    ended: asyncio.Event = field(default_factory=asyncio.Event)
    cause: str = ""
    output: bytes = b""  # the end of stderr, and of stray lines on stdout
    status: int = 200  # of the latest POST

    def note(self, output: bytes) -> None:
        self.output = (self.output + output)[-_KEPT_OUTPUT:]


@asynccontextmanager
async def over_stdio(access: ServerConfig, diagnostics: Diagnostics) -> AsyncIterator[Any]:
    """Replaces the SDK's, which reads lines of any length, and whose server may outlive a killed parent."""
    pipe, devnull = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    server = await asyncio.create_subprocess_exec(
        *map(os.path.expanduser, shlex.split(access.command)),
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=get_default_environment() | access.secrets,
        cwd=Path.home() if Path.home().is_dir() else "/",
        limit=MAX_MESSAGE_BYTES,
        start_new_session=True,
    )
    watchdog = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _WATCHDOG, str(server.pid)),
        stdin=pipe,
        stdout=devnull,
        stderr=devnull,
        env=get_default_environment(),
        start_new_session=True,
    )
    assert server.stdin and watchdog.stdin
    arriving, incoming = anyio.create_memory_object_stream[Any]()
    outgoing, leaving = anyio.create_memory_object_stream[Any]()
    pumps = [
        *map(
            asyncio.create_task,
            (_read(server, arriving, diagnostics), _write(server, leaving), _log(server, diagnostics)),
        )
    ]
    try:
        yield incoming, outgoing
    finally:
        for stream in (incoming, outgoing):
            stream.close()
        server.stdin.close()
        with anyio.CancelScope(shield=True):
            try:
                await _wait_for_exit(server, _SECONDS_TO_EXIT)
            finally:
                watchdog.stdin.close()
            await _wait_for_exit(server, 3)
        for pump in pumps:
            pump.cancel()


async def _wait_for_exit(server: asyncio.subprocess.Process, seconds: float) -> None:
    """Not `wait`, which also waits for pipes that the server's children may hold."""
    with anyio.move_on_after(seconds):
        while server.returncode is None:
            await asyncio.sleep(0.01)


def _parsed(line: bytes) -> SessionMessage | None:
    try:
        message = clean_json(json.loads(line.decode(errors="replace")), 200)
        return SessionMessage(jsonrpc_message_adapter.validate_python(message, by_name=False))
    except (RecursionError, ValueError):
        return None


async def _read(server: asyncio.subprocess.Process, arriving: Any, diagnostics: Diagnostics) -> None:
    assert server.stdout
    stray = 0
    with arriving, suppress(anyio.BrokenResourceError):
        try:
            while stray < _STRAY_LINES and (line := await server.stdout.readline()):
                if message := _parsed(line):
                    stray = 0
                    await arriving.send(message)
                else:
                    stray += 1
                    diagnostics.note(line)
        except ValueError:
            diagnostics.cause = TOO_LARGE
        else:
            if stray < _STRAY_LINES:
                await _wait_for_exit(server, _SECONDS_TO_EXIT)  # to get its exit status and last output
            stopped = (
                "it closed its output" if server.returncode is None else f"it ended with status {server.returncode}"
            )
            diagnostics.cause = stopped if stray < _STRAY_LINES else "what it prints is not MCP"
        diagnostics.ended.set()


async def _write(server: asyncio.subprocess.Process, leaving: Any) -> None:
    assert server.stdin
    with leaving:
        async for each in leaving:
            with suppress(OSError):  # _read reports the cause
                server.stdin.write(f"{each.message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode())
                await server.stdin.drain()


async def _log(server: asyncio.subprocess.Process, diagnostics: Diagnostics) -> None:
    assert server.stderr
    while output := await server.stderr.read(2**16):
        diagnostics.note(output)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for block in self._stream:
            size += len(block)
            if size > MAX_MESSAGE_BYTES:
                raise httpx2.StreamError(TOO_LARGE)
            yield block

    async def aclose(self) -> None:
        await self._stream.aclose()


@asynccontextmanager
async def over_http(access: ServerConfig, diagnostics: Diagnostics) -> AsyncIterator[Any]:
    async def watch(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            diagnostics.status = response.status_code
        if not response.headers.get("Content-Type", "").lower().startswith("text/event-stream"):
            response.stream = _Bounded(response.stream)

    async with (
        httpx2.AsyncClient(
            headers={"User-Agent": "Recollect", "Accept-Encoding": "identity", **access.secrets},
            verify=transport.ssl_context(),
            timeout=httpx2.Timeout(5, read=None, write=30),  # each call has its own timeout
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=60),
            event_hooks={"response": [watch]},
        ) as http,
        streamable_http_client(
            access.url, http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams
