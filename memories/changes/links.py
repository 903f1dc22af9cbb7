"""Sets and clears `superseded_by`.

It names one successor. Where a memory states several things and a second memory replaces another of them, a confirmed
pair holds that link.
"""

from collections.abc import Collection, Mapping

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import QuerySet
from django.http import Http404

from accounts.access import Scope
from memories.indexing import entries
from memories.models import Memory, Pair
from memories.selectors import get_memory

_ONWARD = """
    WITH RECURSIVE onward AS (
        SELECT id, superseded_by_id FROM memories_memory WHERE id = ANY(%s)
        UNION SELECT m.id, m.superseded_by_id FROM onward JOIN memories_memory m ON m.id = onward.superseded_by_id
    ) SELECT * FROM onward
"""
_STORE = """
    UPDATE memories_memory SET superseded_by_id = link.successor
    FROM unnest(%s::bigint[], %s::bigint[]) AS link (id, successor) WHERE memories_memory.id = link.id
"""


def successors_from(memory_ids: Collection[int]) -> dict[int, int | None]:
    """The successor of each of these, and of those in turn."""
    with connection.cursor() as cursor:
        cursor.execute(_ONWARD, [list(memory_ids)])
        return dict(cursor.fetchall())


def chain(memory_id: int, successors: Mapping[int, int | None]) -> list[int]:
    """The memory and its later versions, in order."""
    found = {memory_id: None}
    while (following := successors.get(memory_id)) and following not in found:
        found[memory_id := following] = None
    return list(found)


def store(successors: Mapping[int, int | None]) -> None:
    if successors:
        with connection.cursor() as cursor:
            cursor.execute(_STORE, [list(successors), list(successors.values())])


def detach(memory_ids: list[int]) -> None:
    """Takes memories out of their chains: what they superseded passes to the next version, or is current again."""
    gone = set(memory_ids)
    orphans = set(Memory.objects.filter(superseded_by__in=gone).values_list("pk", flat=True)) - gone
    if not orphans:
        return
    confirmed = Pair.objects.filter(older__in=orphans, kind=Pair.Kind.CONTRADICTION, state=Pair.State.CONFIRMED)
    others = dict(confirmed.exclude(newer__in=gone).values_list("older_id", "newer_id"))
    successors = successors_from(orphans | set(others.values()))
    for pk in orphans:
        successors[pk] = next((later for later in chain(pk, successors)[1:] if later not in gone), None)
        if successors[pk] is None and pk in others and pk not in chain(others[pk], successors):
            successors[pk] = others[pk]
    store({pk: successors[pk] for pk in orphans})


def link(older: Memory, newer: Memory, *, keep_successor: bool = False) -> None:
    """The caller holds the lock, and has checked who may."""
    if older.pk == newer.pk:
        raise ValidationError("A memory cannot supersede itself.")
    if older.workspace_id != newer.workspace_id:
        raise ValidationError("A memory can only be superseded by one in the same workspace.")
    if older.pk in chain(newer.pk, successors_from([newer.pk])):
        raise ValidationError(f"{newer.public_id} is itself superseded by {older.public_id}. Restore it first.")
    if not (keep_successor and successors_from([older.pk]).get(older.pk)):
        store({older.pk: newer.pk})
    _decide(older, newer.pk, Pair.State.CONFIRMED)
    _contradictions().filter(older=newer, newer=older).update(state=Pair.State.DISMISSED)


def _contradictions() -> QuerySet[Pair]:
    return Pair.objects.filter(kind=Pair.Kind.CONTRADICTION)


def _decide(older: Memory, newer_id: int, state: str) -> None:
    new = {"workspace_id": older.workspace_id, "kind": Pair.Kind.CONTRADICTION, "score": 1.0, "state": state}
    pair, _ = Pair.objects.get_or_create(older=older, newer_id=newer_id, defaults=new)
    _contradictions().filter(pk=pair.pk).update(state=state)


def _locked(scope: Scope, *memories: Memory) -> list[Memory]:
    """As they are once nobody else can change them."""
    entries.lock_workspaces(get_memory(scope, memory.public_id).workspace_id for memory in memories)
    current = [get_memory(scope, memory.public_id) for memory in memories]
    for memory in current:
        scope.require_write(memory.workspace_id)
    return current


@transaction.atomic
def supersede(*, scope: Scope, older: Memory, newer: Memory) -> None:
    link(*_locked(scope, older, newer))
    older.superseded_by_id = newer.pk


@transaction.atomic
def restore(*, scope: Scope, memory: Memory) -> None:
    """Makes it current again, and keeps its later versions from superseding it once more."""
    (current,) = _locked(scope, memory)
    for later in chain(current.pk, successors_from([current.pk]))[1:]:
        _decide(current, later, Pair.State.DISMISSED)
    _contradictions().filter(older=current, state=Pair.State.CONFIRMED).update(state=Pair.State.DISMISSED)
    store({current.pk: None})
    memory.superseded_by_id = None


@transaction.atomic
def settle(*, scope: Scope, pair: Pair, confirmed: bool) -> None:
    """Confirmed, the newer supersedes the older. Dismissed, both stand, and the pair is never raised again."""
    found = Pair.objects.filter(pk=pair.pk, workspace__in=scope.workspace_ids).select_related("older", "newer").first()
    if found is None:
        raise Http404("There is no such pair.")
    older, newer = _locked(scope, found.older, found.newer)
    if confirmed:
        link(older, newer)
    pair.state = Pair.State.CONFIRMED if confirmed else Pair.State.DISMISSED
    Pair.objects.filter(pk=pair.pk).update(state=pair.state)
    if not confirmed and older.superseded_by_id == newer.pk:
        others = _contradictions().filter(older=older, state=Pair.State.CONFIRMED).values_list("newer_id", flat=True)
        onward = successors_from(others)
        store({older.pk: next((pk for pk in others if older.pk not in chain(pk, onward)), None)})
