"""A language model's reply as it is written."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, suppress
from typing import Any

import anyio
import httpx2
from django.conf import settings
from django.db import DatabaseError

from inference import metering
from inference.llm import configuration, transport
from inference.llm.chunks import Finished, Reply, Text, Thinking
from inference.llm.configuration import Endpoint
from inference.llm.errors import Garbled, ModelFailure, Reported
from inference.llm.retries import DROPPED, Attempts, guarded, learn_from, opens_thinking
from inference.metering import Outcome
from inference.tokens import Usage

__all__ = ["Finished", "Text", "Thinking", "stream", "warm_up"]

_SECONDS_FOR_USAGE = 2  # once the reply is whole
_SECONDS_TO_DRAIN = 0.05


async def stream(
    endpoints: Sequence[Endpoint], messages: list[dict[str, Any]], options: dict[str, Any]
) -> AsyncGenerator[Text | Thinking | Finished, None]:
    """Ends with `Finished` or raises `ModelFailure`. Until something has been given out, a failure goes on to the
    next endpoint; if all fail, the failure raised is the first one's.
    """
    failures = []
    for endpoint in endpoints:
        has_spoken = False
        body = {**options, "messages": messages, "stream": True, "stream_options": {"include_usage": True}}
        reply = Reply(endpoint.name, body, opens_thinking=bool(opens_thinking(endpoint)))
        try:
            with guarded(endpoint):
                async with aclosing(_read(endpoint, body, reply)) as events:
                    async for event in events:
                        has_spoken = True
                        yield event
                ending = reply.end()
        except ModelFailure as failure:
            if has_spoken:
                raise
            failures.append(failure)
        else:
            learn_from(endpoint, reply)
            for last in ending:
                yield last
            return
    raise failures[0] if failures else ModelFailure("no language model is set up")


def warm_up() -> None:
    """Loads what the first request would wait for. Synchronous, and may query the database."""
    with suppress(DatabaseError):
        if configuration.endpoints():
            transport.client()
            anyio.get_available_backends()  # imports the one for asyncio
    configuration.release_database()


async def _read(endpoint: Endpoint, body: dict[str, Any], reply: Reply) -> AsyncGenerator[Text | Thinking, None]:
    timeout = settings.RECOLLECT_MODEL_TIMEOUT
    with transport.plain_failures(timeout):
        response = await _open(endpoint, Attempts(endpoint, body, timeout), reply)
    outcome = Outcome.FAILED
    try:
        async with aclosing(response), aclosing(_payloads(response, reply, timeout)) as payloads:
            async for payload in payloads:
                for event in reply.add(_parsed(payload, endpoint)):
                    yield event
        if not reply.has_begun:
            raise Garbled
        outcome = Outcome.DONE
    except (asyncio.CancelledError, GeneratorExit):
        outcome = Outcome.STOPPED
        raise
    finally:
        usage = reply.usage() if reply.has_cost or outcome == Outcome.STOPPED else Usage()
        await metering.arecord(endpoint.name, outcome, usage)


async def _open(endpoint: Endpoint, attempts: Attempts, reply: Reply) -> httpx2.Response:
    """The accepted try is metered by whoever reads it, and every other one here."""
    while True:
        try:
            response = await transport.async_client().send(attempts.request(), stream=True)
        except asyncio.CancelledError:  # the server was already reading the prompt
            await metering.arecord(endpoint.name, Outcome.STOPPED, reply.usage())
            raise
        except httpx2.HTTPError as error:
            await metering.arecord(endpoint.name, Outcome.FAILED, Usage())
            if not isinstance(error, DROPPED):
                raise
            await asyncio.sleep(attempts.pause_after_drop(error))
            continue
        if response.is_success:
            attempts.accepted()
            return response
        async with aclosing(response):
            await metering.arecord(endpoint.name, Outcome.FAILED, Usage())
            await response.aread()
        await asyncio.sleep(attempts.pause_after(response))


async def _payloads(response: httpx2.Response, reply: Reply, timeout: float) -> AsyncGenerator[str, None]:
    if "json" in response.headers.get("Content-Type", ""):  # the server does not stream
        with transport.plain_failures(timeout):
            await response.aread()
        yield response.text
        return
    response.headers["Content-Type"] = "text/event-stream"  # some say text/plain, or nothing
    events = aiter(httpx2.EventSource(response))
    while (data := await _next_data(events, reply, timeout)) not in (None, "[DONE]"):
        yield str(data)
    if data is None and reply.has_begun and not reply.reason:
        raise ModelFailure("the language model's reply broke off")
    with suppress(TimeoutError, httpx2.HTTPError):  # a connection is kept only if it is read to the end
        async with asyncio.timeout(_SECONDS_TO_DRAIN):
            await anext(events, None)


async def _next_data(events: AsyncIterator[httpx2.ServerSentEvent], reply: Reply, timeout: float) -> str | None:
    """None at the end. The clock is ours and not the socket's, which keep-alive comments would reset for ever."""
    try:
        async with asyncio.timeout(min(timeout, _SECONDS_FOR_USAGE) if reply.reason else timeout):
            async for event in events:
                if event.event == "error":
                    return json.dumps({"error": event.data or "no cause given"})
                if event.data.strip() and event.event != "ping":
                    return event.data.strip()
    except (TimeoutError, httpx2.TimeoutException):
        if not reply.reason:
            what = "stalled for" if reply.has_begun else "did not answer within"
            raise ModelFailure(f"the language model {what} {timeout:g} seconds") from None
    except httpx2.HTTPError:
        if not reply.reason:
            raise ModelFailure("the language model's reply broke off") from None
    return None


def _parsed(payload: str, endpoint: Endpoint) -> Any:
    try:
        chunk = json.loads(payload)
    except ValueError:
        raise Garbled from None
    if isinstance(chunk, dict) and (chunk.get("error") or chunk.get("object") == "error"):
        detail = transport.error_detail(chunk.get("error") or chunk, endpoint.api_key)
        raise Reported(detail)
    return chunk
