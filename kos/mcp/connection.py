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
from kos.mcp.config import Access
from kos.mcp.discovery import MOST_TOOLS
from kos.tools.types import ServiceDown, ToolError

SECONDS_TO_OPEN = 60  # npx and uvx download a server when it first starts
_SECONDS_FOR_A_SIGN = 2
_SECONDS_TO_CLOSE = 8
_SIGNS_OF_SIZE = (transports.TOO_LARGE, "SSE stream failed")  # the SDK passes on only the words
_SIGNS_OF_NONSENSE = ("Failed to parse JSON response", "Failed to parse SSE message", "Unexpected content type")

# It logs a traceback, with the user's data, for failures that are reported here anyway.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


class Failed(ServiceDown):
    """`detail` is for the operator: it may name paths and addresses."""

    def __init__(self, message: str, detail: str) -> None:
        super().__init__(message)
        self.detail = detail


class Stale(Failed):
    """The connection was no longer good, and the request was not carried out."""


def _is_nonsense(error: Exception) -> bool:
    return isinstance(error, ValidationError) or str(error).startswith(_SIGNS_OF_NONSENSE)


class Connection:
    """The SDK's client must be opened and closed in one task, so a task holds it for as long as it lasts."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self._signs = transports.Signs()
        self._client: Client | None = None
        self._failure: Exception = TimeoutError()
        self._settled = asyncio.Event()
        self._idle = asyncio.Event()
        self._idle.set()
        self._users = 0
        self._is_in_doubt = False
        self.task = asyncio.create_task(self._hold())

    @property
    def has_ended(self) -> bool:
        return self._signs.ended.is_set()

    def end(self) -> None:
        """It closes once the calls under way are over."""
        self._signs.ended.set()

    async def call(self, name: str, arguments: Mapping[str, Any], seconds: float) -> types.CallToolResult:
        async with self._using(seconds) as client:
            return await client.call_tool(name, dict(arguments))

    async def list_tools(self, seconds: float) -> list[types.Tool]:
        tools: list[types.Tool] = []
        cursors: list[str | None] = [None]
        async with self._using(seconds) as client:
            while len(tools) <= MOST_TOOLS and len(cursors) <= MOST_TOOLS:
                page = await client.list_tools(cursor=cursors[-1])
                tools += page.tools
                if not page.next_cursor or page.next_cursor in cursors:
                    break
                cursors.append(page.next_cursor)
        return tools[: MOST_TOOLS + 1]  # one more, so that discovery can say that some were left out

    async def _hold(self) -> None:
        over = transports.over_stdio if self.access.command else transports.over_http
        client = Client(
            over(self.access, self._signs),
            client_info=types.Implementation(name="Recollect", version="1"),
            cache=None,
            validate_tool_results=False,  # it would list the tools first, and a model reads the result anyway
        )
        try:
            with anyio.CancelScope(deadline=anyio.current_time() + SECONDS_TO_OPEN) as clock:
                closing = asyncio.create_task(self._close_when_due(clock))
                async with client:
                    clock.deadline, self._client = float("inf"), client
                    self._settled.set()
                    await closing
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            self._failure = error
        finally:
            closing.cancel()
            self.end()
            self._settled.set()

    async def _close_when_due(self, clock: anyio.CancelScope) -> None:
        await self._signs.ended.wait()
        while self._users:
            await self._idle.wait()
        clock.deadline = anyio.current_time() + (_SECONDS_TO_CLOSE if self._client else 0)

    @asynccontextmanager
    async def _using(self, seconds: float) -> AsyncIterator[Client]:
        self._users += 1
        self._idle.clear()
        try:
            async with asyncio.timeout(seconds):
                yield await self._ready()
        except TimeoutError:
            self._is_in_doubt = True
            raise self._failed(f"it did not answer within {seconds:g} seconds") from None
        except asyncio.CancelledError:
            self._is_in_doubt = True
            raise
        except ToolError:
            raise
        except Exception as error:
            raise self._explained(error) from None
        finally:
            self._users -= 1
            if not self._users:
                self._idle.set()

    async def _ready(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise self._failed(self._cause(self._failure))
        if self._is_in_doubt:  # after a call that was given up: was it that tool, or is the whole server stuck?
            try:
                async with asyncio.timeout(_SECONDS_FOR_A_SIGN):
                    await self._client.list_tools()
            except (MCPError, TimeoutError):
                self.end()
                raise self._failed("it is stuck", Stale) from None
            self._is_in_doubt = False
        return self._client

    def _explained(self, error: Exception) -> ToolError:
        if isinstance(error, SessionNotFoundError):
            self.end()
            return self._failed("it lost the session", Stale)
        if self._signs.cause == transports.TOO_LARGE or any(sign in str(error) for sign in _SIGNS_OF_SIZE):
            return ToolError(f"The result from “{self.access.name}” was dropped: {transports.TOO_LARGE}.")
        if _is_nonsense(error):
            return self._failed(self._cause(error))
        is_broken = isinstance(error, ConnectionClosedError) or not isinstance(error, MCPError)
        if is_broken and not self.access.url:
            self.end()
        if isinstance(error, MCPError) and not is_broken and self._signs.status in range(200, 401):
            return ToolError(f"“{self.access.name}” refused the call: {self.access.hidden(str(error))[:1000]}")
        return self._failed(self._cause(error))

    def _cause(self, error: Exception) -> str:
        if self._signs.cause:
            return self._signs.cause
        if isinstance(error, TimeoutError):
            return f"it did not answer within {SECONDS_TO_OPEN} seconds"
        if isinstance(error, OSError):
            return f"its command could not be started ({error.strerror})"
        if isinstance(network := error.__cause__ or error, httpx2.HTTPError):
            return f"it could not be reached ({str(network) or type(network).__name__})"
        if self._signs.status >= 400:
            hint = {401: "; check its headers", 403: "; check its headers", 404: "; check its address"}
            return f"it answered with status {self._signs.status}{hint.get(self._signs.status, '')}"
        return "its answer is not MCP" if _is_nonsense(error) else str(error) or type(error).__name__

    def _failed(self, cause: str, kind: type[Failed] = Failed) -> Failed:
        cause = self.access.hidden(cause)[:300].rstrip(".")
        output = self.access.hidden(self._signs.output.decode(errors="replace")).strip()[-1500:]
        detail = f"{cause[0].upper()}{cause[1:]}." + (f" Its last output:\n{output}" if output else "")
        return kind(f"The MCP server “{self.access.name}” failed: {cause}.", detail)
