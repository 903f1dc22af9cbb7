"""Saves labels, queues replays and refits, and rolls a refit back. `jobs` executes the queued ones."""

from collections.abc import Mapping
from dataclasses import asdict

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from procrastinate.contrib.django import app

from accounts.access import Scope, scope_of
from accounts.models import User
from evaluation.labels.models import Label, Trial
from evaluation.labels.selectors import questions_for, serving
from evaluation.labels.variants import Variant
from memories.indexing import entries
from memories.retrieval import ranker
from memories.selectors import visible_memories
from routing.models import Trace

MIN_TO_REFIT = 40  # questions, about half of which are held out


def is_curator(user: User) -> bool:
    """Whoever may read and change everyone's memories."""
    return user.has_perms(["memories.read_others", "memories.change_memory"])


def may_label(user: User, trace: Trace) -> bool:
    return trace.user_id == user.pk or is_curator(user)


def shared_view(reader: Scope, trace: Trace) -> Scope:
    """What both the asker and the reader may see."""
    asker, readable = scope_of(trace.user), set(reader.workspace_ids)
    return Scope(asker.user, tuple(grant for grant in asker.grants if grant.workspace_id in readable))


@transaction.atomic
def label(*, scope: Scope, trace: Trace, said: Mapping[int, bool | None]) -> None:
    """By each memory's id: whether it answers the question, or None to take a label back."""
    if not may_label(scope.user, trace):
        raise PermissionDenied("Only a curator can label someone else's question.")
    named = visible_memories(shared_view(scope, trace)).filter(pk__in=said)
    entries.lock_workspaces(set(named.values_list("workspace", flat=True)))  # as forgetting does, and before the trace
    current = Trace.objects.select_for_update().filter(pk=trace.pk).exclude(query="").first()
    if current is None:
        raise ValidationError("This question has been forgotten, so it cannot be labelled.")
    if named.count() != len(said):
        raise ValidationError("One of these memories is gone, or is not the asker's to see. Nothing was saved.")
    Label.objects.filter(trace=trace, memory__in=said).delete()
    Label.objects.bulk_create(
        Label(trace=trace, memory_id=pk, relevant=relevant, by=scope.user)
        for pk, relevant in said.items()
        if relevant is not None
    )
    # A question reveals its answer, so the trace must be cleared when that is deleted, even if search missed it.
    if unknown := {pk for pk, relevant in said.items() if relevant}.difference(current.memories):
        Trace.objects.filter(pk=trace.pk).update(memories=sorted({*current.memories, *unknown}))


@transaction.atomic
def _queue(**fields: object) -> Trial:
    """Returns an identical unfinished trial, if there is one."""
    trial = Trial.objects.filter(status__in=(Trial.Status.QUEUED, Trial.Status.RUNNING), **fields).first()
    if trial is None:
        trial = Trial.objects.create(**fields)
        app.configure_task("labels.perform").defer(pk=trial.pk)
    return trial


def queue_replay(*, by: User, variant: Variant) -> Trial:
    """Replays the labelled questions that the user may read."""
    variant.check()
    if not questions_for(by):
        raise ValidationError("Not enough data: no question has a relevant memory yet. Label some first.")
    return _queue(kind=Trial.Kind.REPLAY, variant=asdict(variant), by=by)


def queue_refit(*, by: User) -> Trial:
    if not is_curator(by):
        raise PermissionDenied("Only a curator can refit the ranker.")
    if (count := len(questions_for(by))) < MIN_TO_REFIT:
        raise ValidationError(
            f"Not enough data: a refit takes {MIN_TO_REFIT} different questions with a relevant memory, "
            f"and this instance has {count}."
        )
    return _queue(kind=Trial.Kind.REFIT, by=by)


@transaction.atomic
def roll_back(*, by: User, refit_id: int) -> None:
    """Serves the previous refit, or else the bundled ranker. `refit_id` guards against a second click."""
    if not is_curator(by):
        raise PermissionDenied("Only a curator can roll the ranker back.")
    refit = serving().refit
    if refit is None or refit.pk != refit_id:
        raise ValidationError("That ranker is no longer the newest, so nothing was rolled back.")
    Trial.objects.filter(ranker=refit).update(status=Trial.Status.ROLLED_BACK)
    refit.delete()
    ranker.refresh()
