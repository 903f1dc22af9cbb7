"""HTTP to model servers: kept-alive connections, and failures in plain words.

Plain JSON over the OpenAI SDK's own HTTP library. The SDK itself would retry a timeout, and read headers for every
server from the environment.
"""

import asyncio
import json
import re
import ssl
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import httpx2

from core.cleaning import clean_text
from inference.llm.errors import ModelFailure

_LONGEST_DETAIL = 300
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=60)
_async_clients: WeakKeyDictionary[asyncio.AbstractEventLoop, httpx2.AsyncClient] = WeakKeyDictionary()


@cache
def trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


@cache
def client() -> httpx2.Client:
    return httpx2.Client(verify=trust(), limits=_LIMITS, follow_redirects=True)


def async_client() -> httpx2.AsyncClient:
    loop = asyncio.get_running_loop()
    if loop not in _async_clients:
        _async_clients[loop] = httpx2.AsyncClient(verify=trust(), limits=_LIMITS, follow_redirects=True)
    return _async_clients[loop]


def request(url: str, key: str, body: dict[str, Any] | None, timeout: float) -> httpx2.Request:
    if not (key.isascii() and key.isprintable()):
        raise ModelFailure("the language model's key holds characters that no key has")
    return httpx2.Request(
        "GET" if body is None else "POST",
        url,
        content=None if body is None else json.dumps(body),
        headers={
            "Authorization": f"Bearer {key.strip() or 'none'}",
            "Content-Type": "application/json",
            "User-Agent": "Recollect",
        },
        extensions={"timeout": httpx2.Timeout(timeout, connect=min(timeout, 5)).as_dict()},
    )


@contextmanager
def plain_failures(timeout: float) -> Iterator[None]:
    try:
        yield
    except (httpx2.ReadTimeout, httpx2.WriteTimeout, TimeoutError):
        raise ModelFailure(f"the language model did not answer within {timeout:g} seconds") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise ModelFailure("the language model could not be reached") from error


def error_detail(body: Any, key: str) -> str:
    """A server's own words for an error, fit to be shown. OpenAI's quote the ends of a wrong key."""
    if isinstance(body, str):
        try:
            body = json.loads(body)
        except ValueError:
            body = "" if body.lstrip().startswith("<") else body
    while isinstance(body, dict | list) and body:
        inner = body[0] if isinstance(body, list) else body.get("error") or body.get("message") or body.get("detail")
        body = inner or json.dumps(body)
    text = str(body or "")
    if key.strip():
        text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(key.strip())}(?![A-Za-z0-9])", "[key]", text)
    text = re.sub(r"\bsk-[\w*.-]{6,}", "[key]", text)
    return clean_text(" ".join(text.split()))[:_LONGEST_DETAIL]


def list_models(base_url: str, key: str, *, timeout: float) -> list[str]:
    with plain_failures(timeout):
        response = client().send(request(f"{base_url}/models", key, None, timeout))
    if not response.is_success:
        raise ModelFailure(f"the server answered with status {response.status_code}")
    try:
        body = response.json()
        return [clean_text(entry["id"]) for entry in (body if isinstance(body, list) else body["data"] or [])]
    except (AttributeError, LookupError, TypeError, ValueError):
        raise ModelFailure("the server's reply was not a list of models") from None


async def read_within(response: httpx2.Response, most: int) -> bytes | None:
    """A streamed response's body, or None if it is over `most` bytes. The response is closed either way."""
    body = bytearray()
    async with aclosing(response):
        async for block in response.aiter_bytes():
            body += block
            if len(body) > most:
                return None
    return bytes(body)
