"""Keeps an Obsidian canvas's file beside the page that has its words, so that the vault's export gives it back."""

from collections.abc import Iterator, Mapping, Sequence

from accounts.models import User
from core.api.fields import StrictSerializer
from memories.ids import memory_id
from transfer.archive.records import MemoryId, Record, Verbatim
from transfer.archive.sections import Links, Section
from transfer.models import Canvas
from transfer.readers import limits


def keep(sources: Mapping[int, str]) -> None:
    """By the id of the page."""
    canvases = [Canvas(memory_id=pk, source=source) for pk, source in sources.items()]
    Canvas.objects.bulk_create(canvases, update_conflicts=True, unique_fields=["memory"], update_fields=["source"])


class CanvasRecord(StrictSerializer):
    page = MemoryId()
    source = Verbatim(limits.CANVAS_BYTES)  # type: ignore[assignment]


def _export(user: User) -> Iterator[Record]:
    for each in Canvas.objects.filter(memory__owner=user).order_by("pk").iterator(100):
        yield {"page": memory_id(each.pk), "source": each.source}


def _restore(links: Links, records: Sequence[Record]) -> None:
    found = [Canvas(memory_id=pk, source=each["source"]) for each in records if (pk := links.memory(each["page"]))]
    Canvas.objects.bulk_create(found, ignore_conflicts=True)


SECTION = Section("canvases.jsonl", CanvasRecord, _export, _restore)
