"""The base of the HTTP chat views. DRF validates a request in a thread, and the reply is then awaited without one."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from functools import update_wrapper
from typing import Any

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse, StreamingHttpResponse

from chat.events import Event
from chat.runner import RunningTurn
from chat.types import ChatRequest
from core.api.views import ApiView

_QUIET_SECONDS = 15  # proxies drop a connection that stays silent for long
Respond = Callable[[RunningTurn], Awaitable[HttpResponseBase]]


class Started(HttpResponse):
    """What a view returns in place of a response: a turn under way, and how to answer from it."""

    def __init__(self, chat: ChatRequest, respond: Respond) -> None:
        super().__init__()
        connection.close()  # an open stream would keep it from the pool
        self.running, self.respond = RunningTurn(chat), respond


class ChatView(ApiView):
    @classmethod
    def as_view(cls, **options: Any) -> Any:
        check = super().as_view(**options)

        async def view(request: HttpRequest) -> HttpResponseBase:
            started = await sync_to_async(check)(request)
            if not isinstance(started, Started):
                return started
            try:
                return await started.respond(started.running)
            except asyncio.CancelledError:  # the client has gone
                started.running.stop()
                raise

        return update_wrapper(view, check)


async def first_event(running: RunningTurn, *kinds: str) -> Event:
    """The first of these kinds, or else the last of all."""
    async with aclosing(running.follow()) as events:
        async for event in events:
            if event.kind in kinds:
                break
    return event


def json_response(body: Any, status: int = 200) -> JsonResponse:
    return JsonResponse(body, status=status, json_dumps_params={"ensure_ascii": False})


def error_response(event: Event) -> JsonResponse:
    ids = {name: event.fields[name] for name in ("conversation_id", "message_id") if event.fields.get(name)}
    response = json_response({"error": event.fields["error"], **({"recollect": ids} if ids else {})}, event.status)
    if "status" in event.fields:  # the model was already retried, and OpenAI's clients would do it all twice more
        response["X-Should-Retry"] = "false"
    return response


def data_line(body: Any) -> str:
    # As ASCII, since some clients split lines at U+2028 too.
    return f"data: {json.dumps(body)}\n\n"


def event_stream(running: RunningTurn, render: Callable[[Event], str]) -> StreamingHttpResponse:
    async def lines() -> AsyncIterator[str]:
        try:
            async with aclosing(running.follow(_QUIET_SECONDS)) as events:
                async for event in events:
                    if text := ": waiting\n\n" if event.type == "quiet" else render(event):
                        yield text
        finally:
            running.stop()  # if the client has gone; otherwise it has ended

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(lines(), content_type="text/event-stream", headers=headers)
