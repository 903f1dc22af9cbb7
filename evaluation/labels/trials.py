"""Asks for replays and refits, and takes an adopted ranker back. `performing` does the work."""

from dataclasses import asdict, dataclass

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from procrastinate.contrib.django import app

from accounts.models import User
from evaluation.labels.models import Trial
from evaluation.labels.selectors import questions_for
from evaluation.labels.services import is_curator
from evaluation.labels.variants import Variant
from inference.encoder import encoder_name
from memories.models import FittedRanker
from memories.retrieval import ranker

LEAST_TO_REFIT = 40  # questions, about half of which are held out


@dataclass(frozen=True)
class Serving:
    refit: FittedRanker | None  # the newest for this encoder
    is_outdated: bool  # so that the bundled ranker is served in its place


def serving() -> Serving:
    refit = ranker.newest_refit(encoder_name())
    return Serving(refit, refit is not None and ranker.ranker_from(refit) is None)


def visible_trials(user: User) -> QuerySet[Trial]:
    return Trial.objects.all() if user.has_perm("memories.read_others") else Trial.objects.filter(by=user)


@transaction.atomic
def _queue(**fields: object) -> Trial:
    """The same again, while it is unfinished, is that one."""
    trial = Trial.objects.filter(status__in=(Trial.Status.QUEUED, Trial.Status.RUNNING), **fields).first()
    if trial is None:
        trial = Trial.objects.create(**fields)
        app.configure_task("labels.perform").defer(pk=trial.pk)
    return trial


def queue_replay(*, by: User, variant: Variant) -> Trial:
    """On the questions that they may read."""
    variant.check()
    if not questions_for(by):
        raise ValidationError("Not enough data: no question has a relevant memory yet. Label some first.")
    return _queue(kind=Trial.Kind.REPLAY, variant=asdict(variant), by=by)


def queue_refit(*, by: User) -> Trial:
    if not is_curator(by):
        raise PermissionDenied("Only a curator can refit the ranker.")
    if (count := len(questions_for(by))) < LEAST_TO_REFIT:
        raise ValidationError(
            f"Not enough data: a refit takes {LEAST_TO_REFIT} different questions with a relevant memory, "
            f"and this instance has {count}."
        )
    return _queue(kind=Trial.Kind.REFIT, by=by)


@transaction.atomic
def roll_back(*, by: User, refit_id: int) -> None:
    """The refit before it is served again, or else the bundled ranker. A second click takes no other."""
    if not is_curator(by):
        raise PermissionDenied("Only a curator can roll the ranker back.")
    refit = serving().refit
    if refit is None or refit.pk != refit_id:
        raise ValidationError("That ranker is no longer the newest, so nothing was rolled back.")
    Trial.objects.filter(ranker=refit).update(status=Trial.Status.ROLLED_BACK)
    refit.delete()
    ranker.refresh()
