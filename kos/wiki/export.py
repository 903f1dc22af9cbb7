"""The wiki's sections of the account export. A page's text, title, aliases and tags are in its memory."""

from collections.abc import Iterator, Sequence

from django.db.models import F
from rest_framework import serializers

from accounts.models import Share, User
from core.api.fields import StrictChoice, StrictInteger, StrictSerializer, Text
from core.bulk import save_all
from kos.wiki import linking, naming
from kos.wiki.models import MAX_PATH_LENGTH, MAX_TITLE_LENGTH, Link, Page, Revision
from kos.wiki.revisions import mark_of_version
from memories.api.fields import MAX_CONTENT_CHARS
from memories.deletion import tombstones
from memories.ids import memory_id
from memories.wiki_hooks import Origin
from transfer.archive.records import MemoryId, Record, Time, Verbatim
from transfer.archive.sections import Links, Section


class _VersionRecord(StrictSerializer):
    page = MemoryId()
    version = StrictInteger(min_value=1, max_value=2**30)
    origin = StrictChoice(Origin.values)
    updated_at = Time()


class PageRecord(_VersionRecord):
    path = Text(max_length=MAX_PATH_LENGTH)


class RevisionRecord(_VersionRecord):
    title = Text(max_length=MAX_TITLE_LENGTH)
    content = Verbatim(2 * MAX_CONTENT_CHARS)


class HeldLinkRecord(StrictSerializer):
    page = MemoryId()
    target = MemoryId()
    names = serializers.ListField(child=Verbatim(2 * MAX_PATH_LENGTH), max_length=2)


def _export_pages(user: User) -> Iterator[Record]:
    rows = Page.objects.filter(workspace__owner=user).order_by("pk")
    for row in rows.values("version", "origin", "updated_at", "path", page=F("pk")).iterator():
        yield {**row, "page": memory_id(row["page"])}


def _restore_pages(links: Links, records: Sequence[Record]) -> None:
    """Leaves alone a page that has already been edited on this instance."""
    pages = Page.objects.filter(version=1).select_related("memory").in_bulk(links.all_of(r["page"] for r in records))
    moved, names = [], set[str]()
    neighbours = Page.objects.filter(workspace__in={page.workspace_id for page in pages.values()})
    taken = {(workspace_id, path.lower()) for workspace_id, path in neighbours.values_list("workspace", "path")}
    for record in records:
        if page := pages.get(links.memory(record["page"])):
            page.version, page.origin, page.updated_at = record["version"], record["origin"], record["updated_at"]
            path = naming.safe_path(record["path"])
            if (page.workspace_id, path.lower()) not in taken:
                taken.discard((page.workspace_id, page.path.lower()))
                taken.add((page.workspace_id, path.lower()))
                names |= set(page.names)
                page.path = path
                page.names = naming.names_of(page)
                names |= set(page.names)
                moved.append(page)
    save_all(list(pages.values()), "version", "origin", "updated_at", "path", "names")
    linking.rebuild_links(moved)
    linking.resolve_and_save(linking.links_named(names, {page.workspace_id for page in moved}))


def _export_revisions(user: User) -> Iterator[Record]:
    rows = Revision.objects.visible_to(user).filter(page__workspace__owner=user).order_by("page", "version")
    for row in rows.values(*RevisionRecord().fields).iterator(100):
        yield {**row, "page": memory_id(row["page"])}


def _restore_revisions(links: Links, records: Sequence[Record]) -> None:
    pages = Page.objects.select_related("workspace").in_bulk(links.all_of(record["page"] for record in records))
    owner_ids = sorted({page.workspace.owner_id for page in pages.values()})
    forgotten = tombstones.marked(owner_ids, [mark_of_version(record["content"]) for record in records])
    records = [record for record in records if mark_of_version(record["content"]) not in forgotten]
    found = ((record, pages.get(links.memory(record["page"]))) for record in records)
    earlier = [
        Revision(**record | {"page": page}) for record, page in found if page and record["version"] < page.version
    ]
    shared = set(Share.objects.filter(workspace__owner__in=owner_ids).values_list("workspace", flat=True))
    for revision in (each for each in earlier if each.page.workspace_id in shared):
        revision.readers = [links.user.pk]  # an export does not say who could read it
    Revision.objects.bulk_create(earlier, ignore_conflicts=True)


def _export_held_links(user: User) -> Iterator[Record]:
    held = Link.objects.filter(is_held=True, source__workspace__owner=user, target__workspace__owner=user)
    for source, target, names in held.order_by("pk").values_list("source", "target", "names"):
        yield {"page": memory_id(source), "target": memory_id(target), "names": names}


def _restore_held_links(links: Links, records: Sequence[Record]) -> None:
    targets = {(links.memory(each["page"]), *each["names"]): links.memory(each["target"]) for each in records}
    pages = set(Page.objects.filter(pk__in=set(targets.values()) - {None}).values_list("pk", flat=True))
    held = []
    for link in Link.objects.filter(source__in=links.all_of(record["page"] for record in records)):
        if (target_id := targets.get((link.source_id, *link.names))) in pages:
            link.target_id, link.is_held = target_id, True
            held.append(link)
    save_all(held, "target", "is_held")


SECTIONS = (
    Section("pages.jsonl", PageRecord, _export_pages, _restore_pages),
    Section("page-history.jsonl", RevisionRecord, _export_revisions, _restore_revisions),
    Section("held-links.jsonl", HeldLinkRecord, _export_held_links, _restore_held_links),
)
