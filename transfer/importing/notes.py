"""Stores imported notes, once each, whether or not they have an id."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db.models.functions import MD5
from django.utils import timezone

from accounts.access import scope_of, writable_workspace
from accounts.models import User
from memories.conversations import marked_among, marks_of
from memories.indexing import bulk, entries
from memories.models import Memory
from memories.writing import Draft, place
from transfer.digests import digest_of
from transfer.importing import edited_files
from transfer.importing.progress import Tally

# In a document, "I" is its author, who may be anyone.
_LONGEST_ABOUT_ONESELF = 1000


def _key(draft: Draft) -> tuple[str, int]:
    """A note is known by its words together with its id, or else its time; with neither, by its words alone."""
    column = "external_id" if draft.external_id else "timestamp" if draft.timestamp else "speaker"
    return column, hash((digest_of(draft.content), draft.speaker, getattr(draft, column)))


@dataclass
class _Stored:
    """The keys of one workspace's notes. No index holds their text, so each is read once and remembered."""

    keys: set[int] = field(default_factory=set)
    newest: int = 0

    def refresh(self, owner_id: int, workspace_id: int, column: str) -> set[int]:
        notes = Memory.objects.filter(owner=owner_id, workspace=workspace_id, conversation=None, pk__gt=self.newest)
        for pk, *key in notes.values_list("pk", MD5("content"), "speaker", column).iterator():
            self.keys.add(hash(tuple(key)))
            self.newest = max(self.newest, pk)
        return self.keys


class NoteStore:
    def __init__(self, user: User, *, with_forgotten: bool) -> None:
        self._user, self._with_forgotten = user, with_forgotten
        self._stored: dict[tuple[int, str], _Stored] = {}

    def add(self, drafts: Sequence[Draft], workspace: str | None, tally: Tally) -> None:
        """Inside a transaction."""
        now = timezone.now()
        keyed = [(draft, _key(draft)) for draft in drafts]
        if not (new := self._new(keyed, workspace, tally)):
            return
        grant = writable_workspace(self._user, workspace)
        entries.lock_workspaces([grant.workspace_id])
        new = self._new(new, workspace, tally)  # again, now that nobody else can write or forget
        drafts = edited_files.update_notes(self._user, grant, [draft for draft, _ in new], tally)
        memories = [draft.as_memory(now) for draft in drafts]
        for memory in memories:
            place(memory, grant)
        tally.written += bulk.insert(memories)
        edited_files.mark_unedited(memories)
        for draft, memory in zip(drafts, memories, strict=True):
            is_short = len(draft.content) <= _LONGEST_ABOUT_ONESELF
            if draft.anchor is not False and is_short:
                tally.statements.add(memory.pk)

    def _new(
        self, keyed: Sequence[tuple[Draft, tuple[str, int]]], workspace: str | None, tally: Tally
    ) -> list[tuple[Draft, tuple[str, int]]]:
        scope = scope_of(self._user).own_unless_named(workspace)
        stored = {
            column: [
                self._stored.setdefault((grant.workspace_id, column), _Stored()).refresh(
                    grant.owner_id, grant.workspace_id, column
                )
                for grant in scope.grants
            ]
            for column in {column for _, (column, _) in keyed}
        }
        unseen: dict[tuple[str, int], Draft] = {}
        for draft, (column, key) in keyed:
            if not any(key in keys for keys in stored[column]):
                unseen.setdefault((column, key), draft)
        digests = {
            key: [] if self._with_forgotten else marks_of(draft, "", is_import=True) for key, draft in unseen.items()
        }
        marked = marked_among(scope.owner_ids or [self._user.pk], [one for own in digests.values() for one in own])
        new = [(draft, key) for key, draft in unseen.items() if marked.isdisjoint(digests[key])]
        tally.counts.update(already_stored=len(keyed) - len(unseen), forgotten=len(unseen) - len(new))
        return new
