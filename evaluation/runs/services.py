"""Queues and cancels runs, and keeps their uploads. `jobs` executes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core import signing
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from procrastinate.contrib.django import app

from accounts.models import User
from evaluation.datasets import HELD_OUT_REQUESTS, STARTER, load_dataset, located, read_dataset
from evaluation.models import HeadlineSet, Run, Upload
from evaluation.runs.selectors import active_runs
from inference.encoder import encoder_name
from inference.llm import client

GATES = ("triggers", "cues", "router")  # the gate `model` would need a language model, which these runs never call
SAMPLE, MAX_SAMPLE = 50, 10_000
WRITTEN = "answers"  # the `strategy` of a chat run in which the model writes the replies
_SILENCE = timedelta(minutes=1)
_KEEP_UPLOADS_FOR = timedelta(hours=1)
_signer = signing.Signer(salt="evaluation-upload")


@dataclass(frozen=True)
class RunOptions:
    """What to measure on a labelled set."""

    strategies: Sequence[str] = ("default",)
    gates: Sequence[str] = ()
    answers: bool = False
    judge: str = ""  # overrides RECOLLECT_JUDGE_MODEL
    sample: int | None = None  # by default, SAMPLE questions for a model to answer, and otherwise all
    cross_validate: bool = False
    chat: bool = False  # with `answers`, the model writes chat's replies, and no judge is used

    def runs_on(self, dataset: str) -> list[Run]:
        """The runs, unsaved."""
        asked = [(Run.Kind.RETRIEVAL, each) for each in self.strategies] + [(Run.Kind.GATES, g) for g in self.gates]
        runs = [
            new_run(kind, dataset, name, cross_validated=self.cross_validate) for kind, name in dict.fromkeys(asked)
        ]
        sample = self.sample or (SAMPLE if self.answers else None)
        if self.chat:
            if self.answers and not client.is_configured():
                raise ValidationError("Chat's answers need a language model. Set OPENAI_BASE_URL, or choose one first.")
            name = WRITTEN if self.answers else "default"
            runs.append(new_run(Run.Kind.CHAT, dataset, name, sample=sample, cross_validated=self.cross_validate))
        elif self.answers:
            judge = self.judge or settings.RECOLLECT_JUDGE_MODEL
            runs.append(new_run(Run.Kind.ANSWERS, dataset, judge=judge, sample=sample))
        if not runs:
            raise ValidationError("Choose a strategy, a gate, chat or answers to score.")
        return runs


_STARTER_RUNS = RunOptions(strategies=("default", "keyword", "semantic"), gates=("triggers", "cues"))


def new_run(kind: str, dataset: str, strategy: str = "default", **fields: object) -> Run:
    return Run(kind=kind, dataset=dataset, strategy=strategy, encoder=encoder_name(), status="queued", **fields)


def routing_run(path: Path) -> Run | None:
    """An unsaved run on the held-out requests, if the path names the router's bundled set."""
    return _routing_run() if located(path).resolve() == HELD_OUT_REQUESTS.parent.resolve() else None


def _routing_run() -> Run:
    return new_run(Run.Kind.ROUTING, "held-out requests", source=str(HELD_OUT_REQUESTS))


def queue_runs(*, path: Path, wanted: RunOptions) -> list[Run]:
    """Reads the set now too, to report a malformed one at once. The caller must check that the path is allowed."""
    if run := routing_run(path):
        return _queue([run])
    runs = wanted.runs_on(load_dataset(path).name)
    for run in runs:
        run.source = str(located(path).resolve())
    return _queue(runs)


@transaction.atomic
def queue_uploaded_runs(*, name: str, content: bytes, wanted: RunOptions) -> list[Run]:
    runs = wanted.runs_on(read_dataset(name, content).name)
    upload = Upload.objects.create(name=name, content=content)
    for run in runs:
        run.upload = upload
    return _queue(runs)


def queue_starter_runs() -> list[Run]:
    """Queues retrieval and the gates on the starter set, and routing, except for runs that are already active."""
    under_way = list(active_runs().filter(source__in=[str(STARTER), str(HELD_OUT_REQUESTS)]))
    wanted = [*_STARTER_RUNS.runs_on(STARTER.name), _routing_run()]
    missing = [run for run in wanted if (run.kind, run.strategy) not in {(r.kind, r.strategy) for r in under_way}]
    for run in missing:
        run.source = run.source or str(STARTER)
    # Separate jobs, so that the first figures need not wait for the rest.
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
    """Ends the runs that are queued or running, and returns their number."""
    ended = runs.filter(status__in=Run.ACTIVE).update(status=status, error=error, stage="", finished_at=timezone.now())
    discard_uploads()
    return ended


def cancel_runs(*, runs: QuerySet[Run]) -> int:
    return end_runs(runs, Run.Status.CANCELLED)


def fail_abandoned_runs() -> None:
    """They are not retried, because the run itself may have killed its process."""
    silent = Run.objects.filter(status=Run.Status.RUNNING, alive_at__lt=timezone.now() - _SILENCE)
    end_runs(silent, Run.Status.FAILED, "Its process was stopped before it finished. Start the run again.")


def discard_uploads() -> None:
    Upload.objects.exclude(runs__status__in=Run.ACTIVE).exclude(kept_until__gt=timezone.now()).only("pk").delete()


def keep_upload(*, name: str, content: bytes) -> str:
    """Keeps an invalid form's file, which a browser cannot fill in again. Returns a token to send in its place."""
    return _signer.sign(
        str(Upload.objects.create(name=name, content=content, kept_until=timezone.now() + _KEEP_UPLOADS_FOR).pk)
    )


def kept_upload(token: str) -> Upload | None:
    try:
        return Upload.objects.filter(pk=_signer.unsign(token)).first()
    except signing.BadSignature:
        return None


def choose_headline(*, user: User, run: Run | None) -> None:
    """Makes that run's set the dashboard's headline. None restores the default."""
    if not user.is_staff:
        raise PermissionDenied("Only staff may choose the headline's set.")
    if run is None:
        HeadlineSet.objects.all().delete()
    else:
        HeadlineSet.objects.update_or_create(pk=1, defaults={"dataset": run.dataset, "digest": run.digest})
