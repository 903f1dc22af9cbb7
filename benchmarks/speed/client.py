"""One user's connection to a scratch instance."""

import http.client
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.core.management.base import CommandError

_BOUNDARY = "recollect-bench-boundary"
_IDLE_SECONDS = 10  # the server drops a connection that was idle for long


@dataclass(frozen=True)
class Reply:
    status: int  # 0 if none came in time
    seconds: float
    content: bytes = b""
    retry_after: str | None = None

    def json(self) -> Any:
        if not 200 <= self.status < 300:
            raise CommandError(f"The scratch instance answered {self.status or 'nothing'}: {self.content[:200]!r}")
        return json.loads(self.content or "null")


class Client:
    def __init__(self, port: int, key: str, timeout: float = 300, log: list[Reply] | None = None) -> None:
        self.port, self.key, self._log = port, key, log
        self.headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)
        self._last_used = time.monotonic()

    def __del__(self) -> None:
        self._connection.close()

    def open(self, method: str, path: str, body: Any = None, **headers: str) -> http.client.HTTPResponse:
        """`body` is JSON, or an iterator of bytes."""
        if time.monotonic() - self._last_used > _IDLE_SECONDS:
            self._connection.close()
        self._last_used = time.monotonic()
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        self._connection.request(method, path, body, self.headers | headers)
        return self._connection.getresponse()

    def send(self, method: str, path: str, body: Any = None, **headers: str) -> Reply:
        started = time.perf_counter()
        try:
            response = self.open(method, path, body, **headers)
            content = response.read()
            reply = Reply(response.status, time.perf_counter() - started, content, response.getheader("Retry-After"))
        except (OSError, http.client.HTTPException):
            self._connection.close()
            reply = Reply(0, time.perf_counter() - started)
        if self._log is not None:
            self._log.append(reply)
        return reply

    def get(self, path: str) -> Any:
        return self.send("GET", path).json()

    def post(self, path: str, body: Any) -> Any:
        return self.send("POST", path, body).json()

    def say(self, message: str, **fields: str) -> Reply:
        return self.send("POST", "/api/v1/chat", {"message": message, **fields})

    def search_over_mcp(self, query: str) -> Reply:
        call = {"name": "memory_search", "arguments": {"query": query}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        return self.send("POST", "/mcp", body, Accept="application/json, text/event-stream")

    def upload(self, path: Path, workspace: str = "default") -> Reply:
        def body() -> Iterator[bytes]:
            field = f"--{_BOUNDARY}\r\nContent-Disposition: form-data; name="
            yield f'{field}"workspace"\r\n\r\n{workspace}\r\n{field}"file"; filename="{path.name}"\r\n\r\n'.encode()
            with path.open("rb") as file:
                yield from iter(lambda: file.read(2**20), b"")
            yield f"\r\n--{_BOUNDARY}--\r\n".encode()

        kind = {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"}
        return self.send("POST", "/v1/imports", body(), **kind)

    def follow(self, upload: Reply, pause: float = 0.25) -> Iterator[dict[str, Any]]:
        """The import's state, again and again until it is done."""
        job = upload.json()
        while job["status"] != "done":
            if job["status"] not in ("queued", "reading", "storing", "embedding"):
                raise CommandError(f"The import is {job['status']}. {job['error']}")
            yield job
            time.sleep(pause)
            job = self.get(f"/v1/imports/{job['id']}")

    def import_file(self, path: Path, workspace: str = "default") -> float:
        """Seconds until all of it is indexed."""
        started = time.perf_counter()
        list(self.follow(self.upload(path, workspace)))
        return time.perf_counter() - started

    def time_page(self, session: str, path: str, requests: int, warm_up: int) -> dict[str, float]:
        """As a browser with that session. The `warm_up` requests count only as `first_ms`."""
        cookie = f"{settings.SESSION_COOKIE_NAME}={session}"
        replies = [self.send("GET", path, Cookie=cookie, Authorization="") for _ in range(warm_up + requests)]
        if statuses := {reply.status for reply in replies} - {200}:
            raise CommandError(f"{path} answered {min(statuses)}.")
        milliseconds = [1000 * reply.seconds for reply in replies]
        median, slow = np.percentile(milliseconds[warm_up:], [50, 95]).round().tolist()
        return {"first_ms": round(milliseconds[0]), "p50_ms": median, "p95_ms": slow}
