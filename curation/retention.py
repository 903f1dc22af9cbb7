"""Forgets what has grown older than its workspace keeps things."""

import time
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.access import scope_of
from accounts.models import User, Workspace
from curation import audit
from curation.models import Action
from memories.counts import COUNTED
from memories.deletion import forgetting
from memories.models import Memory, MemoryType
from routing.formatting import counted

_BATCH = 5000  # a transaction, during which the workspace's writers wait


def expired(workspace: Workspace, days: int | None) -> QuerySet[Memory]:
    if days is None:
        return Memory.objects.none()
    memories = Memory.objects.filter(owner=workspace.owner_id, workspace=workspace, pinned=False)
    return memories.filter(timestamp__lt=timezone.now() - timedelta(days=days))


def describe_expired(workspace: Workspace, days: int | None) -> str:
    """What the limit would forget now, in words. Empty if nothing."""
    due = expired(workspace, days)
    counts = {"memory": due.filter(COUNTED).count(), "page": due.filter(type=MemoryType.PAGE).count()}
    named = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return named or ("older questions, answers and summaries" if due.exists() else "")


def may_set_retention(user: User, workspace: Workspace) -> bool:
    return user.is_superuser or workspace.owner_id == user.pk


@transaction.atomic
def set_retention(*, user: User, workspace: Workspace, days: int | None) -> None:
    """It deletes nothing itself: the worker's next round does."""
    if not may_set_retention(user, workspace):
        raise PermissionDenied("Only a workspace's owner can set how long it keeps things.")
    workspace.retention_days = days
    workspace.clean_fields(exclude=["owner", "name"])
    workspace.save(update_fields=["retention_days"])
    ids = [f"workspace_{workspace.pk}"]
    audit.record(actor=user, action=Action.RETAIN, ids=ids, owner_ids=[workspace.owner_id], count=days or 0)


def enforce_retention(*, seconds: float = 60) -> int:
    """Deletes a batch per workspace in rotation until time is up. Returns the number of deleted memories."""
    deadline, gone = time.monotonic() + seconds, 0
    limited = Workspace.objects.exclude(retention_days=None).select_related("owner")
    waiting = list(limited.values_list("pk", flat=True))
    while waiting and time.monotonic() < deadline:
        if workspace := limited.filter(pk=waiting.pop(0)).first():  # read again: the limit may have changed
            due = expired(workspace, workspace.retention_days)
            if oldest := list(due.order_by("timestamp").values_list("pk", flat=True)[:_BATCH]):
                scope = scope_of(workspace.owner)
                gone += len(forgetting.forget_all(scope=scope, memories=due.filter(pk__in=oldest), expired=True))
                waiting.append(workspace.pk)
    return gone
