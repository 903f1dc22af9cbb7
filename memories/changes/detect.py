"""Detects changed facts, by comparing new statements with earlier and later ones. It calls no language model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import Q

from accounts.models import Share
from memories.changes import findings, links, outdated
from memories.changes.candidates import Told, find_candidates, follows, statements_of, when
from memories.changes.edits import ClauseLinks, keep_links
from memories.changes.findings import Finding
from memories.changes.models import DOUBTFUL, SURE, Change
from memories.documents import is_first_hand
from memories.indexing import entries
from memories.models import Memory, Pair, Statement

_REASON = "the newer seems to change or correct something in the older"
_COMPARED = ("content", "speaker", "timestamp")
_BATCH = 200  # memories; fewer than the statements that the search for candidates scans


def note_changes(memories: Iterable[Memory]) -> None:
    """Detect changes for memories whose statements are stored. It is idempotent."""
    _note(memories, detects=True)


def note_links(memories: Iterable[Memory]) -> None:
    """For memories whose statements were just read: marks those that existing links outdate, and makes no new link."""
    _note(memories, detects=False)


def _note(memories: Iterable[Memory], *, detects: bool) -> None:
    """Judges first, and takes the lock only to record what is still true then."""
    for workspace_id, batch in _batches(sorted(filter(is_first_hand, memories), key=when)):
        if own := statements_of(workspace_id, batch):
            _follow_links(workspace_id, own)
            if detects and (found := findings.find(find_candidates(workspace_id, own), own)):
                with transaction.atomic(savepoint=False):
                    entries.lock_workspaces([workspace_id])
                    _record(workspace_id, _still_true(workspace_id, found))


def _still_true(workspace_id: int, found: list[Finding]) -> list[Finding]:
    """With their memories as they are now. One that was edited meanwhile is compared again anyway."""
    involved = {memory.pk for each in found for memory in (each.older, each.newer)}
    stored = Memory.objects.filter(workspace=workspace_id).defer("metadata").in_bulk(involved)
    statements = set(Statement.objects.filter(memory__in=stored).values_list("pk", flat=True))

    def is_same(memory: Memory) -> bool:
        now = stored.get(memory.pk)
        return now is not None and all(getattr(now, name) == getattr(memory, name) for name in _COMPARED)

    return [
        replace(each, older=stored[each.older.pk], newer=stored[each.newer.pk])
        for each in found
        if is_same(each.older) and is_same(each.newer) and all(told.pk in statements for told in each.outdated)
    ]


def _batches(memories: Sequence[Memory]) -> Iterator[tuple[int, dict[int, Memory]]]:
    by_workspace = defaultdict(list)
    for memory in memories:
        by_workspace[memory.workspace_id].append(memory)
    for workspace_id, own in by_workspace.items():
        for start in range(0, len(own), _BATCH):
            yield workspace_id, {memory.pk: memory for memory in own[start : start + _BATCH]}


def _follow_links(workspace_id: int, own: list[Told]) -> None:
    """A link may be older than the statements, after an upgrade, a restored export or an edit."""
    parts = findings.by_memory(told for told in own if told.memory.superseded_by_id)
    if stale := {told.memory.pk for told in own if told.replaced_by_id} - parts.keys():
        _mark(workspace_id, stale, [])
    if not parts:
        return
    confirmed = Pair.objects.filter(older__in=parts, kind=Pair.Kind.CONTRADICTION, state=Pair.State.CONFIRMED)
    linked = {(pk, by) for pk, told in parts.items() if (by := told[0].memory.superseded_by_id)}
    linked.update(confirmed.values_list("older", "newer"))
    named = Change.objects.filter(statement__memory__in=parts, probability__gte=DOUBTFUL)
    linked -= set(named.values_list("statement__memory", "newer"))
    linked = {(older, newer) for older, newer in linked if len(parts[older]) > 1}
    successors = Memory.objects.defer("metadata").in_bulk({newer for _, newer in linked})
    theirs, changes = findings.by_memory(statements_of(workspace_id, successors)), []
    for older, newer in ((parts[older][0].memory, successors[newer]) for older, newer in linked):
        if not links.is_version(older, newer):
            each = findings.outdated_by(parts[older.pk], newer, theirs[newer.pk], follows(older, newer))
            # Where no statement stands out, a person meant all of them, and detection only one.
            least = min(DOUBTFUL, max(each.values())) if links.is_detected(older, newer) else DOUBTFUL
            chosen = (told for told, probability in each.items() if probability >= least)
            changes += [Change(statement_id=told.pk, newer=newer, probability=SURE) for told in chosen]
    _mark(workspace_id, set(parts), changes)


@transaction.atomic(savepoint=False)
def _mark(workspace_id: int, memory_ids: set[int], changes: Sequence[Change]) -> None:
    entries.lock_workspaces([workspace_id])
    statements = Statement.objects.only("pk").in_bulk([each.statement_id for each in changes])
    successors = Memory.objects.only("pk").in_bulk([each.newer_id for each in changes])
    links.save_changes([each for each in changes if each.statement_id in statements and each.newer_id in successors])
    outdated.mark(memory_ids)


def _record(workspace_id: int, found: list[Finding]) -> None:
    involved = {memory.pk for each in found for memory in (each.older, each.newer)}
    counts = Q(kind=Pair.Kind.CONTRADICTION) | Q(decided_at__isnull=False)
    earlier = list(Pair.objects.filter(counts, older__in=involved))
    raised = {frozenset((pair.older_id, pair.newer_id)): pair for pair in earlier}
    successors = links.successors_from(involved)
    found = [each for each in found if _is_news(each, raised.get(_ends(each)), successors)]
    # Where several people write, an unsigned "I" may be any of them.
    has_many_writers = Share.objects.filter(workspace_id=workspace_id, can_write=True).exists()
    links.save_changes(
        [
            Change(statement_id=told.pk, newer=each.newer, newer_start=each.newer_start, probability=each.probability)
            for each in found
            for told in each.outdated
        ]
    )
    found = [each for each in found if each.probability >= DOUBTFUL and _ends(each) not in raised]
    sure = [each for each in found if each.probability >= SURE and (each.older.speaker or not has_many_writers)]
    marks = Statement.objects.filter(memory__in={each.older.pk for each in found}).exclude(replaced_by=None)
    replaced: dict[int, dict[int, int]] = defaultdict(dict)
    for memory_id, pk, successor in marks.values_list("memory", "pk", "replaced_by"):
        replaced[memory_id][pk] = successor
    decided = {pair.older_id for pair in earlier if pair.decided_at and pair.state == Pair.State.CONFIRMED}
    pairs = _link(sure, successors, replaced, decided)
    asked_about = set()
    for each in sorted(found, key=lambda each: -each.probability):
        is_settled = all(told.pk in replaced[each.older.pk] for told in each.outdated)
        if not (is_settled or each.newer.pk in asked_about or each.older.pk in links.chain(each.newer.pk, successors)):
            asked_about.add(each.newer.pk)
            pairs.append(_pair(each, Pair.State.OPEN))
    Pair.objects.bulk_create(pairs, ignore_conflicts=True)
    links.repoint({each.older.pk: successors[each.older.pk] for each in sure})


def _ends(finding: Finding) -> frozenset[int]:
    return frozenset((finding.older.pk, finding.newer.pk))


def _is_news(finding: Finding, pair: Pair | None, successors: Mapping[int, int | None]) -> bool:
    """Not if the two are linked or decided already, or if the newer is a wording that its writer took back."""
    older, newer = finding.older, finding.newer
    if successors[older.pk] == newer.pk or (pair and pair.state != Pair.State.OPEN):
        return False
    return not (newer.superseded_by and links.is_version(newer, newer.superseded_by))


def _link(
    sure: list[Finding], successors: dict[int, int | None], replaced: dict[int, dict[int, int]], decided: set[int]
) -> list[Pair]:
    """Updates `successors`, and `replaced`, which holds each memory's outdated statements with their successors.

    Returns the pairs that link a second statement of a memory to another successor.
    """
    pairs, late = [], []
    # Earliest first, so that each version is linked to the one that came next.
    for each in sorted(sure, key=lambda each: (when(each.newer), when(each.older))):
        older, newer = each.older.pk, each.newer.pk
        if older in links.chain(newer, successors):
            continue
        if not (fresh := [told.pk for told in each.outdated if told.pk not in replaced[older]]):
            late.append(each)
        elif successors[older] in (None, newer):
            successors[older] = newer
        else:
            pairs.append(_pair(each, Pair.State.CONFIRMED))
        replaced[older] |= dict.fromkeys(fresh, newer)
    for each in late:  # it may belong between two versions that arrived before it
        older, newer, successor = each.older.pk, each.newer.pk, each.older.superseded_by
        if successor and successor.pk in links.chain(newer, successors)[1:] and older not in decided:
            theirs = {pk for pk, by in replaced[older].items() if by == successor.pk}
            is_same_fact = theirs and theirs <= {told.pk for told in each.outdated}
            if is_same_fact and not links.is_version(each.older, successor):
                successors[older] = newer
                replaced[older] |= dict.fromkeys(theirs, newer)
    return pairs


def _pair(finding: Finding, state: str) -> Pair:
    return Pair(
        workspace_id=finding.older.workspace_id,
        kind=Pair.Kind.CONTRADICTION,
        older_id=finding.older.pk,
        newer_id=finding.newer.pk,
        state=state,
        score=finding.probability,
        reason=_REASON,
    )


def redetect_changes(memory: Memory, before: Memory, held: ClauseLinks) -> None:
    """At once, for a preview of what an edit would do."""
    note_changes([*undo_detection(memory, before, held), memory])


def undo_detection(memory: Memory, before: Memory, held: ClauseLinks) -> list[Memory]:
    """After an edit or a move. Versions, manual decisions and the `held` links of unchanged clauses are kept.

    Returns the memories that it had replaced, for which detection must be repeated, as for itself. The caller holds
    the lock.
    """
    earlier, successor = list(Memory.objects.filter(superseded_by=memory)), before.superseded_by
    replaced = [each for each in earlier if links.is_detected(each, before)]
    memory.superseded_by = None if successor is None or links.is_detected(before, successor) else successor
    pairs = Pair.objects.filter(Q(older=memory) | Q(newer=memory))
    pairs.exclude(workspace=memory.workspace_id).delete()
    pairs.filter(kind=Pair.Kind.CONTRADICTION, decided_at=None).exclude(state=Pair.State.DISMISSED).delete()
    links.detach([memory.pk])
    kept: dict[int, int | None] = {each.pk: memory.pk for each in earlier if each not in replaced}
    links.store(kept | {memory.pk: memory.superseded_by_id})
    keep_links(memory, held)
    decided = pairs.filter(newer=memory, state=Pair.State.CONFIRMED).values_list("older", flat=True)
    note_links(Memory.objects.filter(pk__in=[*kept, *decided]))
    return replaced
