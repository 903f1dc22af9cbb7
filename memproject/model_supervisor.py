"""A thread in the worker that keeps one process running for each requested local model."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from queue import SimpleQueue

from django.db import Error, connection

from core.cleaning import first_line
from inference.llm import configuration
from inference.local import install_requests
from inference.models import LocalModel
from memproject.launcher import local_model
from memproject.launcher.local_model import Progress

logger = logging.getLogger(__name__)
State = LocalModel.State
_MAX_STOPS = 3
_STEADY_SECONDS = 300  # uptime after which the count of stops is reset


class _Run:
    def __init__(self, name: str, stops: int = 0) -> None:
        self.name, self.stops, self.began = name, stops, time.monotonic()
        self._stack = ExitStack()
        self._progress: SimpleQueue[Progress | None] = SimpleQueue()
        self.unsaved: list[Progress | None] = []  # None: the process ended
        steps = self._stack.enter_context(local_model.running(name))
        threading.Thread(target=self._listen, args=[steps], daemon=True).start()

    def _listen(self, steps: Iterator[Progress]) -> None:
        for step in steps:
            self._progress.put(step)
        self._progress.put(None)

    def gather(self) -> None:
        while not self._progress.empty():
            self.unsaved.append(self._progress.get())

    def stop(self) -> None:
        self._stack.close()


class Supervisor:
    def __init__(self) -> None:
        self._runs: dict[int, _Run] = {}

    def tick(self) -> bool:
        """One round. Returns whether a model is still being prepared."""
        wanted = {request.pk: request for request in LocalModel.objects.exclude(state=State.FAILED)}
        for install_id in self._runs.keys() - wanted.keys():
            self._runs.pop(install_id).stop()
        for install_id, request in wanted.items():
            try:
                if install_id not in self._runs:
                    self._runs[install_id] = _Run(request.name)
                self._save_progress(install_id, self._runs[install_id])
            except OSError as error:
                install_requests.report(
                    install_id=install_id, state=State.FAILED, detail=f"Could not run {request.name}: {error}."
                )
        return any(request.state == State.PREPARING for request in wanted.values())

    def _save_progress(self, install_id: int, run: _Run) -> None:
        run.gather()
        while run.unsaved:
            step = run.unsaved[0]
            if step is None:
                self._start_again(install_id, run)
                return
            if step.base_url:
                install_requests.activate(install_id=install_id, base_url=step.base_url)
            else:
                state = State.FAILED if step.failed else State.PREPARING
                install_requests.report(install_id=install_id, state=state, detail=step.detail, percent=step.percent)
            if step.failed:
                return
            del run.unsaved[0]  # only after saving, in case the database is down

    def _start_again(self, install_id: int, run: _Run) -> None:
        stops = run.stops + 1 if time.monotonic() - run.began < _STEADY_SECONDS else 1
        run.stop()
        if stops < _MAX_STOPS:
            self._runs[install_id] = _Run(run.name, stops)
        else:
            detail = f"Ollama keeps stopping, perhaps for lack of memory. See {local_model.log_path()}."
            install_requests.report(install_id=install_id, state=State.FAILED, detail=detail)


def start() -> None:
    if not configuration.from_environment():
        threading.Thread(target=_supervise, name="local-model", daemon=True).start()


def _supervise() -> None:
    supervisor = Supervisor()
    while True:
        try:
            pause = 0.25 if supervisor.tick() else 1.0
        except Error as error:
            logger.warning("The local model cannot be supervised: %s", first_line(error))
            pause = 10
        connection.close()
        time.sleep(pause)
