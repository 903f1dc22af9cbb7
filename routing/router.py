"""Decides what a message needs. Only `clarify` depends on what is stored."""

import re
from dataclasses import dataclass, replace

from kos.tools.shapes import Call
from kos.work.context import KosContext
from routing.answers import Context
from routing.clarifying import has_notes_on
from routing.classifier import ROUTES, classifier_for
from routing.domains import domains_of
from routing.grammar import Lookup, read_lookup
from routing.grammar.commands import read_commands
from routing.grammar.orders import Order, read_order
from routing.grammar.subjects import is_own, read_subject
from routing.grammar.talk import is_small_talk
from routing.levels.recall import embed

LEVELS = {"lookup": 1, "recall": 2, "synthesize": 3, "direct": 3, "remember": 2, "forget": 2, "clarify": 1, "tool": 3}
_REASONS = {
    "lookup": "It is about the store itself.",
    "recall": "It asks for something that was said or saved.",
    "synthesize": "It needs text written from several memories.",
    "direct": "It does not seem to need memory.",
    "remember": "It orders something stored.",
    "forget": "It orders something deleted.",
    "tool": "It calls for a tool.",
    "clarify": "It could mean general knowledge or the notes on that subject.",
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
    order: Order | None = None  # for remember and forget
    lookup: Lookup | None = None  # when the grammar read it with certainty
    topic: str = ""  # for clarify
    calls: tuple[Call, ...] = ()  # for a plain command, which runs without a model
    domains: tuple[str, ...] = ()  # best first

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
        chances = classifier_for(vector.encoder).chances(message, vector.values)
    route = max(chances, key=chances.__getitem__)
    return Decision(route, chances[route], _REASONS[route])


def by_grammar(lookup: Lookup) -> Decision:
    route = _ROUTE_OF_OPERATION.get(lookup.operation, "lookup")
    return replace(_certainly(route), lookup=lookup if lookup.is_certain else None)


def decide(context: Context, message: str, kos: KosContext | None = None) -> Decision:
    decision = _route(context, message)
    if decision.level == 1 or decision.order or decision.lookup or is_small_talk(message):
        return decision
    vector = embed(context, message)
    with context.stopwatch.stage("route"):
        return replace(decision, domains=domains_of(message, vector, kos.domain if kos else ""))


def _route(context: Context, message: str) -> Decision:
    with context.stopwatch.stage("route"):
        if calls := read_commands(message, context.now):
            return replace(_certainly("tool"), calls=calls)
        order = read_order(message, context.scope, context.now)
    if order:
        return replace(_certainly(order.action), order=order)
    # Without the user's workspaces, whose names would sway the route. They only sharpen the arguments.
    lookup = parse(replace(context, scope=replace(context.scope, grants=())), message)
    if lookup and lookup.is_certain:
        sharper = parse(context, message) if context.scope.grants else None
        return replace(by_grammar(lookup), lookup=sharper if sharper and sharper.is_certain else lookup)
    if is_small_talk(message):
        return _certainly("direct")
    subject = read_subject(message)
    if subject:
        return _by_subject(context, subject)
    vector = embed(context, message)
    chances = classifier_for(vector.encoder).read(message, vector.values)
    route = chances.best((*ROUTES, "tool"))
    return Decision(route, chances.routes[route], _REASONS[route])


def _by_subject(context: Context, subject: str) -> Decision:
    if is_own(subject):
        return _certainly("recall")
    with context.stopwatch.stage("route"):
        is_unclear = has_notes_on(context.scope, subject)
    return replace(_certainly("clarify"), topic=subject) if is_unclear else _certainly("direct")


def _certainly(route: str) -> Decision:
    return Decision(route, 1.0, _REASONS[route])
