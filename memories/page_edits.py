"""`services.update_memory` for many pages at once, in a fixed number of queries."""

from collections.abc import Collection, Mapping
from copy import copy
from typing import Any

from accounts.access import Scope
from core.bulk import save_all
from memories import wiki_hooks
from memories.deletion.edits import forget_old_wordings
from memories.indexing import entries, pending
from memories.models import Memory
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
    """Each edit has a `content`, and perhaps `metadata` and a `timestamp`. The caller read the pages under their locks.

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
    save_all(memories, "content", "metadata", "timestamp", "length", "traits")
    entries.remove([memory.pk for memory in memories])
    entries.add(prepared)
    wiki_hooks.keep(writes, origin, scope)
    if origin == Origin.IMPORT:
        return
    if len(prepared) <= _FEW:
        for each in prepared:
            pending.add_page(each)
    else:
        pending.add_vectors(prepared)
        pending.request_worker()
