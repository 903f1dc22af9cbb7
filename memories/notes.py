"""Saves what a user asks to have remembered."""

from dataclasses import replace

from django.db import transaction

from accounts.access import DEFAULT_WORKSPACE, scope_of
from accounts.models import User
from memories.indexing import entries
from memories.models import Memory, Posting
from memories.selectors import LISTED_TYPES, visible_memories
from memories.services import Draft, add_memories
from memories.versions import link_versions
from nlp.terms import query_terms


def _is_latest_on_subject(note: Memory) -> bool:
    """Whether nothing on its subject was said later. Detection misses some changes, so any shared term counts."""
    if note.superseded_by_id:
        return False
    since = Posting.objects.filter(workspace_id=note.workspace_id, memory_id__gt=note.pk)
    related = since.filter(term__in=query_terms(note.content)).values("memory_id")
    said = Memory.objects.filter(pk__in=related, type__in=LISTED_TYPES)
    return not said.exclude(role="assistant").exclude(sources=note).exists()


def save_note(*, user: User, draft: Draft) -> tuple[Memory, bool]:
    """Returns the note, and whether it is new. An immediate repeat is not stored; a later one is a new version."""
    here = visible_memories(scope_of(user).within(draft.workspace or DEFAULT_WORKSPACE))
    same = here.filter(type=draft.type, length=len(draft.content), content=draft.content, conversation=None)
    earlier = same.order_by("pk").last()
    if earlier and _is_latest_on_subject(earlier):
        return earlier, False
    if earlier and (earlier.pinned or earlier.unpinned):
        draft = replace(draft, anchor=earlier.pinned)
    [note] = add_memories(user=user, drafts=[draft])
    if earlier:
        with transaction.atomic():
            entries.lock_workspaces([note.workspace_id])
            if same.filter(pk=note.pk).exists():
                link_versions([(each, note) for each in same.filter(pk=earlier.pk, superseded_by=None)])
    return note, True
