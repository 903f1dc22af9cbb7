"""What a tool is, what it is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from accounts.access import Scope
from accounts.audience import Audience
from memories.retrieval.pipeline import Hit

Arguments = Mapping[str, Any]


@dataclass(frozen=True)
class Caller:
    """On whose behalf a tool runs."""

    audience: Audience
    workspace: str | None = None  # where new things go
    may_write: bool = True  # not in a private chat
    question: int | None = None  # the message that asked, as a memory
    query: str = ""  # that message's words, from which ranking learns
    in_view: Sequence[Hit] = ()  # what a model had read when it wrote the arguments
    by_model: bool = False
    strategy: str = "default"  # of its searches, which an experiment may change
    background: Sequence[str] = ()  # other private text that a model had read: the profile, the plan, tools' results
    over_mcp: bool = False  # so its key is a model's, and cannot confirm a call

    @property
    def scope(self) -> Scope:
        """All that it may read."""
        return self.audience.scope


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Arguments = field(default_factory=dict)


@dataclass(frozen=True)
class Change:
    """Something that a tool changed. Clients get it as a `state` event."""

    kind: Literal["thread", "plan", "page", "link", "session", "memory"]
    action: str  # in the past tense: created, added, completed
    title: str
    id: str = ""
    url: str = ""  # of the page that shows it


@dataclass(frozen=True)
class Result:
    text: str  # Markdown, fit both for a model and, where there is none, for the user
    data: Mapping[str, Any] = field(default_factory=dict)  # the same as JSON, for programs
    sources: Sequence[Hit] = ()  # every memory and page that it shows
    changes: Sequence[Change] = ()
    images: Sequence[str] = ()  # their paths on this server
    degraded: bool = False  # it fell back on something less, and `text` says so


@dataclass(frozen=True)
class Concern:
    """Why a call waits for the user's word."""

    text: str  # what it would do, to follow "This would": replace the text of the page “Pricing”
    arguments: Arguments  # pinned down, so that a yes does exactly what was shown
    sources: Sequence[Hit] = ()


@dataclass(frozen=True)
class Write:
    """Where a call would put words. From this, execution decides whether it may, and whether the user is asked."""

    workspace: str | None  # its name, which may be new. None: the caller's default
    text: str  # what and where, to follow "This would": note “Copy approved” on the thread “Beta”
    arguments: Arguments  # pinned down, as a concern's
    sources: Sequence[Hit] = ()


class ToolError(Exception):
    """The call cannot be done as it was asked. The message is for the user, and says why."""


class BadArguments(ToolError):
    pass


class ServiceDown(ToolError):
    """The service is at fault and not the call, so it counts towards the breaker, and a read may be tried again."""


@dataclass(frozen=True)
class BuiltIn:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema
    service: str  # what fails as one: memory, wiki, work, images or web
    run: Callable[[Caller, Arguments], Result | Awaitable[Result]]  # a plain function may query the database
    only_reads: bool | Callable[[Arguments], bool] = False
    concern: Callable[[Caller, Arguments], Concern | None] | None = None
    writes_to: Callable[[Caller, Arguments], Write | None] | None = None  # for any call that changes a workspace
    is_personal: bool = False  # it works on what belongs to no workspace: the plan or the focus
    is_blind: Callable[[Arguments], bool] | None = None  # a personal call whose result only repeats its arguments
    review_url: Callable[[Arguments], str] | None = None  # its own page for a waiting call, from the pinned arguments
    missing: Callable[[], str] = str  # how to set it up, or nothing if it is ready
    is_cached: bool = False  # whether what it reads may be kept until the next write
    seconds: float | None = None  # if it needs longer than RECOLLECT_TOOL_TIMEOUT
    examples: Sequence[str] = ()  # requests that it serves, for ranking


@dataclass(frozen=True)
class Entry:
    """A tool as the registry shows it."""

    name: str  # fit for OpenAI's function names
    description: str
    parameters: Mapping[str, Any]
    service: str
    available: bool = True
    reason: str = ""  # why it is not, and what to do about that
    domains: Sequence[str] = ()
    latency_ms: float | None = None  # the median of its last calls
    enabled: bool = True
    only_reads: bool = False  # whatever its arguments
    may_ask: bool = False  # some or all of its calls wait for the user's yes

    def as_function(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": dict(self.parameters)}
        return {"type": "function", "function": function}


@dataclass(frozen=True)
class Ranked:
    entry: Entry
    score: float


@dataclass(frozen=True)
class Outcome:
    """How a call ended. A failure is an outcome too, and its result's text says what happened."""

    call: Call
    status: Literal["done", "failed", "waiting"]
    result: Result
    service: str = ""
    is_down: bool = False  # the service failed, or its breaker is open
    is_invalid: bool = False  # its arguments do not fit the schema, so nothing ran
    cached: bool = False
    latency_ms: float = 0
    id: int | None = None  # of its ToolCall row
