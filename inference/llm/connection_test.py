"""The connection test: each kind of request that Recollect sends, without retries or the circuit breaker."""

import socket
import ssl
import time
from contextlib import aclosing
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any
from urllib.parse import urlsplit

from core import executors
from inference import metering
from inference.llm import client, streaming, transport
from inference.llm.chunks import Finished, ReplyParser, Text
from inference.llm.configuration import Endpoint, is_same_model
from inference.llm.errors import EmptyReply, InvalidReply, ModelFailure, StatusError
from inference.llm.retries import close_breaker, state_of
from inference.llm.tool_use import tool_messages

_GREETING = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Say hello."}]
_CHAT = [
    *_GREETING,
    {"role": "assistant", "content": "Hello."},
    {"role": "user", "content": "Call memory_search to find my favourite colour."},
]
_TOOL = {
    "name": "memory_search",
    "description": "Search the user's notes.",
    "parameters": {
        "type": "object",
        "properties": {"query": {"type": "string", "maxLength": 100}, "limit": {"type": "integer", "minimum": 1}},
        "required": ["query"],
        "additionalProperties": False,
    },
}
_STREAMED = {"messages": _CHAT, **streaming.STREAMED}
_WITH_TOOL = {**_STREAMED, "tools": [{"type": "function", "function": _TOOL}]}
_ENOUGH = 2000  # characters: chat sets no limit, and a small model may never stop


@dataclass(frozen=True)
class Diagnosis:
    works: bool
    message: str
    milliseconds: int
    calls_tools: bool = False


def diagnose(endpoint: Endpoint) -> Diagnosis:
    """What is known of the server is learned afresh, since its operator may have changed it."""
    transport.load_sdk()  # before the clock starts
    state, trial, started = state_of(endpoint), _Trial(endpoint), time.monotonic()
    state.quirks, state.supports_tools = set(), None
    try:
        with metering.measure(metering.Purpose.CONNECTION_TEST), metering.store_on_exit():
            works, message = True, executors.run_sync(trial.run())
        close_breaker(endpoint)
    except ModelFailure as failure:
        works, message = False, trial.explain(failure)
    return Diagnosis(works, message, round((time.monotonic() - started) * 1000), works and bool(state.supports_tools))


class _Trial:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._step = endpoint, ""

    async def run(self) -> str:
        state, answered = state_of(self._endpoint), f"{self._endpoint.name} answered."
        await self._ask({"messages": _GREETING, "max_tokens": 16, **client.OPTIONS})
        self._step = "a streamed request with a tool"
        try:
            ending = await self._ask(_WITH_TOOL)
        except StatusError as refusal:
            if not streaming.refuses_tools(refusal):
                raise
            self._step, state.supports_tools = "a streamed request", False
            await self._ask(_STREAMED)
            return (
                f"{answered} Its server refuses tools, so it will not search, save or plan by itself.{_quote(refusal)}"
            )
        if not (ending and ending.tool_calls):
            return f"{answered} It did not call the test's tool, so it may not search, save or plan by itself."
        self._step, state.supports_tools = "the request with the tool's result", True
        results = ["Their favourite colour is green."] * len(ending.tool_calls)
        messages = [*_CHAT, *tool_messages("", ending.tool_calls, results, ending.extra)]
        await self._ask(_WITH_TOOL | {"messages": messages})
        return f"{answered} Streaming and tool calls work."

    async def _ask(self, body: dict[str, Any]) -> Finished | None:
        """None if the reply was long enough to be left unfinished."""
        reply, length = ReplyParser(self._endpoint.name, body), 0
        async with aclosing(streaming.send(self._endpoint, body, reply, retries=0)) as parts:
            async for part in parts:
                if isinstance(part, Text) and (length := length + len(part.text)) > _ENOUGH:
                    return None
        return next(part for part in reply.end() if isinstance(part, Finished))

    def explain(self, failure: ModelFailure) -> str:
        if not self._step:
            return _explain(self._endpoint, failure)
        return f"{self._endpoint.name} answered a short request, but not {self._step}: {failure}.{_quote(failure)}"


def _quote(failure: ModelFailure) -> str:
    return f" It says: {failure.detail}" if isinstance(failure, StatusError) and failure.detail else ""


def _check_address(endpoint: Endpoint) -> str:
    return "Check the address" + ("." if endpoint.base_url.endswith("/v1") else ": most end in /v1.")


def _explain(endpoint: Endpoint, failure: ModelFailure) -> str:
    if isinstance(failure, StatusError):
        return _explain_status(endpoint, failure.status, _quote(failure))
    if isinstance(failure, EmptyReply):
        return f"The server answered, but {endpoint.name} wrote nothing. Is it a chat model?"
    if isinstance(failure, InvalidReply):
        return f"Something answered, but not with a chat completion. {_check_address(endpoint)}"
    host = urlsplit(endpoint.base_url).netloc.rpartition("@")[2]
    cause = failure.__cause__
    while cause:
        if isinstance(cause, ConnectionRefusedError):
            return f"Nothing listens at {host}, as seen from Recollect's machine. Is the server running?"
        if isinstance(cause, socket.gaierror):
            return f"The host {host} was not found. Check the address."
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"The certificate of {host} is not trusted."
        if isinstance(cause, ssl.SSLError):
            return f"{host} does not speak HTTPS. Try http:// instead."
        cause = cause.__cause__ or cause.__context__
    return f"T{str(failure)[1:]}."


def _explain_status(endpoint: Endpoint, status: int, quote: str) -> str:
    if status in (401, 403):
        return ("The server refused the key." if endpoint.api_key else "The server wants a key.") + quote
    if status in (400, 404, 405):
        try:
            names = transport.list_models(endpoint.base_url, endpoint.api_key, timeout=5)
        except ModelFailure:
            if status != 400:
                return f"No OpenAI-compatible server answers there (status {status}). {_check_address(endpoint)}"
        else:
            if not any(is_same_model(name, endpoint.name) for name in names):
                nearest = ", ".join(get_close_matches(endpoint.name, names, n=3, cutoff=0))
                hint = f" Nearest: {nearest}." if nearest else ""
                return f"The server has no model named {endpoint.name}.{hint}{quote}"
    if status in (402, 429):
        return f"The account is out of credit or over its rate limit (status {status}).{quote}"
    return f"The server answered with status {status}.{quote}"
