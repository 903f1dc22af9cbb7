"""The inputs of the router, the planner and the levels, and the answer that they lead to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self

from django.utils import timezone

from accounts.access import Scope
from accounts.audience import Audience
from inference.encoder import QueryVector
from kos.tools.types import ToolInfo
from kos.work.context import KosContext
from memories.models import Memory
from memories.profile.selectors import Fact
from memories.retrieval.pipeline import Hit, Ranking, Result
from memories.retrieval.ranker import Ranker
from memories.retrieval.statements import Match
from memories.retrieval.stopwatch import Stopwatch
from memories.selectors import Filters
from nlp.passages import split_passages
from routing.context.needs import Needs
from routing.policy import Policy

NOTHING = "I have nothing on that in memory."


@dataclass(frozen=True)
class Context:
    """Who is asking and under which policy, with one request's timings and caches."""

    scope: Scope
    prefer_recent: bool = False
    policy: Policy = field(default_factory=Policy)
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    started: datetime = field(default_factory=timezone.now)
    vectors: dict[str, QueryVector] = field(default_factory=dict)  # so that a text is embedded once
    needs: dict[str, Needs] = field(default_factory=dict)  # and classified once
    results: dict[tuple, Result] = field(default_factory=dict)  # so that level 3 does not repeat level 2's search
    statements: dict[tuple, dict[int, list[Match]]] = field(default_factory=dict)  # of those searches' candidates
    readings: dict[tuple[str, int], float] = field(default_factory=dict)  # the cross-encoder's, by question and memory
    ranker: Ranker | None = None  # other than the served one
    is_dry_run: bool = False  # act as if a language model were connected, but only estimate its tokens
    filters: Filters | None = None  # dates to which every search is limited
    audience: Audience | None = None  # without one, threads and plans are not searched

    @property
    def profile(self) -> Scope:
        """Where facts about the user may come from."""
        return self.audience.profile if self.audience else self.scope

    @property
    def now(self) -> datetime:
        return self.started.astimezone(self.scope.user.zone)

    def within(self, workspace: str | None) -> Self:
        return replace(self, scope=self.scope.within(workspace))


@dataclass(frozen=True)
class PreviousTurn:
    route: str
    has_sources: bool = False
    waiting: Sequence[int] = ()  # tool calls that need the user's confirmation
    previews_forgetting: bool = False  # the one waiting call is to memory_forget


@dataclass(frozen=True)
class RouteRequest:
    """A message, and all that the router and the planner may know about its conversation and its client."""

    message: str
    earlier: Sequence[str] = ()  # the user's earlier messages, oldest first
    previous: PreviousTurn | None = None
    kos: KosContext = field(default_factory=KosContext)
    anchors: Sequence[Fact] = ()
    workspace: str | None = None  # the only one that the conversation may read
    conversation_id: int | None = None  # the stored conversation that the message is in
    tools: Sequence[ToolInfo] = ()  # the client's own, which replace those of the MCP servers
    client_tools: Sequence[ToolInfo] = ()  # those that a chat client offers the model, beside Recollect's own
    limit: int = 5  # memories in a list
    memory_only: bool = False  # treat it as a query for memory: never as an order, a tool call or small talk
    has_model: bool = False  # one is connected, and will write a chat reply
    needs_model: bool = False  # only a model's output will do
    prefers_model: bool = False  # a written answer is wanted rather than a quote
    has_attachments: bool = False  # so "it" and "this" may mean something that is not stored
    in_scenario: bool = False
    continues: bool = False  # the client is sending the results of its own tool calls
    is_for_a_program: bool = False  # so "yes" is no person's confirmation
    is_private: bool = False  # nothing about it may be cached


@dataclass(frozen=True)
class Cluster:
    label: str
    hits: Sequence[Hit]


@dataclass(frozen=True)
class Answer:
    operation: str
    level: int
    value: str | Hit | Sequence[Hit] | Sequence[Cluster]
    text: str
    explanation: str
    sources: Sequence[Hit] = ()
    confidence: float = 1.0
    degraded: bool = False
    tokens_used: int = 0
    extras: dict[str, Any] = field(default_factory=dict)  # fields of one operation, such as `count`
    route: str = ""
    considered: Sequence[Hit] = ()  # what a model was given, or would have been
    ranking: Ranking | None = None
    domain: str = ""
    steps: int = 0  # tool calls and delegations

    def because(self, reason: str) -> Self:
        return replace(self, explanation=f"{reason} {self.explanation}")


def as_hit(memory: Memory) -> Hit:
    """For a memory that no search found: its first passage stands for it."""
    start, end = split_passages(memory.content[:2000])[0]
    return Hit(memory, memory.content[start:end].strip())
