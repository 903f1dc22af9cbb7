"""The worker's thread that keeps a local model running for each wish in the database."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from queue import SimpleQueue

from django.db import Error, connection

from inference.llm import configuration
from inference.local import install_requests
from inference.models import LocalModel
from memproject.launcher import local_model
from memproject.launcher.local_model import Progress

logger = logging.getLogger(__name__)
State = LocalModel.State
_STOPS_TO_GIVE_UP = 3
_STEADY_SECONDS = 300  # after which earlier stops are forgiven


class _Run:
    def __init__(self, name: str, stops: int = 0) -> None:
        self.name, self.stops, self.began = name, stops, time.monotonic()
        self._stack = ExitStack()
        self._news: SimpleQueue[Progress | None] = SimpleQueue()
        self.unsaved: list[Progress | None] = []  # None is the end
        steps = self._stack.enter_context(local_model.running(name))
        threading.Thread(target=self._listen, args=[steps], daemon=True).start()

    def _listen(self, steps: Iterator[Progress]) -> None:
        for step in steps:
            self._news.put(step)
        self._news.put(None)

    def gather(self) -> None:
        while not self._news.empty():
            self.unsaved.append(self._news.get())

    def stop(self) -> None:
        self._stack.close()


class Supervisor:
    def __init__(self) -> None:
        self._runs: dict[int, _Run] = {}

    def tend(self) -> bool:
        """One round. Returns whether a model is still being prepared."""
        wanted = {wish.pk: wish for wish in LocalModel.objects.exclude(state=State.FAILED)}
        for wish_id in self._runs.keys() - wanted.keys():
            self._runs.pop(wish_id).stop()
        for wish_id, wish in wanted.items():
            try:
                if wish_id not in self._runs:
                    self._runs[wish_id] = _Run(wish.name)
                self._save_news(wish_id, self._runs[wish_id])
            except OSError as error:
                install_requests.report(
                    wish_id=wish_id, state=State.FAILED, detail=f"Could not run {wish.name}: {error}."
                )
        return any(wish.state == State.PREPARING for wish in wanted.values())

    def _save_news(self, wish_id: int, run: _Run) -> None:
        run.gather()
        while run.unsaved:
            step = run.unsaved[0]
            if step is None:
                self._start_again(wish_id, run)
                return
            if step.base_url:
                install_requests.fulfil(wish_id=wish_id, base_url=step.base_url)
            else:
                state = State.FAILED if step.failed else State.PREPARING
                install_requests.report(wish_id=wish_id, state=state, detail=step.detail, percent=step.percent)
            if step.failed:
                return
            del run.unsaved[0]  # only now, in case the database was away

    def _start_again(self, wish_id: int, run: _Run) -> None:
        stops = run.stops + 1 if time.monotonic() - run.began < _STEADY_SECONDS else 1
        run.stop()
        if stops < _STOPS_TO_GIVE_UP:
            self._runs[wish_id] = _Run(run.name, stops)
        else:
            detail = f"Ollama keeps stopping, perhaps for lack of memory. See {local_model.log_path()}."
            install_requests.report(wish_id=wish_id, state=State.FAILED, detail=detail)


def start() -> None:
    if not configuration.from_environment():
        threading.Thread(target=_supervise, name="local-model", daemon=True).start()


def _supervise() -> None:
    supervisor = Supervisor()
    while True:
        try:
            pause = 0.25 if supervisor.tend() else 1.0
        except Error as error:
            logger.warning("The local model cannot be tended: %s", str(error).partition("\n")[0])
            pause = 10
        connection.close()
        time.sleep(pause)
