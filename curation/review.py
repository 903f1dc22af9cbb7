"""The queues of near-duplicates and contradictions, and which of several memories holds now."""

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
from curation.services import alike, take_turn
from memories import changes
from memories.models import Memory, Pair
from routing.levels import generate
from routing.policy import served_policy
from routing.types import Context

_PIECE = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\s+|.", re.DOTALL)
_SHOWN = 3000  # characters


@dataclass(frozen=True)
class Stretch:
    text: str
    differs: bool


def _stretches(pieces: list[str], shared: set[int], is_cut: bool) -> list[Stretch]:
    differs = [place not in shared and not piece.isspace() for place, piece in enumerate(pieces)]
    for place in range(1, len(pieces) - 1):  # one mark for a run of words
        differs[place] |= pieces[place].isspace() and differs[place - 1] and differs[place + 1]
    runs = groupby(zip(pieces, differs, strict=True), lambda pair: pair[1])
    found = [Stretch("".join(piece for piece, _ in run), flag) for flag, run in runs]
    return [*found, Stretch(" …", False)] if is_cut else found


def differences(first: str, second: str) -> tuple[list[Stretch], list[Stretch]]:
    sides = [_PIECE.findall(text[:_SHOWN]) for text in (first, second)]
    places = [[place for place, piece in enumerate(pieces) if not piece.isspace()] for pieces in sides]
    ours, theirs = ([pieces[place].lower() for place in own] for pieces, own in zip(sides, places, strict=True))
    blocks = LCSseq.editops(ours, theirs).as_matching_blocks()
    left = {places[0][block.a + step] for block in blocks for step in range(block.size)}
    right = {places[1][block.b + step] for block in blocks for step in range(block.size)}
    return _stretches(sides[0], left, len(first) > _SHOWN), _stretches(sides[1], right, len(second) > _SHOWN)


class Decision(TextChoices):
    NEWER = "newer"
    OLDER = "older"
    BOTH = "both"


@dataclass(frozen=True)
class Side:
    label: str
    memory: Memory
    text: list[Stretch]


@dataclass(frozen=True)
class Comparison:
    pair: Pair
    sides: tuple[Side, Side]
    can_decide: bool


def open_pairs(scope: Scope) -> QuerySet[Pair]:
    """The likeliest first. Two copies need no decision once either is superseded."""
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


def compared(scope: Scope, pair: Pair) -> Comparison:
    older, newer = differences(pair.older.content, pair.newer.content)
    sides = Side("Older", pair.older, older), Side("Newer", pair.newer, newer)
    return Comparison(pair, sides, scope.can_write(pair.workspace_id))


def explain(*, scope: Scope, pair: Pair) -> str:
    """Level 3's word on it. Without a model, that is what the wording alone shows."""
    audit.record_reading(reader=scope.user, action=Action.EXPLAIN, shown=[pair.older, pair.newer])
    context = Context(scope, policy=served_policy())
    return generate.explain(context, [pair.older.public_id, pair.newer.public_id]).text


@transaction.atomic
def decide(*, scope: Scope, pair: Pair, decision: str) -> None:
    """No decision deletes anything: the one that loses is superseded, and can be made current again."""
    if decision not in Decision.values:
        raise ValidationError(f"The decision must be one of {', '.join(Decision.values)}.")
    take_turn(scope, Memory.objects.filter(pk__in=[pair.older_id, pair.newer_id]))
    pair = get_pair(scope, pair.pk)
    losing, winning = (pair.newer, pair.older) if decision == Decision.OLDER else (pair.older, pair.newer)
    if decision == Decision.OLDER:
        changes.supersede(scope=scope, older=losing, newer=winning)
    else:
        changes.settle(scope=scope, pair=pair, confirmed=decision == Decision.NEWER)
    action = Action.DISMISS if decision == Decision.BOTH else Action.SUPERSEDE
    audit.record_change(actor=scope.user, action=action, memories=[losing, winning])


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
    take_turn(scope, memories)
    chosen = alike(scope, memories, "supersede")
    winning = next((memory for memory in chosen if memory.pk == current), None)
    if winning is None:
        raise ValidationError("Choose which of them holds now.")
    if winning.superseded_by_id:
        changes.restore(scope=scope, memory=winning)
        winning.refresh_from_db()
    losing = [memory for memory in chosen if memory is not winning]
    for memory in losing:
        changes.supersede(scope=scope, older=memory, newer=winning)
    audit.record_change(actor=scope.user, action=Action.SUPERSEDE, memories=[*losing, winning])
    return len(losing)


@transaction.atomic
def restore(*, scope: Scope, memories: QuerySet[Memory]) -> int:
    take_turn(scope, memories)
    superseded = list(memories.exclude(superseded_by=None))
    for memory in superseded:
        changes.restore(scope=scope, memory=memory)
    if superseded:
        audit.record_change(actor=scope.user, action=Action.RESTORE, memories=superseded)
    return len(superseded)
