"""The daily token budget for what a model does unasked: summaries, annotations and the review of pairs."""

from django.conf import settings
from django.db.models import F, Sum
from django.utils import timezone

from inference.models import ModelCall

_PURPOSES = (ModelCall.Purpose.SUMMARY, ModelCall.Purpose.REVIEW)


def spent_today() -> int:
    """By all users, since midnight UTC."""
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    calls = ModelCall.objects.filter(created_at__gte=midnight, purpose__in=_PURPOSES)
    return calls.aggregate(tokens=Sum(F("prompt_tokens") + F("completion_tokens")))["tokens"] or 0


def allows(tokens: int, *, share: float = 1) -> bool:
    """Whether a call of up to that many tokens keeps today's total within that share of the budget."""
    return spent_today() + tokens <= share * settings.RECOLLECT_BACKGROUND_TOKENS
