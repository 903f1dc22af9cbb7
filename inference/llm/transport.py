"""Pooled HTTP connections, and the `openai` clients that use them."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import httpx2

from core.cleaning import clean_text
from core.executors import run_sync
from inference.llm.errors import InvalidReply, ModelFailure

if TYPE_CHECKING:
    from inference.llm.sdk import Client

_MAX_RESPONSE_BYTES = 128 * 2**20
_async_clients: WeakKeyDictionary[asyncio.AbstractEventLoop, httpx2.AsyncClient] = WeakKeyDictionary()


@cache
def ssl_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def async_client() -> httpx2.AsyncClient:
    """The running event loop's connection pool."""
    loop = asyncio.get_running_loop()
    if loop not in _async_clients:
        _async_clients[loop] = httpx2.AsyncClient(
            verify=ssl_context(),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=60),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # servers on one host would share them
            event_hooks={"response": [_limit_size]},
        )
    return _async_clients[loop]


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream, self._size = stream, 0

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for block in self._stream:
            self._size += len(block)
            if self._size > _MAX_RESPONSE_BYTES:
                raise httpx2.DecodingError("The response is too large.")
            yield block

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _limit_size(response: httpx2.Response) -> None:
    """The SDK would buffer an event or an error of any size."""
    response.stream = _LimitedStream(response.stream)


@cache
def load_sdk() -> Callable[[str, str, httpx2.AsyncClient], "Client"]:
    from inference.llm.sdk import client

    ssl_context()
    return client


async def openai_client(base_url: str, key: str) -> "Client":
    if not load_sdk.cache_info().currsize:
        await asyncio.to_thread(load_sdk)  # or the import would block the event loop
    return load_sdk()(base_url, key, async_client())


def list_models(base_url: str, key: str, *, timeout: float) -> list[str]:
    async def fetch() -> Any:
        return await (await openai_client(base_url, key)).get_models(timeout)

    try:
        body = run_sync(fetch())
        return [clean_text(entry["id"]) for entry in (body if isinstance(body, list) else body["data"] or [])]
    except (InvalidReply, AttributeError, LookupError, TypeError):
        raise ModelFailure("the server's reply was not a list of models") from None


async def read_limited(response: httpx2.Response, limit: int) -> bytes | None:
    """Reads and closes a streamed response. None if its body exceeds `limit` bytes."""
    body = bytearray()
    async with aclosing(response):
        async for block in response.aiter_bytes():
            body += block
            if len(body) > limit:
                return None
    return bytes(body)
