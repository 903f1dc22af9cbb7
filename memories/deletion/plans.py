"""A plan is all that one deletion changes. The preview shows it, and the deletion applies it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from django.utils.text import Truncator

from accounts.models import User
from memories.deletion.clauses import Cut
from memories.deletion.leaks import DeletionSet


class Kind(StrEnum):
    PLAN_ITEM = "plan_item"
    SAVED_REQUEST = "saved_request"
    THREAD = "thread"
    THREAD_TITLE = "thread_title"
    THREAD_DESCRIPTION = "thread_description"
    THREAD_NOTE = "thread_note"
    FOCUS = "focus"
    IMAGE = "image"
    FILE = "file"
    CHAT = "chat"
    CHAT_TITLE = "chat_title"
    CURRENT_AGAIN = "current_again"


@dataclass(frozen=True)
class Effect:
    """A change to something that is not one of the deleted memories."""

    kind: Kind
    pk: int
    public_id: str
    text: str  # a sentence for the user
    workspace_id: int | None = None  # whose readers may see that sentence
    user_id: int | None = None  # or else the one user who may
    words: str = ""  # the removed text, used to find replies and logs that repeat it
    since: datetime | None = None  # when that text was written


@dataclass(frozen=True)
class Plan:
    chosen: DeletionSet
    memory_ids: DeletionSet  # the chosen memories, and all that is deleted with them
    record_ids: Sequence[str] = ()  # see `records`
    kept: Collection[str] = ()  # records that stay, though they came from one of the memories
    lost: Mapping[int, set[str]] = field(default_factory=dict)  # by memory: terms lost with its lines or old texts
    request: Sequence[int] = ()  # the chat messages that asked for this deletion and showed its preview
    expired: bool = False  # deleted by a retention limit, not by a user
    kept_memories: Collection[int] = ()  # those that the user unticked
    effects: Sequence[Effect] = ()
    cuts: Mapping[int, Cut] = field(default_factory=dict)  # by memory: those that stay, and lose some clauses

    @property
    def is_empty(self) -> bool:
        return not (self.chosen or self.record_ids or self.cuts)

    @property
    def touched(self) -> DeletionSet:
        """The memories that go, whole or in part."""
        return DeletionSet({*self.memory_ids, *self.cuts}) if self.cuts else self.memory_ids

    def changed(self, *kinds: Kind) -> list[int]:
        return [effect.pk for effect in self.effects if effect.kind in kinds]


@dataclass(frozen=True)
class Deletion:
    """A plan that is being applied."""

    by: User | None  # None when a retention limit deletes
    plan: Plan
    owner_ids: list[int]

    @property
    def memory_ids(self) -> DeletionSet:
        return self.plan.memory_ids


@dataclass(frozen=True)
class Edits:
    """Memories of one workspace whose text or history changes."""

    workspace_id: int
    owner_id: int
    lost: Mapping[int, set[str]]  # by memory: the terms, if any, that must not remain anywhere

    @property
    def terms(self) -> set[str]:
        return set().union(*self.lost.values())

    @property
    def losing(self) -> list[int]:
        """The ids of the memories that lose a term."""
        return [pk for pk, terms in self.lost.items() if terms]


def quoted(text: str) -> str:
    return f"“{Truncator(' '.join(text[:1000].split())).chars(120)}”"
