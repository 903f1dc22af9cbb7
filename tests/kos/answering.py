"""A server on loopback that answers as a test's function says, and keeps what it was asked."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from uuid import uuid4


@dataclass(frozen=True)
class Asked:
    method: str
    path: str
    headers: Any
    body: bytes
    port: int  # the client's

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # the client has had enough
            super().handle()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        asked = Asked(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.asked.append(asked)
        status, reply, *headers = self.server.answer(asked)
        reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(reply)} | dict(*headers)
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_DELETE = do_POST

    def log_message(self, *args):
        pass


@contextmanager
def answering(answer, port=0):
    """`answer` gives a status, then bytes or JSON, and then any headers."""
    with ThreadingHTTPServer(("127.0.0.1", port), _Handler) as server:
        server.answer, server.asked = answer, []
        server.origin = f"http://127.0.0.1:{server.server_port}"
        server.url = f"{server.origin}/{uuid4().hex}"  # so that an earlier test's circuit breaker does not apply
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
