"""Installs Ollama, runs it on loopback and gets one model answering.

All of it happens in a process of its own, which prints its progress as lines of JSON. Ending that process cancels a
download and stops Ollama alike.
"""

import json
import os
import socket
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from core.cleaning import first_line
from inference.local.names import LocalModelError
from memproject import instance
from memproject.instance import SetupError
from memproject.launcher.processes import started
from memproject.launcher.programs import are_installed, ensure_programs

CONTEXT_TOKENS = 8192  # Ollama's own 4k would silently drop recalled text
_START_SECONDS = 120


@dataclass(frozen=True)
class Progress:
    detail: str = ""
    percent: int | None = None
    base_url: str = ""  # set once the model answers
    failed: bool = False


@contextmanager
def running(name: str) -> Iterator[Iterator[Progress]]:
    """Runs the model until the block exits. The progress iterator ends only when the model fails or stops."""
    with log_path().open("w") as log, started(__name__, name, stdout=subprocess.PIPE, stderr=log) as process:
        assert process.stdout
        yield (Progress(**json.loads(line)) for line in process.stdout if line.startswith("{"))


def log_path() -> Path:
    return instance.home() / "ollama.log"


@lru_cache(maxsize=1)  # skips consecutive duplicates
def _emit(progress: Progress) -> None:
    print(json.dumps(asdict(progress)), flush=True)


def _report(detail: str, percent: int | None = None) -> None:
    _emit(Progress(detail, percent))


def _start_ollama(folder: Path) -> tuple[subprocess.Popen[bytes], str]:
    if not are_installed("ollama"):
        _report("Installing Ollama from conda-forge")
    program = ensure_programs("ollama", "Ollama", ["ollama >=0.12 cpu*"]) / "ollama"
    _report("Starting Ollama")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    environment = {
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT_TOKENS),
        "OLLAMA_KEEP_ALIVE": "1h",
        **{name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "OPENAI_API_KEY")},
        "HOME": str(folder),
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_ORIGINS": "",
    }
    server = subprocess.Popen([program, "serve"], env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    return server, f"http://{address}"


def _serve(name: str) -> None:
    from inference.local.download import download_model
    from inference.local.ollama import Ollama

    folder = instance.cache() / "ollama"
    scratch = folder / "downloads" / name.replace("/", "--")
    scratch.parent.mkdir(parents=True, exist_ok=True)
    server, address = _start_ollama(folder)
    ollama, deadline = Ollama(address), time.monotonic() + _START_SECONDS
    while not ollama.is_up():
        if server.poll() is not None or time.monotonic() > deadline:
            raise LocalModelError(f"Ollama did not start; see {log_path()}")
        time.sleep(0.1)
    if not ollama.has(name):
        _report(f"Looking for {name}")
        with instance.file_lock(folder / "fetching.lock"):  # homes share the cache
            if not ollama.has(name):
                download_model(ollama, name, scratch, _report)
    _report(f"Loading {name}")
    ollama.load(name)
    _emit(Progress(base_url=f"{address}/v1"))
    server.wait()


def _main(name: str) -> None:
    try:
        _serve(name)
    except Exception as error:  # whatever it is, the operator gets one line and the log gets the rest
        traceback.print_exc()
        cause = first_line(error).rstrip(".")
        if not isinstance(error, LocalModelError | SetupError):
            cause += f"; see {log_path()}"
        _emit(Progress(f"Could not run {name}: {cause}.", failed=True))


if __name__ == "__main__":
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    _main(sys.argv[1])
