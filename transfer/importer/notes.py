"""Stores imported notes, once each, whether or not they have an id."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace

from django.db.models import F, QuerySet
from django.db.models.functions import MD5
from django.utils import timezone

from accounts.access import Scope, scope_of, writable_workspace
from accounts.models import User
from core.db import md5_hex
from memories.conversations import marked_among, marks_of
from memories.deletion import sentences
from memories.documents import DOCUMENT_PREFIX
from memories.ids import is_unique_id
from memories.indexing import bulk, entries
from memories.models import Correction, Memory, Pair
from memories.services import Draft, place
from memories.versions import UNVERSIONED, link_versions, text_digest
from nlp.terms import query_terms
from transfer.importer.progress import Tally

_NEW_VERSION = "Some notes had changed. Their earlier texts are kept as earlier versions."
_BOTH_KEPT = "A file had the name of a note that says something else. Both were kept."
_TO_REVIEW = "Some notes differ from what was corrected here. Both are kept, and wait under My memory, To review."


def is_file(external_id: str | None) -> bool:
    return (external_id or "").startswith(DOCUMENT_PREFIX)


def _is_version_of(stored: Memory, imported: Memory) -> bool:
    """Many files are called notes.txt, so a version must also share 2/3 of the old terms and 1/3 of the new."""
    if not is_file(imported.external_id):
        return True
    old, new = set(query_terms(stored.content)), set(query_terms(imported.content))
    return 3 * len(old & new) >= max(2 * len(old), len(new), 1)


def _latest(same_id: Sequence[Memory]) -> list[Memory]:
    """Those without a later version, newest first."""
    pks = {each.pk for each in same_id}
    return [each for each in reversed(same_id) if each.superseded_by_id not in pks]


def link_to_stored(imported: Sequence[Memory], brought_back: Container[int], tally: Tally) -> None:
    """Link new notes of one workspace to their stored versions, under its lock. An id such as "1" links nothing."""
    named = [each for each in imported if is_file(each.external_id) or is_unique_id(each.external_id)]
    if not named:
        return
    notes = Memory.objects.filter(
        workspace=named[0].workspace_id, external_id__in={each.external_id for each in named}, conversation=None
    ).exclude(type__in=UNVERSIONED)
    same_id: dict[str | None, list[Memory]] = defaultdict(list)
    for each in notes.filter(pk__lt=imported[0].pk).order_by("pk"):
        same_id[each.external_id].append(each)
    corrected = set(Correction.objects.filter(memory__in=notes).values_list("memory", flat=True))
    for note in named:
        others = same_id[note.external_id]
        stored = next((each for each in _latest(others) if _is_version_of(each, note)), None)
        if stored is None:
            tally.warnings += [_BOTH_KEPT] if others else []
        elif stored.pk in corrected or note.pk in brought_back:
            Pair.objects.create(
                workspace_id=note.workspace_id,
                kind=Pair.Kind.CONTRADICTION,
                older=stored,
                newer=note,
                score=0.5,
                reason="An import brought another text for this note.",
            )
            tally.warnings.append(_TO_REVIEW)
        else:
            link_versions([(stored, note)])
            tally.warnings.append(_NEW_VERSION)
        others.append(note)


# In a document, "I" is its author, who may be anyone.
_MAX_FIRST_HAND_CHARS = 1000

_Columns = tuple[str, ...]
_Key = tuple[_Columns, int]


def _columns(draft: Draft) -> _Columns:
    """The columns that identify a note besides its text: its id, and its time unless the id is unique."""
    is_enough = is_file(draft.external_id) or is_unique_id(draft.external_id)
    given = ("external_id",) if is_enough else ("external_id", "timestamp")
    return tuple(name for name in given if getattr(draft, name))


def _key(draft: Draft) -> _Key:
    columns = _columns(draft)
    return columns, hash((md5_hex(draft.content), draft.speaker, *(getattr(draft, name) for name in columns)))


def _not_corrected(scope: Scope, drafts: dict[_Key, Draft]) -> dict[_Key, Draft]:
    """Without the notes that are stored but were edited since."""
    corrections = Correction.objects.filter(memory__workspace__in=scope.workspace_ids, memory__conversation=None)
    originals = defaultdict(list)
    for row in corrections.values("digest", "timestamp", external_id=F("memory__external_id")) if drafts else ():
        originals[row["digest"]].append(dict(row))

    def is_corrected(draft: Draft) -> bool:
        rows = originals.get(text_digest(draft.content), ()) if originals else ()
        return any(all(row[name] == getattr(draft, name) for name in _columns(draft)) for row in rows)

    return {key: draft for key, draft in drafts.items() if not is_corrected(draft)}


def _without_forgotten(scope: Scope, drafts: Sequence[Draft]) -> list[Draft]:
    """A changed file still has the sentences that were forgotten from its note."""
    files = _of_files(scope, drafts).values_list("pk", "external_id")
    names, edited = dict(files), defaultdict(list)
    for pk in sentences.having_lost(scope.owner_ids, names):
        edited[names[pk]].append(pk)
    return [
        replace(each, content=sentences.without_forgotten(scope.owner_ids, pks, each.content).strip())
        if (pks := edited.get(each.external_id))
        else each
        for each in drafts
    ]


def _of_files(scope: Scope, drafts: Iterable[Draft]) -> QuerySet[Memory]:
    ids = {draft.external_id for draft in drafts if is_file(draft.external_id)}
    return Memory.objects.filter(workspace__in=scope.workspace_ids, external_id__in=ids, conversation=None)


@dataclass
class _Stored:
    """The keys of one workspace's notes, cached because no index covers their text."""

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
        if not self._with_forgotten:
            kept = _without_forgotten(scope_of(self._user).own_unless_named(workspace), drafts)
            tally.counts["forgotten"] += sum(not draft.content for draft in kept)
            drafts = [draft for draft in kept if draft.content]
        keyed = [(draft, _key(draft)) for draft in drafts]
        new, _ = self._new(keyed, workspace, tally)
        if not new:
            return
        grant = writable_workspace(self._user, workspace)
        entries.lock_workspaces([grant.workspace_id])
        new, forgotten = self._new(new, workspace, tally)  # check again, now under the lock
        drafts = [draft for draft, _ in new]
        memories = [draft.as_memory(now) for draft in drafts]
        for memory in memories:
            place(memory, grant)
        tally.written += bulk.insert(memories)
        brought_back = {memory.pk for (_, key), memory in zip(new, memories, strict=True) if key in forgotten}
        link_to_stored(memories, brought_back, tally)
        for draft, memory in zip(drafts, memories, strict=True):
            is_short = len(draft.content) <= _MAX_FIRST_HAND_CHARS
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
            for columns in {columns for draft, (columns, _) in keyed if not is_file(draft.external_id)}
        }
        # An index finds the notes of files, so that importing one file does not read the whole workspace.
        files = _of_files(scope, (draft for draft, _ in keyed))
        of_files = set(map(hash, files.values_list(MD5("content"), "speaker", "external_id")))
        unseen: dict[_Key, Draft] = {}
        for draft, (columns, key) in keyed:
            if not any(key in keys for keys in ([of_files] if is_file(draft.external_id) else stored[columns])):
                unseen.setdefault((columns, key), draft)
        unseen = _not_corrected(scope, unseen)
        digests = {key: marks_of(draft, "", is_import=True) for key, draft in unseen.items()}
        marked = marked_among(scope.owner_ids or [self._user.pk], [one for own in digests.values() for one in own])
        forgotten = {key for key in unseen if not marked.isdisjoint(digests[key])}
        new = [(draft, key) for key, draft in unseen.items() if self._with_forgotten or key not in forgotten]
        tally.counts.update(already_stored=len(keyed) - len(unseen), forgotten=len(unseen) - len(new))
        return new, forgotten
