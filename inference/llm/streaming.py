"""Chat completions. `generate` adds the fallback and breaker, `send` redacts and retries, `_attempt` meters."""

import asyncio
import json
import re
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any

import anyio
from django.conf import settings
from django.db import DatabaseError

from inference import metering
from inference.llm import configuration, quirks, redaction, responses, transport
from inference.llm.chunks import Finished, ReplyParser, Text, Thinking
from inference.llm.configuration import Endpoint
from inference.llm.errors import InvalidReply, ModelFailure, Rejected, StatusError, Unreachable
from inference.llm.retries import RETRIES, circuit_breaker, retry_delay, state_of
from inference.llm.window import context_window
from inference.metering import Outcome
from inference.tokens import Usage

if TYPE_CHECKING:
    from inference.llm.sdk import ChunkStream

__all__ = ["Finished", "Text", "Thinking", "generate", "send", "stream", "warm_up"]

STREAMED = {"stream": True, "stream_options": {"include_usage": True}}
# Keys in a request's body, which are not sent.
TOOLS_ARE_OPTIONAL = "tools_are_optional"
IS_INTERNAL = "is_internal"  # the limit is Recollect's own, and nobody sees the reply while it is written
_REFUSES_TOOLS = re.compile(r"tool|function.call", re.IGNORECASE)
_REFUSING_STATUSES = (*Rejected.STATUSES, 500, 501)  # llama.cpp without --jinja answers 500
_USAGE_TIMEOUT = 2  # seconds to wait for the usage chunk, after the finish reason


def stream(
    endpoints: Sequence[Endpoint], messages: list[dict[str, Any]], options: dict[str, Any]
) -> AsyncGenerator[Text | Thinking | Finished, None]:
    return generate(endpoints, {**options, "messages": messages, **STREAMED})


async def generate(
    endpoints: Sequence[Endpoint], body: dict[str, Any]
) -> AsyncGenerator[Text | Thinking | Finished, None]:
    """Ends with `Finished`, or raises `ModelFailure`.

    A failure before any text was streamed falls back to the next endpoint. If all fail, the first failure is raised.
    """
    failures = []
    for endpoint in endpoints:
        state, has_streamed = state_of(endpoint), False
        reply = ReplyParser(endpoint.name, body, opens_thinking=bool(state.opens_thinking))
        try:
            with circuit_breaker(endpoint, reply):
                async with aclosing(send(endpoint, body, reply)) as events:
                    async for event in events:
                        has_streamed |= bool(body.get("stream")) and isinstance(event, Text)
                        state.heard_at = time.monotonic()
                        yield event
                last_events = reply.end()
        except ModelFailure as failure:
            if has_streamed:
                raise
            failures.append(failure)
        else:
            if reply.opened_thinking is not None:
                state.opens_thinking = reply.opened_thinking
            for last in last_events:
                yield last
            return
    raise failures[0] if failures else ModelFailure("no language model is set up")


async def send(
    endpoint: Endpoint, body: dict[str, Any], reply: ReplyParser, retries: int = RETRIES
) -> AsyncGenerator[Text | Thinking, None]:
    """Sends the request to one endpoint until it is accepted, and feeds the response to `reply`."""
    body = {**body, "model": endpoint.name, "messages": redaction.redact_messages(body["messages"])}
    state = state_of(endpoint)
    is_internal, retries_done = body.pop(IS_INTERNAL, False), 0
    # A user's turn may think, whatever Recollect's short requests need. One client's odd fields are its own affair.
    unshared = {quirks.FOREIGN_FIELDS, *(() if is_internal else quirks.FOR_THINKING)}
    known = state.quirks - unshared
    # Handled for each endpoint, so that a refusal neither counts as an outage nor passes the turn to the fallback.
    may_drop_tools, has_refused_tools = body.pop(TOOLS_ARE_OPTIONAL, False), False
    if may_drop_tools and state.supports_tools is False:
        del body["tools"]
    while True:
        try:
            async with aclosing(_attempt(endpoint, *quirks.adapt(body, known), reply)) as events:
                async for event in events:
                    yield event
        except (StatusError, Unreachable) as failure:
            if isinstance(failure, StatusError) and (new := quirks.after_refusal(body, known, failure)):
                known.add(new)
            elif may_drop_tools and "tools" in body and refuses_tools(failure):
                del body["tools"]
                has_refused_tools = True
            elif retries_done < retries and (delay := retry_delay(failure, retries_done)) is not None:
                retries_done += 1
                await asyncio.sleep(delay)
            elif isinstance(failure, StatusError):
                raise _with_hint(failure) from None
            else:
                raise
        else:
            if _was_crowded_out(reply, is_internal) and (new := quirks.after_thinking(body, known)):
                known.add(new)
                if not reply.is_empty:
                    yield Thinking("", was_text=True)
                reply.restart()
                continue
            state.quirks |= known - unshared  # only on success, so that one bad request cannot change everyone's
            if has_refused_tools and state.supports_tools is None:
                state.supports_tools = False
            return


def _was_crowded_out(reply: ReplyParser, is_internal: bool) -> bool:
    """Whether thinking used up the limit. Text that a user has seen cannot be taken back, so it stands."""
    signs = (reply.is_empty, reply.has_thought)
    return reply.is_cut_short and (any(signs) if is_internal else all(signs))


def refuses_tools(failure: ModelFailure) -> bool:
    if not isinstance(failure, StatusError):
        return False
    return failure.status in _REFUSING_STATUSES and bool(_REFUSES_TOOLS.search(failure.body))


async def _attempt(
    endpoint: Endpoint, path: str, body: dict[str, Any], reply: ReplyParser
) -> AsyncGenerator[Text | Thinking, None]:
    timeout, outcome = settings.RECOLLECT_MODEL_TIMEOUT, Outcome.FAILED
    client = await transport.openai_client(endpoint.base_url, endpoint.api_key)

    def read(received: Any) -> list[Text | Thinking]:
        return reply.add(responses.as_chunk(received) if path == quirks.RESPONSES_PATH else received)

    try:
        # The SDK's own encoder raises on a lone surrogate.
        response = await client.send(path, content=json.dumps(body).encode(), timeout=timeout)
        if not body.get("stream") or "json" in response.headers.get("Content-Type", ""):
            for event in read(await client.read_json(response, timeout)):
                yield event
        else:
            async with client.chunks(response) as chunks:
                while (chunk := await _next_chunk(chunks, reply, timeout)) is not None:
                    for event in read(chunk):
                        yield event
        if not reply.has_begun:
            raise InvalidReply
        outcome = Outcome.DONE
    except (asyncio.CancelledError, GeneratorExit):
        outcome = Outcome.STOPPED
        raise
    finally:
        usage = reply.usage() if reply.has_cost or outcome == Outcome.STOPPED else Usage()
        await metering.record(endpoint.name, outcome, usage)


async def _next_chunk(chunks: "ChunkStream", reply: ReplyParser, timeout: float) -> Any:
    """None at the end. A socket timeout is not enough, because keep-alive comments reset it."""
    try:
        async with asyncio.timeout(min(timeout, _USAGE_TIMEOUT) if reply.reason else timeout):
            chunk = await chunks.next_chunk()
    except TimeoutError:
        if reply.reason or chunks.is_done:
            return None
        problem = "stalled for" if reply.has_begun else "did not answer within"
        raise ModelFailure(f"the language model {problem} {timeout:g} seconds") from None
    if chunk is None and reply.has_begun and not (reply.reason or chunks.is_done):
        raise ModelFailure("the language model's reply broke off")
    return chunk


def _with_hint(failure: StatusError) -> StatusError:
    status = failure.status
    if configuration.from_environment():
        hint = {401: "; check OPENAI_API_KEY", 404: "; check RECOLLECT_MODEL and OPENAI_BASE_URL"}.get(status, "")
    else:
        hint = {401: "; check its key", 404: "; check its name and address"}.get(status, "")
    kind, problem = StatusError, f"answered with status {status}"
    if status in Rejected.STATUSES:
        kind, problem = Rejected, f"refused the request (status {status})"
    return kind(f"the language model {problem}{hint}", status, failure.detail, failure.body)


def warm_up() -> None:
    """Loads what the first request would wait for, if a model is set up. May query the database."""
    with suppress(DatabaseError):
        if endpoints := configuration.endpoints():
            transport.load_sdk()
            anyio.get_available_backends()  # imports the asyncio backend
            for endpoint in endpoints:
                context_window(endpoint)
    configuration.release_database()
