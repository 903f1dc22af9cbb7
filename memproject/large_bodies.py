"""Lets daphne pass large bodies, both ways, in bounded memory.

Left alone, it parses a multipart body on its event loop and discards the result, queues all of a request before
Django reads any, and buffers all of a response that a client is slow to take.
"""

import asyncio
import io
from typing import IO, Any

from daphne import http_protocol
from daphne.server import Server

_LARGE = 2**20
_LARGE_BLOCK = 2**16  # what Django cuts a long response into; a chat's events are far smaller
_BLOCKS_AHEAD = 4
_handle_reply = Server.handle_reply


class _Request(http_protocol.WebRequest):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)

    def process(self) -> Any:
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
        while not body.closed:  # as it is once the request has ended
            if queue.qsize() >= _BLOCKS_AHEAD:
                await asyncio.sleep(0.001)
                continue
            block = body.read(_LARGE)
            queue.put_nowait({"type": "http.request", "body": block, "more_body": bool(block)})
            if not block:
                return


async def _reply_at_the_clients_pace(server: Server, protocol: Any, message: dict[str, Any]) -> None:
    await _handle_reply(server, protocol, message)
    if message.get("more_body") and len(message.get("body", b"")) >= _LARGE_BLOCK:
        while getattr(protocol.channel, "_waitingForTransport", False):
            await asyncio.sleep(0.002)


def install() -> None:
    http_protocol.WebRequest = _Request
    Server.handle_reply = _reply_at_the_clients_pace
