"""Sets and clears `superseded_by`.

That field names one successor. If a memory states several facts and a second memory replaces another of them, a
confirmed Pair holds that link. Two memories have at most one Pair, which also records the user's decision. Every
function here also brings `Statement.replaced_by` up to date.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.http import Http404
from django.utils import timezone

from accounts.access import Scope
from core.bulk import save_all
from memories.branches import Tree
from memories.changes import outdated
from memories.changes.models import Change
from memories.indexing import entries
from memories.models import Correction, Memory, Pair, Statement
from memories.selectors import get_memory, visible_memories

Edge = tuple[Memory, Memory]  # an older memory, and a newer one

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
    """The successor of each memory, followed transitively."""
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
    """Each successor replaces all of its memory, as a new version does. With None, all of it is current."""
    if successors:
        Change.objects.filter(statement__memory__in=list(successors)).delete()
        repoint(successors)


def repoint(successors: Mapping[int, int | None]) -> None:
    """Each successor replaces the statements that its changes name."""
    _write(successors)
    outdated.mark(successors)


def _write(successors: Mapping[int, int | None]) -> None:
    if successors:
        with connection.cursor() as cursor:
            cursor.execute(_STORE, [list(successors), list(successors.values())])


def detach(memory_ids: list[int]) -> None:
    """Remove memories from their chains. What they superseded passes to the next version, or is current again."""
    gone = set(memory_ids)
    orphans = dict(Memory.objects.filter(superseded_by__in=gone).values_list("pk", "superseded_by"))
    orphans = {pk: successor for pk, successor in orphans.items() if pk not in gone}
    if orphans:
        _pass_on(orphans, gone)
    Change.objects.filter(newer__in=gone).delete()
    detected = Pair.objects.filter(kind=Pair.Kind.CONTRADICTION, state=Pair.State.CONFIRMED, decided_at=None)
    detected.filter(newer__in=gone).delete()
    marked = Statement.objects.filter(replaced_by__in=gone).values_list("memory", flat=True)
    outdated.mark({*orphans, *marked} - gone, gone)


def _pass_on(orphans: Mapping[int, int], gone: set[int]) -> None:
    confirmed = Pair.objects.filter(older__in=orphans, kind=Pair.Kind.CONTRADICTION, state=Pair.State.CONFIRMED)
    others = dict(confirmed.exclude(newer__in=gone).values_list("older_id", "newer_id"))
    successors = successors_from({*orphans, *others.values()})
    heirs = {}
    for pk in orphans:
        heirs[pk] = successors[pk] = next((later for later in chain(pk, successors)[1:] if later not in gone), None)
        if successors[pk] is None and pk in others and pk not in chain(others[pk], successors):
            successors[pk] = others[pk]
    _write({pk: successors[pk] for pk in orphans})
    named = Change.objects.filter(statement__memory__in=orphans, newer=F("statement__replaced_by"), newer__in=gone)
    inherited = [
        Change(statement_id=statement_id, newer_id=heir, probability=probability)
        for statement_id, pk, probability in named.values_list("statement", "statement__memory", "probability")
        if (heir := heirs[pk])
    ]
    save_changes(inherited)


def note_move(memory_ids: Collection[int]) -> None:
    """Call it once the memories are moved, and the links and pairs that would cross workspaces are cut."""
    touched = Change.objects.filter(Q(statement__memory__in=memory_ids) | Q(newer__in=memory_ids))
    parted = touched.exclude(statement__workspace=F("newer__workspace"))
    parted.exclude(statement__memory__superseded_by=F("newer")).delete()
    marked = Statement.objects.filter(Q(memory__in=memory_ids) | Q(replaced_by__in=memory_ids))
    outdated.mark(set(marked.exclude(replaced_by=None).values_list("memory", flat=True)))


def save_changes(changes: Collection[Change]) -> None:
    """The caller marks the statements afterwards."""
    distinct = {(each.statement_id, each.newer_id): each for each in sorted(changes, key=lambda each: each.probability)}
    Change.objects.bulk_create(
        distinct.values(), update_conflicts=True, update_fields=["probability"], unique_fields=["statement", "newer"]
    )


def versions_among(edges: Iterable[Edge]) -> set[Edge]:
    found, undecided = set(), []
    for older, newer in edges:
        is_together = older.conversation_id == newer.conversation_id
        if is_together and older.external_id and older.external_id == newer.external_id:
            found.add((older, newer))
        elif not (is_together and older.conversation and older.position is not None and newer.position is not None):
            undecided.append((older, newer))
        elif older.position not in Tree.of(older.conversation).ending_at(newer.position):
            found.add((older, newer))
    if not undecided:
        return found
    messages = [older.pk for older, _ in undecided if older.conversation_id]
    merged = set(Memory.sources.through.objects.filter(to_memory__in=messages).values_list("to_memory", "from_memory"))
    edits = Correction.objects.filter(earlier__in=[older.pk for older, _ in undecided])
    edited = set(edits.values_list("earlier", flat=True))
    return found | {
        (older, newer) for older, newer in undecided if older.pk in edited or (older.pk, newer.pk) in merged
    }


def is_version(older: Memory, newer: Memory) -> bool:
    """Whether `newer` took its place: by its external id, on another branch, by a merge or by an edit."""
    return bool(versions_among([(older, newer)]))


def detected_among(edges: Iterable[Edge]) -> set[Edge]:
    """The links that came from detection alone, so that editing either memory invalidates them."""
    # A move leaves no detected link between two workspaces.
    found = {(older, newer) for older, newer in edges if older.workspace_id == newer.workspace_id}
    found -= versions_among(found)
    pairs = _pairs_among({memory.pk for edge in found for memory in edge})
    decided = {ends for ends, pair in pairs.items() if pair.decided_at}
    return {(older, newer) for older, newer in found if frozenset((older.pk, newer.pk)) not in decided}


def is_detected(older: Memory, newer: Memory) -> bool:
    return bool(detected_among([(older, newer)]))


def _pairs_among(memory_ids: Collection[int]) -> dict[frozenset[int], Pair]:
    pairs = Pair.objects.filter(older__in=memory_ids, newer__in=memory_ids) if memory_ids else ()
    return {frozenset((pair.older_id, pair.newer_id)): pair for pair in pairs}


def link(older: Memory, newer: Memory, *, keep_successor: bool = False, by_person: bool = False) -> None:
    """The caller holds the lock, and has checked permissions."""
    if older.pk == newer.pk:
        raise ValidationError("A memory cannot supersede itself.")
    if older.workspace_id != newer.workspace_id:
        raise ValidationError("A memory can only be superseded by one in the same workspace.")
    if older.pk in chain(newer.pk, successors_from([newer.pk])):
        raise ValidationError(f"{newer.public_id} is itself superseded by {older.public_id}. Restore it first.")
    successor = successors_from([older.pk]).get(older.pk)
    if not (keep_successor and successor):
        _write({older.pk: newer.pk})
    _set_pair(older, newer.pk, Pair.State.CONFIRMED, by_person=by_person, was_linked=successor == newer.pk)


def pair_between(one: int, other: int) -> QuerySet[Pair]:
    return Pair.objects.filter(Q(older=one, newer=other) | Q(older=other, newer=one))


def _set_pair(older: Memory, newer_id: int, state: str, *, by_person: bool, was_linked: bool = False) -> None:
    pair = pair_between(older.pk, newer_id).first()
    _with_state(pair, older, newer_id, state, by_person=by_person, was_linked=was_linked).save()
    outdated.mark([older.pk, newer_id])


def _with_state(
    pair: Pair | None, older: Memory, newer_id: int, state: str, *, by_person: bool, was_linked: bool
) -> Pair:
    """Not saved."""
    pair = pair or Pair(
        workspace_id=older.workspace_id, kind=Pair.Kind.CONTRADICTION, score=1.0, state="", state_before=""
    )
    if by_person:
        if pair.decided_at is None:
            pair.state_before = Pair.State.CONFIRMED if was_linked else pair.state
        elif pair.older_id != older.pk:  # the direction is reversed, so the earlier link no longer applies
            pair.state_before = Pair.State.OPEN
        pair.decided_at = timezone.now()
    pair.older_id, pair.newer_id, pair.state = older.pk, newer_id, state
    return pair


def _unlink(older: Memory, newer: Memory) -> None:
    """Make `older` current again, unless another memory also replaced it."""
    if older.superseded_by_id == newer.pk:
        confirmed = Pair.objects.filter(older=older, kind=Pair.Kind.CONTRADICTION, state=Pair.State.CONFIRMED)
        others = list(confirmed.exclude(newer=newer).values_list("newer_id", flat=True))
        onward = successors_from(others)
        _write({older.pk: next((pk for pk in others if older.pk not in chain(pk, onward)), None)})


def _locked(scope: Scope, *memories: Memory) -> list[Memory]:
    """Lock the memories' workspaces, reload the memories, and check write access."""
    entries.lock_workspaces(get_memory(scope, memory.public_id).workspace_id for memory in memories)
    current = [get_memory(scope, memory.public_id) for memory in memories]
    for memory in current:
        scope.require_write(memory.workspace_id)
    return current


@transaction.atomic
def supersede(*, scope: Scope, older: Memory, newer: Memory) -> None:
    link(*_locked(scope, older, newer), by_person=True)
    older.superseded_by_id = newer.pk


@transaction.atomic
def restore(*, scope: Scope, memories: Sequence[Memory]) -> None:
    """Make the memories current again, and stop their later versions from superseding them again."""
    rows = visible_memories(scope).filter(pk__in=[memory.pk for memory in memories]).only("workspace")
    entries.lock_workspaces(rows.values_list("workspace", flat=True).distinct())
    if len(current := rows.in_bulk()) < len(set(memories)):
        raise Http404("There is no such memory.")
    successors, confirmed = successors_from(current), defaultdict(set)
    for older, newer in Pair.objects.filter(older__in=current, state=Pair.State.CONFIRMED).values_list(
        "older", "newer"
    ):
        confirmed[older].add(newer)
    involved = set(successors).union(*confirmed.values())
    places = dict(Memory.objects.filter(pk__in=involved).values_list("pk", "workspace"))
    pairs, changed = _pairs_among(involved), {}
    for pk, memory in current.items():
        scope.require_write(memory.workspace_id)
        onward = chain(pk, successors)[1:]
        replacing = {*onward[:1], *confirmed[pk]}
        for later in (each for each in {*onward, *replacing} if places[each] == memory.workspace_id):
            ends, is_direct = frozenset((pk, later)), later in replacing
            changed[ends] = _with_state(
                pairs.get(ends), memory, later, Pair.State.DISMISSED, by_person=is_direct, was_linked=is_direct
            )
    save_all([pair for pair in changed.values() if pair.pk], "older", "newer", "state", "state_before", "decided_at")
    Pair.objects.bulk_create([pair for pair in changed.values() if not pair.pk], batch_size=1000)
    _write(dict.fromkeys(current))
    outdated.mark(involved)
    for memory in memories:
        memory.superseded_by_id = None


def _locked_pair(scope: Scope, pair: Pair) -> tuple[Pair, Memory, Memory]:
    visible = Pair.objects.filter(pk=pair.pk, workspace__in=scope.workspace_ids).select_related("older", "newer")
    if found := visible.first():
        _locked(scope, found.older, found.newer)
    if found := visible.first():
        return found, found.older, found.newer
    raise Http404("There is no such pair.")


@transaction.atomic
def settle(*, scope: Scope, pair: Pair, confirmed: bool) -> None:
    """If confirmed, the newer supersedes the older. Otherwise both stay current and the pair is not raised again."""
    _, older, newer = _locked_pair(scope, pair)
    if confirmed:
        link(older, newer, by_person=True)
    else:
        _unlink(older, newer)
        _set_pair(older, newer.pk, Pair.State.DISMISSED, by_person=True)
    pair.refresh_from_db()


@transaction.atomic
def undo(*, scope: Scope, pair: Pair) -> None:
    """Undo the user's decision about two memories."""
    pair, older, newer = _locked_pair(scope, pair)
    if pair.decided_at is None:
        raise Http404("That decision has been undone already.")
    if pair.state_before == Pair.State.CONFIRMED:
        link(older, newer, keep_successor=True)
    else:
        _unlink(older, newer)
        if older.conversation_id is None and newer.conversation_id is None:
            older.sources.remove(newer)  # undo a merge
    row = Pair.objects.filter(pk=pair.pk)
    if not pair.state_before:
        row.delete()
    else:
        if pair.state_before == Pair.State.OPEN:
            older, newer = sorted((older, newer), key=lambda each: (each.timestamp, each.pk))
        row.update(older=older, newer=newer, state=pair.state_before, state_before="", decided_at=None)
    outdated.mark([older.pk, newer.pk])
