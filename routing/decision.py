"""What the router decides about a message."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kos.tools.types import Call
from routing.grammar import Lookup
from routing.grammar.orders import Order

LEVELS = {"lookup": 1, "recall": 2, "synthesize": 3, "direct": 3, "remember": 2, "forget": 2, "clarify": 1, "tool": 3}
REASONS = {
    "lookup": "It is about the store itself.",
    "recall": "It asks for something that was said or saved.",
    "synthesize": "It needs text written from several memories.",
    "direct": "It does not seem to need memory.",
    "remember": "It orders something stored.",
    "forget": "It orders something deleted.",
    "tool": "It calls for a tool.",
    "clarify": "It could mean general knowledge or the notes on that subject.",
}
MEMORY_ROUTES = ("lookup", "recall", "synthesize")
MAY_TELL, POSSIBLE, LIKELY, SURE, VERY_SURE = 0.03, 0.25, 0.5, 0.7, 0.9


@dataclass(frozen=True)
class RouteDecision:
    route: str
    confidence: float
    explanation: str
    query: str = ""  # what to search for: the message, with earlier ones if it is a follow-up; empty for no search
    lookup: Lookup | None = None  # an operation to try before searching
    workspace: str | None = None  # named in the words of a memory-only query
    topic: str = ""  # for clarify
    is_follow_up: bool = False
    is_about_this_chat: bool = False
    order: Order | None = None  # for remember and forget
    calls: tuple[Call, ...] = ()  # for a plain command, which runs without a model
    confirmed: Sequence[int] = ()  # the waiting tool calls that the message says yes to
    is_declined: bool = False  # the message says no to them
    reply: str = ""  # for an order that storing the message has carried out, or that cannot be carried out
    domains: tuple[str, ...] = ()  # best first
    likely: Mapping[str, float] = field(default_factory=dict, compare=False)  # the probability of each tool

    @property
    def is_command(self) -> bool:
        """An order to remember or forget, or an answer to a confirmation that needs neither search nor a model."""
        return self.route in ("remember", "forget") or self.is_declined

    @property
    def level(self) -> int:
        return LEVELS[self.route]


def running(calls: Sequence[Call], **fields: Any) -> RouteDecision:
    return certain("tool", calls=tuple(calls), likely={call.name: 1 for call in calls}, **fields)


def certain(route: str, **fields: Any) -> RouteDecision:
    return RouteDecision(route, 1.0, REASONS[route], **fields)
