"""The one way to delete. Whatever was derived from a memory goes with it."""

from collections.abc import Callable, Iterable

from django.db import transaction

from accounts.access import Scope
from memories import marks, quoting
from memories.indexing import entries
from memories.models import Conversation, Memory

Eraser = Callable[[list[int]], None]
Follower = Callable[[list[int]], Iterable[int]]
_erasers: list[Eraser] = []
_followers: list[Follower] = []


def register_eraser(eraser: Eraser) -> None:
    """For apps that keep anything about memories. It is given their ids, inside the transaction that deletes them."""
    _erasers.append(eraser)


def register_follower(follower: Follower) -> None:
    """For apps that know of memories that must go with others. Given the ids of those, it names them."""
    _followers.append(follower)


def _with_derived(memory_ids: Iterable[int]) -> list[int]:
    doomed, newest = set(), set(memory_ids)
    while newest:
        doomed |= newest
        newest = set(Memory.objects.filter(sources__in=newest).values_list("pk", flat=True)) - doomed
    return sorted(doomed)


def all_that_goes_with(memory_ids: Iterable[int]) -> list[int]:
    """These, what was derived from them, and the replies that quoted either."""
    doomed = _with_derived(memory_ids)
    return _with_derived([*doomed, *(pk for follower in _followers for pk in follower(doomed))])


def _delete(doomed: list[int]) -> None:
    rows = Memory.objects.filter(pk__in=doomed)
    entries.lock_workspaces(rows.values_list("workspace_id", flat=True).distinct())
    for eraser in _erasers:
        eraser(doomed)
    # Its summary goes too, and the rest of the conversation is due another.
    Conversation.objects.filter(pk__in=rows.values("conversation")).update(summarized_to=0)
    entries.remove(doomed)
    rows.only("pk").delete()


@transaction.atomic
def forget_memories(*, scope: Scope, memories: Iterable[Memory], leave_marks: bool = True) -> list[int]:
    """Returns the ids of all that went."""
    memories = list(memories)
    workspace_ids = {memory.workspace_id for memory in memories}
    for workspace_id in workspace_ids:
        scope.require_write(workspace_id)
    entries.lock_workspaces(workspace_ids)  # first, so that nothing is derived from them meanwhile
    doomed = all_that_goes_with(memory.pk for memory in memories)
    if leave_marks:
        marks.leave(Memory.objects.filter(pk__in=doomed).select_related("conversation").defer("metadata").iterator())
    quoting.clear_titles(doomed)
    _delete(doomed)
    return doomed


@transaction.atomic
def forget_conversation(*, scope: Scope, conversation: Conversation, leave_marks: bool = True) -> list[int]:
    scope.require_write(conversation.workspace_id)
    entries.lock_workspaces([conversation.workspace_id])
    messages = conversation.messages.only("workspace_id", "conversation_id")
    doomed = forget_memories(scope=scope, memories=messages, leave_marks=leave_marks)
    conversation.delete()
    return doomed


@transaction.atomic
def discard(memory_ids: Iterable[int]) -> None:
    """For what an edit or a new version replaces. It may be said again, and replies elsewhere stay as they are."""
    if doomed := _with_derived(memory_ids):
        _delete(doomed)
