"""Follows every write to a memory of the type `page`, from whichever route it came."""

import posixpath
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.access import Scope, scope_of
from kos.wiki import deletion, linking, naming, privacy, rename
from kos.wiki.models import Link, Page, Revision
from memories.changes.detect import DOCUMENT_PREFIX
from memories.indexing import entries
from memories.models import Memory, MemoryType
from memories.pages import Origin, Write
from memories.services import update_memory


class _Paths:
    """A workspace has one page at a path. Each workspace's paths are read once."""

    def __init__(self) -> None:
        self._taken: dict[int, dict[str, int]] = {}

    def give(self, page: Page, wanted: str) -> None:
        if page.workspace_id not in self._taken:
            stored = Page.objects.filter(workspace=page.workspace_id).values_list("path", "pk")
            self._taken[page.workspace_id] = {naming.key(path): pk for path, pk in stored}
        taken = self._taken[page.workspace_id]
        if taken.get(naming.key(page.path)) == page.pk:
            del taken[naming.key(page.path)]
        page.path = naming.free_path(wanted, taken)
        taken[naming.key(page.path)] = page.pk


def _follow(page: Page, memory: Memory) -> None:
    page.memory, page.workspace_id, page.title = memory, memory.workspace_id, memory.metadata["title"]
    page.aliases = memory.metadata.get("aliases", [])
    page.tags = list(dict.fromkeys(tag.lower() for tag in memory.metadata.get("tags", [])))


def _new(memory: Memory, paths: _Paths) -> Page:
    page = Page(created_at=memory.created_at, updated_at=memory.created_at)
    _follow(page, memory)
    file = memory.external_id or ""
    is_file = file.startswith(DOCUMENT_PREFIX)
    paths.give(page, naming.safe_path(file.removeprefix(DOCUMENT_PREFIX)) if is_file else naming.file_name(page.title))
    return page


def _archive(page: Page, content: str) -> None:
    kept = {name: getattr(page, name) for name in ("version", "title", "origin", "editor_id", "updated_at")}
    Revision.objects.create(page=page, content=content, **kept)
    page.version, page.updated_at = page.version + 1, timezone.now()


def keep(writes: Sequence[Write], origin: Origin, scope: Scope | None) -> None:
    erase([write.memory.pk for write in writes if write.memory.type != MemoryType.PAGE])
    writes = [write for write in writes if write.memory.type == MemoryType.PAGE]
    stored, paths = Page.objects.in_bulk([write.memory.pk for write in writes]), _Paths()
    pages, moved, renamed, names = [], [], {}, set[str]()
    for write in writes:
        memory, page = write.memory, stored.get(write.memory.pk)
        is_edited = True
        if page is None:
            page = _new(memory, paths)
        else:
            old_text = (write.before or memory).content
            is_renamed, is_moved = page.title != memory.metadata["title"], page.workspace_id != memory.workspace_id
            if is_edited := is_renamed or old_text != memory.content:
                _archive(page, old_text)
            if origin in (Origin.PERSON, Origin.IMPORT) and old_text != memory.content:
                memory.sources.clear()  # it is now a person's work, and no longer goes with what a model made it from
            home = page.workspace_id
            _follow(page, memory)
            deletion.blank_out(page, write.lost)
            if is_renamed:
                renamed[page] = page.path
            if is_renamed and origin != Origin.IMPORT:  # whose file keeps its name
                paths.give(page, posixpath.join(posixpath.dirname(page.path), naming.file_name(page.title)))
            elif is_moved:
                paths.give(page, page.path)
            if is_moved:
                privacy.follow_move(page, home)
                moved.append(page)
        if is_edited:
            page.origin, page.editor = origin, scope.user if scope else None
        before, page.names = page.names or [], naming.names_of(page)
        names |= {*before, *page.names} if page in moved else set(before) ^ set(page.names)
        pages.append(page)
    _save(pages)
    for page in renamed:
        rename.hold_links(page)
    linking.read_links(pages)
    if scope and origin != Origin.IMPORT:
        for page, old_path in renamed.items():
            rename.rewrite_links(scope=scope, page=page, old_path=old_path)
            page.memory.refresh_from_db()  # it may link to itself
    if moved:
        linking.aim_again(Link.objects.filter(source__in=moved) | Link.objects.filter(target__in=moved))
    if names:
        linking.aim_again(linking.links_by(names, {page.workspace_id for page in pages}))


def _save(pages: Sequence[Page]) -> None:
    fields = [field.name for field in Page._meta.concrete_fields if not field.primary_key]
    Page.objects.bulk_create(pages, update_conflicts=True, unique_fields=["memory"], update_fields=fields)
    unaddressed = [page for page in pages if page.memory.metadata.get("url") != page.url]
    for page in unaddressed:
        page.memory.metadata = page.memory.metadata | {"url": page.url}
    Memory.objects.bulk_update([page.memory for page in unaddressed], ["metadata"], batch_size=200)


def erase(memory_ids: list[int]) -> None:
    """Links to these pages go to another page of that name, or wait for one."""
    pages = Page.objects.filter(pk__in=memory_ids)
    if pages.exists():
        leading = list(Link.objects.filter(target__in=pages).values_list("pk", flat=True))
        pages.delete()
        linking.aim_again(Link.objects.filter(pk__in=leading).select_related("source"))


def adopt_strays(*, plan: Any = None, apps: Any = None, **signal: Any) -> None:
    """After a migration: memories that were stored with the type `page` before there was a wiki."""
    if not plan or any(is_backwards for _, is_backwards in plan) or "wiki" not in apps.all_models:
        return
    strays = Memory.objects.filter(type=MemoryType.PAGE, page=None).select_related("owner").order_by("pk")
    for memory in strays.iterator(100):
        with transaction.atomic():
            entries.lock_workspaces([memory.workspace_id])
            # The server's start has them embedded again.
            update_memory(scope=scope_of(memory.owner), memory=memory, changes={}, embed=False)
