"""Edits and pins memories. Each service checks write access, and writes to the audit log."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404

from accounts.access import Scope
from curation import audit
from curation.models import Action
from memories.indexing import entries
from memories.models import Correction, Memory, MemoryType
from memories.selectors import get_memory, visible_memories
from memories.services import update_memory

MAX_COMBINED = 50


def lock_memories(scope: Scope, memories: QuerySet[Memory], *also: int) -> None:
    """Checks write access to the memories' workspaces, and locks them."""
    workspace_ids = {*memories.order_by().values_list("workspace", flat=True).distinct(), *also}
    for workspace_id in workspace_ids:
        scope.require_write(workspace_id)
    entries.lock_workspaces(workspace_ids)


def combinable(scope: Scope, memories: QuerySet[Memory], verb: str) -> list[Memory]:
    """Checks that the memories can be merged or made versions of one another, and returns them oldest first."""
    chosen = list(memories.order_by("timestamp", "pk")[: MAX_COMBINED + 1])
    for memory in chosen:
        scope.require_write(memory.workspace_id)
    if not 2 <= len(chosen) <= MAX_COMBINED:
        raise ValidationError(f"Select from 2 to {MAX_COMBINED} memories to {verb}.")
    if len({memory.workspace_id for memory in chosen}) > 1:
        raise ValidationError(f"To {verb} memories, first move them into one workspace.")
    if any(not memory.indexed or memory.type in ("summary", "page") for memory in chosen):
        raise ValidationError(f"You cannot {verb} summaries, pages, or messages that are only in a transcript.")
    return chosen


def is_same_text(sent: str, stored: str) -> bool:
    """Ignores line endings and outer whitespace, which browsers and Django's forms change."""
    return sent.replace("\r\n", "\n").strip() == stored.replace("\r\n", "\n").strip()


def has_versions(memory: Memory) -> bool:
    """Summaries and unindexed messages keep no earlier versions."""
    return memory.indexed and memory.type != MemoryType.SUMMARY


@transaction.atomic
def edit(*, scope: Scope, memory: Memory, changes: dict[str, Any], forgets: bool = False) -> Memory:
    """The old text stays as an earlier version, unless the person `forgets` it."""
    lock_memories(scope, Memory.objects.filter(pk=memory.pk))
    memory, changes = get_memory(scope, memory.public_id), dict(changes)
    if is_same_text(changes.get("content", memory.content), memory.content):
        changes.pop("content", None)
    if changes:
        forgets = forgets or not has_versions(memory)
        memory = update_memory(scope=scope, memory=memory, changes=changes, forgets=forgets)
        audit.record_change(actor=scope.user, action=Action.EDIT, memories=[memory])
    return memory


def edited_out(memories: Iterable[Memory]) -> set[int]:
    """The ids of the memories that hold a text which an edit replaced."""
    return set(Correction.objects.filter(earlier__in=list(memories)).values_list("earlier", flat=True))


def undo_edit(*, scope: Scope, earlier: Memory) -> Memory:
    """Restores the text of an earlier version. That is a new edit, so it can be undone too."""
    memory = visible_memories(scope).filter(corrections__earlier=earlier).first()
    if memory is None:
        raise Http404("There is no such edit.")
    return edit(scope=scope, memory=memory, changes={"content": earlier.content})


@transaction.atomic
def set_pinned(*, scope: Scope, memories: QuerySet[Memory], pinned: bool) -> int:
    """Unpinning also ends an anchor that was detected. Returns how many changed."""
    lock_memories(scope, memories)
    due = memories.filter(indexed=True, pinned=False) if pinned else memories.filter(anchor=True)
    owners = dict(due.values_list("pk", "owner"))
    if owners:
        Memory.objects.filter(pk__in=owners).update(anchor=pinned, pinned=pinned, unpinned=not pinned)
        action = Action.PIN if pinned else Action.UNPIN
        audit.record_memories(actor=scope.user, action=action, pks=list(owners), owner_ids=owners.values())
    return len(owners)
