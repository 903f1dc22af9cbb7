"""Reads memories for the admin's list and the timeline."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from django.contrib.postgres.fields import ArrayField
from django.db.models import BigIntegerField, F, Func, IntegerField, Q, QuerySet, TextChoices, Value
from django.db.models.functions import Cast
from django.utils import timezone

from accounts.access import Scope
from memories.counts import COUNTED
from memories.ids import conversation_pk, memory_pk
from memories.models import Memory, MemoryType
from memories.retrieval import pipeline
from memories.retrieval.candidates import SEARCHED_TYPES
from memories.search_results import worth_listing
from memories.selectors import Filters, holds_every_word, visible_memories

HOT = timedelta(days=1)
WARM = timedelta(days=30)


class Tier(TextChoices):
    """A memory's state or age, for filtering. It is in the first tier that fits."""

    SUPERSEDED = "superseded"
    SUMMARY = "summary"
    ANCHOR = "anchor"
    TRANSCRIPT = "transcript", "Transcript only"
    HOT = "hot", "Hot (last day)"
    WARM = "warm", "Warm (last 30 days)"
    COLD = "cold", "Cold (older)"


def _tier_conditions(now: datetime) -> dict[Tier, Q]:
    return {
        Tier.SUPERSEDED: Q(superseded_by__isnull=False),
        Tier.SUMMARY: Q(type=MemoryType.SUMMARY),
        Tier.ANCHOR: Q(anchor=True),
        Tier.TRANSCRIPT: Q(indexed=False),
        Tier.HOT: Q(timestamp__gte=now - HOT),
        Tier.WARM: Q(timestamp__gte=now - WARM),
        Tier.COLD: Q(),
    }


def in_tier(tier: Tier, now: datetime) -> Q:
    conditions = _tier_conditions(now)
    earlier = list(conditions)[: list(conditions).index(tier)]
    return Q(conditions[tier], *(~conditions[each] for each in earlier))


def tier_of(memory: Memory, now: datetime) -> Tier:
    fits = {
        Tier.SUPERSEDED: memory.superseded_by_id is not None,
        Tier.SUMMARY: memory.type == MemoryType.SUMMARY,
        Tier.ANCHOR: memory.anchor,
        Tier.TRANSCRIPT: not memory.indexed,
        Tier.HOT: memory.timestamp >= now - HOT,
        Tier.WARM: memory.timestamp >= now - WARM,
    }
    return next((tier for tier, does in fits.items() if does), Tier.COLD)


MAX_SEARCH_RESULTS = 100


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


def narrow(scope: Scope, *, owner: int | None = None, workspace: int | None = None) -> Scope:
    kept = (g for g in scope.grants if owner in (None, g.owner_id) and workspace in (None, g.workspace_id))
    return replace(scope, grants=tuple(kept))


def own_workspaces(scope: Scope) -> Scope:
    return narrow(scope, owner=scope.user.pk)


class Found(NamedTuple):
    memories: QuerySet[Memory]
    excerpts: Mapping[int, str] = {}  # the passages that a search by meaning matched


def find(scope: Scope, criteria: Criteria) -> Found:
    """Newest first; after a search by meaning, best first."""
    scope = narrow(scope, owner=criteria.owner, workspace=criteria.workspace)
    bounds = {"type": criteria.type, "timestamp__gte": criteria.date_from, "timestamp__lte": criteria.date_to}
    memories = visible_memories(scope).filter(**{name: value for name, value in bounds.items() if value})
    memories = memories.order_by("-timestamp", "-pk")
    if criteria.tier:
        memories = memories.filter(in_tier(criteria.tier, timezone.now()))
    if not criteria.q:
        return Found(memories if criteria.tier or criteria.type else memories.filter(COUNTED))
    if (pk := memory_pk(criteria.q)) and (named := memories.filter(pk=pk)).exists():  # else it may be a #tag
        return Found(named)
    if pk := conversation_pk(criteria.q):
        return Found(memories.filter(conversation=pk).order_by("position"))
    with_words = memories.filter(holds_every_word(scope, criteria.q))
    if criteria.by_words or criteria.q.lower().startswith("mem_"):
        return Found(with_words)
    return _search(scope, criteria, memories, with_words)


def _search(scope: Scope, criteria: Criteria, memories: QuerySet[Memory], with_words: QuerySet[Memory]) -> Found:
    """Search cannot filter by tier, so with a tier the keyword matches are appended to its results."""
    only = criteria.type or (MemoryType.SUMMARY if criteria.tier == Tier.SUMMARY else None)
    types = [only] if only else SEARCHED_TYPES
    dates = Filters(date_from=criteria.date_from, date_to=criteria.date_to)
    hits = pipeline.search(scope, pipeline.Search(criteria.q, MAX_SEARCH_RESULTS, types=types, filters=dates)).hits
    ranked = [hit.memory.pk for hit in worth_listing(criteria.q, hits)]
    if criteria.tier:
        ranked += with_words.values_list("pk", flat=True)[:MAX_SEARCH_RESULTS]
    order = Cast(Value(ranked), ArrayField(BigIntegerField()))
    place = Func(order, F("pk"), function="array_position", output_field=IntegerField())
    return Found(memories.filter(pk__in=ranked).order_by(place), {hit.memory.pk: hit.excerpt for hit in hits})
