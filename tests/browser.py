"""Chromium for the tests of the pages: the one on PATH, else one installed on the spot."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Error, Playwright, sync_playwright

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def _succeeds(*command: str) -> bool:
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    try:
        return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, timeout=600).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def _candidates(playwright: Playwright) -> Iterator[str | None]:
    """Lazily, so that nothing is installed while an earlier one works."""
    yield from map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    own = playwright.chromium.executable_path
    if Path(own).exists():
        yield own
    if os.geteuid() == 0 and shutil.which("apt-get"):
        _succeeds("apt-get", "update", "-qq")
        if _succeeds("apt-get", "install", "-qqy", "--no-install-recommends", "chromium"):
            yield shutil.which("chromium")
    if _succeeds(sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"):
        yield own


def _launch(playwright: Playwright) -> Browser:
    cause = "it is not on PATH and could not be installed"
    for path in filter(None, _candidates(playwright)):
        try:
            return playwright.chromium.launch(executable_path=path, args=_QUIET)
        except Error as error:  # Ubuntu's `chromium`, for one, may be only a stub for a snap
            cause = error.message.partition("\n")[0]
    reason = f"The tests of the pages need Chromium ({cause}). Install it with your package manager."
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@contextmanager
def chromium() -> Iterator[Browser]:
    """Playwright keeps an event loop running in this thread, where Django then refuses queries. Leave it soon."""
    with sync_playwright() as playwright, _launch(playwright) as browser:
        yield browser
