"""Writes everything that a user owns, from one snapshot."""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import IO, Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db import connection, transaction
from django.db.models import OuterRef
from django.utils import timezone

from accounts.models import User
from memories.ids import conversation_id, memory_id
from memories.models import Memory
from transfer.archive import markdown, records, sections
from transfer.archive.records import Record

_CHUNK_SIZE = 200


def _time(value: datetime) -> str:
    return value.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _workspaces(user: User) -> Iterable[Any]:
    return user.workspaces.order_by("pk").values("name", "retention_days", "created_at")


def _conversations(user: User, names: dict[int, str]) -> Iterator[Record]:
    columns = [str(name) for name in records.ConversationRecord().fields]
    for row in user.conversations.order_by("pk").values(*columns).iterator():
        summary = row["summary"] and memory_id(row["summary"])
        yield {**row, "id": conversation_id(row["id"]), "workspace": names[row["workspace"]], "summary": summary}


def _memories(user: User, names: dict[int, str]) -> Iterator[Record]:
    """In order of creation, so that derived memories follow their sources."""
    links = Memory.sources.through.objects.filter(from_memory=OuterRef("pk"), to_memory__owner=user)
    columns = [str(name) for name in records.MemoryRecord().fields if name != "sources"]
    rows = user.memories.order_by("pk").values(*columns, made_from=ArraySubquery(links.values("to_memory")))
    for row in rows.iterator(_CHUNK_SIZE):
        sources = [memory_id(pk) for pk in sorted(row.pop("made_from"))]
        yield {
            **row,
            "id": memory_id(row["id"]),
            "workspace": names[row["workspace"]],
            "conversation": row["conversation"] and conversation_id(row["conversation"]),
            "superseded_by": row["superseded_by"] and memory_id(row["superseded_by"]),
            "sources": sources,
        }


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, timezone.now().timetuple()[:6])
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100600 << 16
    return entry


def _write_lines(archive: zipfile.ZipFile, name: str, lines: Iterable[Record]) -> dict[str, Any]:
    digest, count = hashlib.sha256(), 0
    with archive.open(_entry(name), "w", force_zip64=True) as file:
        for record in lines:
            line = f"{json.dumps(record, ensure_ascii=False, default=_time)}\n".encode()
            file.write(line)
            digest.update(line)
            count += 1
    return {"lines": count, "sha256": digest.hexdigest()}


def write_archive(*, user: User, file: IO[bytes]) -> dict[str, int]:
    """Returns the number of lines in each file."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic(), zipfile.ZipFile(file, "w") as archive:
        if is_outermost:
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        names = dict(user.workspaces.values_list("pk", "name"))
        contents = {
            records.WORKSPACES: _workspaces(user),
            records.CONVERSATIONS: _conversations(user, names),
            records.MEMORIES: _memories(user, names),
            **{section.file: section.export(user) for section in sections.registered.values()},
        }
        files = {name: _write_lines(archive, name, lines) for name, lines in contents.items()}
        manifest = {
            "format": records.FORMAT,
            "version": records.VERSION,
            "exported_at": _time(timezone.now()),
            "user": {
                "name": user.username,
                "timezone": user.timezone,
                "always_write_answers": user.always_write_answers,
            },
            "files": files,
        }
        archive.writestr(_entry(records.MANIFEST), json.dumps(manifest, indent=2, ensure_ascii=False))
        for section in sections.registered.values():
            for name, content in section.members(user) if section.members else ():
                archive.writestr(_entry(name), content, compresslevel=1)
        for name, pieces in markdown.documents(user):
            with archive.open(_entry(name), "w") as document:
                for piece in pieces:
                    document.write(piece.encode())
    return {name: each["lines"] for name, each in files.items()}
