"""Runs a module as `python -m` would, and stops it when the launcher dies.

The launcher holds the other end of stdin, so even after a SIGKILL no child is left holding the port.
"""

import os
import runpy
import signal
import sys
import threading
import time
from collections.abc import Sequence

from memproject.launcher import allocator

STOP_SECONDS = 8


def _stop_when_orphaned() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os.killpg(0, signal.SIGKILL)


def run(arguments: Sequence[str]) -> None:
    allocator.configure()
    for watch in (_stop_when_orphaned, allocator.keep_trimming):
        threading.Thread(target=watch, daemon=True).start()
    sys.argv[:] = arguments
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    run(sys.argv[1:])
