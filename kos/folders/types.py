"""What a pass over the folder reports."""

from dataclasses import dataclass
from enum import StrEnum


class Event(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    RENAMED = "renamed"
    DELETED = "deleted"
    CONFLICT = "conflict"
    MISSING = "missing"
    BACK = "back"
    FORGOTTEN = "forgotten"
    SKIPPED = "skipped"
    WARNING = "warning"


@dataclass(frozen=True)
class Line:
    event: Event
    name: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.event:<10}{': '.join(filter(None, [self.name, self.detail]))}"
