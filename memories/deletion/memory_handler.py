"""The deletion handler of the memories app itself."""

from collections.abc import Iterable
from copy import copy

from django.db import transaction

from accounts.move_checks import readers_of
from core.redis import invalidation
from inference.encoder import current_encoder
from memories.changes import links
from memories.changes.detect import redetect_changes
from memories.changes.edits import links_before_edit
from memories.deletion import annotations, conversations
from memories.deletion.clauses import Cut
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import DeletionSet, among
from memories.deletion.plans import Deletion, Edits, Effect, Kind, Plan, quoted
from memories.indexing import entries
from memories.models import Memory


def _relink(cut: Cut) -> None:
    """As the edit that applies the cut will."""
    before = Memory.objects.get(pk=cut.memory.pk)
    after = copy(before)
    after.content = cut.rest
    held = links_before_edit(before, after)
    after.save(update_fields=["content"])
    entries.remove([after.pk])
    entries.add(entries.prepare([after], current_encoder()))
    redetect_changes(after, before, held)


def _current_again(plan: Plan) -> list[Effect]:
    """Older facts that become current again when what superseded them is deleted or cut."""
    gone = set(plan.touched)
    superseded = Memory.objects.filter(superseded_by__in=among(gone)).exclude(role="assistant")
    orphans = set(superseded.values_list("pk", flat=True)) - gone
    if not orphans:
        return []
    with transaction.atomic():  # the real relinking, rolled back, so that the preview cannot differ from it
        cuts = [plan.cuts[pk] for pk in plan.cuts.keys() & set(superseded.values_list("superseded_by", flat=True))]
        if cuts:
            entries.lock_workspaces(cut.memory.workspace_id for cut in cuts)
        links.detach(plan.memory_ids)
        for cut in cuts:
            _relink(cut)
        current = list(Memory.objects.filter(pk__in=among(orphans), superseded_by=None).order_by("pk"))
        transaction.set_rollback(True)
    return [
        Effect(
            Kind.CURRENT_AGAIN,
            memory.pk,
            memory.public_id,
            f"The older {quoted(memory.content)} becomes current again.",
            memory.workspace_id,
        )
        for memory in current
    ]


def _drop_cached(workspace_ids: Iterable[int]) -> None:
    invalidation.drop_cached(user_id for readers in readers_of(workspace_ids).values() for user_id in readers)


class MemoryHandler(DeletionHandler):
    def related_memories(self, to_delete: DeletionSet) -> Iterable[int]:
        return conversations.repeating_replies(to_delete)

    def effects(self, plan: Plan) -> Iterable[Effect]:
        return [*_current_again(plan), *conversations.effects(plan)]

    def pre_delete(self, deletion: Deletion) -> None:
        annotations.after_deletion(deletion.memory_ids)

    def on_edit(self, edits: Edits) -> None:
        _drop_cached([edits.workspace_id])
        if edits.losing:
            annotations.after_edit(edits)

    def delete(self, memory_ids: list[int]) -> None:
        _drop_cached(Memory.objects.filter(pk__in=among(memory_ids)).values_list("workspace", flat=True).distinct())
