"""Serves the JSON routes with one hop to a pool of threads."""

from contextlib import suppress
from typing import IO, Any

from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.http.response import HttpResponseBase

from core import executors


class PooledHandler(ASGIHandler):
    """Django's own handler starts threads for each request and crosses to them several times, which takes longer
    than a level 1 query. This one cannot stream or notice a disconnect, so it is only for plain, synchronous views.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        with suppress(RequestAborted):
            body = await self.read_body(receive)
            response = await executors.blocking(self._respond, scope, body)
            await self.send_response(response, send)

    def _respond(self, scope: Any, body: IO[bytes]) -> HttpResponseBase:
        signals.request_started.send(sender=type(self), scope=scope)
        with body:  # closed here, since daphne may cancel the caller while this is still reading
            request, refusal = self.create_request(scope, body)
            response = self.get_response(request) if request else refusal
        assert response is not None
        response.close()  # on this thread, which holds the database connection
        return response
