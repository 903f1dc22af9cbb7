"""Lets daphne pass large bodies, both ways, in bounded memory.

By default daphne spools a body of any size from anyone to disk, parses a multipart body on its event loop and discards
the result, queues a whole request before Django reads any of it, and buffers a whole response for a slow client.
"""

import asyncio
import io
import json
import re
from contextlib import suppress
from http import HTTPStatus
from typing import IO, TYPE_CHECKING, Any

from daphne import http_protocol
from daphne.server import Server
from django.conf import settings

if TYPE_CHECKING:
    from chat.events import Event

_LARGE = 2**20
_LARGE_BLOCK = 2**16  # what Django cuts a long response into; a chat's events are far smaller
_BLOCKS_AHEAD = 4
_LINGER_SECONDS = 30  # as in nginx
_handle_reply = Server.handle_reply


class _Request(http_protocol.WebRequest):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)
        self._received = 0
        self._authenticating: asyncio.Future[None] | None = None
        self._close_timer: asyncio.TimerHandle | None = None

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        self._admit(length or 0)

    def handleContentChunk(self, data: bytes) -> None:
        self._received += len(data)
        self._admit(self._received)  # a chunked body gave no length
        if self._close_timer:
            return
        try:
            super().handleContentChunk(data)
            self.content.flush()
        except OSError as error:  # a full disk
            from chat.events import error_event_for  # once Django is set up

            with suppress(OSError):
                self.content.close()
            self._refuse(error_event_for(error))

    def _admit(self, size: int) -> None:
        if size <= _LARGE or self._close_timer or not hasattr(self.channel, "_path"):  # HTTP/2 channels have no `_path`
            return
        from memproject import admission  # once Django is set up

        path = self.channel._path.partition(b"?")[0].decode("latin-1")
        if refusal := admission.refusal_of_size(path, size):
            self._refuse(refusal)
        elif not self._authenticating:
            self.channel.transport.pauseProducing()
            self._authenticating = asyncio.ensure_future(self._authenticate(path))

    async def _authenticate(self, path: str) -> None:
        from memproject import admission

        headers = {n.decode().lower(): v[-1].decode("latin-1") for n, v in self.requestHeaders.getAllRawHeaders()}
        refusal = await admission.refusal_of_sender(path, headers)
        if refusal and not self._close_timer:
            self._refuse(refusal)
        self.channel.transport.resumeProducing()

    def _refuse(self, refusal: "Event") -> None:
        """Keeps discarding the body for a while, since many clients read no response until they have sent it."""
        body, status = json.dumps({"error": refusal.fields["error"]}), HTTPStatus(refusal.status)
        head = [f"HTTP/1.1 {status.value} {status.phrase}", "Connection: close", "Content-Type: application/json"]
        head += [f"Content-Length: {len(body)}", *["WWW-Authenticate: Bearer"] * (status == 401)]
        if re.match(settings.CORS_URLS_REGEX, getattr(self.channel, "_path", b"").decode("latin-1")):
            head.append("Access-Control-Allow-Origin: *")  # no middleware sees this response
        self.requestHeaders.removeHeader(b"Expect")  # or Twisted would send 100 Continue
        self.channel.transport.write("\r\n".join([*head, "", body]).encode())
        self._close_timer = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self.channel.loseConnection)

    def connectionLost(self, reason: Any) -> None:
        if self._authenticating:
            self._authenticating.cancel()
        if self._close_timer:
            self._close_timer.cancel()
        super().connectionLost(reason)

    def process(self) -> Any:
        if self._authenticating and self._authenticating.cancel():  # the whole body has arrived, so let the view answer
            self.channel.transport.resumeProducing()
        if self._close_timer:
            return self.channel.loseConnection()
        body: IO[bytes] = self.content
        if body.seek(0, io.SEEK_END) <= _LARGE:
            return super().process()
        self.content: IO[bytes] = io.BytesIO()
        started = super().process()
        self.content = body
        if self.application_queue and self.application_queue.qsize() == 1:
            self.application_queue.get_nowait()  # the empty body
            self._feeding = asyncio.ensure_future(self._feed(body, self.application_queue))
        return started

    async def _feed(self, body: IO[bytes], queue: asyncio.Queue) -> None:
        body.seek(0)
        while not body.closed:  # closed when the request ends
            if queue.qsize() >= _BLOCKS_AHEAD:
                await asyncio.sleep(0.001)
                continue
            block = body.read(_LARGE)
            queue.put_nowait({"type": "http.request", "body": block, "more_body": bool(block)})
            if not block:
                return


async def _reply_with_backpressure(server: Server, protocol: Any, message: dict[str, Any]) -> None:
    await _handle_reply(server, protocol, message)
    if message.get("more_body") and len(message.get("body", b"")) >= _LARGE_BLOCK:
        while getattr(protocol.channel, "_waitingForTransport", False):
            await asyncio.sleep(0.002)


def install() -> None:
    http_protocol.WebRequest = _Request
    Server.handle_reply = _reply_with_backpressure
