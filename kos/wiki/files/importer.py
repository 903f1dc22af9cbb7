"""Keeps the files of an imported vault, after its pages and notes are stored."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models.functions import MD5

from accounts.access import scope_of, writable_workspace
from core.db import md5_hex
from kos.wiki import syntax
from kos.wiki.files import selectors, services
from kos.wiki.files.naming import clean_path
from kos.wiki.files.services import Outcome
from kos.wiki.models import Attachment, Page
from kos.wiki.naming import key
from kos.wiki.selectors import visible_pages
from kos.wiki.vault.export import folder_of
from memories.deletion.leaks import among
from memories.documents import DOCUMENT_PREFIX
from memories.models import Memory
from transfer.importer import progress as outcomes
from transfer.importer.progress import Progress, Tally
from transfer.models import Import
from transfer.readers import Chat, Item, Note, Source
from transfer.readers.drafts import as_id
from transfer.readers.types import BadFile
from transfer.readers.vault_files import VaultFile

_REPLACED = "Files that had changed were replaced."
_OUT_OF_DATE = "A file is not kept if its text was edited or forgotten here, or is in several workspaces."
_COUNTED_AS = {
    Outcome.ADDED: "files",
    Outcome.UPDATED: "files",
    Outcome.UNCHANGED: "already_stored",
    Outcome.FORGOTTEN: "forgotten",
}
_REPORTED_AS = {
    Outcome.ADDED: outcomes.Outcome.NEW,
    Outcome.UPDATED: outcomes.Outcome.CHANGED,
    Outcome.UNCHANGED: outcomes.Outcome.UNCHANGED,
    Outcome.FORGOTTEN: outcomes.Outcome.FORGOTTEN_TEXT,
}

_Text = tuple[str, str | None]  # a memory's digest and external id


def _texts(items: Iterable[Item]) -> Iterator[_Text]:
    for item in items:
        if isinstance(item, Note) and item.vault_path:
            yield md5_hex(item.file_text or ""), as_id(DOCUMENT_PREFIX + item.vault_path)
        elif isinstance(item, Chat | Note):
            drafts = item.messages if isinstance(item, Chat) else [item.draft]
            yield from ((md5_hex(draft.content), draft.external_id) for draft in drafts)


def _page_text(file: VaultFile) -> str | None:
    """The text of the page that the file became."""
    first = file.items[0] if file.items else None
    return first.file_text if isinstance(first, Note) and first.vault_path == file.path else None


def _read(file: VaultFile) -> bytes:
    services.check_file(file.path, file.file.size)
    return b"".join(file.file.chunks())


def _likely_paths(source: Source) -> set[str]:
    """Where its files may be stored. The first folder may stand for a workspace, and a zip is one file."""
    parts = [clean_path(path).split("/") for path in source.paths()]
    return {"/".join(each[start : end + 1]) for each in parts for start in (0, 1) for end in range(start, len(each))}


class _Stored:
    """What the user has already. Without a named workspace, that is all of their own."""

    def __init__(self, job: Import, source: Source) -> None:
        self.source = source
        self.job, self.scope = job, scope_of(job.user).own_unless_named(job.workspace or None)
        home = self.scope.find(job.workspace or self.scope.default_name)
        self.home = home.workspace_id if home else 0
        self.at_path: dict[str, Attachment] = {}  # by their paths in an exported vault
        self.elsewhere: dict[tuple[str, str], Attachment] = {}  # by their paths and digests
        for file in selectors.visible_files(self.scope).filter(path__in=_likely_paths(source)):
            if file.workspace_id == self.home:
                self.at_path[file.path] = file
            else:
                self.at_path.setdefault(posixpath.join(folder_of(self.scope.names[file.workspace_id]), file.path), file)
                self.elsewhere[file.path, file.sha256] = file

    @cached_property
    def memories(self) -> dict[_Text, list[tuple[int, int]]]:
        """The id and workspace of the memories with each text."""
        found, rows = defaultdict(list), Memory.objects.filter(workspace__in=self.scope.workspace_ids)
        if all(names := {name for _, name in _texts(self.source.items())}):  # then the rest need not be read
            rows = rows.filter(external_id__in=names)
        for digest, name, *place in rows.values_list(MD5("content"), "external_id", "pk", "workspace").iterator():
            found[digest, name].append((place[0], place[1]))
        return found

    @cached_property
    def page_paths(self) -> dict[int, str]:
        ids = among(pk for places in self.memories.values() for pk, _ in places)
        return dict(visible_pages(self.scope).filter(pk__in=ids).values_list("pk", "path"))

    @cached_property
    def names_used_at_home(self) -> set[str]:
        texts = selectors.texts_of(Page.objects.filter(workspace=self.home))
        return {key(posixpath.basename(each.target)) for _, text in texts for each in syntax.references(text)}

    def has(self, file: VaultFile, content: bytes) -> bool:
        """A copy in another workspace will do, unless a page here needs it."""
        path, sha256 = clean_path(file.path), services.digest_of(content)
        twin = self.at_path.get(path)
        if (
            not twin
            and (path, sha256) in self.elsewhere
            and key(posixpath.basename(path)) not in self.names_used_at_home
        ):
            twin = self.elsewhere[path, sha256]
        if not twin or twin.sha256 != sha256:
            return False
        return not file.items or twin.memories.exists()  # its text may not have been readable before

    def places_of(self, file: VaultFile) -> list[tuple[int, int]] | None:
        """The memories that hold the file's text, at home if they are there. None if some of it is not stored."""
        places = []
        for text in _texts(file.items):
            if not (found := self.memories.get(text)):
                return None
            places += [each for each in found if each[1] == self.home] or found
        return places if len({workspace_id for _, workspace_id in places}) <= 1 else None


def skip_known_files(*, source: Source, progress: Progress, **signal: Any) -> None:
    """A note is known by its file's path in the zip, which is not the same in an exported vault."""
    if not source.is_vault:
        return
    stored, tally = _Stored(progress.job, source), Tally()
    for file in source.files() if stored.at_path else ():
        if file.items and _page_text(file) is None:
            with suppress(BadFile, ValidationError):  # reported when the files are stored
                if stored.has(file, _read(file)):
                    source.skip(file)
                    tally.counts["already_stored"] += len(list(_texts(file.items)))
    if tally.counts and not progress.job.position:
        progress.record(tally, 0)


def _store(stored: _Stored, file: VaultFile, tally: Tally) -> None:
    content, text, job = _read(file), _page_text(file), stored.job
    if stored.has(file, content):
        tally.counts["already_stored"] += not file.items
        tally.files[file.path] = _REPORTED_AS[Outcome.UNCHANGED]
        return
    if (places := stored.places_of(file)) is None:
        tally.warnings += [_OUT_OF_DATE] if text is None else []
        return
    memory_ids, old = [pk for pk, _ in places], stored.at_path.get(clean_path(file.path))
    page_path = stored.page_paths.get(memory_ids[0], "") if memory_ids else ""
    if text is not None and not old and services.is_exported_alike(page_path, text, file.path, content):
        return
    if places:
        workspace_id, path = places[0][1], file.path
    elif old:
        workspace_id, path = old.workspace_id, old.path
    else:
        workspace_id, path = writable_workspace(job.user, job.workspace or None).workspace_id, file.path
    outcome = services.put_file(
        scope=scope_of(job.user),
        workspace_id=workspace_id,
        path=path,
        content=content,
        memory_ids=memory_ids,
        with_forgotten=job.with_forgotten,
    )
    if text is None:  # else it is counted as a page
        tally.counts[_COUNTED_AS[outcome]] += 1
        tally.files[file.path] = _REPORTED_AS[outcome]
        tally.warnings += [_REPLACED] if outcome == Outcome.UPDATED else []


def store_files(*, source: Source, progress: Progress, **signal: Any) -> None:
    """To resume, it starts again and skips what is already stored."""
    if not source.is_vault:
        return
    stored, tally = _Stored(progress.job, source), Tally()
    for file in source.files():
        try:
            _store(stored, file, tally)
        except (BadFile, ValidationError) as error:
            tally.counts["unreadable"] += 1
            tally.warnings += error.messages if isinstance(error, ValidationError) else [str(error)]
            tally.files[file.path] = tally.warnings[-1]
        progress.report(1)  # which notices a cancellation
    progress.record(tally, 1, position=progress.job.position)
