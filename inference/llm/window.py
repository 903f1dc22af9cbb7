"""The size of a model's context window: the operator's figure, else the server's, else a safe guess."""

import asyncio
import ipaddress
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from core.executors import background_loop
from inference.llm import transport
from inference.llm.configuration import Endpoint
from inference.llm.errors import ErrorReply, InvalidReply, ModelFailure, StatusError

SMALL_WINDOW = 4096  # Ollama's default. It silently drops what does not fit.
HOSTED_WINDOW = 32_768
_OLLAMA_PORT = 11434
_PRIVATE_SUFFIXES = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")
_LISTED_FIELDS = ("max_model_len", "context_length", "context_window")  # vLLM, OpenRouter, Groq
_PLAUSIBLE = range(256, 10**8)
_TIMEOUT = 10
_KEEP_SECONDS = 600
_RETRY_SECONDS = 10  # after an outage, and while Ollama has not loaded the model


@dataclass
class _Known:
    tokens: int
    is_told: bool = False
    ask_at: float = 0


def context_window(endpoint: Endpoint) -> int:
    """In tokens. It never waits: the server is asked in the background, and later calls get its answer."""
    if settings.RECOLLECT_CONTEXT_WINDOW:
        return settings.RECOLLECT_CONTEXT_WINDOW
    known = _known(endpoint)
    tokens = known.tokens
    if endpoint.base_url and time.monotonic() >= known.ask_at:
        known.ask_at = time.monotonic() + _KEEP_SECONDS
        asyncio.run_coroutine_threadsafe(_refresh(endpoint, known), background_loop())
    return tokens


@lru_cache(maxsize=256)
def _known(endpoint: Endpoint) -> _Known:
    return _Known(HOSTED_WINDOW if _is_hosted(endpoint.base_url) else SMALL_WINDOW)


def _is_hosted(base_url: str) -> bool:
    try:
        address = urlsplit(base_url)
        if not (host := address.hostname) or address.port == _OLLAMA_PORT:
            return False
    except ValueError:
        return False
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_global
    return "." in host and not host.endswith(_PRIVATE_SUFFIXES)


async def _refresh(endpoint: Endpoint, known: _Known) -> None:
    try:
        tokens, is_ollama = await _ask(endpoint)
    except (ModelFailure, TimeoutError):
        known.ask_at = time.monotonic() + _RETRY_SECONDS
        return
    if tokens:
        known.tokens, known.is_told = tokens, True
    elif is_ollama:
        known.tokens = known.tokens if known.is_told else SMALL_WINDOW
        known.ask_at = time.monotonic() + _RETRY_SECONDS


async def _ask(endpoint: Endpoint) -> tuple[int | None, bool]:
    """The window if the server tells it, and whether the server is Ollama."""
    name, root = endpoint.name.lower(), endpoint.base_url.rstrip("/").removesuffix("/v1")
    running = _field(await _get(endpoint, root, "/api/ps"), "models")
    if isinstance(running, list):
        return _size_in(running, "name", (name, f"{name}:latest")), True
    properties = await _get(endpoint, root, "/props")  # llama.cpp
    if tokens := _size(_field(_field(properties, "default_generation_settings"), "n_ctx")):
        return tokens, False
    listed = await _get(endpoint, endpoint.base_url, "/models")
    return _size_in(_field(listed, "data") or listed, "id", (name,)), False


async def _get(endpoint: Endpoint, base_url: str, path: str) -> Any:
    """None if the server has no such route. A redirect could lead to another server, so none is followed."""
    client = await transport.openai_client(base_url, endpoint.api_key)
    with suppress(StatusError, InvalidReply, ErrorReply):
        async with asyncio.timeout(_TIMEOUT):
            return await client.read_json(await client.send(path, timeout=_TIMEOUT, redirects=False), _TIMEOUT)
    return None


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _size(value: Any) -> int | None:
    return value if isinstance(value, int) and value in _PLAUSIBLE else None


def _size_in(models: Any, key: str, names: tuple[str, ...]) -> int | None:
    own = [each for each in models if str(_field(each, key)).lower() in names] if isinstance(models, list) else []
    return next(filter(None, (_size(_field(each, field)) for each in own for field in _LISTED_FIELDS)), None)
