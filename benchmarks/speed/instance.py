"""A real instance in a scratch home, started as a user would start it."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import psutil
from django.conf import settings
from django.core.management.base import CommandError

_RECOLLECT = [sys.executable, "-m", "memproject"]
_CALL = (
    "import django, json, sys; django.setup(); from django.utils.module_loading import import_string; "
    "print(json.dumps(import_string(sys.argv[1])(*json.load(sys.stdin))))"
)
# So that the scratch instance uses neither the operator's data nor their model.
_UNSET = (
    *("DATABASE_URL", "DJANGO_SETTINGS_MODULE", "RECOLLECT_URL", "OPENAI_API_KEY", "RECOLLECT_MODEL"),
    *("RECOLLECT_FALLBACK_MODEL", "RECOLLECT_GATE", "RECOLLECT_RERANK", "RECOLLECT_IDLE"),
    *("RECOLLECT_IMAGE_URL", "RECOLLECT_IMAGE_KEY", "RECOLLECT_IMAGE_MODELS", "RECOLLECT_SEARXNG_URL"),
    *("REDIS_URL", "RECOLLECT_SECRET_KEY"),
)


@dataclass(frozen=True)
class Instance:
    launcher: subprocess.Popen[str]
    home: str
    connection: http.client.HTTPConnection
    key: str
    start_seconds: float
    environment: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}

    def post(self, path: str, body: Any) -> Any:
        self.connection.request("POST", path, json.dumps(body).encode(), self.headers)
        response = self.connection.getresponse()
        content = response.read()
        if response.status >= 300:
            raise CommandError(f"{path} answered {response.status}: {content[:200]!r}")
        return json.loads(content)

    def another_client(self) -> Self:
        return replace(self, connection=http.client.HTTPConnection("127.0.0.1", self.connection.port, timeout=300))

    def call(self, function: str, *arguments: Any) -> Any:
        """Calls a function, by its dotted name, in a process whose settings name the scratch database."""
        environment = {"OPENBLAS_NUM_THREADS": "1", **self.environment, "DJANGO_SETTINGS_MODULE": "memproject.settings"}
        command, root = [sys.executable, "-c", _CALL, function], Path(__file__).resolve().parents[2]
        ran = subprocess.run(
            command, input=json.dumps(arguments), env=environment, cwd=root, stdout=subprocess.PIPE, text=True
        )
        self.connection.close()  # the server drops one that was idle for long
        if ran.returncode:
            raise CommandError(f"{function} failed in the scratch instance. The cause is printed above.")
        return json.loads(ran.stdout.splitlines()[-1])

    def time_page(self, session: str, path: str, requests: int, warm_up: int) -> dict[str, float]:
        """As a browser with that session. The `warm_up` requests count only as `first_ms`."""
        milliseconds = []
        self.connection.close()  # the server drops one that was idle for long
        for _ in range(warm_up + requests):
            started = time.perf_counter()
            self.connection.request("GET", path, headers={"Cookie": f"{settings.SESSION_COOKIE_NAME}={session}"})
            response = self.connection.getresponse()
            response.read()
            milliseconds.append((time.perf_counter() - started) * 1000)
            if response.status != 200:
                raise CommandError(f"{path} answered {response.status}.")
        median, slow = np.percentile(milliseconds[warm_up:], [50, 95]).round().tolist()
        return {"first_ms": round(milliseconds[0]), "p50_ms": median, "p95_ms": slow}

    def megabytes(self) -> dict[str, int]:
        """The web server's resident memory, and that of all processes with shared pages counted once."""
        launcher = psutil.Process(self.launcher.pid)
        children = launcher.children(recursive=True)
        postgres = psutil.Process(int(Path(self.home, "postgres", "postmaster.pid").read_text().split()[0]))
        web = next(child for child in children if "daphne" in child.cmdline())
        sizes = [each.memory_full_info() for each in (launcher, *children, postgres, *postgres.children())]
        together = sum(getattr(size, "pss", size.uss) for size in sizes)
        return {"web_server": web.memory_info().rss // 10**6, "all_processes": together // 10**6}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _UNSET}


@contextmanager
def scratch_instance(**variables: str) -> Iterator[Instance]:
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="recollect-bench-") as home:
        environment = clean_environment()
        options: dict[str, Any] = {
            "env": environment | variables | {"RECOLLECT_HOME": home},
            "stdout": subprocess.PIPE,
            "text": True,
        }
        made = subprocess.run([*_RECOLLECT, "adduser", "bench"], **options)
        if made.returncode:
            raise CommandError("The scratch instance could not be set up.")
        started = time.perf_counter()
        with subprocess.Popen([*_RECOLLECT, "serve", "--port", str(port)], **options) as launcher:
            try:
                if not any("is ready" in line for line in launcher.stdout or ()):
                    raise CommandError("The scratch instance did not start.")
                connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
                seconds = time.perf_counter() - started
                yield Instance(launcher, home, connection, made.stdout.split()[-1], seconds, options["env"])
            finally:
                launcher.terminate()
