"""Stand-ins for SearXNG, the images API, the language model, and MCP servers: over HTTP or, as a script, over stdio.

Each can be taken down. The script imports only the standard library, so that it starts at once.
"""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

# Assumed, and not measured: a SearXNG on this machine, an MCP server across the internet, and one started with Node.
DELAYS_MS = {
    "web search": 400,
    "HTTP MCP round trip": 30,  # a new connection takes two more, for TCP and TLS
    "HTTP MCP tool": 100,
    "stdio MCP start": 200,
    "stdio MCP tool": 10,
}
RECORD = "A line of the kind that a file or a ticket holds."
_TEXT = f"{RECORD} " * 40
_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
_READS = {"HTTP MCP tool": "Read a ticket in the issue tracker.", "stdio MCP tool": "Read a file from the disk."}
_TOOL = {
    "name": "read",
    "inputSchema": {"type": "object", "properties": {"name": {"type": "string"}}},
    "annotations": {"readOnlyHint": True},
}


def _wait(delay: str, times: int = 1) -> None:
    time.sleep(times * DELAYS_MS[delay] / 1000)


def _answer(request: dict[str, Any], delay: str) -> str:
    """Empty for a notification."""
    results = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "stand-in", "version": "1"},
        },
        "tools/list": {"tools": [_TOOL | {"description": _READS[delay]}]},
        "tools/call": {"content": [{"type": "text", "text": _TEXT}]},
    }
    if request["method"] == "tools/call":
        _wait(delay)
    result = results.get(request["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}) if "id" in request else ""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Services"
    _is_new = True

    def setup(self) -> None:
        super().setup()
        self.server.opened.append(self.client_address)

    def do_GET(self) -> None:
        if self._refuses("web"):
            return
        _wait("web search")
        results = [{"title": "A page", "url": f"https://example.org/{n}", "content": _TEXT[:200]} for n in range(20)]
        self._send(json.dumps({"results": results}))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        service = self.path.split("/")[1]
        if self._refuses(service):
            return
        if service == "images":
            self._send(json.dumps({"data": [{"b64_json": _PIXEL}]}))
        elif service == "model":
            self._complete(self.server.model(request), is_streamed=request.get("stream"))
        else:
            _wait("HTTP MCP round trip", 3 if self._is_new else 1)
            self._is_new = False
            self._send(_answer(request, "HTTP MCP tool"))

    def _refuses(self, service: str) -> bool:
        if is_down := (self.server.down / service).exists():
            self._send("", status=503)
        return is_down

    def _complete(self, message: dict[str, Any], *, is_streamed: bool) -> None:
        choice = {"index": 0, "delta" if is_streamed else "message": message, "finish_reason": "stop"}
        reply = json.dumps({"choices": [choice]})
        if is_streamed:
            self._send(f"data: {reply}\n\ndata: [DONE]\n\n", "text/event-stream")
        else:
            self._send(reply)

    def _send(self, body: str, kind: str = "application/json", status: int = 200) -> None:
        self.send_response(202 if status == 200 and not body else status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args: Any) -> None:
        pass


class Services(ThreadingHTTPServer):
    request_queue_size = 64
    model: Callable[[dict[str, Any]], dict[str, Any]]  # from a request to the model's message

    def __init__(self, down: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.down = down  # a folder with a file for each service that is down, which another process can see too
        self.command = [sys.executable, "-I", "-S", __file__, str(down / "local")]
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.opened: list[object] = []  # one for each connection


@contextmanager
def running_services() -> Iterator[Services]:
    with tempfile.TemporaryDirectory() as folder, Services(Path(folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


if __name__ == "__main__":
    _wait("stdio MCP start")
    for line in sys.stdin:
        if Path(sys.argv[1]).exists():
            sys.exit(1)
        if answer := _answer(json.loads(line), "stdio MCP tool"):
            print(answer, flush=True)
