"""Further files of the export. An app above this one registers its own in `AppConfig.ready()`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from rest_framework.serializers import Serializer

from accounts.models import User
from transfer.archive.records import Record


@dataclass(frozen=True)
class Links:
    """From the export's ids to the user's own rows here. What is missing was forgotten, or was someone else's."""

    user: User
    memories: dict[int, int] = field(default_factory=dict)
    conversations: dict[int, int] = field(default_factory=dict)
    positions: dict[tuple[int, int], int] = field(default_factory=dict)  # only of messages that had to move
    newest_before: int = 0  # the newest memory when the import began

    def position(self, conversation: int, exported: int) -> int:
        """Where a message of that exported conversation stands here."""
        return self.positions.get((conversation, exported), exported)

    def is_new(self, *pks: int | None) -> bool:
        """Whether this import stored one of them. About those that were here before, the user's later word stands."""
        return any(pk and pk > self.newest_before for pk in pks)

    def memory(self, exported: int | None) -> int | None:
        return None if exported is None else self.memories.get(exported)

    def all_of(self, exported: Iterable[int]) -> list[int]:
        return [self.memories[each] for each in exported if each in self.memories]


@dataclass(frozen=True)
class Section:
    file: str
    shape: type[Serializer]
    export: Callable[[User], Iterable[Record]]
    # Given a batch of lines, inside a transaction that holds the workspaces' locks. A repeat must add nothing.
    restore: Callable[[Links, Sequence[Record]], None]


registered: dict[str, Section] = {}


def register(section: Section) -> None:
    registered[section.file] = section
