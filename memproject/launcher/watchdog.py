"""Starts again whatever dies while serving, and does the home's periodic upkeep."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import NoReturn

from memproject.instance import SetupError
from memproject.launcher.processes import started

_LONGEST_PAUSE = 30
_STEADY_SECONDS = 60  # after which earlier deaths are forgiven


class Child(ExitStack):
    """A module in a process of its own, until the block ends."""

    def __init__(self, *arguments: str) -> None:
        super().__init__()
        self._arguments = arguments
        self.start()

    def start(self) -> None:
        self.close()  # whatever the last one left behind
        self.process = self.enter_context(started(*self._arguments))

    def is_running(self) -> bool:
        return self.process.poll() is None


@dataclass
class Kept:
    name: str
    is_running: Callable[[], bool]
    start: Callable[[], None]
    pause: float = 0  # doubles with each death, so that what cannot start does not take a core
    last_start: float = float("-inf")

    def tend(self) -> None:
        age = time.monotonic() - self.last_start
        if age < self.pause or self.is_running():
            return
        self.pause = 1 if age > _STEADY_SECONDS else min(2 * self.pause, _LONGEST_PAUSE)
        _say(f"The {self.name} stopped unexpectedly. Starting it again.")
        try:
            self.start()
        except (SetupError, OSError) as error:  # a full disk, say, which may pass
            _say(str(error))
        self.last_start = time.monotonic()


@dataclass
class Periodic:
    run: Callable[[], None]
    seconds: float
    last_run: float = float("-inf")

    def tend(self) -> None:
        if time.monotonic() - self.last_run >= self.seconds:
            self.last_run = time.monotonic()
            try:
                self.run()
            except (SetupError, OSError) as error:
                _say(str(error))


def _say(line: str) -> None:
    with suppress(OSError):  # the output may go to a disk that is full
        print(line, file=sys.stderr, flush=True)


def keep_running(*parts: Kept | Periodic) -> NoReturn:
    while True:
        for part in parts:
            part.tend()
        time.sleep(0.5)
