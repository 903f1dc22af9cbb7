"""Detects changed facts, by comparing new memories with earlier and later ones. It calls no language model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import Q

from accounts.models import Share
from memories.changes import links, outdated
from memories.changes.candidates import add_fact_postings, find_candidates
from memories.changes.classifier import Verdict, verdicts
from memories.documents import is_first_hand
from memories.indexing import entries
from memories.models import Memory, Pair
from nlp.facts import Fact, read_facts

_COMPARED = "m.id, workspace_id, type, role, speaker, content, timestamp, superseded_by_id, external_id"
# The text that an edit replaced was a mistake, and says nothing about other memories.
_BY_ID = """
    FROM unnest(%s::bigint[]) AS wanted, LATERAL (SELECT * FROM memories_memory WHERE id = wanted OFFSET 0) AS m
    WHERE workspace_id = %s AND indexed AND NOT EXISTS (SELECT FROM memories_correction WHERE earlier_id = m.id)
"""


@dataclass(frozen=True)
class _Change:
    older: Memory
    newer: Memory
    verdict: Verdict
    is_partial: bool  # the older states other things too


def _when(memory: Memory) -> tuple[datetime, int]:
    return memory.timestamp, memory.pk


def _facts_by_workspace(memories: Iterable[Memory]) -> dict[int, dict[Memory, Sequence[Fact]]]:
    by_workspace: dict[int, dict[Memory, Sequence[Fact]]] = defaultdict(dict)
    for memory in memories:
        if is_first_hand(memory) and (facts := read_facts(memory.content)):
            by_workspace[memory.workspace_id][memory] = facts
    return by_workspace


def index_facts(memories: Iterable[Memory]) -> None:
    """Index facts so that later memories can find them, without changing any link. The caller holds the locks."""
    for workspace_id, stated in _facts_by_workspace(memories).items():
        add_fact_postings(workspace_id, stated)


def note_links(memories: Iterable[Memory]) -> None:
    """For memories whose statements were just read: marks those that existing links outdate, and makes no new link."""
    outdated.mark([memory.pk for memory in memories])


def note_changes(memories: Iterable[Memory]) -> None:
    """Detect changes for memories that are stored and indexed. It needs no vectors, and is idempotent."""
    if by_workspace := _facts_by_workspace(memories):
        with transaction.atomic(savepoint=False):
            entries.lock_workspaces(by_workspace)
            for workspace_id, stated in by_workspace.items():
                _detect(workspace_id, stated)


def _detect(workspace_id: int, stated: Mapping[Memory, Sequence[Fact]]) -> None:
    with connection.cursor() as cursor:
        wanted: list[Any] = [[memory.pk for memory in stated], workspace_id]
        cursor.execute(f"SELECT m.id, content, superseded_by_id {_BY_ID}", wanted)
        current = {(pk, content): successor for pk, content, successor in cursor.fetchall()}
    # One may have been edited or forgotten since the caller loaded it.
    stated = {memory: facts for memory, facts in stated.items() if (memory.pk, memory.content) in current}
    if not stated:
        return
    for memory in stated:
        memory.superseded_by_id = current[memory.pk, memory.content]
    candidates = find_candidates(workspace_id, stated)
    known, facts = {memory.pk: memory for memory in stated}, dict(stated)
    if missing := {pk for ids in candidates.values() for pk in ids} - known.keys():
        query = f"SELECT {_COMPARED} {_BY_ID} AND role IS DISTINCT FROM 'assistant'"
        known |= {
            each.pk: each for each in Memory.objects.raw(query, [[*missing], workspace_id]) if is_first_hand(each)
        }
    changes = []
    for memory, ids in candidates.items():
        for candidate in (known[pk] for pk in ids if pk in known):
            if (candidate.speaker or "") != (memory.speaker or "") or candidate.content == memory.content:
                continue
            if candidate not in facts:
                facts[candidate] = read_facts(candidate.content)
            older, newer = sorted((memory, candidate), key=_when)
            if found := verdicts(facts[older], facts[newer]):
                changes.append(_Change(older, newer, found[0], len(facts[older]) > 1))
    if changes:
        _record(workspace_id, changes)


def _record(workspace_id: int, changes: list[_Change]) -> None:
    involved = {memory.pk for change in changes for memory in (change.older, change.newer)}
    counts = Q(kind=Pair.Kind.CONTRADICTION) | Q(decided_at__isnull=False)
    earlier = list(Pair.objects.filter(counts, older__in=involved))
    raised = {frozenset((pair.older_id, pair.newer_id)) for pair in earlier}
    decided = {pair.older_id for pair in earlier if pair.decided_at and pair.state == Pair.State.CONFIRMED}
    changes = [change for change in changes if {change.older.pk, change.newer.pk} not in raised]
    # Where several people write, an unsigned "I" may be any of them.
    has_many_writers = Share.objects.filter(workspace_id=workspace_id, can_write=True).exists()
    successors = links.successors_from(involved)
    before, pairs, doubtful = dict(successors), [], []
    # Latest first, so that each version is linked to the one that came next.
    for change in sorted(changes, key=lambda change: (_when(change.newer), _when(change.older)), reverse=True):
        older, newer, verdict = change.older, change.newer, change.verdict
        if not verdict.is_sure or (has_many_writers and not (older.speaker or verdict.fact.subject)):
            doubtful.append(change)
        elif older.pk not in (onward := links.chain(newer.pk, successors)):
            if successors.get(older.pk) in (None, *onward) and older.pk not in decided:
                successors[older.pk] = older.superseded_by_id = newer.pk
            elif change.is_partial and not _are_joined(change, successors):
                pairs.append(_pair(change, Pair.State.CONFIRMED))  # a second of its facts, replaced by another memory
    links.store({pk: successor for pk, successor in successors.items() if before.get(pk) != successor})
    asked_about = set()
    for change in sorted(doubtful, key=lambda change: -change.verdict.chance):
        is_settled = successors.get(change.older.pk) and not change.is_partial
        if not (is_settled or _are_joined(change, successors) or change.newer.pk in asked_about):
            asked_about.add(change.newer.pk)
            pairs.append(_pair(change, Pair.State.OPEN))
    Pair.objects.bulk_create(pairs, ignore_conflicts=True)


def _are_joined(change: _Change, successors: Mapping[int, int | None]) -> bool:
    return links.chain(change.older.pk, successors)[-1] == links.chain(change.newer.pk, successors)[-1]


def _pair(change: _Change, state: str) -> Pair:
    return Pair(
        workspace_id=change.older.workspace_id,
        kind=Pair.Kind.CONTRADICTION,
        older_id=change.older.pk,
        newer_id=change.newer.pk,
        state=state,
        score=change.verdict.chance,
        reason=change.verdict.reason,
    )


def redetect_changes(memory: Memory, before: Memory) -> None:
    """Repeat detection after an edit or a move. Versions and manual decisions are kept.

    The caller holds the lock.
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
    note_changes([*replaced, memory])
