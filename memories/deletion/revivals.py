"""Older facts that become current again when what superseded them is forgotten."""

from django.db import transaction

from memories.changes import links
from memories.deletion.leaks import among
from memories.deletion.plans import Effect, Kind, Plan, quoted
from memories.models import Memory


def effects(plan: Plan) -> list[Effect]:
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
