"""Forgets the words that an edit removes, wherever they were repeated."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Q

from memories.deletion import forgetting, handlers, leaks, tombstones
from memories.indexing import entries
from memories.models import Conversation, Memory, MemoryType, Pair
from nlp.terms import query_terms


@transaction.atomic
def forget_old_wording(
    *, memory: Memory, content: str, is_kept: bool = False, spared: Collection[int] = ()
) -> frozenset[str]:
    """Call it with the memory as stored, in the transaction that gives it the new `content`. Safe to repeat.

    An old text that `is_kept`, as a version or in a page's history, loses no words. Returns the terms that are lost.
    The `spared` memories stay, even if they repeat those.
    """
    if memory.content == content:
        return frozenset()
    entries.lock_workspaces([memory.workspace_id])
    related = forgetting.collect([memory.pk])
    dropped = set(query_terms(memory.content)) - set(query_terms(content))
    lost = set() if is_kept else dropped - related.said_elsewhere(dropped, memory.workspace_id)
    others = Memory.objects.filter(pk__in=related).exclude(pk__in=[memory.pk, *spared])
    repeats = leaks.holding(others.filter(type=MemoryType.MESSAGE), "content", lost)
    tombstones.leave(others.filter(pk__in=repeats).select_related("conversation"))
    # A kept text is not forgotten, but a client that resends its chat must not store it once more.
    tombstones.leave([memory] if memory.conversation_id or not is_kept else [])
    earlier = Memory.objects.filter(pk__in=memory.corrections.values("earlier")).exclude(pk__in=spared)
    copies = leaks.holding(earlier, "content", lost)
    summaries = memory.derived.filter(type=MemoryType.SUMMARY).values_list("pk", flat=True)
    # A note that was saved from it is a memory in its own right.
    forgetting.discard([*repeats, *copies, *summaries], spared=Q(pk=memory.pk) | ~Q(type=MemoryType.SUMMARY))
    conversation = Conversation.objects.filter(pk=memory.conversation_id or 0)
    conversation.update(summarized_to=0)
    conversation.filter(pk__in=leaks.holding(conversation, "title", lost)).update(title="")
    pairs = Pair.objects.filter(Q(older=memory) | Q(newer=memory))
    pairs.filter(state=Pair.State.OPEN, decided_at=None).delete()
    pairs.update(reason="")
    for handler in handlers.registry:
        handler.on_edit(memory, lost)
    return frozenset(lost)
