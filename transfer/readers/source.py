import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

from memories.writing import Draft
from transfer.readers.shapes import Chat, Item, Note, Unreadable


class Source:
    def __init__(self, format: str, items: list[Item]) -> None:
        self.format, self._items = format, items
        self.total = self.total_weight = len(items)
        self.warnings: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        pass

    def weight(self, index: int) -> int:
        return 1

    def items(self, start: int = 0) -> Iterator[Item]:
        return iter(self._items[start:])


def open_source(
    path: Path, *, name: str, zone: ZoneInfo, scratch: Path, on_progress: Callable[[float], None] | None = None
) -> Source:
    """So far only a JSON list of {content} notes and of {id, title, messages: [{id, role, content}]}."""
    try:
        items: list[Item] = [
            Chat(
                each.get("id"),
                each.get("title", ""),
                tuple(
                    Draft(m["content"], "message", external_id=m.get("id"), role=m["role"]) for m in each["messages"]
                ),
            )
            if "messages" in each
            else Note(Draft(each["content"], external_id=each.get("id")))
            for each in json.loads(path.read_bytes())
        ]
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        raise Unreadable(f"{name} holds no conversations or notes. Choose an export.") from None
    return Source("json", items)
