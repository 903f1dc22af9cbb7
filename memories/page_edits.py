"""`services.update_memory` for many pages at once, in a fixed number of queries."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast

from accounts.access import Scope
from core.bulk import save_all
from memories import wiki_hooks
from memories.deletion.edits import forget_old_wordings
from memories.deletion.leaks import among
from memories.indexing import entries, pending
from memories.models import Memory, Passage
from memories.wiki_hooks import Origin, Write

_FEW = 10  # pages, which the next read embeds first; more are left to the worker


def edit_pages(
    *,
    scope: Scope,
    edits: Mapping[Memory, Mapping[str, Any]],
    origin: Origin,
    forgets: bool = False,
    spared: Collection[int] = (),
) -> None:
    """Each edit has a `content`, and perhaps `metadata`, `timestamp` or `external_id`. The caller holds the locks.

    A page has no statements, so there are no anchors or changed facts to find. An import queues its own vectors.
    """
    if not edits:
        return
    for workspace_id in {memory.workspace_id for memory in edits}:
        scope.require_write(workspace_id)
    texts = {memory: changes["content"] for memory, changes in edits.items()}
    lost = forget_old_wordings(texts, is_kept=not forgets, spared=spared)
    writes = [Write(memory, copy(memory), frozenset(lost.get(memory.pk, ()))) for memory in edits]
    for write in writes:
        for name, value in edits[write.memory].items():
            setattr(write.memory, name, value)
        wiki_hooks.describe(write)
    memories = list(edits)
    prepared = wiki_hooks.with_titles(entries.prepare(memories, None))  # embedding here would hold the locks
    save_all(memories, "content", "metadata", "timestamp", "external_id", "length", "traits")
    _index_again(writes, prepared)
    wiki_hooks.keep(writes, origin, scope)
    if origin == Origin.IMPORT:
        return
    if len(prepared) <= _FEW:
        for each in prepared:
            pending.add_page(each)
    else:
        pending.add_vectors(prepared)
        pending.request_worker()


def _index_again(writes: Sequence[Write], prepared: Sequence[entries.Entries]) -> None:
    """A passage whose text is unchanged keeps its vector, so that a long page stays findable by meaning."""
    before = {write.memory.pk: write.before or write.memory for write in writes}
    places = {
        (each.memory.pk, entries.text_to_embed(each.memory, span)): (each.memory.pk, ordinal)
        for each in prepared
        for ordinal, span in enumerate(each.spans)
    }
    passages, moved = Passage.objects.filter(memory__in=among(before)), {}
    for pk, memory_id, start, end in passages.exclude(vector=None).values_list("pk", "memory", "start", "end"):
        if place := places.get((memory_id, entries.text_to_embed(before[memory_id], (start, end)))):
            moved[pk] = place
    unchanged = passages.filter(pk__in=among(moved)).values_list("pk", "encoder", Cast("vector", TextField()))
    kept = {moved[pk]: {"encoder": encoder, "vector": vector} for pk, encoder, vector in unchanged}
    entries.remove(list(before))
    entries.add(prepared)
    fresh = {(memory_id, at): pk for pk, memory_id, at in passages.values_list("pk", "memory", "ordinal")}
    save_all([Passage(pk=fresh[place], **values) for place, values in kept.items()], "encoder", "vector")
