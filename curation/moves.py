"""Moves memories to another workspace with their index entries. Nothing is embedded again."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, F, Min, Q, QuerySet, Sum

from accounts import move_checks
from accounts.access import Scope, scope_of
from accounts.models import Workspace
from curation import audit
from curation.models import Action, DuplicateScan
from curation.services import lock_memories
from memories import wiki_hooks
from memories.changes import links
from memories.deletion import tombstones
from memories.deletion.leaks import DeletionSet, among
from memories.indexing import hnsw
from memories.models import Conversation, IndexSize, Memory, MemoryType, Pair, Passage, Pending, Posting, Statement


@dataclass(frozen=True)
class Move:
    destination: Workspace
    name: str  # the destination's, as the user knows it
    memory_ids: list[int]
    conversation_ids: list[int]
    questions: list[str]  # one for each workspace whose readers differ from the destination's
    gains_readers: bool

    @property
    def agreement(self) -> str:
        """A hash of the questions, which the confirmation must send back. Empty if there is nothing to confirm."""
        return tombstones.keyed_hash(self.destination.pk, self.questions) if self.questions else ""


def destinations(scope: Scope) -> list[tuple[int, str]]:
    return sorted(((g.workspace_id, g.name) for g in scope.grants if g.can_write), key=lambda item: item[1].lower())


def may_move_from(scope: Scope, owner_id: int) -> bool:
    return owner_id == scope.user.pk or scope.user.has_perms(["memories.read_others", "memories.change_memory"])


def _change_of_readers(scope: Scope, origin: Workspace, destination: Workspace) -> move_checks.ReadersChange | None:
    """Only the owner may move data out of a workspace, but a curator may move it between one owner's workspaces."""
    scope.require_write(origin.pk)
    is_same_owner = may_move_from(scope, origin.owner_id) and origin.owner_id == destination.owner_id
    if origin.owner_id != scope.user.pk and not is_same_owner:
        raise ValidationError("Only a workspace's owner can move something out of it.")
    owners = scope_of(origin.owner)
    if not owners.can_write(destination.pk):
        raise ValidationError("Choose a workspace of your own, or one that is shared with you to write.")
    try:
        move_checks.destination(owners, origin.pk, owners.names[destination.pk], what="your selection", confirm=False)
    except move_checks.ReadersChange as change:
        return change
    return None


def _with_detected_links(memories: QuerySet[Memory]) -> set[int]:
    rows = memories.select_related("superseded_by", "conversation")
    return {
        older.pk for older, _ in links.detected_among((each, each.superseded_by) for each in rows if each.superseded_by)
    }


def _with_earlier_versions(memory_ids: list[int], origins: QuerySet[Workspace]) -> list[int]:
    found, newest = set(memory_ids), set(memory_ids)
    notes = Memory.objects.filter(workspace__in=origins, conversation=None).exclude(type=MemoryType.PAGE)
    while newest:
        earlier = notes.filter(superseded_by__in=newest).exclude(pk__in=found)
        newest = set(earlier.values_list("pk", flat=True)) - _with_detected_links(earlier)
        found |= newest
    return sorted(found)


def plan_move(*, scope: Scope, memories: QuerySet[Memory], destination: str) -> Move:
    """`destination` is a workspace's id from a form. Earlier versions move too, unless they would gain readers."""
    names = {str(pk): name for pk, name in destinations(scope)}
    if destination not in names:
        raise ValidationError("Choose a workspace that you may write to.")
    target = Workspace.objects.select_related("owner").get(pk=destination)
    memories = memories.exclude(workspace=target)
    origins = Workspace.objects.filter(pk__in=memories.order_by().values("workspace")).select_related("owner")
    changes = [change for origin in origins.order_by("pk") if (change := _change_of_readers(scope, origin, target))]
    gains_readers = any(change.gains_readers for change in changes)
    memory_ids, conversation_ids = ids_to_move(memories)
    return Move(
        destination=target,
        name=names[destination],
        memory_ids=memory_ids if gains_readers else _with_earlier_versions(memory_ids, origins),
        conversation_ids=conversation_ids,
        questions=[change.question for change in changes],
        gains_readers=gains_readers,
    )


def ids_to_move(memories: QuerySet[Memory]) -> tuple[list[int], list[int]]:
    """The ids of the memories and conversations that move. A message moves with its conversation and summary."""
    chosen = memories.order_by()
    conversations = Conversation.objects.filter(
        Q(pk__in=chosen.values("conversation")) | Q(summary__in=chosen.values("pk"))
    )
    summaries = dict(conversations.values_list("pk", "summary"))
    messages = Memory.objects.filter(conversation__in=summaries).values_list("pk", flat=True)
    moving = {*chosen.values_list("pk", flat=True), *messages, *filter(None, summaries.values())}
    return sorted(moving), list(summaries)


def _require_unique_external_ids(conversation_ids: list[int], destination: Workspace) -> None:
    together = Conversation.objects.filter(Q(pk__in=conversation_ids) | Q(workspace=destination))
    named = together.exclude(external_id=None).values("external_id", "ordinal")
    if named.annotate(n=Count("pk")).filter(n__gt=1).exists():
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
    Statement.objects.filter(memory__in=memory_ids).update(workspace=destination)
    Posting.objects.filter(memory__in=memory_ids).update(workspace_id=destination.pk)
    Pending.objects.filter(memory__in=memory_ids).update(workspace_id=destination.pk, owner_id=destination.owner_id)


def _cut_detected_links(memory_ids: list[int]) -> None:
    """Removes the detected links that would cross workspaces. Versions and people's decisions stay linked."""
    parted = Memory.objects.filter(Q(pk__in=memory_ids) ^ Q(superseded_by__in=memory_ids), superseded_by__isnull=False)
    links.store(dict.fromkeys(_with_detected_links(parted)))


def _move_pairs(workspace_ids: set[int], destination: Workspace) -> None:
    """Deletes the pairs that would cross workspaces, since a pair shows both of its memories."""
    pairs = Pair.objects.filter(workspace__in=workspace_ids)
    pairs.exclude(older__workspace=F("newer__workspace")).delete()
    pairs.filter(older__workspace=destination).update(workspace=destination)


@transaction.atomic
def move(*, scope: Scope, memories: QuerySet[Memory], planned: Move) -> int:
    """Returns the number moved. If the plan has an `agreement`, the caller must have asked the user."""
    destination = planned.destination
    lock_memories(scope, memories, destination.pk)
    current = plan_move(scope=scope, memories=memories, destination=str(destination.pk))
    if current.agreement != planned.agreement:
        raise ValidationError("Who can read these workspaces has just changed, so nothing was moved. Try again.")
    memory_ids, conversation_ids = current.memory_ids, current.conversation_ids
    if not memory_ids:
        return 0
    _require_unique_external_ids(conversation_ids, destination)
    _cut_detected_links(memory_ids)
    place = {"workspace": destination, "owner": destination.owner_id}
    origins: dict[int, int] = {}
    homes = dict(Memory.objects.filter(pk__in=among(memory_ids)).values_list("pk", "workspace"))
    for batch in DeletionSet(memory_ids).batches():
        rows = Memory.objects.filter(pk__in=batch)
        origins |= dict(rows.values_list("workspace", "owner").distinct())
        # An anchor describes its owner, and must not be taken for a fact about the new owner.
        rows.exclude(owner=destination.owner_id).update(anchor=False, pinned=False, unpinned=True)
        rows.update(**place)
        _move_entries(batch, destination)
        wiki_hooks.keep(
            [wiki_hooks.Write(each) for each in rows.filter(type=MemoryType.PAGE)], wiki_hooks.Origin.PERSON, scope
        )
    wiki_hooks.moved.send(None, origins=homes, destination=destination.pk)
    Conversation.objects.filter(pk__in=conversation_ids).update(**place)
    _move_pairs(set(origins), destination)
    links.note_move(memory_ids)
    owner_ids = [*origins.values(), destination.owner_id]
    audit.record_memories(actor=scope.user, action=Action.MOVE, pks=memory_ids, owner_ids=owner_ids)
    return len(memory_ids)
