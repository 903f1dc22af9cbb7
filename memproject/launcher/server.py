"""`serve`: prepare the instance, then run the web server and the worker until told to stop."""

import errno
import fcntl
import gc
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO

from memproject import instance
from memproject.backups import retention
from memproject.instance import SetupError
from memproject.launcher import forking, postgres
from memproject.launcher.child import STOP_SECONDS
from memproject.launcher.processes import DEFAULT_VARIABLES, Child, Periodic, Process, Supervised, started, supervise

_MAX_FRAME_BYTES = 10 * 2**20  # as for a body
_DAPHNE_OPTIONS = [
    "--verbosity=0",
    *(f"--websocket-max-{part}-size={_MAX_FRAME_BYTES}" for part in ("message", "frame")),
]
_EXPIRY_SECONDS = 10
_WILDCARD_HOSTS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Prepared:
    """What the `prepare` command found."""

    setup_path: str  # of the owner's set-up page, if there is no owner yet
    awaited_model: str  # the local model to wait for, if any
    encoder: str
    has_language_model: bool


def serve(host: str, port: int, local_model: str = "", *, only: str = "") -> None:
    """`only` is "server" or "worker", to run that without the other."""
    if only != "worker":
        _wait_for_port(host, port)
        _allow_hosts(host)
    import memproject.settings  # noqa: F401 - a bad variable is reported now, before anything is downloaded

    _stop_on_first_signal()
    local = _WILDCARD_HOSTS.get(host, host)
    address = f"http://{_bracketed(local)}:{port}"
    if only != "worker":
        instance.address_path().write_text(address)
    address = os.environ.get("RECOLLECT_URL", "").rstrip("/") or address

    with suppress(KeyboardInterrupt), _serving_lock() as lock, postgres.database(), ExitStack() as children:
        fcntl.flock(lock, fcntl.LOCK_SH)
        prepared = _prepare(local_model, only)
        parts = [] if instance.database_url() else [Supervised("database", postgres.is_running, postgres.start_again)]
        if only != "worker":
            web = children.enter_context(_web_server(host, port))
            parts.append(Supervised("web server", web.is_running, web.start))
        if only != "server":
            worker = children.enter_context(Child("django", "work"))
            parts.append(Supervised("worker", worker.is_running, worker.start))
        if only != "worker":
            _wait_until_ready(web.process, local, port)
        if prepared.awaited_model:
            _wait_for_model(prepared.awaited_model, worker.process, needed=bool(local_model))
        if only == "worker":
            print("Recollect's worker is ready (Ctrl-C stops it)", flush=True)
        else:
            print(f"Recollect is ready at {address} (Ctrl-C stops it)", flush=True)
            if setup_path := prepared.setup_path:
                print(f"Create the owner's account with this one-time link:\n  {address}{setup_path}", flush=True)
        # Not a worker job: the worker may have a different home from the server that made the backup.
        supervise(*parts, Periodic(retention.delete_expired, _EXPIRY_SECONDS))


def _web_server(host: str, port: int) -> Child:
    escaped = host.replace(":", r"\:")
    endpoint = f"{'tcp6' if ':' in host else 'tcp'}:port={port}:interface={escaped}:backlog=512"
    return Child("daphne", *_DAPHNE_OPTIONS, "--endpoint", endpoint, "memproject.asgi:application")


def is_serving() -> bool:
    """Whether a launcher runs in this home. Each holds a shared lock, which the OS releases when it exits."""
    with _serving_lock() as lock, suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return False
    return True


def _serving_lock() -> IO[str]:
    return (instance.home() / "serving.lock").open("w")


def _wait_for_port(host: str, port: int) -> None:
    """The children of a killed launcher hold the port for a moment longer."""
    last = instance.address_path()
    if last.exists() and last.read_text().endswith(f":{port}") and not is_serving():
        deadline = time.monotonic() + STOP_SECONDS + 1
        while time.monotonic() < deadline:
            with suppress(SetupError):
                return _check_port(host, port)
            time.sleep(0.2)
    return _check_port(host, port)


def _stop_on_first_signal() -> None:
    """Later signals are ignored: a second Ctrl-C would interrupt the shutdown and leave the database running."""
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # ignored under nohup
        signals.append(signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in signals:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in signals:
        signal.signal(number, stop)


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _check_port(host: str, port: int) -> None:
    if not 0 < port < 65536:
        raise SetupError(f"--port must be between 1 and 65535, not {port}.")
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(
                f"Port {port} is in use. Stop what listens there, or choose another with --port."
            ) from None
        raise SetupError(f"Cannot listen on {host}:{port} ({error.strerror}). Check --host and --port.") from None


def _allow_hosts(host: str) -> None:
    """Accept the names under which the chosen address is reached. Never `*`, which would allow DNS rebinding."""
    names = [host]
    if host in _WILDCARD_HOSTS:
        import psutil

        addresses = [entry for entries in psutil.net_if_addrs().values() for entry in entries]
        names = [entry.address for entry in addresses if entry.family in (socket.AF_INET, socket.AF_INET6)]
        names += [host, socket.gethostname(), f"{socket.gethostname()}.local"]
    allowed = [*instance.listed("RECOLLECT_ALLOWED_HOSTS"), *map(_bracketed, names)]
    os.environ["RECOLLECT_ALLOWED_HOSTS"] = ",".join(allowed)


def _prepare(local_model: str, only: str) -> Prepared:
    """A child prepares the database, since a connection cannot be forked. The launcher loads what children share."""
    if shares := forking.is_safe():
        _load_django()
        from memproject import preload
    options = [f"--local-model={local_model}", f"--only={only}"]
    with started("django", "prepare", *options, stdout=subprocess.PIPE, may_fork=True) as process:
        if shares and only != "worker":
            with forking.signals_held():
                preload.load_views()
        assert process.stdout
        output = process.stdout.read()  # communicate() would close stdin, which tells the child to stop
        if process.wait() < 0:
            raise SetupError("Setting up was killed, perhaps for lack of memory. Try again.")
        if process.returncode:
            sys.exit(1)  # the child has printed the cause
    prepared = Prepared(**json.loads(output))
    if shares:
        preload.load_models(prepared.encoder, with_client=prepared.has_language_model)
    gc.freeze()
    gc.enable()
    return prepared


def _load_django() -> None:
    import django

    os.environ.update(DEFAULT_VARIABLES | dict(os.environ))
    gc.disable()  # importing leaves little garbage, and looking for it takes a sixth of the time
    with forking.signals_held():  # an import may swallow KeyboardInterrupt
        django.setup()


def _wait_for_model(name: str, worker: Process, *, needed: bool) -> None:
    """A model chosen earlier may fail without stopping the server, so that the user can choose another."""
    with started("django", "await_model", name, may_fork=True) as process:
        while process.poll() is None:
            if worker.poll() is not None:
                raise SetupError("The worker stopped unexpectedly. Start Recollect again.")
            time.sleep(0.1)
        if process.returncode and needed:
            sys.exit(1)  # the child has printed the cause


def _wait_until_ready(web: Process, host: str, port: int) -> None:
    while web.poll() is None:
        connection = http.client.HTTPConnection(host, port, timeout=5)
        with suppress(OSError, http.client.HTTPException):
            connection.request("GET", "/health")
            if connection.getresponse().status == 200:
                connection.close()
                return
        time.sleep(0.02)
    raise SetupError("The web server did not start. The cause is printed above.")
