"""Keeps the links of the clauses that an edit leaves alone. Judged again, among other words, they could be lost."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q

from memories.changes import links
from memories.changes.models import DOUBTFUL, Change
from memories.models import Memory, Pair, Statement

_CONTEXT = ("speaker", "role", "type", "timestamp", "workspace_id")


@dataclass(frozen=True)
class ClauseLinks:
    """What one memory's clauses replace, and are replaced by, before an edit."""

    changes: Sequence[Change] = ()  # with their statements and those statements' memories, as they were
    pairs: Sequence[Pair] = ()
    clauses: Sequence[Statement] = ()


def links_before_edit(before: Memory, after: Memory) -> ClauseLinks:
    """Call it while `before` is as stored. A new speaker, time or place changes what every clause says."""
    if any(getattr(before, name) != getattr(after, name) for name in _CONTEXT):
        return ClauseLinks()
    clauses = list(before.statements.defer("vector"))
    changes = Change.objects.filter(Q(statement__in=clauses) | Q(newer=before))
    if not (found := list(changes.select_related("statement__memory").defer("statement__vector"))):
        return ClauseLinks()
    pairs = Pair.objects.filter(Q(older=before) | Q(newer=before), kind=Pair.Kind.CONTRADICTION)
    return ClauseLinks(found, list(pairs), clauses)


def keep_links(memory: Memory, held: ClauseLinks) -> None:
    """Call it once the memory has its new statements, and detection is undone. The caller holds the lock."""
    if not held.changes:
        return
    now = {_wording(each): each for each in memory.statements.defer("vector")}
    same: dict[int | None, Statement | None] = {each.start: now.get(_wording(each)) for each in held.clauses}
    # Forgetting the old words may have deleted the other end.
    involved = {pk for each in held.changes for pk in (each.statement.memory_id, each.newer_id)}
    stored = dict(Memory.objects.filter(pk__in=involved).values_list("pk", "superseded_by"))
    changes, ends, successors = [], set(), {}
    for change in held.changes:
        older, newer_id = change.statement, change.newer_id
        is_own = older.memory_id == memory.pk
        own = same.get(older.start if is_own else change.newer_start)
        if own is None or not {older.memory_id, newer_id} <= stored.keys():
            continue
        statement_id, start = (own.pk, change.newer_start) if is_own else (older.pk, own.start)
        changes.append(
            Change(statement_id=statement_id, newer_id=newer_id, newer_start=start, probability=change.probability)
        )
        if change.probability >= DOUBTFUL:
            ends.add((older.memory_id, newer_id))
        if older.replaced_by_id == newer_id:
            is_first = older.memory.superseded_by_id == newer_id
            successors[older.memory_id] = stored[older.memory_id] = (
                newer_id if is_first else stored[older.memory_id] or newer_id
            )
    links.save_changes(changes)
    pairs = [each for each in held.pairs if (each.older_id, each.newer_id) in ends]
    for pair in pairs:
        pair.reason = ""  # it may quote the old words
    Pair.objects.bulk_create(pairs, ignore_conflicts=True)
    links.repoint(successors)
    memory.superseded_by_id = successors.get(memory.pk, memory.superseded_by_id)


def _wording(statement: Statement) -> str:
    """Removing a neighbour may change a clause's first letter and its last mark."""
    return statement.text.lower().rstrip(".,;!")
