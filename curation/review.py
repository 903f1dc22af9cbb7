"""The review queues of near-duplicates and contradictions: comparing a pair, deciding it, and undoing that."""

import re
from dataclasses import dataclass
from itertools import groupby

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet, TextChoices
from django.http import Http404
from rapidfuzz.distance import LCSseq

from accounts.access import Scope
from curation import audit
from curation.models import Action
from curation.services import combinable, lock_memories
from memories import changes
from memories.models import Memory, Pair
from routing.levels import generate
from routing.policy import served_policy
from routing.types import Context

_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\s+|.", re.DOTALL)
_MAX_LENGTH = 3000  # characters


@dataclass(frozen=True)
class Span:
    text: str
    differs: bool


def _spans(pieces: list[str], shared: set[int], is_cut: bool) -> list[Span]:
    differs = [place not in shared and not piece.isspace() for place, piece in enumerate(pieces)]
    for place in range(1, len(pieces) - 1):  # join adjacent differing words into one span
        differs[place] |= pieces[place].isspace() and differs[place - 1] and differs[place + 1]
    runs = groupby(zip(pieces, differs, strict=True), lambda pair: pair[1])
    found = [Span("".join(piece for piece, _ in run), flag) for flag, run in runs]
    return [*found, Span(" …", False)] if is_cut else found


def differences(first: str, second: str) -> tuple[list[Span], list[Span]]:
    """Splits both texts into spans, word by word, marking those that differ."""
    sides = [_TOKEN.findall(text[:_MAX_LENGTH]) for text in (first, second)]
    places = [[place for place, piece in enumerate(pieces) if not piece.isspace()] for pieces in sides]
    ours, theirs = ([pieces[place].lower() for place in own] for pieces, own in zip(sides, places, strict=True))
    blocks = LCSseq.editops(ours, theirs).as_matching_blocks()
    left = {places[0][block.a + step] for block in blocks for step in range(block.size)}
    right = {places[1][block.b + step] for block in blocks for step in range(block.size)}
    return _spans(sides[0], left, len(first) > _MAX_LENGTH), _spans(sides[1], right, len(second) > _MAX_LENGTH)


class Choice(TextChoices):
    NEWER = "newer"
    OLDER = "older"
    BOTH = "both"


@dataclass(frozen=True)
class Side:
    label: str
    memory: Memory
    text: list[Span]


@dataclass(frozen=True)
class Comparison:
    pair: Pair
    sides: tuple[Side, Side]
    can_decide: bool


def open_pairs(scope: Scope) -> QuerySet[Pair]:
    """The likeliest first. A pair needs no decision once either memory is superseded."""
    pairs = Pair.objects.filter(workspace__in=scope.workspace_ids, state=Pair.State.OPEN)
    current = pairs.filter(older__superseded_by=None, newer__superseded_by=None)
    return current.select_related("older", "newer").order_by("-score", "-pk")


def decided_pairs(scope: Scope) -> QuerySet[Pair]:
    """What people decided, the latest first."""
    pairs = Pair.objects.filter(workspace__in=scope.workspace_ids).exclude(decided_at=None)
    return pairs.select_related("older", "newer").order_by("-decided_at", "-pk")


def get_pair(scope: Scope, pk: int) -> Pair:
    if pair := open_pairs(scope).filter(pk=pk).first():
        return pair
    raise Http404("There is no such pair, or it has been decided.")


def compare_pair(scope: Scope, pair: Pair) -> Comparison:
    older, newer = differences(pair.older.content, pair.newer.content)
    sides = Side("Older", pair.older, older), Side("Newer", pair.newer, newer)
    return Comparison(pair, sides, scope.can_write(pair.workspace_id))


def explain(*, scope: Scope, pair: Pair) -> str:
    """Level 3's explanation of the pair. Without a model, it compares only the wording."""
    audit.record_reading(reader=scope.user, action=Action.EXPLAIN, shown=[pair.older, pair.newer])
    context = Context(scope, policy=served_policy())
    return generate.explain(context, [pair.older.public_id, pair.newer.public_id]).text


@transaction.atomic
def decide(*, scope: Scope, pair: Pair, decision: str) -> None:
    """Deletes nothing: the rejected memory is superseded, and can be made current again."""
    if decision not in Choice.values:
        raise ValidationError(f"The decision must be one of {', '.join(Choice.values)}.")
    lock_memories(scope, Memory.objects.filter(pk__in=[pair.older_id, pair.newer_id]))
    pair = get_pair(scope, pair.pk)
    outdated, kept = (pair.newer, pair.older) if decision == Choice.OLDER else (pair.older, pair.newer)
    if decision == Choice.OLDER:
        changes.supersede(scope=scope, older=outdated, newer=kept)
    else:
        changes.settle(scope=scope, pair=pair, confirmed=decision == Choice.NEWER)
    changes.note_links([outdated])  # it may hold other facts, which stay current
    action = Action.DISMISS if decision == Choice.BOTH else Action.SUPERSEDE
    audit.record_change(actor=scope.user, action=action, memories=[outdated, kept])


@transaction.atomic
def undo(*, scope: Scope, pk: int) -> None:
    pair = decided_pairs(scope).filter(pk=pk).first()
    if pair is None:
        raise Http404("There is no such decision, or it has been undone.")
    changes.undo(scope=scope, pair=pair)
    audit.record_change(actor=scope.user, action=Action.UNDO, memories=[pair.older, pair.newer])


@transaction.atomic
def supersede(*, scope: Scope, memories: QuerySet[Memory], current: int) -> int:
    """Makes the one with the id `current` supersede the others. Returns their number."""
    lock_memories(scope, memories)
    chosen = combinable(scope, memories, "supersede")
    kept = next((memory for memory in chosen if memory.pk == current), None)
    if kept is None:
        raise ValidationError("Choose which of them holds now.")
    if kept.superseded_by_id:
        changes.restore(scope=scope, memories=[kept])
        kept.refresh_from_db()
    outdated = [memory for memory in chosen if memory is not kept]
    for memory in outdated:
        changes.supersede(scope=scope, older=memory, newer=kept)
    changes.note_links(outdated)
    audit.record_change(actor=scope.user, action=Action.SUPERSEDE, memories=[*outdated, kept])
    return len(outdated)


@transaction.atomic
def restore(*, scope: Scope, memories: QuerySet[Memory]) -> int:
    lock_memories(scope, memories)
    superseded = list(memories.exclude(superseded_by=None))
    if superseded:
        changes.restore(scope=scope, memories=superseded)
        audit.record_change(actor=scope.user, action=Action.RESTORE, memories=superseded)
    return len(superseded)
