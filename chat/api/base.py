"""The base of the HTTP chat views. DRF validates a request in a thread, and the reply is then awaited without one."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

from django.http import HttpResponseBase, JsonResponse, StreamingHttpResponse
from rest_framework.request import Request

from chat.events import Event, error_event_for
from chat.runner import RunningTurn
from chat.types import ChatRequest
from core import executors
from core.api.views import ApiView
from core.overload import TooMany

_QUIET_SECONDS = 15  # proxies drop a connection that stays silent for long
Respond = Callable[[RunningTurn], Awaitable[HttpResponseBase]]


class Started(StreamingHttpResponse):
    """What a view returns in place of a response. The server awaits `finish` once the view's thread is free."""

    def __init__(self, chat: ChatRequest, respond: Respond) -> None:
        super().__init__()
        self._chat, self._respond = chat, respond

    async def finish(self) -> HttpResponseBase:
        try:
            running = RunningTurn(self._chat)
        except TooMany as error:
            response: HttpResponseBase = error_response(error_event_for(error))
        else:
            try:
                response = await self._respond(running)
            except asyncio.CancelledError:  # the client has gone
                running.stop()
                raise
        for name, value in self.items():  # from the middleware
            response.setdefault(name, value)
        response.cookies = self.cookies
        return response


class ChatView(ApiView):
    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(response, Started) and not getattr(request, "can_finish_later", False):  # as in Django's handlers
            response = executors.run_sync(response.finish())
        return super().finalize_response(request, response, *args, **kwargs)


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
    if wait := event.fields.get("retry_after"):
        response["Retry-After"] = str(wait)
    if "status" in event.fields:  # the model was already retried, and OpenAI's clients would do it all twice more
        response["X-Should-Retry"] = "false"
    return response


def data_line(body: Any) -> str:
    # As ASCII, since some clients split lines at U+2028 too.
    return f"data: {json.dumps(body)}\n\n"


def event_stream(
    running: RunningTurn, render: Callable[[Event], str], before_last: Callable[[Event], Awaitable[None]] | None = None
) -> StreamingHttpResponse:
    async def lines() -> AsyncIterator[str]:
        try:
            async with aclosing(running.follow(_QUIET_SECONDS)) as events:
                async for event in events:
                    if before_last and event.is_last:
                        await before_last(event)
                    if text := ": waiting\n\n" if event.type == "quiet" else render(event):
                        yield text
        finally:
            running.stop()  # if the client has gone; otherwise it has ended

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(lines(), content_type="text/event-stream", headers=headers)
