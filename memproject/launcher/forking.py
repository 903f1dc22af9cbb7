"""Starts children as copies of the launcher, so that code and models are loaded once and their memory is shared."""

import atexit
import gc
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import psutil

from memproject.launcher import allocator, child

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def is_safe() -> bool:
    """macOS's system libraries may crash in a copy. And a lock that another thread held would stay locked in it."""
    return sys.platform == "linux" and psutil.Process().num_threads() == 1


@contextmanager
def signals_held() -> Iterator[None]:
    """A signal to stop takes effect after the block."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Fork:
    """Runs a module in a process group of its own. It has as much of Popen's interface as the launcher uses."""

    def __init__(self, arguments: Sequence[str], *, pipes_stdout: bool) -> None:
        stdin, to_stdin = os.pipe()
        from_stdout, stdout = os.pipe() if pipes_stdout else (None, os.dup(1))
        self.stdin = os.fdopen(to_stdin, "w")
        self.stdout = None if from_stdout is None else os.fdopen(from_stdout)
        self.returncode: int | None = None
        gc.freeze()  # a collection would write to every object, and so copy its page
        allocator.trim()
        with signals_held():  # or the child might run the launcher's handler, which stops the database
            try:
                self.pid = os.fork()
                if not self.pid:
                    _run_child(arguments, stdin, stdout)
            finally:
                os.close(stdin)
                os.close(stdout)
            with suppress(ProcessLookupError):
                os.setpgid(self.pid, self.pid)  # the child does so too; either may be first
            self._process = psutil.Process(self.pid)

    def poll(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        if self.returncode is None:
            try:
                self.returncode = int(self._process.wait(timeout) or 0)
            except psutil.TimeoutExpired:
                raise subprocess.TimeoutExpired(str(self.pid), timeout or 0) from None
        return self.returncode

    def kill(self) -> None:
        if self.poll() is None:
            self._process.kill()


def _run_child(arguments: Sequence[str], stdin: int, stdout: int) -> NoReturn:
    """Never returns, since the frames above it are the launcher's."""
    status = 1
    try:
        _detach(stdin, stdout)
        with suppress(OSError):  # the name in `top`; the command line stays the launcher's
            Path("/proc/self/comm").write_text(arguments[1] if arguments[0] == "django" else arguments[0])
        child.run(arguments)
        status = 0
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
        else:
            status = stop.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:  # what the interpreter does at its end
            threading._shutdown()  # type: ignore[attr-defined]
            atexit._run_exitfuncs()
            sys.stdout.flush()
        finally:
            os._exit(status)


def _detach(stdin: int, stdout: int) -> None:
    """Leaves the process as a new one would be, but for what is loaded."""
    os.setpgid(0, 0)
    os.dup2(stdin, 0)
    os.dup2(stdout, 1)
    os.closerange(3, 1 + max(map(int, os.listdir("/proc/self/fd"))))  # noqa: PTH208 - the launcher's locks and pipes
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    gc.enable()
