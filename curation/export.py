"""The export's section of the clauses that the user took out of their profile."""

from collections.abc import Iterator, Sequence

from accounts.models import User
from core.api.fields import StrictSerializer
from memories.ids import memory_id
from memories.statements.models import Exclusion
from transfer.archive.records import MemoryId, Position, Record
from transfer.archive.sections import Links, Section


class ExclusionRecord(StrictSerializer):
    memory = MemoryId()
    start = Position()
    end = Position()


def _export(user: User) -> Iterator[Record]:
    for row in Exclusion.objects.filter(memory__owner=user).order_by("pk").values("memory", "start", "end"):
        yield {**row, "memory": memory_id(row["memory"])}


def _restore(links: Links, records: Sequence[Record]) -> None:
    for record in records:
        if (memory := links.memory(record["memory"])) and links.is_new(memory):
            Exclusion.objects.get_or_create(memory_id=memory, start=record["start"], end=record["end"])


SECTION = Section("exclusions.jsonl", ExclusionRecord, _export, _restore)
