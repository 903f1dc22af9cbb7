"""Finds a model in the download cache, fetching and converting it on first use."""

import errno
import fcntl
import hashlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from django.conf import settings

Kind = Literal["encoder", "reranker", "tuned"]
_FORMAT_VERSION = 1  # raise it when export.py writes something that older folders lack


class ModelUnavailable(Exception):
    pass


def model_folder(name: str, updates: Path | None = None) -> Path:
    readable = re.sub(r"[^\w.-]+", "-", Path(name).name)
    identity = f"{_FORMAT_VERSION}:{name}".encode() + (updates.read_bytes() if updates else b"")
    digest = hashlib.sha256(identity).hexdigest()[:8]
    return settings.RECOLLECT_CACHE / "models" / f"{readable}-{digest}"


def ensure_model(name: str, kind: Kind, updates: Path | None = None) -> Path:
    """A tuned model is the hub's, with the shipped `updates` merged in."""
    folder = model_folder(name, updates)
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with Path(f"{folder}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                _export(name, kind, folder, updates)
    return folder


def _export(name: str, kind: Kind, folder: Path, updates: Path | None) -> None:
    """Runs in a subprocess, because torch takes hundreds of megabytes and never frees them."""
    label = "model" if kind == "tuned" else kind
    print(f"Downloading and converting the {label} {name} (about a minute, once)...", file=sys.stderr, flush=True)
    search_path = [str(Path(__file__).resolve().parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1", "PYTHONPATH": os.pathsep.join(search_path)}
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / "model"
        done = subprocess.run(
            [sys.executable, "-P", "-m", "inference.export", kind, name, draft, *([updates] if updates else [])],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=None if sys.stderr.isatty() else subprocess.DEVNULL,  # progress bars
            text=True,
        )
        if done.returncode:
            cause = done.stdout.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise ModelUnavailable(f"Could not get the {label} {name} ({cause}). {_advice(cause, done.returncode)}")
        draft.rename(folder)


def _advice(cause: str, status: int) -> str:
    if status == -signal.SIGKILL:
        return "Its conversion was killed, probably for lack of memory."
    if os.strerror(errno.ENOSPC) in cause or os.strerror(errno.EDQUOT) in cause:
        return "The disk is full. Free some space, then try again."
    return "Check the name and the network, then try again."
