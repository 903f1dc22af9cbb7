"""Updates pages, revisions and links after every write to a memory of the type `page`."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Container, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.access import Scope, scope_of
from core.bulk import insert_all, save_all
from kos.wiki import linking, naming, privacy, rename, revisions
from kos.wiki.files.services import drop_originals
from kos.wiki.models import Link, Page, Revision
from memories.deletion.leaks import among
from memories.documents import DOCUMENT_PREFIX
from memories.indexing import entries
from memories.models import Memory, MemoryType
from memories.services import update_memory
from memories.wiki_hooks import Origin, Write


class _PathAllocator:
    """Keeps paths unique within a workspace. It loads only the paths that are asked for, the `likely` ones at once."""

    def __init__(self, likely: Collection[str]) -> None:
        self._likely = likely
        self._holders: dict[int, dict[str, int | None]] = defaultdict(dict)  # by workspace and path; None if free

    def _holder(self, workspace_id: int, path: str) -> int | None:
        holders = self._holders[workspace_id]
        if naming.key(path) not in holders:
            keys = set(map(naming.key, [path, *(() if holders else self._likely)]))
            named = Page.objects.filter(workspace=workspace_id, names__overlap=[f"/{key}" for key in keys])
            found = {naming.key(own): pk for own, pk in named.values_list("path", "pk")}
            holders.update({key: found.get(key) for key in keys})
        return holders[naming.key(path)]

    def assign(self, page: Page, wanted: str) -> None:
        holders = self._holders[page.workspace_id]
        if page.path and holders.get(naming.key(page.path)) == page.pk:
            holders[naming.key(page.path)] = None
        free = (path for path in naming.numbered(wanted) if self._holder(page.workspace_id, path) in (None, page.pk))
        page.path = next(free)
        holders[naming.key(page.path)] = page.pk


def _wanted_path(memory: Memory) -> str:
    if (file := memory.external_id or "").startswith(DOCUMENT_PREFIX):
        return naming.safe_path(file.removeprefix(DOCUMENT_PREFIX))
    return naming.file_name(memory.metadata["title"])


def _copy_from_memory(page: Page, memory: Memory) -> None:
    page.memory, page.workspace_id, page.title = memory, memory.workspace_id, memory.metadata["title"]
    page.aliases = memory.metadata.get("aliases", [])
    page.tags = list(dict.fromkeys(tag.lower() for tag in memory.metadata.get("tags", [])))


def _new_page(memory: Memory, paths: _PathAllocator) -> Page:
    page = Page(created_at=memory.created_at, updated_at=memory.created_at)
    _copy_from_memory(page, memory)
    paths.assign(page, _wanted_path(memory))
    return page


def _next_version(page: Page, content: str) -> Revision:
    """Returns the version before, unsaved."""
    kept = {name: getattr(page, name) for name in ("version", "title", "origin", "editor_id", "updated_at")}
    page.version, page.updated_at = page.version + 1, timezone.now()
    return Revision(page_id=page.pk, content=content, **kept)


def sync_pages(writes: Sequence[Write], origin: Origin, scope: Scope | None) -> None:
    delete_pages([write.memory.pk for write in writes if write.memory.type != MemoryType.PAGE])
    writes = [write for write in writes if write.memory.type == MemoryType.PAGE]
    stored = Page.objects.in_bulk([write.memory.pk for write in writes])
    paths = _PathAllocator([_wanted_path(write.memory) for write in writes])
    pages, earlier, reworded, renamed, names = [], [], [], {}, set[str]()
    moved: dict[Page, int] = {}  # the workspace that each came from
    for write in writes:
        memory, page = write.memory, stored.get(write.memory.pk)
        is_edited = True
        if page is None:
            page = _new_page(memory, paths)
        else:
            old_text = (write.before or memory).content
            is_renamed, is_moved = page.title != memory.metadata["title"], page.workspace_id != memory.workspace_id
            if is_edited := is_renamed or old_text != memory.content:
                earlier.append(_next_version(page, old_text))
            if origin in (Origin.PERSON, Origin.IMPORT) and old_text != memory.content:
                reworded.append(memory.pk)
            home = page.workspace_id
            _copy_from_memory(page, memory)
            has_new_file = origin == Origin.IMPORT and memory.external_id != (write.before or memory).external_id
            if is_renamed or has_new_file:
                renamed[page] = page.path
            if has_new_file:
                paths.assign(page, _wanted_path(memory))
            elif is_renamed and origin != Origin.IMPORT:  # an imported page keeps its file's path
                paths.assign(page, posixpath.join(posixpath.dirname(page.path), naming.file_name(page.title)))
            elif is_moved:
                paths.assign(page, page.path)
            if is_moved:
                moved[page] = home
        if is_edited:
            page.origin, page.editor = origin, scope.user if scope else None
        before, page.names = page.names or [], naming.names_of(page)
        names |= {*before, *page.names} if page in moved else set(before) ^ set(page.names)
        pages.append(page)
    _save(pages, stored)
    insert_all(earlier)
    drop_originals([revision.page_id for revision in earlier])
    revisions.blank_out({page: write.lost for page, write in zip(pages, writes, strict=True) if write.lost})
    # A person has edited these, so they are no longer deleted with the model's sources.
    Memory.sources.through.objects.filter(from_memory__in=reworded).delete()
    privacy.on_pages_moved(moved)
    rename.hold_links(renamed)
    linking.rebuild_links(pages)
    if scope and origin != Origin.IMPORT:
        for page, old_path in renamed.items():
            rename.rewrite_links(scope=scope, page=page, old_path=old_path)
            page.memory.refresh_from_db()  # it may link to itself
    if moved:
        ids = [page.pk for page in moved]
        touching = Link.objects.filter(Q(source__in=ids) | Q(target__in=ids))
        linking.resolve_and_save(touching.select_related("source", "target"))
    if names:
        linking.resolve_and_save(linking.links_named(names, {page.workspace_id for page in pages}))


def _save(pages: Sequence[Page], stored: Container[int]) -> None:
    fields = [field.name for field in Page._meta.concrete_fields if not field.primary_key]
    insert_all([page for page in pages if page.pk not in stored])
    save_all([page for page in pages if page.pk in stored], *fields)
    without_url = [page for page in pages if page.memory.metadata.get("url") != page.url]
    for page in without_url:
        page.memory.metadata = page.memory.metadata | {"url": page.url}
    save_all([page.memory for page in without_url], "metadata")


def delete_pages(memory_ids: list[int]) -> None:
    """Deletes the pages. Links to them resolve to another page of that name, or become missing links."""
    pages = Page.objects.filter(pk__in=among(memory_ids))
    if memory_ids and pages.exists():
        Link.objects.filter(source__in=pages).delete()
        incoming = list(Link.objects.filter(target__in=pages).values_list("pk", flat=True))
        pages.only("pk").delete()
        linking.resolve_and_save(Link.objects.filter(pk__in=among(incoming)).select_related("source"))


def create_missing_pages(*, plan: Any = None, apps: Any = None, **signal: Any) -> None:
    """Creates pages, after a migration, for memories of the type `page` that predate the wiki."""
    if not plan or any(is_backwards for _, is_backwards in plan) or "wiki" not in apps.all_models:
        return
    orphans = Memory.objects.filter(type=MemoryType.PAGE, page=None).select_related("owner").order_by("pk")
    for memory in orphans.iterator(100):
        with transaction.atomic():
            entries.lock_workspaces([memory.workspace_id])
            # They are embedded again when the server starts.
            update_memory(scope=scope_of(memory.owner), memory=memory, changes={}, embed=False)
