"""Stores a vault's files as pages. Files are matched by path, so an edited file updates its page."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django.db.models import Q
from django.utils import timezone
from rapidfuzz.distance import Indel, LCSseq
from rapidfuzz.utils import default_process

from accounts.access import DEFAULT_WORKSPACE, Grant, Scope, scope_of, writable_workspace
from kos.wiki import attributes, naming
from kos.wiki.models import Page
from kos.wiki.selectors import visible_pages
from kos.wiki.vault.export import as_file, folder_of, with_links
from memories.conversations import marked_among
from memories.deletion import sentences, tombstones
from memories.deletion.leaks import among
from memories.deletion.plans import Deletion
from memories.documents import DOCUMENT_PREFIX
from memories.indexing import bulk, entries
from memories.models import Mark, Memory, MemoryType
from memories.page_edits import edit_pages
from memories.selectors import visible_memories
from memories.services import Draft, place, update_memory
from memories.wiki_hooks import Origin
from transfer.importer.progress import Outcome, PageResult, Tally
from transfer.models import Import
from transfer.readers import Note
from transfer.readers.drafts import as_id


def _path_tombstone(workspace_id: int, external_id: str | None) -> str:
    return tombstones.keyed_hash("page", workspace_id, external_id)


def mark_files(deletion: Deletion) -> None:
    """Writes tombstones for forgotten pages' paths, so that an edited file does not bring its page back."""
    for batch in deletion.memory_ids.batches():
        files = Page.objects.filter(pk__in=among(batch), memory__external_id__startswith=DOCUMENT_PREFIX)
        rows = files.values_list("memory__owner", "workspace", "memory__external_id")
        left = [Mark(owner_id=owner, digest=_path_tombstone(workspace, file)) for owner, workspace, file in rows]
        Mark.objects.bulk_create(left, ignore_conflicts=True)


def _path_tombstones(grant: Grant, names: Iterable[str]) -> list[str]:
    return [_path_tombstone(grant.workspace_id, as_id(DOCUMENT_PREFIX + name)) for name in names]


def mark_paths(grant: Grant, names: Iterable[str]) -> None:
    """For the new name of a forgotten page's file."""
    marks = [Mark(owner_id=grant.owner_id, digest=each) for each in _path_tombstones(grant, names)]
    Mark.objects.bulk_create(marks, ignore_conflicts=True)


def unmark_paths(grant: Grant, names: Iterable[str]) -> None:
    """For a name that a forgotten page's file no longer has, and that another may get."""
    Mark.objects.filter(owner_id=grant.owner_id, digest__in=_path_tombstones(grant, names)).delete()


@dataclass(frozen=True)
class _File:
    note: Note

    @property
    def text(self) -> str:
        return self.note.file_text or ""

    @cached_property
    def name(self) -> str:
        return self.note.vault_path or (self.note.draft.external_id or "").removeprefix(DOCUMENT_PREFIX)

    @cached_property
    def external_id(self) -> str | None:
        return as_id(DOCUMENT_PREFIX + self.name)

    @cached_property
    def path(self) -> str:
        return naming.key(naming.safe_path(self.name))

    @cached_property
    def digests(self) -> set[str]:
        """The tombstones that this file would have left as a page or as a note."""
        texts = {self.text, self.note.draft.content}
        return {tombstones.mark_of(text, None, "") for text in texts if text.strip()}

    @property
    def metadata(self) -> dict[str, str]:
        return {"source": self.name, "title": attributes.title_from(self.text, self.name)}


def _is_unchanged(page: Page, text: str) -> bool:
    """Whether the page already has or had this text. Then the file is unchanged, and edits made here must stay."""
    if text in (page.content, as_file(page)):
        return True
    if page.origin == Origin.IMPORT:
        return False
    last = page.revisions.filter(origin=Origin.IMPORT).order_by("-version").first()
    return page.revisions.filter(version__gte=last.version if last else 0, content=text).exists()


def _is_copy_of(page: Page, text: str) -> bool:
    """Whether a file at the page's path is an exported copy, perhaps edited, and not another text of the same name."""
    if page.origin == Origin.IMPORT or _is_unchanged(page, text):
        return True
    words, own = default_process(text).split(), default_process(page.content).split()
    return not own or 2 * LCSseq.similarity(words, own) > min(len(words), len(own))


def _outcome_of_change(page: Page, text: str) -> Outcome:
    """An edit made here is kept if the file was changed from its last import, and not from that edit."""
    if page.origin == Origin.IMPORT:
        return Outcome.CHANGED
    revisions = page.revisions.order_by("-version")
    replacing = Outcome.CHANGED if set(page.content.splitlines()) <= set(text.splitlines()) else Outcome.REPLACED_EDIT
    if (last := revisions.filter(origin=Origin.IMPORT).first()) is None:
        return replacing
    origins = {page.origin, *revisions.filter(version__gt=last.version).values_list("origin", flat=True)}
    if origins == {Origin.RENAME} or page.content == last.content:
        return Outcome.CHANGED
    words = text.split()
    is_from_last = Indel.distance(words, last.content.split()) <= Indel.distance(words, page.content.split())
    return Outcome.KEPT_EDIT if is_from_last else replacing


class _Batch:
    def __init__(self, job: Import, files: Sequence[_File], workspace: str | None, tally: Tally) -> None:
        self.job, self.tally, self.whole = job, tally, scope_of(job.user)
        self.scope: Scope = self.whole.own_unless_named(workspace)
        home = self.whole.find(workspace or DEFAULT_WORKSPACE)
        self.home = home.workspace_id if home else 0
        entries.lock_workspaces(self.scope.workspace_ids)
        ids = {each for file in files for each in (file.external_id, file.note.draft.external_id)}
        at_a_path = Q(names__overlap=[posixpath.basename(file.path) for file in files])
        self.by_file: dict[str | None, list[Page]] = {}
        self.by_path: dict[str, Page] = {}
        self.edits: dict[Memory, dict[str, Any]] = {}  # applied together, at the batch's end
        pages = visible_pages(self.whole).filter(at_a_path | Q(memory__external_id__in=ids))
        for page in with_links(self.whole, pages):
            self.by_file.setdefault(page.memory.external_id, []).append(page)
            if page.workspace_id in self.scope.workspace_ids:
                folder = "" if page.workspace_id == self.home else folder_of(self.whole.names[page.workspace_id])
                self.by_path[naming.key(posixpath.join(folder, page.path))] = page
        notes = visible_memories(self.scope).filter(type=MemoryType.NOTE, external_id__in=ids, conversation=None)
        self.notes = {(note.workspace_id, note.external_id): note for note in notes.order_by("pk")}
        digests = [each for file in files for each in (*file.digests, _path_tombstone(self.home, file.external_id))]
        self.marked = marked_among(self.scope.owner_ids or [job.user_id], digests)
        found = (page.pk for pages in self.by_file.values() for page in pages if not job.with_forgotten)
        self.trimmed = sentences.having_lost(self.scope.owner_ids, found)

    def page_of(self, file: _File) -> Page | None:
        """A page in another workspace matches only if the file is unchanged: two vaults may both have an index.md."""
        same = [page for page in self.by_file.get(file.external_id, ()) if page.workspace_id in self.scope.names]
        here = next((page for page in same if page.workspace_id == self.home), None)
        at_path = self.by_path.get(file.path) if file.note.vault_path else None
        exported = at_path if at_path and _is_copy_of(at_path, file.text) else None
        return here or exported or next((page for page in same if _is_unchanged(page, file.text)), None)

    def note_of(self, file: _File) -> Memory | None:
        """The note that an earlier import made of this file, before it was known to be part of a vault."""
        for workspace_id in self.scope.workspace_ids:
            for external_id in (file.note.draft.external_id, file.external_id):
                note = self.notes.get((workspace_id, external_id))
                if note and (workspace_id == self.home or note.content == file.note.draft.content):
                    return note
        return None

    def forgotten(self, file: _File) -> Outcome | None:
        if self.job.with_forgotten:
            return None
        if _path_tombstone(self.home, file.external_id) in self.marked:
            return Outcome.FORGOTTEN_PAGE
        # An edit also leaves a tombstone of the old text, so those count only if the page is gone.
        by_text = file.external_id not in self.by_file and not self.marked.isdisjoint(file.digests)
        return Outcome.FORGOTTEN_TEXT if by_text else None

    def without_forgotten(self, page: Page, file: _File) -> _File:
        if page.pk not in self.trimmed:
            return file
        text = sentences.without_forgotten(self.scope.owner_ids, [page.pk], file.text)
        return file if text == file.text else _File(replace(file.note, file_text=text))

    def was_edited_away(self, page: Page, file: _File) -> bool:
        """Whether an edit removed this text from the page. Its history may no longer hold it."""
        is_marked = not (self.job.with_forgotten or self.marked.isdisjoint(file.digests))
        return is_marked and page.origin != Origin.IMPORT

    def change(self, memory: Memory, origin: Origin = Origin.IMPORT, **changes: object) -> Memory:
        return update_memory(
            scope=self.whole, memory=memory, changes=changes, origin=origin, embed=False, forgets=False
        )

    def take_change(self, page: Page, whole: _File) -> PageResult:
        file = self.without_forgotten(page, whole)
        if self.was_edited_away(page, whole) or (file is not whole and _is_unchanged(page, file.text)):
            return PageResult(Outcome.FORGOTTEN_TEXT, page.memory)
        outcome = _outcome_of_change(page, file.text)
        memory = self.add_to_history(page, file) if outcome is Outcome.KEPT_EDIT else self.update(page, file)
        return PageResult(outcome, memory, is_trimmed=file is not whole)

    def update(self, page: Page, file: _File) -> Memory:
        """Keeps a title that was set here, unless the file's title has changed too."""
        is_retitled = file.metadata["title"] != attributes.title_from(page.content, file.name)
        metadata = page.memory.metadata | (file.metadata if is_retitled else {})
        self.tally.warnings.append("Pages whose files had changed were updated. Their history has the earlier text.")
        when = file.note.draft.timestamp or timezone.now()
        self.edits[page.memory] = {"content": file.text, "metadata": metadata, "timestamp": when}
        return page.memory

    def add_to_history(self, page: Page, file: _File) -> Memory:
        self.tally.warnings.append("Pages that were edited here keep their text. Their history has the changed file's.")
        edited, origin = page.content, Origin(page.origin)
        memory = self.change(page.memory, content=file.text)
        return self.change(memory, origin, content=edited)

    def adopt(self, note: Memory, file: _File) -> Memory:
        """Turns the note into a page. If their texts differ, the later one is current and the other is a revision."""
        fields = {"type": MemoryType.PAGE, "external_id": file.external_id, "metadata": note.metadata | file.metadata}
        if note.content == file.note.draft.content:
            return self.change(note, content=file.text, **fields)
        page = self.change(note, **fields)
        return self.change(page, content=file.text) if self.marked.isdisjoint(file.digests) else page


def store_pages(job: Import, notes: Sequence[Note], workspace: str | None, tally: Tally) -> list[Note]:
    """Call it in a transaction. Returns the files that are not pages."""
    files = [_File(note) for note in notes]
    batch, left, new, changed = _Batch(job, files, workspace, tally), [], {}, {}
    for file in files:
        page = batch.page_of(file)
        if file.external_id in new or (page and (page.pk in changed or _is_unchanged(page, file.text))):
            result = PageResult(Outcome.UNCHANGED, page.memory if page else None)
        elif page:
            result = batch.take_change(page, file)
        elif file.note.vault_path and (note := batch.note_of(file)):
            result = PageResult(Outcome.CHANGED, batch.adopt(note, file))
        elif outcome := batch.forgotten(file):
            result = PageResult(outcome)
        elif file.note.vault_path:
            draft = Draft(file.text, MemoryType.PAGE, None, file.note.draft.timestamp, file.metadata, file.external_id)
            new[file.external_id] = draft.as_memory(timezone.now())
            result = PageResult(Outcome.NEW, new[file.external_id])
        else:
            left.append(file.note)
            continue
        tally.pages[file.name] = result
        if not result.outcome.writes:
            tally.counts["already_stored" if result.outcome is Outcome.UNCHANGED else "forgotten"] += 1
        elif result.memory and result.outcome is not Outcome.NEW:
            changed[result.memory.pk] = result.memory
    edit_pages(scope=batch.whole, edits=batch.edits, origin=Origin.IMPORT)
    tally.written += entries.prepare(list(changed.values()), None)  # for the slow pass to embed
    if new:
        grant = writable_workspace(job.user, workspace)
        entries.lock_workspaces([grant.workspace_id])
        memories = list(new.values())
        for memory in memories:
            place(memory, grant)
        tally.written += bulk.insert(memories)
    return left
