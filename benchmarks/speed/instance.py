"""A real instance in a scratch home, of this version or another, started as a user would start it."""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil
from django.core.management.base import CommandError

from benchmarks.speed.client import Client, Reply

USER, OTHER = "bench", "other"
EMPTY = "empty"  # the snapshot that holds only those users
_ROOT = Path(__file__).resolve().parents[2]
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
_QUIET_SECONDS = 0.4
_SETTLE_SECONDS = 600
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Instance:
    """Its folder holds the home, the server's log, and snapshots: copies of the home to start from."""

    def __init__(self, folder: Path, variables: dict[str, str], checkout: Path | None = None) -> None:
        self.folder, self.home, self.root = folder, folder / "home", checkout or _ROOT
        self._python = str(checkout / ".venv" / "bin" / "python") if checkout else sys.executable
        if not (self.root / "memproject").is_dir():
            raise CommandError(f"{self.root} is not a checkout of Recollect.")
        if not Path(self._python).exists():
            raise CommandError(f"{self._python} is missing. Run `{self.root}/run --help` once, which makes it.")
        folder.mkdir(parents=True, exist_ok=True)
        self._log, self._token = folder / "server.log", secrets.token_urlsafe()
        own = {"RECOLLECT_HOME": str(self.home), "RECOLLECT_METRICS_TOKEN": self._token, "PYTHONPATH": str(self.root)}
        self._environment = clean_environment() | variables | own
        self._launcher: subprocess.Popen[str] | None = None
        self.port = free_port()

    @property
    def is_running(self) -> bool:
        return self._launcher is not None

    def _launch(self, *arguments: str) -> subprocess.Popen[str]:
        command = [self._python, "-P", "-m", "memproject", *arguments]
        with self._log.open("a") as log:
            return subprocess.Popen(
                command, env=self._environment, cwd=self.root, stdout=subprocess.PIPE, stderr=log, text=True
            )

    def _failure(self) -> CommandError:
        cause = self._log.read_text().strip().rpartition("\n")[2]
        return CommandError(f"The scratch instance of {self.root} did not start. {cause}")

    def has(self, snapshot: str) -> bool:
        return (self.folder / snapshot).exists()

    def stop(self) -> None:
        if self._launcher:
            self._launcher.terminate()
            self._launcher.wait()
            self.kill()

    def save(self, snapshot: str) -> None:
        """Lets the instance finish its jobs, and stops it."""
        if self._launcher:
            self.settle()
        self.stop()
        _copy(self.home, self.folder / snapshot)

    def restore(self, snapshot: str) -> None:
        self.kill()
        if snapshot == EMPTY and not self.has(EMPTY):
            shutil.rmtree(self.home, ignore_errors=True)
            for name in (USER, OTHER):
                with self._launch("adduser", name) as adding:
                    printed = adding.communicate()[0]
                if adding.returncode:
                    raise self._failure()
                (self.home / f"{name}.key").write_text(printed.split()[-1])
            self.save(EMPTY)
        _copy(self.folder / snapshot, self.home)

    def start(self, snapshot: str | None = None) -> float:
        """Seconds until it says that it is ready. Without a snapshot, the home is as `stop` left it."""
        if snapshot:
            self.restore(snapshot)
        started = time.perf_counter()
        self._launcher = self._launch("serve", "--port", str(self.port))
        if not any("is ready" in line for line in self._launcher.stdout or ()):
            raise self._failure()
        return time.perf_counter() - started

    def kill(self) -> None:
        """Quicker than a shutdown, which waits for stuck requests. The home is not used again."""
        served, database = self.processes(), self._database()
        for process in served:
            with suppress(psutil.NoSuchProcess):
                # PostgreSQL's immediate shutdown still frees its shared memory.
                process.send_signal(signal.SIGQUIT if process in database else signal.SIGKILL)
        if self._launcher:
            self._launcher.communicate()
        deadline = time.monotonic() + 10
        while self._database() and time.monotonic() < deadline:
            time.sleep(0.05)
        self._launcher = None

    def _database(self) -> list[psutil.Process]:
        with suppress(FileNotFoundError, IndexError):
            pid = int((self.home / "postgres" / "postmaster.pid").read_text().split()[0])
            return _family(pid) if self._launcher else []
        return []

    def processes(self) -> list[psutil.Process]:
        """The launcher first."""
        launched = _family(self._launcher.pid) if self._launcher and self._launcher.poll() is None else []
        return list(dict.fromkeys(launched + self._database()))

    def megabytes(self) -> dict[str, int]:
        """Proportional set sizes, so that shared pages count once."""
        sizes = {}
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                size = process.memory_full_info()
                sizes[process] = getattr(size, "pss", size.uss) / 10**6
        database = sum(sizes.get(process, 0) for process in self._database())
        parts = {"all processes": sum(sizes.values()), "largest process": max(sizes.values()), "PostgreSQL": database}
        return {name: round(size) for name, size in parts.items()}

    def jobs(self, status: str) -> int | None:
        """None if the server is too busy to say."""
        metrics = Client(self.port, self._token, timeout=3).send("GET", "/metrics").content.decode()
        counts = re.findall(rf'^recollect_jobs{{.*status="{status}".*}} (\d+)', metrics, re.MULTILINE)
        return sum(map(int, counts)) if "recollect_jobs" in metrics else None

    def wait_until_quiet(self, seconds: float) -> bool:
        """Whether, within that time, it has no job running and hardly uses the processor."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(psutil.NoSuchProcess):
                processes = self.processes()
                before = sum(sum(each.cpu_times()[:2]) for each in processes)
                time.sleep(_QUIET_SECONDS)
                if sum(sum(each.cpu_times()[:2]) for each in processes) - before < 0.06 and self.jobs("doing") == 0:
                    return True
        return False

    def settle(self) -> float:
        """Waits until its background work is done, and says for how many seconds that went on."""
        started = time.monotonic()
        if not self.wait_until_quiet(_SETTLE_SECONDS):
            raise CommandError(f"The scratch instance of {self.root} is still busy after {_SETTLE_SECONDS} s.")
        return time.monotonic() - started - _QUIET_SECONDS

    def client(self, user: str = USER, timeout: float = 300, log: list[Reply] | None = None) -> Client:
        return Client(self.port, (self.home / f"{user}.key").read_text(), timeout, log)

    def call(self, function: str, *arguments: Any) -> Any:
        """Calls a function, by its dotted name, in a process whose settings name the scratch database."""
        environment = {"OPENBLAS_NUM_THREADS": "1", **self._environment}
        ran = subprocess.run(
            [self._python, "-c", _CALL, function],
            input=json.dumps(arguments),
            env=environment | {"DJANGO_SETTINGS_MODULE": "memproject.settings"},
            cwd=self.root,
            stdout=subprocess.PIPE,
            text=True,
        )
        if ran.returncode:
            raise CommandError(f"{function} failed in the scratch instance. The cause is printed above.")
        return json.loads(ran.stdout.splitlines()[-1])


def _family(pid: int) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    return []


def _copy(source: Path, target: Path) -> None:
    """`cp` keeps owners: under root, the database belongs to another account."""
    draft = target.with_name("draft")
    for folder in (target, draft):
        shutil.rmtree(folder, ignore_errors=True)
    subprocess.run(["cp", "-a", source, draft], check=True)
    draft.rename(target)


def at_once(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """A thread for each. An error waits for the others, and an interrupt does not."""
    pool = ThreadPoolExecutor(1000)
    try:
        futures = [pool.submit(function, item) for item in items]
        wait(futures)
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _UNSET}


@contextmanager
def scratch_instance(**variables: str) -> Iterator[Instance]:
    with tempfile.TemporaryDirectory(prefix="recollect-bench-") as folder:
        instance = Instance(Path(folder), variables)
        try:
            instance.start(EMPTY)
            instance.settle()
            yield instance
        finally:
            instance.kill()
