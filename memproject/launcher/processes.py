"""Starts child processes, and restarts those that die."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NoReturn

from memproject.instance import SetupError, notify
from memproject.launcher import child, forking

Process = subprocess.Popen[str] | forking.Fork
# Matrices here are tiny; a BLAS thread pool would only spin on the cores that the encoder needs.
DEFAULT_VARIABLES = {"OPENBLAS_NUM_THREADS": "1"}


@contextmanager
def started(
    *arguments: str, stdout: int | None = None, stderr: IO[str] | None = None, may_fork: bool = False
) -> Iterator[Process]:
    """Run a module in a child process. The child and its descendants stop when the block or this process ends."""
    if may_fork and stderr is None and forking.is_safe():
        process: Process = forking.Fork(arguments, pipes_stdout=stdout == subprocess.PIPE)
    else:
        process = _spawn(arguments, stdout, stderr)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(child.STOP_SECONDS)
        process.kill()
        process.wait()


def _spawn(arguments: Sequence[str], stdout: int | None, stderr: IO[str] | None) -> subprocess.Popen[str]:
    environment = DEFAULT_VARIABLES | dict(os.environ)
    search_path = [str(Path(__file__).resolve().parents[2]), os.environ.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
    command = [sys.executable, "-P", "-m", child.__name__, *arguments]
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, text=True, process_group=0
    )


_MAX_RESTART_DELAY = 30
_STEADY_SECONDS = 60  # uptime after which the restart delay is reset


class Child(ExitStack):
    """A module in a process of its own, until the block ends."""

    def __init__(self, *arguments: str) -> None:
        super().__init__()
        self._arguments = arguments
        self.start()

    def start(self) -> None:
        self.close()  # stops what the previous process left running
        self.process = self.enter_context(started(*self._arguments, may_fork=True))

    def is_running(self) -> bool:
        return self.process.poll() is None


@dataclass
class Supervised:
    name: str
    is_running: Callable[[], bool]
    start: Callable[[], None]
    pause: float = 0  # doubles with each crash, so that a crash loop does not occupy a core
    last_start: float = float("-inf")

    def tick(self) -> None:
        age = time.monotonic() - self.last_start
        if age < self.pause or self.is_running():
            return
        self.pause = 1 if age > _STEADY_SECONDS else min(2 * self.pause, _MAX_RESTART_DELAY)
        notify(f"The {self.name} stopped unexpectedly. Starting it again.")
        try:
            self.start()
        except (SetupError, OSError) as error:  # such as a full disk, which may be temporary
            notify(str(error))
        self.last_start = time.monotonic()


@dataclass
class Periodic:
    run: Callable[[], None]
    seconds: float
    last_run: float = float("-inf")

    def tick(self) -> None:
        if time.monotonic() - self.last_run >= self.seconds:
            self.last_run = time.monotonic()
            try:
                self.run()
            except (SetupError, OSError) as error:
                notify(str(error))


def supervise(*parts: Supervised | Periodic) -> NoReturn:
    while True:
        for part in parts:
            part.tick()
        time.sleep(0.5)
