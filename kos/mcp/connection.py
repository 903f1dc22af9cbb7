"""One connection to one server. Importing this loads the SDK."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from kos.mcp import transports
from kos.mcp.config import ServerConfig
from kos.mcp.discovery import MAX_TOOLS
from kos.tools.types import ServiceDown, ToolError

SECONDS_TO_OPEN = 60  # npx and uvx download a server when it first starts
_PROBE_SECONDS = 2
_SECONDS_TO_CLOSE = 8
_TOO_LARGE_ERRORS = (transports.TOO_LARGE, "SSE stream failed")  # the SDK keeps only the error's text
_PARSE_ERRORS = ("Failed to parse JSON response", "Failed to parse SSE message", "Unexpected content type")

# The SDK logs a traceback, with the user's data, for failures that are reported here anyway.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


class Failed(ServiceDown):
    """`detail` is for the operator: it may name paths and addresses."""

    def __init__(self, message: str, detail: str) -> None:
        super().__init__(message)
        self.detail = detail


class Stale(Failed):
    """The connection was no longer good, and the request was not carried out."""


def _is_parse_error(error: Exception) -> bool:
    return isinstance(error, ValidationError) or str(error).startswith(_PARSE_ERRORS)


class Connection:
    """The SDK's client must be opened and closed in one task, so each connection has a task that holds it."""

    def __init__(self, access: ServerConfig) -> None:
        self.access = access
        self._diagnostics = transports.Diagnostics()
        self._client: Client | None = None
        self._failure: Exception = TimeoutError()
        self._opened_or_failed = asyncio.Event()
        self._idle = asyncio.Event()
        self._idle.set()
        self._users = 0
        self._needs_probe = False
        self.task = asyncio.create_task(self._hold())

    @property
    def has_ended(self) -> bool:
        return self._diagnostics.ended.is_set()

    def end(self) -> None:
        """The connection closes once the running calls have finished."""
        self._diagnostics.ended.set()

    async def call(self, name: str, arguments: Mapping[str, Any], seconds: float) -> types.CallToolResult:
        async with self._using(seconds) as client:
            return await client.call_tool(name, dict(arguments))

    async def list_tools(self, seconds: float) -> list[types.Tool]:
        tools: list[types.Tool] = []
        cursors: list[str | None] = [None]
        async with self._using(seconds) as client:
            while len(tools) <= MAX_TOOLS and len(cursors) <= MAX_TOOLS:
                page = await client.list_tools(cursor=cursors[-1])
                tools += page.tools
                if not page.next_cursor or page.next_cursor in cursors:
                    break
                cursors.append(page.next_cursor)
        return tools[: MAX_TOOLS + 1]  # one more, so that discovery can say that some were left out

    async def _hold(self) -> None:
        transport = transports.over_stdio if self.access.command else transports.over_http
        client = Client(
            transport(self.access, self._diagnostics),
            client_info=types.Implementation(name="Recollect", version="1"),
            cache=None,
            validate_tool_results=False,  # validating would list the tools first, and a model reads the result anyway
        )
        try:
            with anyio.CancelScope(deadline=anyio.current_time() + SECONDS_TO_OPEN) as scope:
                closing = asyncio.create_task(self._close_when_due(scope))
                async with client:
                    scope.deadline, self._client = float("inf"), client
                    self._opened_or_failed.set()
                    await closing
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            self._failure = error
        finally:
            closing.cancel()
            self.end()
            self._opened_or_failed.set()

    async def _close_when_due(self, scope: anyio.CancelScope) -> None:
        await self._diagnostics.ended.wait()
        while self._users:
            await self._idle.wait()
        scope.deadline = anyio.current_time() + (_SECONDS_TO_CLOSE if self._client else 0)

    @asynccontextmanager
    async def _using(self, seconds: float) -> AsyncIterator[Client]:
        self._users += 1
        self._idle.clear()
        try:
            async with asyncio.timeout(seconds):
                yield await self._ready()
        except TimeoutError:
            self._needs_probe = True
            raise self._failed(f"it did not answer within {seconds:g} seconds") from None
        except asyncio.CancelledError:
            self._needs_probe = True
            raise
        except ToolError:
            raise
        except Exception as error:
            raise self._as_tool_error(error) from None
        finally:
            self._users -= 1
            if not self._users:
                self._idle.set()

    async def _ready(self) -> Client:
        await self._opened_or_failed.wait()
        if self._client is None:
            raise self._failed(self._cause(self._failure))
        if self._needs_probe:  # a call was abandoned, so check whether the whole server is stuck
            try:
                async with asyncio.timeout(_PROBE_SECONDS):
                    await self._client.list_tools()
            except (MCPError, TimeoutError):
                self.end()
                raise self._failed("it is stuck", Stale) from None
            self._needs_probe = False
        return self._client

    def _as_tool_error(self, error: Exception) -> ToolError:
        if isinstance(error, SessionNotFoundError):
            self.end()
            return self._failed("it lost the session", Stale)
        if self._diagnostics.cause == transports.TOO_LARGE or any(text in str(error) for text in _TOO_LARGE_ERRORS):
            return ToolError(f"The result from “{self.access.name}” was dropped: {transports.TOO_LARGE}.")
        if _is_parse_error(error):
            return self._failed(self._cause(error))
        is_broken = isinstance(error, ConnectionClosedError) or not isinstance(error, MCPError)
        if is_broken and not self.access.url:
            self.end()
        if isinstance(error, MCPError) and not is_broken and self._diagnostics.status in range(200, 401):
            return ToolError(f"“{self.access.name}” refused the call: {self.access.redact(str(error))[:1000]}")
        return self._failed(self._cause(error))

    def _cause(self, error: Exception) -> str:
        if self._diagnostics.cause:
            return self._diagnostics.cause
        if isinstance(error, TimeoutError):
            return f"it did not answer within {SECONDS_TO_OPEN} seconds"
        if isinstance(error, OSError):
            return f"its command could not be started ({error.strerror})"
        if isinstance(network := error.__cause__ or error, httpx2.HTTPError):
            return f"it could not be reached ({str(network) or type(network).__name__})"
        if self._diagnostics.status >= 400:
            hint = {401: "; check its headers", 403: "; check its headers", 404: "; check its address"}
            return f"it answered with status {self._diagnostics.status}{hint.get(self._diagnostics.status, '')}"
        return "its answer is not MCP" if _is_parse_error(error) else str(error) or type(error).__name__

    def _failed(self, cause: str, kind: type[Failed] = Failed) -> Failed:
        cause = self.access.redact(cause)[:300].rstrip(".")
        output = self.access.redact(self._diagnostics.output.decode(errors="replace")).strip()[-1500:]
        detail = f"{cause[0].upper()}{cause[1:]}." + (f" Its last output:\n{output}" if output else "")
        return kind(f"The MCP server “{self.access.name}” failed: {cause}.", detail)
