"""A file that was edited updates its note. A note has no history, so wherever there is doubt both are kept."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.utils import timezone

from accounts.access import Grant, Scope
from accounts.models import User
from memories.changes.noting import DOCUMENT_PREFIX
from memories.indexing import entries
from memories.models import Memory, MemoryType
from memories.text.terms import query_terms
from memories.writing import Draft, update_memory
from transfer.importing.progress import Tally
from transfer.models import Unedited

_UPDATED = "Notes whose files had changed were updated."
_BOTH_KEPT = "A file had the name of a note that says something else, or was edited here. Both were kept."


def _is_file(external_id: str | None) -> bool:
    return (external_id or "").startswith(DOCUMENT_PREFIX)


def mark_unedited(memories: Iterable[Memory]) -> None:
    Unedited.objects.bulk_create(Unedited(memory=each) for each in memories if _is_file(each.external_id))


def revise(memory: Memory, _lost: set[str]) -> None:
    Unedited.objects.filter(memory=memory).delete()


def _is_version_of(note: Memory, draft: Draft) -> bool:
    """Many files are called notes.txt, so it must also keep two thirds of the words, as a third of its own."""
    old, new = set(query_terms(note.content)), set(query_terms(draft.content))
    return 3 * len(old & new) >= max(2 * len(old), len(new), 1)


def update_notes(user: User, grant: Grant, drafts: Sequence[Draft], tally: Tally) -> list[Draft]:
    """Under the workspace's lock. Returns the drafts that are notes of their own."""
    names = {draft.external_id for draft in drafts if _is_file(draft.external_id)}
    notes = Memory.objects.filter(workspace=grant.workspace_id, type=MemoryType.NOTE, external_id__in=names)
    namesakes: dict[str | None, list[Memory]] = defaultdict(list)
    for each in notes.order_by("-pk"):
        namesakes[each.external_id].append(each)
    unedited = set(Unedited.objects.filter(memory__in=notes).values_list("pk", flat=True))
    left = []
    for draft in drafts:
        others = namesakes[draft.external_id]
        note = next((each for each in others if each.pk in unedited and _is_version_of(each, draft)), None)
        if note is None:
            left.append(draft)
            tally.warnings += [_BOTH_KEPT] if others else []
            continue
        unedited.remove(note.pk)
        metadata, when = note.metadata | draft.metadata, draft.timestamp or timezone.now()
        changes = {"content": draft.content, "metadata": metadata, "timestamp": when}
        note = update_memory(scope=Scope(user, (grant,)), memory=note, changes=changes, embed=False, forgets=False)
        Unedited.objects.get_or_create(memory=note)
        tally.written += entries.prepare([note], None)  # for the slow pass to embed
        tally.warnings.append(_UPDATED)
    return left
