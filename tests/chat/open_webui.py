"""The real Open WebUI, offline and on loopback.

It is installed from PyPI into the cache, unless OPEN_WEBUI_VENV names a virtual environment that has it.
"""

import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest
from django.conf import settings
from playwright.sync_api import expect

from benchmarks.speed.instance import free_port
from tests.memproject.instances import wait_for

VERSION = "0.12.4"
_OFFLINE = {
    "OFFLINE_MODE": "true",
    "HF_HUB_OFFLINE": "1",
    "ENABLE_VERSION_UPDATE_CHECK": "false",
    "ENABLE_OLLAMA_API": "false",
    "ENABLE_COMMUNITY_SHARING": "false",
    "ENABLE_PIP_INSTALL_FRONTMATTER_REQUIREMENTS": "false",
    "ANONYMIZED_TELEMETRY": "false",
    "DO_NOT_TRACK": "true",
    "SCARF_NO_ANALYTICS": "true",
    "RAG_EMBEDDING_MODEL": "",
    "BYPASS_EMBEDDING_AND_RETRIEVAL": "true",  # it has no encoder, so it sends an attached file whole
}


def _venv():
    if named := os.environ.get("OPEN_WEBUI_VENV"):
        return Path(named)
    venv = Path(settings.RECOLLECT_CACHE) / f"open-webui-{VERSION}"
    if not (venv / "installed").exists():
        python = (
            shutil.which("python3.12") or shutil.which("python3.11") or pytest.skip("It needs Python 3.11 or 3.12.")
        )
        subprocess.run([python, "-m", "venv", "--clear", venv], check=True)
        subprocess.run([venv / "bin" / "pip", "install", "-q", "--no-compile", f"open-webui=={VERSION}"], check=True)
        (venv / "installed").touch()
    return venv


def _is_up(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    return False


@contextmanager
def running_open_webui(folder, setup):
    """Runs the command that Settings shows, and gives the address."""
    *variables, program, action = shlex.split(setup.replace("\\\n", ""))
    port, log = free_port(), folder / "open-webui.log"
    places = {"HOME": str(folder), "DATA_DIR": str(folder / "data"), "STATIC_DIR": str(folder / "static")}
    environment = {"PATH": os.environ["PATH"], "WEBUI_AUTH": "false", **places, **_OFFLINE}
    environment |= dict(each.split("=", 1) for each in variables)
    command = [_venv() / "bin" / program, action, "--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    try:
        url = f"http://127.0.0.1:{port}"
        wait_for(lambda: server.poll() is not None or _is_up(url), 600, pause=1)
        assert server.poll() is None, log.read_text()
        yield url
    finally:
        server.kill()
        server.wait()


class OpenWebUI:
    """Its chat page."""

    def __init__(self, page):
        self.page, self.box = page, page.locator("#chat-input")
        self.replies = page.locator("#response-content-container")

    def open(self):
        self.page.goto("/?model=recollect")
        self.page.get_by_role("button", name="Okay, Let's Go!").click()  # its release notes

    def new_chat(self, *, temporary=False):
        self.page.keyboard.press("Control+Shift+O")
        expect(self.replies).to_have_count(0)
        if temporary:
            self.page.locator("#temporary-chat-button").click()
            expect(self.page.get_by_text("Temporary Chat").first).to_be_visible()

    def attach(self, path):
        with self.page.expect_response(lambda response: "/process/status" in response.url) as processing:
            self.page.locator("input[type=file][multiple]").first.set_input_files(path)
        processing.value.finished()

    def say(self, text):
        before = self.replies.count()
        self.box.fill(text)
        self.page.locator("#send-message-button").click()
        expect(self.page.locator(".regenerate-response-button.hidden")).to_have_count(before + 1, timeout=60_000)
        return self.replies.last
