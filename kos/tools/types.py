"""What a tool is, what it is given, and what it returns."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from accounts.access import Scope
from accounts.audience import Audience
from memories.retrieval.pipeline import Hit

Arguments = Mapping[str, Any]
MCP = "mcp:"  # an MCP server's service is this prefix and the server's name


@dataclass(frozen=True)
class Caller:
    """On whose behalf a tool runs."""

    audience: Audience
    workspace: str | None = None  # where new things are stored
    may_write: bool = True  # false in a private chat
    question: int | None = None  # the id of the chat message that caused the call
    query: str = ""  # that message's text, from which ranking learns
    in_view: Sequence[Hit] = ()  # the memories that a model had read when it wrote the arguments
    by_model: bool = False
    strategy: str = "default"  # the retrieval strategy, which an experiment may change
    background: Sequence[str] = ()  # other private text that a model had read: the profile, the plan, tools' results
    over_mcp: bool = False  # a model holds the key, so the key cannot confirm a call
    # The user's own "remember" or "forget". Chat builds the arguments, so they are not checked against the schema,
    # and the tool runs even if it is switched off.
    by_order: bool = False
    confirmed_call: int | None = None  # the id of the ToolCall being run, if the user has confirmed it

    @property
    def scope(self) -> Scope:
        """All that the call may read."""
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
    text: str  # Markdown, for a model or, where there is none, for the user
    data: Mapping[str, Any] = field(default_factory=dict)  # the same as JSON, for programs
    sources: Sequence[Hit] = ()  # every memory and page that the text shows
    changes: Sequence[Change] = ()
    images: Sequence[str] = ()  # paths on this server
    degraded: bool = False  # the tool used a fallback, and `text` says so


@dataclass(frozen=True)
class Confirmation:
    """What the user is shown when a call must wait for their yes."""

    text: str  # completes "This would": replace the text of the page “Pricing”
    arguments: Arguments  # with names resolved to ids, so that a yes does exactly what was shown
    sources: Sequence[Hit] = ()
    data: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class WriteTarget:
    """The workspace that a call would write to, and what to ask if other people can read that workspace."""

    workspace: str | None  # its name, which may be new. None: the caller's default
    confirmation: Confirmation


class ToolError(Exception):
    """The call cannot be done as it was asked. The message tells the user why."""


class BadArguments(ToolError):
    pass


class ServiceDown(ToolError):
    """The service is at fault, not the call. This counts towards the breaker, and a read is retried."""


class Busy(ServiceDown):
    """The call waited too long for its turn or for a lock. The service works, so no breaker counts this."""


@dataclass(frozen=True)
class ToolSpec:
    """A tool's declaration and code."""

    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema
    service: str  # tools of one service share a breaker: memory, wiki, work, images, web or mcp:SERVER
    # A plain function runs in a thread, and may query the database. A Confirmation makes the call wait again.
    run: Callable[[Caller, Arguments], Result | Confirmation | Awaitable[Result]]
    only_reads: bool | Callable[[Arguments], bool] = False
    confirmation: Callable[[Caller, Arguments], Confirmation | None] | None = None  # for calls that need a yes
    writes_to: Callable[[Caller, Arguments], WriteTarget | None] | None = None  # for calls that change a workspace
    is_personal: bool = False  # it works on what belongs to no workspace: the plan or the focus
    reveals_nothing: Callable[[Arguments], bool] | None = None  # a personal call whose result repeats its arguments
    review_url: Callable[[Arguments], str] | None = None  # its own page for a waiting call
    setup_hint: Callable[[], str] = str  # how to set the tool up; empty if it is ready
    is_cached: bool = False  # its results may be reused until the next write
    logs_arguments: bool = True
    seconds: float = 0  # its timeout, if that is longer than RECOLLECT_TOOL_TIMEOUT
    examples: Sequence[str] = ()  # typical requests, for ranking


@dataclass(frozen=True)
class ToolInfo:
    """A tool as the registry lists it."""

    name: str  # valid as an OpenAI function name
    description: str
    parameters: Mapping[str, Any]
    service: str
    available: bool = True
    reason: str = ""  # why it is not available, and what to do about that
    domains: Sequence[str] = ()
    latency_ms: float | None = None  # the median of its last calls
    enabled: bool = True
    only_reads: bool = False  # whatever its arguments
    may_ask: bool = False  # some or all of its calls wait for the user's yes

    def as_function(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": dict(self.parameters)}
        return {"type": "function", "function": function}


@dataclass(frozen=True)
class RankedTool:
    entry: ToolInfo
    score: float


@dataclass(frozen=True)
class Outcome:
    """How a call ended. For a failure, the result's text says what happened."""

    call: Call
    status: Literal["done", "failed", "waiting"]
    result: Result
    service: str = ""
    is_down: bool = False  # the service failed, or its breaker is open
    is_invalid: bool = False  # the arguments do not fit the schema, so nothing ran
    cached: bool = False
    latency_ms: float = 0
    id: int | None = None  # of its ToolCall row
