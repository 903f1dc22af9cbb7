"""Finds memories for the admin's list and for the timeline."""

from dataclasses import dataclass, replace
from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.db.models import BigIntegerField, F, Func, IntegerField, QuerySet, Value
from django.db.models.functions import Cast
from django.utils import timezone

from accounts.access import Scope
from curation.tiers import Tier, in_tier
from memories.counts import COUNTED
from memories.ids import conversation_pk, memory_pk
from memories.models import Memory, MemoryType
from memories.retrieval import pipeline
from memories.retrieval.candidates import SEARCHED_TYPES
from memories.selectors import Filters, holds_every_word, visible_memories

MOST_BY_MEANING = 100
_GUESSES = 5


@dataclass(frozen=True)
class Criteria:
    q: str = ""
    by_words: bool = False
    owner: int | None = None
    workspace: int | None = None
    type: str = ""
    tier: Tier | None = None
    date_from: datetime | None = None
    date_to: datetime | None = None  # inclusive


def narrowed(scope: Scope, *, owner: int | None = None, workspace: int | None = None) -> Scope:
    kept = (g for g in scope.grants if owner in (None, g.owner_id) and workspace in (None, g.workspace_id))
    return replace(scope, grants=tuple(kept))


def own(scope: Scope) -> Scope:
    return narrowed(scope, owner=scope.user.pk)


def find(scope: Scope, criteria: Criteria) -> QuerySet[Memory]:
    """Newest first; after a search by meaning, best first."""
    scope = narrowed(scope, owner=criteria.owner, workspace=criteria.workspace)
    bounds = {"type": criteria.type, "timestamp__gte": criteria.date_from, "timestamp__lte": criteria.date_to}
    memories = visible_memories(scope).filter(**{name: value for name, value in bounds.items() if value})
    memories = memories.order_by("-timestamp", "-pk")
    if criteria.tier:
        memories = memories.filter(in_tier(criteria.tier, timezone.now()))
    if not criteria.q:
        return memories if criteria.tier or criteria.type else memories.filter(COUNTED)
    if (pk := memory_pk(criteria.q)) and (named := memories.filter(pk=pk)).exists():  # else it may be a #tag
        return named
    if pk := conversation_pk(criteria.q):
        return memories.filter(conversation=pk).order_by("position")
    worded = memories.filter(holds_every_word(scope, criteria.q))
    if criteria.by_words or criteria.q.lower().startswith("mem_"):
        return worded
    return _by_meaning(scope, criteria, memories, worded)


def _by_meaning(
    scope: Scope, criteria: Criteria, memories: QuerySet[Memory], worded: QuerySet[Memory]
) -> QuerySet[Memory]:
    """The pipeline knows no tiers, so memories of the tier that hold the words follow."""
    only = criteria.type or (MemoryType.SUMMARY if criteria.tier == Tier.SUMMARY else None)
    types = [only] if only else SEARCHED_TYPES
    dates = Filters(date_from=criteria.date_from, date_to=criteria.date_to)
    hits = pipeline.search(scope, pipeline.Search(criteria.q, MOST_BY_MEANING, types=types, filters=dates)).hits
    # Someone who is looking through a list is better served by a weak guess than by none.
    ranked = [hit.memory.pk for hit in [hit for hit in hits if hit.is_related] or hits[:_GUESSES]]
    if criteria.tier:
        ranked += worded.values_list("pk", flat=True)[:MOST_BY_MEANING]
    order = Cast(Value(ranked), ArrayField(BigIntegerField()))
    return memories.filter(pk__in=ranked).order_by(
        Func(order, F("pk"), function="array_position", output_field=IntegerField())
    )
