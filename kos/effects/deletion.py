"""Clears the words that are held for undo. An effect itself is deleted with its message."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from accounts.models import Share
from kos.effects.models import Effect
from memories.deletion.forgetting import Forgetting
from memories.models import Memory

KEPT_FOR = timedelta(days=7)


def clear_words(user_ids: Sequence[int]) -> None:
    """All of them, since nothing shows these words, and so nobody could check that the right ones went."""
    guests = Share.objects.filter(workspace__owner__in=user_ids).values_list("user", flat=True)
    Effect.objects.filter(user__in=[*user_ids, *guests], old_text__gt="").update(old_text=None)


def erase(forgetting: Forgetting) -> None:
    clear_words([*forgetting.owner_ids, *([forgetting.by.pk] if forgetting.by else [])])


def revise(memory: Memory, lost: set[str]) -> None:
    if lost:
        clear_words([memory.owner_id])


def clear_old_words() -> None:
    Effect.objects.filter(created_at__lt=timezone.now() - KEPT_FOR, old_text__gt="").update(old_text=None)
