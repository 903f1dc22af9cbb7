"""The deletion handler of the memories app itself."""

from collections.abc import Iterable

from django.db import transaction

from core.redis import invalidation
from memories import anchors
from memories.changes import links
from memories.deletion import conversations, meaning
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import DeletionSet, among
from memories.deletion.plans import Effect, Kind, Plan, quoted
from memories.models import Memory


def _current_again(plan: Plan) -> list[Effect]:
    """Older facts that become current again when what superseded them is deleted."""
    gone = set(plan.memory_ids)
    superseded = Memory.objects.filter(superseded_by__in=among(gone)).exclude(role="assistant")
    orphans = set(superseded.values_list("pk", flat=True)) - gone
    if not orphans:
        return []
    with transaction.atomic():  # the real relinking, rolled back, so that the preview cannot differ from it
        links.detach(plan.memory_ids)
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


class MemoryHandler(DeletionHandler):
    def related_memories(self, to_delete: DeletionSet) -> Iterable[int]:
        return conversations.repeating_replies(to_delete)

    def effects(self, plan: Plan) -> Iterable[Effect]:
        return [*_current_again(plan), *conversations.effects(plan)]

    def delete(self, memory_ids: list[int]) -> None:
        links.detach(memory_ids)
        meaning.drop_vectors()
        anchors.drop_readings()
        invalidation.announce_forgetting()
