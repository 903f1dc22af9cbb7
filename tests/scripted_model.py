"""An OpenAI-compatible server on loopback that says what a test tells it to, and keeps what it was asked."""

import json
import threading
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

TOKENS = 42  # what each completion says that it used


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
        body["usage"] = {"prompt_tokens": TOKENS - 2, "completion_tokens": 2, "total_tokens": TOKENS}
    return Reply(json.dumps(body), delay=delay)


def failure(status, message="Something broke."):
    return Reply(json.dumps({"error": {"message": message}}), status)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        model.headers.append(self.headers)
        reply = model.next_reply() if self.path.endswith("/v1/chat/completions") else failure(404)
        model.closing.wait(reply.delay)
        body = reply.body.encode()
        with suppress(ConnectionError):  # the client gave up waiting
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Retry-After-Ms", "1")  # so that retries take no time
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *args):
        pass


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        # A port may come round again. A path of its own keeps an earlier test's circuit breaker from applying.
        self.url = f"http://127.0.0.1:{self.server_port}/{uuid4().hex}/v1"
        self.requests, self.headers, self.closing = [], [], threading.Event()
        self.says("An answer.")

    def says(self, *replies):
        """Texts or Replies, given in turn. The last is repeated."""
        self._script = deque(completion(reply) if isinstance(reply, str) else reply for reply in replies)

    def next_reply(self):
        return self._script.popleft() if len(self._script) > 1 else self._script[0]

    @property
    def prompts(self):
        """The user's message of each request."""
        return [request["messages"][-1]["content"] for request in self.requests]


@contextmanager
def scripted_model(settings):
    """Runs the server, and points the settings at it."""
    with ScriptedModel() as model:
        threading.Thread(target=model.serve_forever, args=[0.01], daemon=True).start()
        settings.OPENAI_BASE_URL, settings.RECOLLECT_MODEL = model.url, "scripted"
        try:
            yield model
        finally:
            model.closing.set()
            model.shutdown()
