"""What an edge hands to the handler."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from accounts.confinement import confined_to
from accounts.models import User
from chat.agents import definitions
from memories.models import Memory

Message = dict[str, Any]  # as a model server takes it
SCENARIOS = tuple(definitions.SCENARIOS)


@dataclass(frozen=True)
class Exchange:
    """An earlier message of the user's, and all that followed it up to their next."""

    asked: str
    answered: str = ""
    messages: Sequence[Message] = ()  # as the client sent them, with any images and tool calls
    memories: Sequence[Memory] = ()  # if it was read from the store

    def as_messages(self) -> list[Message]:
        said = (("user", self.asked), ("assistant", self.answered))
        return list(self.messages) or [{"role": role, "content": text} for role, text in said if text]


@dataclass(frozen=True)
class Ask:
    user: User
    message: str  # the user's own words, which are what is stored
    conversation_id: str | None = None
    workspace: str | None = None
    replace: str | None = None  # a message of the user's, of which this is a new version
    after: int | None = None  # the position that it follows, if not the end of the branch last shown
    scenario: str | None = None
    reads: bool = True
    writes: bool = True
    # The rest is for clients that keep the conversation themselves.
    history: Sequence[Exchange] | None = None
    external_id: str | None = None
    sends_history: bool = False  # the client is known to, so a message that comes alone is its chat's first
    system: str = ""
    messages: Sequence[Message] = ()  # this turn as the client sent it: the message, then any tool calls and results
    options: Mapping[str, Any] = field(default_factory=dict)  # for the model
    model: str | None = None  # other than the configured one

    def __post_init__(self) -> None:
        object.__setattr__(self, "workspace", self.workspace or confined_to(self.user))

    @property
    def continues(self) -> bool:
        """The turn began in an earlier request, and now brings tool results."""
        return len(self.messages) > 1

    @property
    def is_for_a_program(self) -> bool:
        """Nothing but the model's own output will do, and the model needs the history whole."""
        return not self.reads or self.continues or bool({"tools", "response_format"} & self.options.keys())

    @property
    def needs_model(self) -> bool:
        has_more_than_words = any(message["content"] != self.message for message in self.messages)
        return self.is_for_a_program or has_more_than_words


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p["text"] for p in content if p["type"] == "text")


def exchanges_of(messages: Sequence[Message], own_words: Callable[[str], str] = str) -> list[Exchange]:
    groups: list[list[Message]] = []
    for message in messages:
        if message["role"] == "user" or not groups:
            groups.append([])
        groups[-1].append(message)
    return [
        Exchange(
            own_words(text_of(group[0])) if group[0]["role"] == "user" else "",
            next((text_of(each) for each in reversed(group) if each["role"] == "assistant"), ""),
            group,
        )
        for group in groups
    ]
