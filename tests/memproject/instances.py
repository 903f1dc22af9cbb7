"""Recollect as an operator runs it: real processes, in a home of their own."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.processes import child_named
from benchmarks.speed.instance import free_port

ROOT = Path(__file__).resolve().parents[2]
_PATIENCE = 900  # a first start on a fresh machine downloads and converts the models
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_for(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(pause)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Instance:
    program, cwd = [sys.executable, "-m", "memproject"], ROOT

    def __init__(self, folder, home="home", **variables):
        self.home = folder / home
        self.log = folder / "serve.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.launcher = None
        self.environment = {**os.environ, "RECOLLECT_HOME": str(self.home), **variables}
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.launcher and self.launcher.poll() is None:
            self.stop()
        for process in self.database_processes()[:1]:  # only after a failed test
            process.send_signal(signal.SIGQUIT)

    def run(self, *arguments, program=None, **variables):
        environment = {**self.environment, **variables}
        command = [*(program or self.program), *arguments]
        return subprocess.run(command, cwd=self.cwd, env=environment, capture_output=True, text=True, timeout=_PATIENCE)

    def manage(self, *arguments):
        return self.run(*arguments, program=[sys.executable, "manage.py"])

    def start(self, *options):
        with self.log.open("w") as log:
            command = [*self.program, "serve", "--port", str(self.port), *options]
            self.launcher = subprocess.Popen(
                command, cwd=self.cwd, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )
        wait_for(lambda: "is ready" in self.output or self.launcher.poll() is not None, _PATIENCE)
        assert self.launcher.poll() is None, self.output
        return self

    def stop(self, how=signal.SIGTERM):
        os.killpg(self.launcher.pid, how)  # the whole group, as a terminal does
        return self.launcher.wait(30)

    @property
    def output(self):
        return self.log.read_text()

    def children(self):
        return psutil.Process(self.launcher.pid).children(recursive=True)

    def child(self, name):
        return child_named(self.launcher.pid, name)

    def database_processes(self):
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            main = psutil.Process(int((self.home / "postgres" / "postmaster.pid").read_text().split()[0]))
            return [main, *main.children()]
        return []

    def open(self, path, body=None, key=None):
        """A body that is not a list or a dict is sent as it is."""
        data = json.dumps(body).encode() if isinstance(body, dict | list) else body
        headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})}
        return _direct.open(urllib.request.Request(self.url + path, data, headers), timeout=60)

    def call(self, path, body=None, key=None):
        with self.open(path, body, key) as response:
            return json.load(response)


def link_in(text):
    return re.search(r"http://\S+/(setup|password)/\S+", text)[0]
