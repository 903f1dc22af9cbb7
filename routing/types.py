"""What an operation is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self

from django.utils import timezone

from accounts.access import Scope
from inference.encoder import QueryVector
from kos.tools.types import Call
from memories.models import Memory
from memories.retrieval.pipeline import Hit, Ranking, Result
from memories.retrieval.ranker import Ranker
from memories.retrieval.stopwatch import Stopwatch
from nlp.passages import split_passages
from nlp.secrets.detector import Secret
from routing.policy import Policy

NOTHING = "I have nothing on that in memory."


@dataclass(frozen=True)
class Context:
    scope: Scope
    prefer_recent: bool = False
    policy: Policy = field(default_factory=Policy)
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    started: datetime = field(default_factory=timezone.now)
    vectors: dict[str, QueryVector] = field(default_factory=dict)  # so that a text is embedded once
    results: dict[tuple, Result] = field(default_factory=dict)  # so that level 3 does not repeat level 2's search
    ranker: Ranker | None = None  # other than the served one
    is_rehearsal: bool = False  # all goes as with a language model, but its call is only priced
    commands: dict[str, tuple[Call, ...]] = field(default_factory=dict)  # so that a text is read once
    profile: Scope | None = None  # where facts about the user may come from, if that is more than the scope
    secrets: list[Secret] = field(default_factory=list, repr=False)  # those in the store, once a chat turn needs them

    @property
    def now(self) -> datetime:
        return self.started.astimezone(self.scope.user.zone)

    def within(self, workspace: str | None) -> Self:
        return replace(self, scope=self.scope.within(workspace))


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
