"""Merges several memories into one."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from accounts.access import Scope
from curation import audit
from curation.models import Action
from curation.services import combinable, edit, lock_memories
from inference.encoder import current_encoder
from memories.changes import links
from memories.indexing import entries, pending
from memories.models import Memory
from memories.services import insert
from nlp.passages import sentences
from nlp.terms import words


def proposed_text(memories: Sequence[Memory]) -> str:
    """Joins the texts in order, without repeated sentences."""
    seen: set[tuple[str, ...]] = set()
    parts = []
    for memory in memories:
        own = {tuple(words(sentence)): sentence for sentence in sentences(memory.content)}
        new = [sentence for wording, sentence in own.items() if wording not in seen]
        parts.append(memory.content.strip() if len(new) == len(own) else " ".join(new))
        seen |= own.keys()
    return "\n\n".join(filter(None, parts))


def _joined_metadata(memories: Sequence[Memory]) -> dict[str, Any]:
    """The newer value wins, but lists such as tags are joined."""
    joined: dict[str, Any] = {}
    for key, value in (item for memory in memories for item in memory.metadata.items()):
        earlier = joined.get(key)
        are_lists = isinstance(earlier, list) and isinstance(value, list)
        joined[key] = [*joined[key], *(each for each in value if each not in joined[key])] if are_lists else value
    return joined


def _new_note(newest: Memory, content: str) -> Memory:
    note = Memory(owner_id=newest.owner_id, workspace_id=newest.workspace_id, timestamp=newest.timestamp)
    note.content = content
    insert(entries.prepare([note], current_encoder()), find_changes=False)
    return note


@transaction.atomic
def merge(*, scope: Scope, memories: QuerySet[Memory], content: str) -> Memory:
    """The newest note takes the text, and supersedes the others. Nothing is deleted, so it can be undone."""
    lock_memories(scope, memories)
    chosen = combinable(scope, memories, "merge")
    messages = [memory for memory in chosen if memory.conversation_id]
    notes = [memory for memory in chosen if not memory.conversation_id]
    kept = notes.pop() if notes else _new_note(chosen[-1], content)
    others = Memory.objects.filter(pk__in=[memory.pk for memory in (*notes, *messages)])
    if others.filter(pk__in=links.successors_from([kept.pk])).exists():
        links.store({kept.pk: None})
    for memory in (*notes, *messages):
        links.link(memory, kept, by_person=True)
    changes = {"content": content, "metadata": _joined_metadata(chosen), "timestamp": chosen[-1].timestamp}
    kept = edit(scope=scope, memory=kept, changes=changes)
    kept.sources.add(*messages)
    links.store({memory.pk: kept.pk for memory in (*notes, *messages)})  # all of each, whatever the edit changed
    pending.add_changes([kept])
    kept.derived.add(*notes)  # they are its earlier versions, and are forgotten with it
    others.update(anchor=False, pinned=False)
    choices = {name: any(getattr(memory, name) for memory in chosen) for name in ("anchor", "pinned")}
    is_unpinned = not choices["anchor"] and any(memory.unpinned for memory in chosen)
    Memory.objects.filter(pk=kept.pk).update(**choices, unpinned=is_unpinned)
    audit.record_change(actor=scope.user, action=Action.MERGE, memories=list(dict.fromkeys([kept, *chosen])))
    return kept
