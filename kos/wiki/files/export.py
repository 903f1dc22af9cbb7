"""The files' section of the account export. Each is in the zip under its own path."""

import posixpath
from collections.abc import Iterator, Sequence

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, QuerySet
from rest_framework import serializers

from accounts.access import scope_of
from accounts.models import User
from core.api.fields import StrictInteger
from kos.wiki.files import naming, selectors, services
from kos.wiki.models import MAX_PATH_LENGTH, Attachment
from kos.wiki.naming import file_name
from memories.ids import memory_id
from transfer.archive.records import MemberRecord, MemoryId, Record, Verbatim
from transfer.archive.sections import Links, Section
from transfer.readers import limits


class FileRecord(MemberRecord):
    workspace = Verbatim(100)
    path = Verbatim(MAX_PATH_LENGTH)
    size = StrictInteger(min_value=0, max_value=limits.ATTACHMENT_BYTES)
    memories = serializers.ListField(child=MemoryId())

    def validate_path(self, path: str) -> str:
        if not path or path != naming.clean_path(path):
            raise serializers.ValidationError("Must be a path inside the vault.")
        return path


def _files(user: User) -> QuerySet[Attachment]:
    return Attachment.objects.filter(workspace__owner=user).select_related("workspace").order_by("pk")


def _member(file: Attachment) -> str:
    return f"files/{file_name(file.workspace.name)}-{file.workspace_id}/{file.path}"


def _export(user: User) -> Iterator[Record]:
    texts = Attachment.memories.through.objects.filter(attachment=OuterRef("pk"), memory__owner=user)
    for file in _files(user).annotate(texts=ArraySubquery(texts.order_by("memory").values("memory"))).iterator():
        yield {
            "workspace": file.workspace.name,
            "path": file.path,
            "memories": [*map(memory_id, file.texts)],
            "member": _member(file),
            "size": file.size,
            "sha256": file.sha256,
        }


def _members(user: User) -> Iterator[tuple[str, bytes]]:
    return ((_member(file), selectors.content_of(file)) for file in _files(user).iterator())


def _restore(links: Links, records: Sequence[Record]) -> None:
    """A file whose text was here before is left out: that text may have been edited or moved since."""
    scope = scope_of(links.user)
    for record in records:
        workspace_id, memory_ids = links.workspaces.get(record["workspace"]), links.all_of(record["memories"])
        if not workspace_id or len(memory_ids) < len(record["memories"]) or not all(map(links.is_new, memory_ids)):
            continue
        path, here = record["path"], Attachment.objects.filter(workspace=workspace_id)
        if here.filter(path=path).exclude(sha256=record["sha256"]).exists():
            stem, suffix = posixpath.splitext(path)
            path = f"{stem[: MAX_PATH_LENGTH - 30]} {record['sha256'][:8]}{suffix[:20]}"
        services.put_file(
            scope=scope,
            workspace_id=workspace_id,
            path=path,
            content=links.read(record),
            memory_ids=memory_ids,
            with_forgotten=links.with_forgotten,
        )


SECTION = Section("files.jsonl", FileRecord, _export, _restore, _members)
