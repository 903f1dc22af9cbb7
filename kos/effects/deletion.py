"""Clears the words that are held for undo. An effect itself is deleted with its message."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from kos.effects.models import Effect
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import readers_of
from memories.deletion.plans import Deletion, Edits

KEPT_FOR = timedelta(days=7)


def clear_words(user_ids: Sequence[int]) -> None:
    """Clears all undo text: it is never shown, so nobody could check a selective deletion."""
    Effect.objects.filter(user__in=readers_of(user_ids), old_text__gt="").update(old_text=None)


def clear_old_words() -> None:
    Effect.objects.filter(created_at__lt=timezone.now() - KEPT_FOR, old_text__gt="").update(old_text=None)


class UndoHandler(DeletionHandler):
    def pre_delete(self, deletion: Deletion) -> None:
        clear_words([*deletion.owner_ids, *([deletion.by.pk] if deletion.by else [])])

    def on_edit(self, edits: Edits) -> None:
        if edits.losing:
            clear_words([edits.owner_id])
