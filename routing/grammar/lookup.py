from dataclasses import dataclass, field

from memories.selectors import Filters


@dataclass(frozen=True)
class Lookup:
    """What the grammar read."""

    operation: str  # count, exists, list, search, check; or, with ids: get, neighbors, summarize, explain
    filters: Filters = field(default_factory=Filters)
    workspace: str | None = None
    conversations: bool = False  # count those, not memories
    ids: tuple[str, ...] = ()
    claim: str = ""
    is_certain: bool = True  # otherwise it may be about something else, and stands only if it finds something

    @property
    def is_dated(self) -> bool:
        return bool(self.filters.date_from or self.filters.date_to)
