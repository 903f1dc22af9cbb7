"""A plan is all that one deletion changes. The preview shows it, and the deletion applies it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from django.utils.text import Truncator

from memories.deletion.leaks import Doomed


class Kind(StrEnum):
    PLAN_ITEM = "plan_item"
    THREAD = "thread"
    THREAD_TITLE = "thread_title"
    THREAD_DESCRIPTION = "thread_description"
    THREAD_NOTE = "thread_note"
    FOCUS = "focus"
    IMAGE = "image"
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
    words: str = ""  # that it removes, by which replies and logs that repeat them are found
    since: datetime | None = None  # when those were written


@dataclass(frozen=True)
class Plan:
    chosen: Doomed
    memory_ids: Doomed  # those, and all that goes with them
    record_ids: Sequence[str] = ()  # see `records`
    kept: Collection[str] = ()  # records that stay, though they came from one of the memories
    lost: Mapping[int, set[str]] = field(default_factory=dict)  # by memory: terms that go with its lines or old texts
    request: Sequence[int] = ()  # the chat messages that asked for this deletion and showed its preview
    expired: bool = False  # by retention, and not on anyone's word
    effects: Sequence[Effect] = ()

    def changed(self, *kinds: Kind) -> list[int]:
        return [effect.pk for effect in self.effects if effect.kind in kinds]


def quoted(text: str) -> str:
    return f"“{Truncator(' '.join(text[:1000].split())).chars(120)}”"
