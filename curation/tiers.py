"""How close to hand a memory is. Each is in the first tier that fits it."""

from datetime import datetime, timedelta

from django.db.models import Q, TextChoices

from memories.models import Memory, MemoryType

HOT = timedelta(days=1)
WARM = timedelta(days=30)


class Tier(TextChoices):
    SUPERSEDED = "superseded"
    SUMMARY = "summary"
    ANCHOR = "anchor"
    TRANSCRIPT = "transcript", "Transcript only"
    HOT = "hot", "Hot (last day)"
    WARM = "warm", "Warm (last 30 days)"
    COLD = "cold", "Cold (older)"


def _conditions(now: datetime) -> dict[Tier, Q]:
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
    conditions = _conditions(now)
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
