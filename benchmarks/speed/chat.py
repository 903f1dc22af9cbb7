"""Times chat through OpenAI's route. A stand-in that answers at once takes the model's place, in the benchmark's own
process, so all of the wait is Recollect's.
"""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.speed.client import Client
from benchmarks.speed.instance import Instance, at_once

STREAMS = 50
_TIMEOUT = 15
_PAUSE = 0.05  # seconds between turns
_WORDS = "Here is a short reply of about the length that a quick answer has, in a dozen pieces.".split()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "FakeModel"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.largest_request = max(self.server.largest_request, len(body))
        if not json.loads(body).get("stream"):
            self.send_error(400)  # the worker's own questions are not what is being timed
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for word in _WORDS:
            self._send(json.dumps({"choices": [{"index": 0, "delta": {"content": f"{word} "}}]}))
            if not self.server.resume.wait(_TIMEOUT):
                self.server.resume.set()
        self._send(json.dumps({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}))
        self._send("[DONE]")
        self.wfile.write(b"0\r\n\r\n")

    def _send(self, data: str) -> None:
        event = f"data: {data}\n\n".encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))

    def log_message(self, *args: Any) -> None:
        pass


class FakeModel(ThreadingHTTPServer):
    request_queue_size = 512
    largest_request = 0  # bytes

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.resume = threading.Event()  # past the first word
        self.variables = {"OPENAI_BASE_URL": f"http://127.0.0.1:{self.server_port}/v1", "RECOLLECT_MODEL": "stand-in"}

    def handle_error(self, *args: Any) -> None:
        """An instance may be killed in mid-reply."""


@contextmanager
def fake_model() -> Iterator[FakeModel]:
    with FakeModel() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _turn(client: Client, messages: list, on_first: Callable[[], object]) -> tuple[float, str, dict]:
    """Milliseconds to the first token, the reply, and the `recollect` object."""
    extra: dict[str, Any] = {}
    started, waited, text = time.perf_counter(), 0.0, ""
    body = {"model": "recollect", "messages": messages, "stream": True}
    for line in client.open("POST", "/v1/chat/completions", body):
        chunk = json.loads(line[6:]) if line.startswith(b"data: {") else {}
        extra = chunk.get("recollect", extra)
        for choice in chunk.get("choices", ()):
            text += choice["delta"].get("content", "")
            if text and not waited:
                waited = (time.perf_counter() - started) * 1000
                on_first()
    return waited, text, extra


def first_tokens(client: Client, model: FakeModel, said: Sequence[str]) -> list[float | None]:
    """One conversation, whose history is resent. None for a message that was answered without the model."""
    waits, messages = [], []
    for message in said:
        messages.append({"role": "user", "content": message})
        model.resume.clear()
        waited, text, extra = _turn(client, messages, model.resume.set)
        messages.append({"role": "assistant", "content": text})
        waits.append(waited if extra.get("model") else None)
        time.sleep(_PAUSE)
    return waits


def streams_at_once(instance: Instance, model: FakeModel, count: int) -> dict[str, float]:
    """All start together, and each is held open after its first word until every one has had that or was refused."""
    model.resume.clear()
    everyone = threading.Barrier(count, model.resume.set, _TIMEOUT)

    def wait_for_all() -> None:
        with suppress(threading.BrokenBarrierError):
            everyone.wait()

    def chat(number: int) -> tuple[float, str, dict]:
        messages = [{"role": "user", "content": f"Write a limerick with {number} in it."}]
        turn = _turn(instance.client(), messages, wait_for_all)
        if not turn[1]:
            wait_for_all()
        return turn

    whole = [
        ms for ms, _, extra in at_once(chat, range(count)) if extra.get("status") == "done" and not extra["degraded"]
    ]
    return {
        "streams started at once": count,
        "streams open together": 0 if everyone.broken else len(whole),
        "streams completed": len(whole),
        "streams' slowest first token, ms": max(whole, default=0),
    }
