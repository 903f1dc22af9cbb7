"""Runs a module as `python -m` would, and stops it when the launcher dies.

The launcher holds the other end of stdin, so even after a SIGKILL no child is left holding the port.
"""

import os
import runpy
import signal
import sys
import threading
import time

STOP_SECONDS = 8


def _stop_when_orphaned() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
