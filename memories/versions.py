"""Versions of one memory: a known external id with new content, a newer file, or the text before an edit."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q

from accounts.access import Scope
from core.crypto import keyed_hash
from memories.branches import Tree
from memories.changes import links
from memories.models import Conversation, Correction, Memory, MemoryType
from memories.selectors import visible_memories

UNVERSIONED = (MemoryType.PAGE, MemoryType.SUMMARY)  # a page has the wiki's history, and a summary is made anew


def history_of(scope: Scope, memory: Memory) -> list[Memory]:
    """The memory with its earlier and later versions, oldest first."""
    visible, found, newest = visible_memories(scope), {memory}, {memory}
    while newest:
        successors = [each.superseded_by_id for each in newest if each.superseded_by_id]
        newest = set(visible.filter(Q(pk__in=successors) | Q(superseded_by__in=newest))) - found
        found |= newest
    onward = {each.pk: each.superseded_by_id for each in found}
    return sorted(found, key=lambda each: (-len(links.chain(each.pk, onward)), each.timestamp, each.pk))


def by_branch(conversation: Conversation, messages: Sequence[Memory]) -> list[tuple[Memory | None, list[Memory]]]:
    """Each message once: the shown branch, then what each other branch adds, with the message that this follows."""
    tree, seen = Tree.of(conversation), set()
    groups: list[tuple[Memory | None, list[Memory]]] = []
    for branch in (tree.shown, *tree.branches()):
        path = [each for each in messages if (each.position or 0) in branch]
        shared = [each for each in path if each in seen]
        if len(shared) < len(path) or not groups:
            groups.append((shared[-1] if shared else None, path[len(shared) :]))
        seen.update(path)
    return groups


def _resolve(sent: Sequence[Memory], stored: Sequence[Memory]) -> tuple[list[Memory], list[tuple[Memory, Memory]]]:
    """For memories with one external id: the row that represents each, and the (earlier, later) versions to link."""
    if [each.content for each in stored[-len(sent) :]] == [each.content for each in sent]:  # a retry
        return list(stored[-len(sent) :]), []
    history, standing, replaced = list(stored), [], list[tuple[Memory, Memory]]()
    for memory in sent:
        if history and history[-1].type == memory.type == MemoryType.PAGE:  # the caller edits it
            standing.append(history[-1])
            continue
        is_versioned = memory.type not in UNVERSIONED
        outdated = [earlier for earlier, _ in replaced]
        current = (each for each in history if not (is_versioned and (each.superseded_by_id or each in outdated)))
        same = next((each for each in (*history[-1:], *current) if each.content == memory.content), None)
        if same is None:
            if history and is_versioned and history[-1].type not in UNVERSIONED:
                replaced.append((history[-1], memory))
            history.append(memory)
        standing.append(same or memory)
    return standing, replaced


def match_external_ids(unsaved: Sequence[Memory]) -> tuple[list[Memory], list[tuple[Memory, Memory]]]:
    """Apply `_resolve` to each external id. The memories have their workspaces, and the caller holds the locks."""
    places: dict[tuple[int, str | None], list[int]] = defaultdict(list)
    for at, memory in enumerate(unsaved):
        if memory.external_id:
            places[memory.workspace_id, memory.external_id].append(at)
    if not places:
        return list(unsaved), []
    stored = defaultdict(list)
    named = Memory.objects.filter(workspace__in={pk for pk, _ in places}, external_id__in={name for _, name in places})
    for memory in named.filter(conversation=None).order_by("pk"):
        stored[memory.workspace_id, memory.external_id].append(memory)
    memories, replaced = list(unsaved), []
    for key, own in places.items():
        standing, made = _resolve([unsaved[at] for at in own], stored[key])
        replaced += made
        for at, memory in zip(own, standing, strict=True):
            memories[at] = memory
    return memories, replaced


def link_versions(versions: Sequence[tuple[Memory, Memory]]) -> None:
    """Each later memory supersedes its earlier one, and takes over its pin. The caller holds the lock."""
    links.store({earlier.pk: later.pk for earlier, later in versions})
    for earlier, later in versions:
        earlier.superseded_by_id = later.pk
        if (earlier.pinned or earlier.unpinned) and not (later.pinned or later.unpinned):
            later.anchor, later.pinned, later.unpinned = earlier.pinned, earlier.pinned, earlier.unpinned
            later.save(update_fields=["anchor", "pinned", "unpinned"])
        if earlier.pinned:
            earlier.anchor = earlier.pinned = False
            earlier.save(update_fields=["anchor", "pinned"])


def earlier_version(memory: Memory) -> Memory:
    """An unsaved copy, to keep its text through an edit."""
    kept = ("owner_id", "workspace_id", "type", "content", "timestamp", "metadata", "role", "speaker")
    return Memory(superseded_by_id=memory.pk, **{name: getattr(memory, name) for name in kept})


def text_digest(content: str) -> str:
    return keyed_hash("corrected", content.strip())


def record_correction(before: Memory, earlier: Memory | None) -> None:
    """`before` is the memory as it was, and `earlier` the saved copy that keeps that text, if one does."""
    digest = text_digest(before.content)
    Correction.objects.create(memory_id=before.pk, digest=digest, timestamp=before.timestamp, earlier=earlier)
    if earlier:
        earlier.sources.add(before.pk)
