"""Asking for runs, and ending those that will not finish. `performing` does the work."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from procrastinate.contrib.django import app

from evaluation.datasets import STARTER, load_dataset, located, read_dataset
from evaluation.models import Run, Upload
from evaluation.route_sets import HELD_OUT
from evaluation.runs.selectors import active_runs
from inference.encoder import encoder_name

GATES = ("triggers", "cues", "router")  # the gate `model` would need a language model, which these runs never call
SAMPLE, MOST_SAMPLED = 50, 10_000
_SILENCE = timedelta(minutes=1)


@dataclass(frozen=True)
class Order:
    """What to measure on a labelled set."""

    strategies: Sequence[str] = ("default",)
    gates: Sequence[str] = ()
    answers: bool = False
    judge: str = ""  # other than RECOLLECT_JUDGE_MODEL
    sample: int = SAMPLE
    cross_validate: bool = False

    def runs_on(self, dataset: str) -> list[Run]:
        """Unsaved."""
        asked = [(Run.Kind.RETRIEVAL, each) for each in self.strategies] + [(Run.Kind.GATES, g) for g in self.gates]
        runs = [
            new_run(kind, dataset, name, cross_validated=self.cross_validate) for kind, name in dict.fromkeys(asked)
        ]
        if self.answers:
            judge = self.judge or settings.RECOLLECT_JUDGE_MODEL
            runs.append(new_run(Run.Kind.ANSWERS, dataset, judge=judge, sample=self.sample))
        if not runs:
            raise ValidationError("Choose a strategy, a gate or answers to score.")
        return runs


FIRST_DAY = Order(strategies=("default", "keyword", "semantic"), gates=("triggers", "cues"))


def new_run(kind: str, dataset: str, strategy: str = "default", **fields: object) -> Run:
    return Run(kind=kind, dataset=dataset, strategy=strategy, encoder=encoder_name(), status="queued", **fields)


def routing_run(path: Path) -> Run | None:
    """Unsaved, if the path names the router's labelled requests, of which the held-out half is scored."""
    return _routing_run() if located(path).resolve() == HELD_OUT.parent.resolve() else None


def _routing_run() -> Run:
    return new_run(Run.Kind.ROUTING, "held-out requests", source=str(HELD_OUT))


def queue_runs(*, path: Path, order: Order) -> list[Run]:
    """The set is read now as well, so that a fault in it is told at once. The caller vouches for the path."""
    if run := routing_run(path):
        return _queue([run])
    runs = order.runs_on(load_dataset(path).name)
    for run in runs:
        run.source = str(located(path).resolve())
    return _queue(runs)


@transaction.atomic
def queue_uploaded_runs(*, name: str, content: bytes, order: Order) -> list[Run]:
    runs = order.runs_on(read_dataset(name, content).name)
    upload = Upload.objects.create(name=name, content=content)
    for run in runs:
        run.upload = upload
    return _queue(runs)


def queue_first_day_runs() -> list[Run]:
    """Retrieval and the gates on the starter set, and routing. While those are under way, it gives them instead."""
    under_way = list(active_runs().filter(source__in=[str(STARTER), str(HELD_OUT)]))
    wanted = [*FIRST_DAY.runs_on(STARTER.name), _routing_run()]
    missing = [run for run in wanted if (run.kind, run.strategy) not in {(r.kind, r.strategy) for r in under_way}]
    for run in missing:
        run.source = run.source or str(STARTER)
    # Apart, so that the first figures need not wait for the rest.
    for kind in (Run.Kind.RETRIEVAL, Run.Kind.ROUTING, Run.Kind.GATES):
        under_way += _queue([run for run in missing if run.kind == kind])
    return under_way


@transaction.atomic
def _queue(runs: list[Run]) -> list[Run]:
    """As one job, since they share a set that is slow to store."""
    if runs:
        Run.objects.bulk_create(runs)
        app.configure_task("evaluation.perform").defer(pks=[run.pk for run in runs])
    return runs


def end_runs(runs: QuerySet[Run], status: Run.Status, error: str = "") -> int:
    """Those of them that are queued or running. Gives their number."""
    ended = runs.filter(status__in=Run.ACTIVE).update(status=status, error=error, stage="", finished_at=timezone.now())
    discard_uploads()
    return ended


def cancel_runs(*, runs: QuerySet[Run]) -> int:
    return end_runs(runs, Run.Status.CANCELLED)


def fail_abandoned_runs() -> None:
    """They are not tried again, since the run itself may be what killed its process."""
    silent = Run.objects.filter(status=Run.Status.RUNNING, alive_at__lt=timezone.now() - _SILENCE)
    end_runs(silent, Run.Status.FAILED, "Its process was stopped before it finished. Start the run again.")


def discard_uploads() -> None:
    Upload.objects.exclude(runs__status__in=Run.ACTIVE).exclude(kept_until__gt=timezone.now()).only("pk").delete()
