"""The one way to delete. Whatever was derived from a memory goes with it."""

from collections.abc import Callable, Iterable

from django.db import transaction

from accounts.access import Scope
from memories.indexing import entries
from memories.models import Conversation, Memory

Eraser = Callable[[list[int]], None]
_erasers: list[Eraser] = []


def register_eraser(eraser: Eraser) -> None:
    """For apps that keep anything about memories. It is given their ids, inside the transaction that deletes them."""
    _erasers.append(eraser)


def _with_derived(memory_ids: Iterable[int]) -> list[int]:
    doomed, newest = set(), set(memory_ids)
    while newest:
        doomed |= newest
        newest = set(Memory.objects.filter(sources__in=newest).values_list("pk", flat=True)) - doomed
    return sorted(doomed)


@transaction.atomic
def forget_memories(*, scope: Scope, memories: Iterable[Memory]) -> None:
    memories = list(memories)
    for workspace_id in {memory.workspace_id for memory in memories}:
        scope.require_write(workspace_id)
    doomed = _with_derived(memory.pk for memory in memories)
    rows = Memory.objects.filter(pk__in=doomed)
    entries.lock_workspaces(rows.values_list("workspace_id", flat=True))
    for eraser in _erasers:
        eraser(doomed)
    entries.remove(doomed)
    rows.only("pk").delete()


@transaction.atomic
def forget_conversation(*, scope: Scope, conversation: Conversation) -> None:
    scope.require_write(conversation.workspace_id)
    entries.lock_workspaces([conversation.workspace_id])
    forget_memories(scope=scope, memories=conversation.messages.only("workspace_id", "conversation_id"))
    conversation.delete()
