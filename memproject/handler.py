"""Serves a request with one hop to a thread, in its user's turn."""

from contextlib import suppress
from typing import IO, Any

from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.http.response import HttpResponseBase

from core import executors


class PooledHandler(ASGIHandler):
    """Django's own handler starts threads for each request and crosses to them several times, which takes longer
    than a level 1 query. Here views are synchronous, and one that must wait returns a response with `finish`.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        with suppress(RequestAborted):
            body = await self.read_body(receive)
            response = await executors.run(self._respond, scope, body)
            if finish := getattr(response, "finish", None):  # a chat turn
                response = await finish()
            await self.send_response(response, send)

    def _respond(self, scope: Any, body: IO[bytes]) -> HttpResponseBase:
        signals.request_started.send(sender=type(self), scope=scope)
        with body:  # closed here, since daphne may cancel the caller while this is still reading
            request, refusal = self.create_request(scope, body)
            if request:
                request.can_finish_later = True  # type: ignore[attr-defined]
            response = self.get_response(request) if request else refusal
        assert response is not None
        if not response.streaming:  # a stream closes its own source
            response.close()
        return response
