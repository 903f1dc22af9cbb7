"""Finds near-duplicates among new memories, and queues the pairs for a person to review."""

import time
from collections.abc import Iterator

import numpy as np
from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef, Q

from accounts.models import Workspace
from curation.models import DuplicateScan
from inference.encoder import QueryVector, encoder_name
from memories.models import IndexSize, Memory, MemoryType, Pair, Passage
from memories.retrieval import vectors
from memories.retrieval.bm25 import Sizes
from nlp.claims import compare
from nlp.terms import query_terms, words
from routing.grammar.dialogue import is_statement

_NEIGHBOURS = 6
_MIN_OVERLAP = 0.7  # Jaccard similarity of the terms
_MIN_TERMS = 3  # in a message; shorter ones are expected to repeat
_COMPARED_LENGTH = 2000  # characters checked for a negation or a changed number
_BATCH_SIZE = 50
_NOTE_TYPES = (MemoryType.NOTE, MemoryType.PATTERN, MemoryType.PROCEDURE)


def _is_worth_comparing(memory: Memory) -> bool:
    if memory.superseded_by_id:
        return False
    opening = memory.content[:_COMPARED_LENGTH]
    is_users_own = memory.role == "user" and len(query_terms(opening)) >= _MIN_TERMS
    return memory.type in _NOTE_TYPES or (is_users_own and is_statement(opening))


def similarity(first: Memory, second: Memory) -> float:
    """The share of terms that they have in common; 0 if they differ in speaker, a negation or a number."""
    if first.speaker != second.speaker:
        return 0
    if first.content == second.content or words(first.content) == words(second.content) != []:
        return 1
    ours, theirs = set(query_terms(first.content)), set(query_terms(second.content))
    overlap = len(ours & theirs) / max(len(ours | theirs), 1)
    if overlap < _MIN_OVERLAP:
        return 0
    openings = first.content[:_COMPARED_LENGTH], second.content[:_COMPARED_LENGTH]
    return 0 if compare(*openings).conflict or compare(*openings[::-1]).conflict else overlap


def _pair_with_closest(passage: Passage, sizes: Sizes) -> int:
    """Pairs the memory with its closest earlier one only, so that ten copies make nine pairs and not 45."""
    memory = passage.memory
    query = QueryVector(passage.encoder, np.array(passage.vector, dtype=np.float32), 0, 1)
    near = Memory.objects.filter(pk__in=vectors.nearest(sizes, query, _NEIGHBOURS).tolist())
    linked = Q(sources=memory) | Q(derived=memory)
    earlier = near.filter(workspace=memory.workspace_id, passages__ordinal=0, passages__pk__lt=passage.pk)
    scored = [(similarity(memory, other), other.pk, other) for other in earlier if _is_worth_comparing(other)]
    score, _, other = max(scored, default=(0, 0, memory))
    if not score or Memory.objects.filter(linked, pk=other.pk).exists():
        return 0
    older, newer = sorted([memory, other], key=lambda each: (each.timestamp, each.pk))
    if Pair.objects.filter(older__in=[older, newer], newer__in=[older, newer]).exists():
        return 0
    reason = "The same words." if score == 1 else f"Close in meaning, with {score:.0%} of their words in common."
    try:
        with transaction.atomic():
            Pair.objects.create(
                workspace_id=memory.workspace_id,
                kind=Pair.Kind.DUPLICATE,
                older=older,
                newer=newer,
                score=score,
                reason=reason,
            )
    except IntegrityError:  # one of them has just been forgotten
        return 0
    return 1


def _scan(size: IndexSize) -> Iterator[int]:
    """Yields the number of new pairs in each batch. Writers lock the workspace, so passages commit in id order."""
    workspace_id = size.workspace_id
    if not Workspace.objects.filter(pk=workspace_id).exists():  # deleted while other workspaces were being scanned
        return
    scan, _ = DuplicateScan.objects.get_or_create(workspace_id=workspace_id)
    sizes = Sizes({workspace_id: size.passages}, size.terms)
    passages = Passage.objects.filter(workspace=workspace_id).select_related("memory").order_by("pk")
    last = scan.passage
    while batch := list(passages.filter(pk__gt=last)[:_BATCH_SIZE]):
        created, start = 0, last
        for passage in batch:
            if passage.encoder != encoder_name():  # not embedded yet
                break
            if passage.ordinal == 0 and _is_worth_comparing(passage.memory):
                created += _pair_with_closest(passage, sizes)
            last = passage.pk
        has_advanced = DuplicateScan.objects.filter(pk=workspace_id, passage=start).update(passage=last)
        yield created
        if last != batch[-1].pk or not has_advanced:
            return
    DuplicateScan.objects.filter(pk=workspace_id).update(writes=size.writes)


def find_duplicates(*, seconds: float = 15) -> int:
    """Scans workspaces round-robin, so that a large import delays no other. Returns the number of new pairs."""
    deadline, created = time.monotonic() + seconds, 0
    finished = DuplicateScan.objects.filter(pk=OuterRef("pk"), writes=OuterRef("writes"))
    scans = [_scan(size) for size in IndexSize.objects.exclude(Exists(finished))]
    while scans and time.monotonic() < deadline:
        scan = scans.pop(0)
        if (found := next(scan, None)) is not None:
            created += found
            scans.append(scan)
    return created
