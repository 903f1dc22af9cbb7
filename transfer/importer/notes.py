"""Stores imported notes, once each, whether or not they have an id."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db.models import F
from django.db.models.functions import MD5
from django.utils import timezone

from accounts.access import Scope, scope_of, writable_workspace
from accounts.models import User
from memories.conversations import marked_among, marks_of
from memories.ids import is_unique_id
from memories.indexing import bulk, entries
from memories.models import Correction, Memory
from memories.services import Draft, place
from memories.versions import text_digest
from transfer.digests import digest_of
from transfer.importer import note_versions
from transfer.importer.progress import Tally

# In a document, "I" is its author, who may be anyone.
_LONGEST_ABOUT_ONESELF = 1000

_Columns = tuple[str, ...]
_Key = tuple[_Columns, int]


def _columns(draft: Draft) -> _Columns:
    """What a note is known by besides its words: its id, and its time unless the id is enough."""
    is_enough = note_versions.is_file(draft.external_id) or is_unique_id(draft.external_id)
    given = ("external_id",) if is_enough else ("external_id", "timestamp")
    return tuple(name for name in given if getattr(draft, name))


def _key(draft: Draft) -> _Key:
    columns = _columns(draft)
    return columns, hash((digest_of(draft.content), draft.speaker, *(getattr(draft, name) for name in columns)))


def _not_corrected(scope: Scope, drafts: dict[_Key, Draft]) -> dict[_Key, Draft]:
    """Less those that are stored, and were edited since."""
    corrections = Correction.objects.filter(memory__workspace__in=scope.workspace_ids, memory__conversation=None)
    originals = defaultdict(list)
    for row in corrections.values("digest", "timestamp", external_id=F("memory__external_id")) if drafts else ():
        originals[row["digest"]].append(dict(row))

    def is_corrected(draft: Draft) -> bool:
        rows = originals.get(text_digest(draft.content), ()) if originals else ()
        return any(all(row[name] == getattr(draft, name) for name in _columns(draft)) for row in rows)

    return {key: draft for key, draft in drafts.items() if not is_corrected(draft)}


@dataclass
class _Stored:
    """The keys of one workspace's notes. No index holds their text, so each is read once and remembered."""

    keys: set[int] = field(default_factory=set)
    newest: int = 0

    def refresh(self, owner_id: int, workspace_id: int, columns: _Columns) -> set[int]:
        notes = Memory.objects.filter(owner=owner_id, workspace=workspace_id, conversation=None, pk__gt=self.newest)
        for pk, *key in notes.values_list("pk", MD5("content"), "speaker", *columns).iterator():
            self.keys.add(hash(tuple(key)))
            self.newest = max(self.newest, pk)
        return self.keys


class NoteStore:
    def __init__(self, user: User, *, with_forgotten: bool) -> None:
        self._user, self._with_forgotten = user, with_forgotten
        self._stored: dict[tuple[int, _Columns], _Stored] = {}

    def add(self, drafts: Sequence[Draft], workspace: str | None, tally: Tally) -> None:
        """Inside a transaction."""
        now = timezone.now()
        keyed = [(draft, _key(draft)) for draft in drafts]
        new, _ = self._new(keyed, workspace, tally)
        if not new:
            return
        grant = writable_workspace(self._user, workspace)
        entries.lock_workspaces([grant.workspace_id])
        new, forgotten = self._new(new, workspace, tally)  # again, now that nobody else can write or forget
        drafts = [draft for draft, _ in new]
        memories = [draft.as_memory(now) for draft in drafts]
        for memory in memories:
            place(memory, grant)
        tally.written += bulk.insert(memories)
        brought_back = {memory.pk for (_, key), memory in zip(new, memories, strict=True) if key in forgotten}
        note_versions.link_to_stored(memories, brought_back, tally)
        for draft, memory in zip(drafts, memories, strict=True):
            is_short = len(draft.content) <= _LONGEST_ABOUT_ONESELF
            if draft.anchor is not False and is_short:
                tally.statements.add(memory.pk)

    def _new(
        self, keyed: Sequence[tuple[Draft, _Key]], workspace: str | None, tally: Tally
    ) -> tuple[list[tuple[Draft, _Key]], set[_Key]]:
        """Those to store, and the keys of those that were forgotten."""
        scope = scope_of(self._user).own_unless_named(workspace)
        stored = {
            columns: [
                self._stored.setdefault((grant.workspace_id, columns), _Stored()).refresh(
                    grant.owner_id, grant.workspace_id, columns
                )
                for grant in scope.grants
            ]
            for columns in {columns for _, (columns, _) in keyed}
        }
        unseen: dict[_Key, Draft] = {}
        for draft, (columns, key) in keyed:
            if not any(key in keys for keys in stored[columns]):
                unseen.setdefault((columns, key), draft)
        unseen = _not_corrected(scope, unseen)
        digests = {key: marks_of(draft, "", is_import=True) for key, draft in unseen.items()}
        marked = marked_among(scope.owner_ids or [self._user.pk], [one for own in digests.values() for one in own])
        forgotten = {key for key in unseen if not marked.isdisjoint(digests[key])}
        new = [(draft, key) for key, draft in unseen.items() if self._with_forgotten or key not in forgotten]
        tally.counts.update(already_stored=len(keyed) - len(unseen), forgotten=len(unseen) - len(new))
        return new, forgotten
