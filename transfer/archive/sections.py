"""Extra files of the export. Each app registers its own in `AppConfig.ready()`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from rest_framework.serializers import Serializer

from accounts.models import User
from transfer.archive.records import Record


@dataclass(frozen=True)
class Links:
    """Maps exported ids to the user's rows here. A missing id was forgotten, or belonged to someone else."""

    user: User
    read: Callable[[Record], bytes]  # the file that a `MemberRecord` describes
    workspaces: dict[str, int] = field(default_factory=dict)
    memories: dict[int, int] = field(default_factory=dict)
    conversations: dict[int, int] = field(default_factory=dict)
    positions: dict[tuple[int, int], int] = field(default_factory=dict)  # only of messages that had to move
    newest_before: int = 0  # the newest memory when the import began
    with_forgotten: bool = False

    def position(self, conversation: int, exported: int) -> int:
        """The position here of a message in that exported conversation."""
        return self.positions.get((conversation, exported), exported)

    def is_new(self, *pks: int | None) -> bool:
        """Whether this import stored any of them. If not, the user's choices here take precedence."""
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
    # Called with a batch of lines, in a transaction that holds the workspaces' locks. It must be idempotent.
    restore: Callable[[Links, Sequence[Record]], None]
    # If its lines are `MemberRecord`s: the name and bytes of each file that they describe.
    members: Callable[[User], Iterable[tuple[str, bytes]]] | None = None


registered: dict[str, Section] = {}


def register(section: Section) -> None:
    registered[section.file] = section
