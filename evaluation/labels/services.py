"""Writes a curator's labels."""

from collections.abc import Mapping

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from accounts.access import Scope, scope_of
from accounts.models import User
from evaluation.labels.models import Label
from memories.indexing import entries
from memories.selectors import visible_memories
from routing.models import Trace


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
    # A question gives away what answers it, so it must be forgotten with that, even if search never found it.
    if unknown := {pk for pk, relevant in said.items() if relevant}.difference(current.memories):
        Trace.objects.filter(pk=trace.pk).update(memories=sorted({*current.memories, *unknown}))
