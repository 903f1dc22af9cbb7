"""The `test` command, which runs pytest."""

import importlib.util
import os
import sys
from pathlib import Path

from memproject.instance import SetupError


def run(arguments: list[str]) -> None:
    root = Path(__file__).resolve().parents[2]
    if not (root / "tests" / "settings.py").exists() or importlib.util.find_spec("pytest") is None:
        raise SetupError("The tests are not part of an installed Recollect. Run `./run test` in a clone.")
    os.chdir(root)
    del os.environ["DJANGO_SETTINGS_MODULE"]  # the tests have settings of their own
    arguments = arguments or ["--numprocesses=2", "--dist=loadgroup", "--no-loadscope-reorder", "-m", "not slow"]
    os.execv(sys.executable, [sys.executable, "-m", "pytest", *arguments])
