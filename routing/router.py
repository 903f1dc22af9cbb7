"""Decides what a message needs. The decision does not depend on what is stored."""

import re
from dataclasses import dataclass, replace

from routing.answers import Context
from routing.classifier import current_classifier
from routing.grammar import Lookup, read_lookup
from routing.levels.recall import embed

LEVELS = {"lookup": 1, "recall": 2, "synthesize": 3, "direct": 3}
_REASONS = {
    "lookup": "It is about the store itself.",
    "recall": "It asks for something that was said or saved.",
    "synthesize": "It needs text written from several memories.",
    "direct": "It does not seem to need memory.",
}
_ROUTE_OF_OPERATION = {
    "list": "recall",
    "search": "recall",
    "neighbors": "recall",
    "summarize": "synthesize",
    "explain": "synthesize",
}
_SEARCH = re.compile(
    r"\W*(?:(?:please|(?:can|could|would|may) (?:you|i)|i(?:'d like| want| need)(?: to)?)\s+)*"
    r"(?:search|look (?:for|up|through)|pull up|bring up|dig up|(?:find|show|list|see)\b(?! (?:me |out )?(?:wh|how|if))"
    r"|(?:get|give) (?:me )?(?:my|all|every)|(?:what|which) (?:notes|memories|messages)"
    r"|what do (?:i|you) have (?:on|about)"
    r"|(?:all |my |any )*(?:notes|memories|everything|anything) (?:on|about|from|mentioning|related))",
    re.IGNORECASE,
)
_ASKING = re.compile(
    r"[?？؟]|^\W*(?:wh(?:at|en|ere|y|o|om|ose|ich)s?|how|is|are|was|were|am|do|does|did|have|has|had|can|could|would"
    r"|should|will|tell|remind|give|write|draft|explain|describe|compare|summar\w+|recap|help|i)\b",
    re.IGNORECASE,
)
_MOST_KEYWORDS = 6


@dataclass(frozen=True)
class Decision:
    route: str
    confidence: float
    explanation: str

    @property
    def level(self) -> int:
        return LEVELS[self.route]


def is_search(message: str) -> bool:
    """A request for a list, or words as typed into a search box, rather than a question."""
    return bool(_SEARCH.match(message)) or (len(message.split()) <= _MOST_KEYWORDS and not _ASKING.search(message))


def parse(context: Context, message: str) -> Lookup | None:
    with context.stopwatch.stage("route"):
        return read_lookup(message, context.scope, context.now)


def classify(context: Context, message: str) -> Decision:
    vector = embed(context, message)
    with context.stopwatch.stage("route"):
        chances = current_classifier().chances(message, vector.values)
    route = max(chances, key=chances.__getitem__)
    return Decision(route, chances[route], _REASONS[route])


def by_grammar(lookup: Lookup) -> Decision:
    route = _ROUTE_OF_OPERATION.get(lookup.operation, "lookup")
    return Decision(route, 1.0, _REASONS[route])


def decide(context: Context, message: str) -> Decision:
    # Without the user's workspaces, whose names would sway the grammar.
    lookup = parse(replace(context, scope=replace(context.scope, grants=())), message)
    return by_grammar(lookup) if lookup and lookup.is_certain else classify(context, message)
