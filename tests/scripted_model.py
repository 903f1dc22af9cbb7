"""An OpenAI-compatible server on loopback that says what a test tells it to, and keeps what it was asked."""

import json
import re
import select
import socket
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

TOKENS = 42  # what each completion says that it used
_USAGE = {"prompt_tokens": TOKENS - 2, "completion_tokens": 2, "total_tokens": TOKENS}


@dataclass(frozen=True)
class Reply:
    body: str
    status: int = 200
    delay: float = 0
    content_type: str = "application/json"


def completion(text, *, delay=0, usage=True):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice]}
    if usage:
        body["usage"] = _USAGE
    return Reply(json.dumps(body), delay=delay)


def failure(status, message="Something broke."):
    return Reply(json.dumps({"error": {"message": message}}), status)


@dataclass(frozen=True)
class Stream:
    parts: tuple
    pause: float
    finish: str | None
    usage: bool
    broken: bool


def streamed(*parts, pause=0, finish="stop", usage=True, broken=False):
    """A part is a text, a delta, a threading.Event to wait for, or bytes to send as they are. A dict with the key
    "error" or "choices" is a whole chunk. `pause` comes before each part. `broken` drops the connection after the last.
    """
    return Stream(parts, pause, finish, usage, broken)


def _chunk(delta, finish=None):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.append(self.connection)
        with suppress(OSError):  # the client gave up waiting
            super().handle()

    def do_GET(self):
        for path, reply in self.server.pages.items():
            if self.path.endswith(path):
                reply = reply(self.headers) if callable(reply) else reply
                return self._send(reply if isinstance(reply, Reply) else Reply(json.dumps(reply)))
        if self.path.endswith(("/api/ps", "/props")):  # asked in the background, for the context window
            return self._send(failure(404))
        self.server.listings.append(self.headers)
        listed = Reply(json.dumps({"object": "list", "data": [{"id": name} for name in self.server.names]}))
        return self._send(listed if self.path.endswith("/v1/models") else failure(404))

    def do_POST(self):
        model = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests.append(body)
        model.headers.append(self.headers)
        other = model.responds if self.path.endswith("/v1/responses") else failure(404)
        reply = model.next_reply() if self.path.endswith("/v1/chat/completions") else other
        if callable(reply):
            reply = reply(body)
        if isinstance(reply, str):
            reply = streamed(*re.findall(r"\s*\S+|\s+", reply)) if body.get("stream") else completion(reply)
        if isinstance(reply, Stream) and not body.get("stream"):
            reply = completion("".join(part for part in reply.parts if isinstance(part, str)))
        if isinstance(reply, Reply):
            return self._send(reply)
        try:
            return self._stream(reply)
        except ConnectionError:
            model.hung_up.set()
            raise

    def _send(self, reply):
        self._wait(reply.delay)
        body = reply.body.encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")  # so that retries take no time
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self._event(_chunk({"role": "assistant", "content": ""}))
        for part in reply.parts:
            self._wait(reply.pause)
            if isinstance(part, threading.Event):
                self._wait(600, part)
            elif isinstance(part, bytes):
                self._write(part)
            elif isinstance(part, str):
                self._event(_chunk({"content": part}))
            else:
                self._event(part if part.keys() & {"error", "choices"} else _chunk(part))
        if reply.broken:
            self.close_connection = True
            return
        if reply.finish:
            self._event(_chunk({}, reply.finish))
        if reply.usage:
            self._event({"choices": [], "usage": _USAGE})
        self._write(b"data: [DONE]\n\n")
        self._write(b"")

    def _wait(self, seconds, event=None):
        """Notices a client that leaves meanwhile."""
        end, event = time.monotonic() + seconds, event or self.server.closing
        while (left := end - time.monotonic()) > 0 and not event.wait(min(left, 0.02)):
            if self.server.closing.is_set():
                return
            if select.select([self.connection], [], [], 0)[0] and not self.connection.recv(1, socket.MSG_PEEK):
                self.server.hung_up.set()
                raise ConnectionResetError

    def _event(self, chunk):
        envelope = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
        self._write(f"data: {json.dumps(envelope | chunk)}\n\n".encode())

    def _write(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, *args):
        pass


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        # A port may come round again. A path of its own keeps an earlier test's circuit breaker from applying.
        self.url = f"http://127.0.0.1:{self.server_port}/{uuid4().hex}/v1"
        self.requests, self.headers, self.closing = [], [], threading.Event()
        self.names, self.listings = ["scripted"], []  # what GET /models gives, and the headers that asked
        self.pages = {}  # what other GETs give, by the end of their path
        self.responds = failure(404)  # what POST /responses gives
        self.connections, self.hung_up = [], threading.Event()
        self._turn = threading.Lock()
        self.says("An answer.")

    def says(self, *replies):
        """Texts, Replies, Streams, or functions from the request's body to one, given in turn. The last is repeated."""
        self._script = deque(replies)

    def next_reply(self):
        with self._turn:
            return self._script.popleft() if len(self._script) > 1 else self._script[0]

    @property
    def prompts(self):
        """The user's message of each request."""
        return [request["messages"][-1]["content"] for request in self.requests]

    @property
    def systems(self):
        """The system message of each request, or "" if it had none."""
        return [
            next((message["content"] for message in request["messages"] if message["role"] == "system"), "")
            for request in self.requests
        ]


@contextmanager
def running_model():
    with ScriptedModel() as model:
        threading.Thread(target=model.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield model
        finally:
            model.closing.set()
            model.shutdown()
            for connection in model.connections:  # or a kept-alive one would go on answering
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RD)


@contextmanager
def scripted_model(settings):
    """Runs the server, and points the settings at it."""
    with running_model() as model:
        settings.OPENAI_BASE_URL, settings.RECOLLECT_MODEL = model.url, "scripted"
        yield model
