"""What took a fact's place, or may have. It belongs to the profile under that fact's topic, however it was tagged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from accounts.access import Scope
from memories.changes.models import DOUBTFUL, Change
from memories.models import Pair, Statement
from memories.profile.clauses import NOTE_KEY, told_statements
from memories.statements.extraction import Kind
from memories.statements.tagger import CORE

MAX_STEPS = 8  # through a fact's history
LINKS = ("newer_start", "is_in_doubt")  # what `with_links` adds
_HEALTH = (Kind.ATTRIBUTE, "health")


@dataclass(frozen=True)
class Heir:
    statement: Statement  # a copy, with the tags that it inherits
    before: Statement


def _doubts() -> QuerySet[Change]:
    pairs = Pair.objects.filter(older=OuterRef("statement__memory"), newer=OuterRef("newer"), state=Pair.State.OPEN)
    return Change.objects.filter(Exists(pairs), probability__gte=DOUBTFUL)


def with_links(statements: QuerySet[Statement]) -> QuerySet[Statement]:
    """With what `heirs_of` and `rivals_of` read, so that they make no query while nothing has changed."""
    change = Change.objects.filter(statement=OuterRef("pk"), newer=OuterRef("replaced_by"))
    return statements.annotate(
        newer_start=Subquery(change.values("newer_start")),
        is_in_doubt=Exists(_doubts().filter(statement=OuterRef("pk"))),
    )


def _by_memory(scope: Scope, wanted: Q) -> dict[int, list[Statement]]:
    statements = told_statements(scope).exclude(kind=Kind.SECRET).exclude(memory__metadata__has_key=NOTE_KEY)
    found = defaultdict(list)
    for statement in with_links(statements.filter(wanted)):
        found[statement.memory_id].append(statement)
    return found


def _meant(older: Statement, start: int | None, newer: Sequence[Statement]) -> Statement | None:
    """A link that a person made does not say which part of the newer memory it means."""
    if start is not None:
        return next((each for each in newer if each.start == start), None)
    if not newer or older.text in newer[0].memory.content:
        return None
    return max(newer, key=lambda each: (_tags(each) == _tags(older), each.kind == Kind.EVENT, each.weight))


def _tags(statement: Statement) -> tuple[str, str]:
    return statement.kind, statement.topic


def heirs_of(scope: Scope, statements: Iterable[Statement]) -> dict[int, Heir]:
    """By id, the current statements that replaced any of those, which come from `with_links`."""
    front = [each for each in statements if each.replaced_by_id]
    heirs: dict[int, Heir] = {}
    for _ in range(MAX_STEPS):
        if not front:
            break
        # An edit or a new version is read afresh. A change of fact was detected, or has a pair.
        detected = Change.objects.filter(statement__in=[each.pk for each in front], newer=OuterRef("memory"))
        confirmed = Pair.objects.filter(
            older__in={each.memory_id for each in front}, newer=OuterRef("memory"), state=Pair.State.CONFIRMED
        )
        is_change = Exists(detected) | Exists(confirmed)
        newer = _by_memory(scope, Q(is_change, memory__in={each.replaced_by_id for each in front}))
        step, replaced = [], {(each.replaced_by_id, _tags(each)) for each in front}
        for older in sorted(front, key=_rank):
            found = _meant(older, getattr(older, "newer_start", None), newer.get(older.replaced_by_id or 0, ()))
            if found and found.pk not in heirs:
                heirs[found.pk] = Heir(heir := copy(found), older)
                is_in_place = _tags(heir) == _HEALTH or (heir.memory_id, _tags(heir)) in replaced
                if not is_in_place and (_tags(older) in CORE or _tags(heir) not in CORE):
                    heir.kind, heir.topic, heir.subject = older.kind, older.topic, older.subject
                step.append(heir)
        front = [each for each in step if each.replaced_by_id]
    return {pk: each for pk, each in heirs.items() if not each.statement.replaced_by_id}


def _rank(statement: Statement) -> int:
    return CORE.index(_tags(statement)) if _tags(statement) in CORE else len(CORE)


def rivals_of(scope: Scope, statements: Iterable[Statement]) -> dict[int, Statement]:
    """By the id of each statement, the later words that may replace it, and await the user's review."""
    if not (older := {each.pk: each for each in statements if getattr(each, "is_in_doubt", False)}):
        return {}
    changes = list(_doubts().filter(statement__in=older).order_by("newer__timestamp", "newer"))
    newer = _by_memory(scope, Q(memory__in={each.newer_id for each in changes}))
    found = ((each, _meant(older[each.statement_id], each.newer_start, newer[each.newer_id])) for each in changes)
    return {change.statement_id: rival for change, rival in found if rival}
