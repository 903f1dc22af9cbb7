"""A scratch deployment: nginx, one or two servers in homes of their own, a worker, PostgreSQL and Redis.

The first home runs a plain `serve`, whose private database the second server reaches through DATABASE_URL.
"""

import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import IO
from urllib.parse import quote

import psutil
import psycopg
from django.core.management.base import CommandError

from benchmarks.faults.disk import small_disk
from benchmarks.faults.services import Proxy, Redis
from benchmarks.processes import child_named
from benchmarks.speed.chat import fake_model
from benchmarks.speed.instance import clean_environment, free_port

_RECOLLECT = [sys.executable, "-m", "memproject"]


@dataclass(frozen=True)
class Programs:
    redis: Path
    nginx: Path


@dataclass(frozen=True)
class Server:
    launcher: subprocess.Popen[str]
    port: int

    def child(self, word: str) -> psutil.Process:
        return child_named(self.launcher.pid, word)


@dataclass(frozen=True)
class Deployment:
    servers: list[Server]
    proxy: Proxy
    redis: Redis
    data: Path  # PostgreSQL's
    database_url: str
    disk: Path | None  # holds the homes, the database and temporary files
    key: str
    metrics_token: str

    def rows(self, query: str) -> list[tuple]:
        with psycopg.connect(self.database_url, connect_timeout=5) as connection:
            return connection.execute(query).fetchall()

    def metrics(self, server: Server) -> str:
        """Empty while it is down."""
        headers = {"Authorization": f"Bearer {self.metrics_token}"}
        with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", server.port, timeout=10)) as http:
            http.request("GET", "/metrics", headers=headers)
            return http.getresponse().read().decode()
        return ""


@contextmanager
def _serving(port: int, environment: dict[str, str], log: IO[str] | int, *options: str) -> Iterator[Server]:
    command = [*_RECOLLECT, "serve", "--port", str(port), *options]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True) as launcher:
        try:
            if not any("is ready" in line for line in launcher.stdout or ()):
                raise CommandError("A scratch server did not start. Use --log to see why.")
            yield Server(launcher, port)
        finally:
            launcher.terminate()
            launcher.wait()


@contextmanager
def deployed(folder: Path, programs: Programs, servers: int, log: IO[str] | int) -> Iterator[Deployment]:
    disk, ports, token = folder / "disk", [free_port() for _ in range(servers)], secrets.token_urlsafe()
    with ExitStack() as stack:
        is_mounted = stack.enter_context(small_disk(disk))
        model = stack.enter_context(fake_model())
        model.resume.set()
        redis = stack.enter_context(Redis(programs.redis, folder))
        proxy = stack.enter_context(Proxy(programs.nginx, folder, ports))
        shared = clean_environment() | model.variables
        shared |= {"REDIS_URL": redis.url, "RECOLLECT_URL": proxy.url, "RECOLLECT_METRICS_TOKEN": token}
        shared |= {"RECOLLECT_SECRET_KEY": secrets.token_urlsafe(50), "TMPDIR": str(disk)}
        first, data = shared | {"RECOLLECT_HOME": str(disk / "1")}, disk / "1" / "postgres"
        running = [stack.enter_context(_serving(ports[0], first, log))]
        sockets = (data / "postmaster.pid").read_text().splitlines()[4].replace("/proc/self/cwd", str(data))
        url = f"postgres://recollect@{quote(sockets, safe='')}:5432/postgres"
        for port in ports[1:]:
            other = shared | {"RECOLLECT_HOME": str(disk / str(port)), "DATABASE_URL": url}
            running.append(stack.enter_context(_serving(port, other, log, "--only", "server")))
        made = subprocess.run([*_RECOLLECT, "adduser", "bench"], env=first, stdout=subprocess.PIPE, text=True)
        if made.returncode:
            raise CommandError("The scratch user could not be made.")
        yield Deployment(running, proxy, redis, data, url, disk if is_mounted else None, made.stdout.split()[-1], token)
