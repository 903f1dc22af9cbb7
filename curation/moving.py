"""Moves memories to another workspace with their index entries. Nothing is embedded again."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, F, Min, Q, QuerySet, Sum

from accounts.access import Scope
from accounts.models import Workspace
from curation import audit
from curation.editing import take_turn
from curation.models import Action, DuplicateScan
from memories import pages
from memories.indexing import hnsw
from memories.models import Conversation, IndexSize, Memory, MemoryType, Pair, Passage, Posting
from memories.quoting import Doomed


def all_that_moves_with(memories: QuerySet[Memory]) -> tuple[list[int], list[int]]:
    """The ids of memories, and of conversations. A message takes its whole conversation along, and the summary."""
    chosen = memories.order_by()
    conversations = Conversation.objects.filter(
        Q(pk__in=chosen.values("conversation")) | Q(summary__in=chosen.values("pk"))
    )
    summaries = dict(conversations.values_list("pk", "summary"))
    messages = Memory.objects.filter(conversation__in=summaries).values_list("pk", flat=True)
    moving = {*chosen.values_list("pk", flat=True), *messages, *filter(None, summaries.values())}
    return sorted(moving), list(summaries)


def _refuse_namesakes(conversation_ids: list[int], destination: Workspace) -> None:
    together = Conversation.objects.filter(Q(pk__in=conversation_ids) | Q(workspace=destination))
    if together.exclude(external_id=None).values("external_id").annotate(n=Count("pk")).filter(n__gt=1).exists():
        raise ValidationError("Two conversations with one external id cannot be in the same workspace.")


def _move_entries(memory_ids: list[int], destination: Workspace) -> None:
    passages = Passage.objects.filter(memory__in=memory_ids)
    totals = passages.values_list("workspace_id").annotate(Count("id"), Sum("term_count"), Min("id"))
    for origin, count, terms, first in totals:
        for workspace_id, sign in ((origin, -1), (destination.pk, 1)):
            size = IndexSize.objects.filter(pk=workspace_id)
            size.update(passages=F("passages") + sign * count, terms=F("terms") + sign * terms)
        hnsw.request_if_grown(destination.pk, count)
        DuplicateScan.objects.filter(pk=destination.pk, passage__gte=first).update(passage=first - 1)
    passages.update(workspace=destination)
    Posting.objects.filter(memory__in=memory_ids).update(workspace_id=destination.pk)


def _cut_links(workspace_ids: set[int], destination: Workspace) -> None:
    """Neither a pair nor a newer version reaches across workspaces."""
    pairs = Pair.objects.filter(workspace__in=workspace_ids)
    pairs.exclude(older__workspace=F("newer__workspace")).delete()
    pairs.filter(older__workspace=destination).update(workspace=destination)
    superseded = Memory.objects.filter(workspace__in=[*workspace_ids, destination.pk], superseded_by__isnull=False)
    superseded.exclude(superseded_by__workspace=F("workspace")).update(superseded_by=None)


@transaction.atomic
def move(*, scope: Scope, memories: QuerySet[Memory], destination: Workspace) -> int:
    """Returns how many moved."""
    take_turn(scope, memories, destination.pk)
    memory_ids, conversation_ids = all_that_moves_with(memories.exclude(workspace=destination))
    if not memory_ids:
        return 0
    _refuse_namesakes(conversation_ids, destination)
    place = {"workspace": destination, "owner": destination.owner_id}
    origins: dict[int, int] = {}
    for batch in Doomed(memory_ids).batches():
        rows = Memory.objects.filter(pk__in=batch)
        origins |= dict(rows.values_list("workspace", "owner").distinct())
        # An anchor describes its owner, and would now pass for a word about someone else.
        rows.filter(anchor=True).exclude(owner=destination.owner_id).update(anchor=False, pinned=False)
        rows.update(**place)
        _move_entries(batch, destination)
        pages.keep([pages.Write(each) for each in rows.filter(type=MemoryType.PAGE)], pages.Origin.PERSON, scope)
    Conversation.objects.filter(pk__in=conversation_ids).update(**place)
    _cut_links(set(origins), destination)
    owner_ids = [*origins.values(), destination.owner_id]
    audit.record_memories(actor=scope.user, action=Action.MOVE, pks=memory_ids, owner_ids=owner_ids)
    return len(memory_ids)
