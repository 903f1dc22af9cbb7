"""A conversation is a tree: an edit, a regenerate or a stale tab starts a branch, and deletes nothing.

Positions are only ever appended. Each follows the one before it, except where `Conversation.forks` names another.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

from django.db.models import BooleanField, F, Func, Q, QuerySet, Value

from memories.models import Conversation, Memory

ROOT = -1  # the parent of a conversation's first message


@dataclass(frozen=True)
class Branch:
    """The positions from a conversation's start to one of its ends."""

    ranges: tuple[range, ...]

    def __contains__(self, position: int) -> bool:
        return any(position in each for each in self.ranges)

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self.ranges)

    def __reversed__(self) -> Iterator[int]:
        return chain.from_iterable(map(reversed, reversed(self.ranges)))

    @property
    def end(self) -> int:
        return self.ranges[-1][-1] if self.ranges else ROOT

    def holds(self, field: str = "position") -> Q:
        ranges = Value("{" + ",".join(f"[{each.start},{each.stop})" for each in self.ranges) + "}")
        template = "%(expressions)s::int4multirange"
        return Q(Func(F(field), ranges, template=template, arg_joiner=" <@ ", output_field=BooleanField()))


@dataclass(frozen=True)
class Tree:
    forks: dict[int, int]  # in order of position
    size: int
    head: int

    @classmethod
    def of(cls, conversation: Conversation) -> Self:
        forks = dict(sorted((int(start), parent) for start, parent in conversation.forks.items()))
        size, head = conversation.next_position, conversation.head
        return cls(forks, size, size - 1 if head is None else head)

    @property
    def shown(self) -> Branch:
        return self.ending_at(self.head)

    def parent(self, position: int) -> int:
        return self.forks.get(position, position - 1)

    def children(self, position: int) -> list[int]:
        """The alternative next messages, oldest first."""
        following = position + 1
        straight_on = [following] if following < self.size and following not in self.forks else []
        return [*straight_on, *(start for start, parent in self.forks.items() if parent == position)]

    def ending_at(self, position: int) -> Branch:
        starts, ranges = [0, *self.forks], []
        while position > ROOT:
            start = starts[bisect_right(starts, position) - 1]
            ranges.append(range(start, position + 1))
            position = self.parent(start)
        return Branch(tuple(reversed(ranges)))

    def branches(self) -> list[Branch]:
        """Oldest first. A branch that is only a prefix of a later one is left out."""
        ends = (start - 1 for start in (*self.forks, self.size))
        continued = set(self.forks.values())
        return [self.ending_at(end) for end in ends if end not in continued]

    def through(self, position: int) -> Branch:
        """The shown branch if it contains the position, and otherwise the newest branch that does."""
        if position in (shown := self.shown) or not 0 <= position < self.size:
            return shown
        below = {position}
        for later in range(position + 1, self.size):
            if self.parent(later) in below:
                below.add(later)
        return self.ending_at(max(below))


def shown_messages(conversation: Conversation) -> QuerySet[Memory]:
    return conversation.messages.filter(Tree.of(conversation).shown.holds()).order_by("position")


def append_after(conversation: Conversation, parent: int) -> None:
    """Makes the next position follow `parent`, and shows that branch. The caller holds the lock, and saves."""
    if parent != conversation.next_position - 1:
        conversation.forks = conversation.forks | {str(conversation.next_position): parent}
    conversation.head = None
