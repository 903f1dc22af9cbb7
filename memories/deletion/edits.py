"""Forgets the words that an edit removes, wherever they were repeated."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from django.db import transaction
from django.db.models import Q

from memories.deletion import forgetting, handlers, leaks, sentences, tombstones
from memories.deletion.leaks import among
from memories.deletion.plans import Edits
from memories.documents import is_document
from memories.indexing import entries
from memories.models import Conversation, Correction, Memory, MemoryType, Pair
from nlp.terms import query_terms


@transaction.atomic(savepoint=False)
def forget_old_wordings(
    texts: Mapping[Memory, str], *, is_kept: bool = False, spared: Collection[int] = ()
) -> dict[int, set[str]]:
    """Call it with the memories as stored, in the transaction that gives them these new texts. Safe to repeat.

    An old text that `is_kept`, as a version or in a page's history, loses no words. Returns the terms that each loses.
    The `spared` memories stay, even if they repeat those.
    """
    places: dict[tuple[int, int], dict[Memory, str]] = defaultdict(dict)
    for memory, content in texts.items():
        if memory.content != content:
            places[memory.workspace_id, memory.owner_id][memory] = content
    if places:
        entries.lock_workspaces(workspace_id for workspace_id, _ in places)
    lost: dict[int, set[str]] = {}
    for (workspace_id, owner_id), own in places.items():
        lost |= {memory.pk: set() for memory in own} if is_kept else _forget_words(workspace_id, own, spared)
        edits = Edits(workspace_id, owner_id, {memory.pk: lost[memory.pk] for memory in own})
        # A kept text is not forgotten, but a client that resends its chat must not store it once more.
        tombstones.leave(memory for memory in own if memory.conversation_id or not is_kept)
        if not is_kept:
            of_files = (memory for memory in own if memory.type == MemoryType.PAGE or is_document(memory))
            sentences.leave((owner_id, memory.pk, memory.content, own[memory]) for memory in of_files)
        _clear_derived(edits, {memory.conversation_id for memory in own if memory.conversation_id})
    return lost


def _forget_words(workspace_id: int, texts: Mapping[Memory, str], spared: Collection[int]) -> dict[int, set[str]]:
    """Deletes the messages and earlier versions that repeat words which only the old texts had."""
    edited = [memory.pk for memory in texts]
    related = forgetting.collect(edited)
    staying = {term for content in texts.values() for term in query_terms(content)}
    lost = related.lost({memory.pk: set(query_terms(memory.content)) for memory in texts}, workspace_id, staying)
    terms = set().union(*lost.values())
    others = Memory.objects.exclude(pk__in=among([*edited, *spared]))
    repeats = leaks.holding(others.filter(pk__in=among(related), type=MemoryType.MESSAGE), "content", terms)
    tombstones.leave(others.filter(pk__in=repeats).select_related("conversation"))
    earlier = others.filter(pk__in=Correction.objects.filter(memory__in=among(edited)).values("earlier"))
    _discard([*repeats, *leaks.holding(earlier, "content", terms)], edited)
    return lost


def _discard(memory_ids: Collection[int], edited: Collection[int]) -> None:
    """A note that was saved from one of them is a memory in its own right."""
    if memory_ids:
        forgetting.discard(memory_ids, spared=Q(pk__in=among(edited)) | ~Q(type=MemoryType.SUMMARY))


def _clear_derived(edits: Edits, conversation_ids: set[int]) -> None:
    edited = list(edits.lost)
    summaries = Memory.objects.filter(type=MemoryType.SUMMARY, sources__in=among(edited))
    _discard(set(summaries.values_list("pk", flat=True)), edited)
    conversations = Conversation.objects.filter(pk__in=conversation_ids)
    conversations.update(summarized_to=0)
    conversations.filter(pk__in=leaks.holding(conversations, "title", edits.terms)).update(title="")
    pairs = Pair.objects.filter(Q(older__in=edited) | Q(newer__in=edited))
    pairs.filter(state=Pair.State.OPEN, decided_at=None).delete()
    pairs.update(reason="")
    for handler in handlers.registry:
        handler.on_edit(edits)
