"""Times chat through OpenAI's route. A stand-in that answers at once takes the model's place, in the benchmark's own
process, so all of the wait is Recollect's.
"""

import http.client
import json
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.speed.instance import Instance

STREAMS = 50
_TURNS_PER_CONVERSATION = 10
_TIMEOUT = 60
_WORDS = "Here is a short reply of about the length that a quick answer has, in a dozen pieces.".split()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "FakeModel"

    def do_POST(self) -> None:
        if not json.loads(self.rfile.read(int(self.headers["Content-Length"]))).get("stream"):
            self.send_error(400)  # the worker's own questions are not what is being timed
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for word in _WORDS:
            self._send(json.dumps({"choices": [{"index": 0, "delta": {"content": f"{word} "}}]}))
            self.server.resume.wait(_TIMEOUT)
        self._send(json.dumps({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}))
        self._send("[DONE]")
        self.wfile.write(b"0\r\n\r\n")

    def _send(self, data: str) -> None:
        event = f"data: {data}\n\n".encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))

    def log_message(self, *args: Any) -> None:
        pass


class FakeModel(ThreadingHTTPServer):
    request_queue_size = 2 * STREAMS

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.resume = threading.Event()  # past the first word
        self.variables = {"OPENAI_BASE_URL": f"http://127.0.0.1:{self.server_port}/v1", "RECOLLECT_MODEL": "stand-in"}


@contextmanager
def fake_model() -> Iterator[FakeModel]:
    with FakeModel() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _turn(
    instance: Instance, connection: http.client.HTTPConnection, messages: list, on_first: Any
) -> tuple[float, str, dict]:
    """Milliseconds to the first token, the reply, and the `recollect` object."""
    body = json.dumps({"model": "recollect", "messages": messages, "stream": True}).encode()
    extra: dict[str, Any] = {}
    started, waited, text = time.perf_counter(), 0.0, ""
    connection.request("POST", "/v1/chat/completions", body, instance.headers)
    for line in connection.getresponse():
        chunk = json.loads(line[6:]) if line.startswith(b"data: {") else {}
        extra = chunk.get("recollect", extra)
        for choice in chunk.get("choices", ()):
            text += choice["delta"].get("content", "")
            if text and not waited:
                waited = (time.perf_counter() - started) * 1000
                on_first()
    return waited, text, extra


def first_tokens(instance: Instance, model: FakeModel, said: Sequence[str]) -> list[float]:
    """For each message that reached the model, in conversations whose history is resent."""
    waits = []
    messages: list[dict[str, str]] = []
    for number, message in enumerate(said):
        if number % _TURNS_PER_CONVERSATION == 0:
            messages = []
        messages.append({"role": "user", "content": message})
        model.resume.clear()
        waited, text, extra = _turn(instance, instance.connection, messages, model.resume.set)
        messages.append({"role": "assistant", "content": text})
        if extra.get("model"):
            waits.append(waited)
    return waits


def streams_at_once(instance: Instance, model: FakeModel) -> dict[str, float]:
    """All start together, and each is held open after its first word until every one has had that."""
    model.resume.clear()
    everyone = threading.Barrier(STREAMS, model.resume.set, _TIMEOUT)

    def wait_for_all() -> None:
        with suppress(threading.BrokenBarrierError):
            everyone.wait()

    def chat(number: int) -> tuple[float, str, dict]:
        with closing(http.client.HTTPConnection("127.0.0.1", instance.connection.port, timeout=300)) as connection:
            return _turn(
                instance,
                connection,
                [{"role": "user", "content": f"Write a limerick with {number} in it."}],
                wait_for_all,
            )

    with ThreadPoolExecutor(STREAMS) as clients:
        turns = list(clients.map(chat, range(STREAMS)))
    whole = sum(extra.get("status") == "done" and not extra["degraded"] for _, _, extra in turns)
    return {
        "started": STREAMS,
        "completed": whole,
        "all_open_together": not everyone.broken and model.resume.is_set(),
        "slowest_first_token_ms": round(max(waited for waited, _, _ in turns)),
    }
