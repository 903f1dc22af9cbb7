"""The export's section of user edits, so that they also survive later imports in the new instance."""

from collections.abc import Iterator, Sequence

from accounts.access import scope_of
from accounts.models import User
from core.api.fields import StrictSerializer
from memories.ids import memory_id
from memories.models import Correction, Memory
from memories.services import update_memory
from memories.versions import UNVERSIONED, text_digest
from transfer.archive.reader import Archive
from transfer.archive.records import MemoryId, Record, Time, Verbatim
from transfer.archive.sections import Links, Section


class CorrectionRecord(StrictSerializer):
    memory = MemoryId()
    digest = Verbatim(64)
    timestamp = Time()
    earlier = MemoryId(allow_null=True)


def _export(user: User) -> Iterator[Record]:
    rows = Correction.objects.filter(memory__owner=user).order_by("pk")
    columns = ("memory", "digest", "timestamp", "earlier", "earlier__owner")
    for memory, digest, timestamp, earlier, owner in rows.values_list(*columns).iterator():
        own = memory_id(earlier) if owner == user.pk else None
        yield {"memory": memory_id(memory), "digest": digest, "timestamp": timestamp, "earlier": own}


def edited_in(archive: Archive) -> set[int]:
    if SECTION.file not in archive.sizes:
        return set()
    return {record["memory"] for record in archive.records(SECTION.file, CorrectionRecord)}


def apply_edit(user: User, pk: int, content: str) -> bool:
    """For a memory that is already stored. A text that it never had here becomes a new version."""
    memory = user.memories.get(pk=pk)
    if content == memory.content or memory.corrections.filter(digest=text_digest(content)).exists():
        return False
    if not memory.indexed or memory.type in UNVERSIONED:  # its current text could not be kept as a version
        return False
    update_memory(scope=scope_of(user), memory=memory, changes={"content": content}, forgets=False)
    return True


def _restore(links: Links, records: Sequence[Record]) -> None:
    texts = Memory.objects.only("content").in_bulk(links.all_of(record["earlier"] for record in records))
    fields = ("memory_id", "earlier_id", "digest", "timestamp")
    stored = Correction.objects.filter(memory__in=links.all_of(record["memory"] for record in records))
    known, rows = set(stored.values_list(*fields)), []
    for record in records:
        memory, earlier = links.memory(record["memory"]), links.memory(record["earlier"])
        if memory and links.is_new(memory, earlier):
            # The exported hash is keyed to the instance that made it.
            digest = text_digest(texts[earlier].content) if earlier else record["digest"]
            if (row := (memory, earlier, digest, record["timestamp"])) not in known:
                known.add(row)
                rows.append(Correction(**dict(zip(fields, row, strict=True))))
    Correction.objects.bulk_create(rows)


SECTION = Section("corrections.jsonl", CorrectionRecord, _export, _restore)
