"""Reports on runs while they work.

Their own connection is in a transaction that nobody sees, so a thread reports through another, and brings back word of
a cancellation.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from django.db import Error, connection
from django.utils import timezone

from evaluation.models import Run

SECONDS = 1.0


class Stopped(Exception):
    """Nobody waits for this work any more."""


class Pulse:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._serving = {run.pk for run in runs}
        self._stages = dict.fromkeys(self._serving, ("Starting", 0.0))
        self._stopped: set[int] = set()

    def turn_to(self, run: Run) -> None:
        """What is reported from now on is of that run alone."""
        self._stages = dict.fromkeys(self._stages, ("Waiting for the runs that were started with it", 0.0))
        self._serving = {run.pk}

    def report(self, stage: str, progress: float) -> None:
        if self._serving <= self._stopped:
            raise Stopped
        self._stages = self._stages | dict.fromkeys(self._serving, (stage, progress))

    def beat(self) -> None:
        running = Run.objects.filter(status=Run.Status.RUNNING)
        for pk, (stage, progress) in self._stages.items():
            running.filter(pk=pk).update(stage=stage[:255], progress=progress, alive_at=timezone.now())
        ended = Run.objects.filter(pk__in=self._stages).exclude(status=Run.Status.RUNNING)
        self._stopped = set(ended.values_list("pk", flat=True))


@contextmanager
def beating(runs: Sequence[Run]) -> Iterator[Pulse]:
    pulse, ended = Pulse(runs), threading.Event()

    def keep_beating() -> None:
        while not ended.wait(SECONDS):
            with suppress(Error):  # the next beat may fare better, and a lasting failure ends the run itself
                pulse.beat()
            connection.close()

    thread = threading.Thread(target=keep_beating, name="pulse", daemon=True)
    thread.start()
    try:
        yield pulse
    finally:
        ended.set()
        thread.join()
