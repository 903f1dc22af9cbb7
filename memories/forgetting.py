"""The one way to delete. Whatever was derived from a memory goes with it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from django.db import connection, transaction
from django.db.models import CASCADE, SET_NULL, ManyToOneRel, Q, QuerySet

from accounts.access import Scope
from accounts.models import User
from memories import marks, quoting
from memories.indexing import entries
from memories.models import Conversation, Memory, MemoryType
from memories.quoting import Doomed, among

BACKUPS = "Backups and exports made earlier still hold it."


@dataclass(frozen=True)
class Forgetting:
    by: User | None  # nobody, where a workspace's retention ran out
    memory_ids: Doomed
    owner_ids: list[int]


Eraser = Callable[[list[int]], None]
Follower = Callable[[list[int]], Iterable[int]]
Witness = Callable[[Forgetting], None]
_erasers: list[Eraser] = []
_followers: list[Follower] = []
_witnesses: list[Witness] = []


def register_eraser(eraser: Eraser) -> None:
    """For apps that keep anything about memories. It is given their ids, inside the transaction that deletes them.

    A large deletion calls it once for each batch.
    """
    _erasers.append(eraser)


def register_follower(follower: Follower) -> None:
    """For apps that know of memories that must go with others. Given the ids of those, it names them."""
    _followers.append(follower)


def register_witness(witness: Witness) -> None:
    """It is told once of each forgetting, while the memories can still be read, and not of what is only replaced."""
    _witnesses.append(witness)


def _with_derived(memory_ids: Iterable[int], spared: Q | None = None) -> Doomed:
    candidates = Memory.objects.exclude(spared) if spared else Memory.objects.all()
    doomed, newest = set(), set(memory_ids)
    while newest:
        doomed |= newest
        derived = (candidates.filter(sources__in=among(batch)) for batch in Doomed(newest).batches())
        newest = {pk for rows in derived for pk in rows.values_list("pk", flat=True)} - doomed
    return Doomed(doomed)


def all_that_goes_with(memory_ids: Iterable[int], spared: Q | None = None) -> Doomed:
    """These, what was derived from them, and the replies that quoted either."""
    doomed = _with_derived(memory_ids, spared)
    following = {pk for follower in _followers for pk in follower(doomed)} if doomed else set()
    if spared:
        following -= set(Memory.objects.filter(spared, pk__in=following).values_list("pk", flat=True))
    return Doomed({*doomed, *_with_derived(following, spared)})


def _distinct(doomed: Doomed, field: str) -> list[int]:
    found = (
        Memory.objects.filter(pk__in=among(batch)).values_list(field, flat=True).distinct()
        for batch in doomed.batches()
    )
    return sorted({value for values in found for value in values} - {None})


def _delete_rows(memory_ids: list[int]) -> None:
    """As `QuerySet.delete`, but without loading each memory and listing it for every table that points to it."""
    for relation in Memory._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel):
            name = relation.field.name
            pointing: QuerySet = QuerySet(relation.field.model).filter(**{f"{name}__in": among(memory_ids)})
            if relation.on_delete is CASCADE:
                pointing.delete()
            elif relation.on_delete is SET_NULL:
                pointing.update(**{name: None})
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM memories_memory WHERE id = ANY(%s)", [memory_ids])


def _delete(doomed: Doomed) -> None:
    entries.lock_workspaces(_distinct(doomed, "workspace"))
    for batch in doomed.batches():
        rows = Memory.objects.filter(pk__in=among(batch))
        for eraser in _erasers:
            eraser(batch)
        # Its summary goes too, and the rest of the conversation is due another.
        Conversation.objects.filter(pk__in=rows.values("conversation")).update(summarized_to=0)
        entries.remove(batch)
        _delete_rows(batch)


def _forget(by: User | None, doomed: Doomed, marked: Q | None) -> None:
    if not doomed:
        return
    for batch in doomed.batches() if marked is not None else ():
        rows = Memory.objects.filter(marked or Q(), pk__in=among(batch)).select_related("conversation")
        needed = ("owner", "content", "timestamp", "conversation__external_id", "conversation__opening")
        marks.leave(rows.only(*needed).iterator(500))
    forgetting = Forgetting(by, doomed, _distinct(doomed, "owner"))
    for witness in _witnesses:
        witness(forgetting)
    quoting.clear_titles(doomed)
    _delete(doomed)


def _take_turn(scope: Scope, workspace_ids: Collection[int]) -> None:
    for workspace_id in workspace_ids:
        scope.require_write(workspace_id)
    entries.lock_workspaces(workspace_ids)  # first, so that nothing is derived from them meanwhile


@transaction.atomic
def forget_memories(*, scope: Scope, memories: Iterable[Memory], leave_marks: bool = True) -> list[int]:
    """Returns the ids of all that went."""
    memories = list(memories)
    _take_turn(scope, {memory.workspace_id for memory in memories})
    doomed = all_that_goes_with(memory.pk for memory in memories)
    _forget(scope.user, doomed, Q() if leave_marks else None)
    return doomed


@transaction.atomic
def forget_all(
    *, scope: Scope, memories: QuerySet[Memory], expired: bool = False, leaving: Collection[int] = ()
) -> list[int]:
    """For any number: only their ids are held in memory. Conversations that they leave empty go too.

    What has merely `expired` takes nothing pinned with it. Owners who are `leaving` need no marks.
    """
    memories = memories.order_by()
    workspace_ids = set(memories.values_list("workspace", flat=True).distinct())
    _take_turn(scope, workspace_ids)
    chosen = Doomed(memories.filter(workspace__in=workspace_ids).values_list("pk", flat=True))
    touched = _distinct(chosen, "conversation")
    doomed = all_that_goes_with(chosen, Q(pinned=True) & ~Q(type=MemoryType.SUMMARY) if expired else None)
    _forget(None if expired else scope.user, doomed, ~Q(owner__in=leaving))
    Conversation.objects.filter(pk__in=among(touched), messages=None).delete()
    return doomed


@transaction.atomic
def forget_conversation(*, scope: Scope, conversation: Conversation, leave_marks: bool = True) -> list[int]:
    _take_turn(scope, [conversation.workspace_id])
    messages = conversation.messages.only("workspace_id", "conversation_id")
    doomed = forget_memories(scope=scope, memories=messages, leave_marks=leave_marks)
    conversation.delete()
    return doomed


@transaction.atomic
def discard(memory_ids: Iterable[int], spared: Q | None = None) -> None:
    """For what an edit or a new version replaces. It may be said again, and replies elsewhere stay as they are."""
    if doomed := _with_derived(memory_ids, spared):
        _delete(doomed)
