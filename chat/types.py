"""A chat request as the API hands it to the pipeline, and the turn that is opened for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from accounts.access import Scope
from accounts.audience import Audience
from accounts.confinement import confined_to
from accounts.models import User
from chat.agents import definitions
from chat.models import Turn
from chat.versions import Replaced
from inference.llm.configuration import Endpoint
from kos.effects.redo import Undone
from kos.tools.ranking import entries_from
from kos.work.context import KosContext
from memories.models import Memory
from memories.profile.selectors import Fact
from routing.policy import Policy
from routing.types import Context, PreviousTurn, RouteRequest

Message = dict[str, Any]  # as a model server takes it
SCENARIOS = tuple(definitions.SCENARIOS)


@dataclass(frozen=True)
class Exchange:
    """An earlier user message, and all that followed it up to the next one."""

    asked: str
    answered: str = ""
    messages: Sequence[Message] = ()  # as the client sent them, with any images and tool calls
    memories: Sequence[Memory] = ()  # if it was read from the store

    def as_messages(self) -> list[Message]:
        said = (("user", self.asked), ("assistant", self.answered))
        return list(self.messages) or [{"role": role, "content": text} for role, text in said if text]


@dataclass(frozen=True)
class ChatRequest:
    user: User
    message: str  # the user's own words, which are what is stored
    conversation_id: str | None = None
    workspace: str | None = None
    replace: str | None = None  # a message of the user's, of which this is a new version
    after: int | None = None  # the position that it follows, if not the end of the branch last shown
    scenario: str | None = None
    reads: bool = True
    writes: bool = True
    write_answer: bool = False  # the model is to answer, even if a quote would do
    # The rest is for clients that keep the conversation themselves.
    history: Sequence[Exchange] | None = None
    external_id: str | None = None
    sends_history: bool = False  # the client always resends it, so a lone message is the first of its chat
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
    def has_attachments(self) -> bool:
        """The message came with more than the user's words: an image, a file, or a client's search results."""
        return bool(self.messages) and self.messages[0]["content"] != self.message

    @property
    def offers_tools(self) -> bool:
        """The client brings functions, and leaves it to the model whether to call one. Chat apps always do."""
        tools, choice = self.options.get("tools", ()), self.options.get("tool_choice", "auto")
        are_functions = all(tool.get("type", "function") == "function" for tool in tools)
        return bool(tools) and are_functions and choice in ("auto", "none")

    @property
    def is_for_a_program(self) -> bool:
        """Nothing but the model's own output will do."""
        if not self.reads or "response_format" in self.options:
            return True
        if self.offers_tools:
            return self.continues and self.messages[-1]["role"] == "assistant"  # a reply that is to be continued
        return self.continues or "tools" in self.options

    @property
    def manages_context(self) -> bool:
        """The client decides what the model needs, so its history is sent whole."""
        return self.is_for_a_program or self.offers_tools


@dataclass(frozen=True)
class TurnContext:
    request: ChatRequest
    scope: Scope  # all that the user may read
    audience: Audience  # the part of it that this turn may read
    endpoints: Sequence[Endpoint]  # empty if no model is connected
    history: Sequence[Exchange] = ()  # of a stored conversation, only the latest exchanges
    turn: Turn | None = None  # None if nothing is stored
    previous: Turn | None = None
    summary: str = ""
    is_searchable: bool = False  # the history is in the index
    replaced: Replaced | None = None  # by an edit or a regenerate
    is_overlapping: bool = False  # the replaced turn is still running
    undone: Undone = field(default_factory=Undone)  # what the replaced turn's tools had done
    anchors: Sequence[Fact] = ()
    kos: KosContext = field(default_factory=KosContext)
    is_indexing: bool = False  # search cannot yet find all that is stored

    def routing_context(self, policy: Policy, **fields: Any) -> Context:
        return Context(self.audience.scope, policy=policy.for_models(self.endpoints), audience=self.audience, **fields)

    @property
    def client_tools(self) -> Sequence[Message]:
        """Those that the model is offered beside Recollect's own."""
        request = self.request
        is_usable = self.endpoints and request.offers_tools and not request.is_for_a_program
        return request.options["tools"] if is_usable else ()

    @property
    def needs_model(self) -> bool:
        """No quote can stand for the model's answer."""
        request = self.request
        return request.is_for_a_program or request.continues or bool(request.has_attachments and self.endpoints)

    @property
    def route_request(self) -> RouteRequest:
        request = self.request
        wants_writing = request.system or request.write_answer or request.user.always_write_answers
        return RouteRequest(
            request.message,
            earlier=[exchange.asked for exchange in self.history],
            previous=_as_previous(self.previous) if self.previous else None,
            kos=self.kos,
            anchors=self.anchors,
            workspace=self.audience.workspace,
            conversation_id=self.turn.conversation_id if self.turn else None,
            has_model=bool(self.endpoints),
            needs_model=self.needs_model,
            client_tools=entries_from(self.client_tools),
            has_attachments=request.has_attachments,
            prefers_model=bool(request.model or (wants_writing and self.endpoints)),
            in_scenario=bool(request.scenario),
            continues=request.continues,
            is_for_a_program=request.is_for_a_program,
            is_private=not request.writes,
        )


def _as_previous(turn: Turn) -> PreviousTurn:
    is_settled = turn.question_id is None  # accepting a preview on its web page deletes the request
    waiting = () if turn.route == "forget" and is_settled else turn.waiting
    names = [each.get("name") for each in turn.activity if each.get("status") == "waiting"]
    previews_forgetting = len(waiting) == 1 and "memory_forget" in names and not is_settled
    return PreviousTurn(turn.route, bool(turn.sources), waiting, previews_forgetting)


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p["text"] for p in content if p["type"] == "text")


def is_from_user(message: Message) -> bool:
    return bool(message["role"] == "user")


def exchanges_of(
    messages: Sequence[Message],
    own_words: Callable[[str], str] = str,
    opens_a_turn: Callable[[Message], bool] = is_from_user,
) -> list[Exchange]:
    groups: list[list[Message]] = []
    for message in messages:
        if opens_a_turn(message) or not groups:
            groups.append([])
        groups[-1].append(message)
    return [
        Exchange(
            own_words(text_of(group[0])) if opens_a_turn(group[0]) else "",
            next((text_of(each) for each in reversed(group) if each["role"] == "assistant"), ""),
            group,
        )
        for group in groups
    ]
