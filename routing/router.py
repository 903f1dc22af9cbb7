"""Decides what a message needs. Only `clarify` depends on what is stored."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from kos.tools import registry
from kos.tools.ranking import steps_of
from kos.tools.types import Call, Entry, Ranked
from kos.work.context import KosContext
from routing.clarification import has_notes_on
from routing.classifier import ROUTES, Chances, classifier_for
from routing.domains import domains_of
from routing.features import names_a_tool, names_the_web
from routing.grammar import Lookup, read_lookup
from routing.grammar.commands import read_commands
from routing.grammar.dialogue import is_small_talk
from routing.grammar.loose_orders import read_loose_fact, read_loose_forgetting
from routing.grammar.orders import Order, read_order
from routing.grammar.subjects import is_own, read_subject
from routing.levels.recall import embed
from routing.tools import best_tools, fitting, outside_tools, search_engine_among, updates_work
from routing.types import Context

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
_TOOL_OF_ROUTE = {
    "recall": "memory_search",
    "synthesize": "memory_search",
    "remember": "memory_save",
    "forget": "memory_forget",
}
_SEVERAL = "several"  # the classifier's name for a request of several steps
_POSSIBLE, _LIKELY, _SURE, _VERY_SURE = 0.25, 0.5, 0.7, 0.9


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
    likely: Mapping[str, float] = field(default_factory=dict, compare=False)  # the router's own chances, by tool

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


def decide(
    context: Context, message: str, kos: KosContext | None = None, *, tools: Sequence[Entry] | None = None
) -> Decision:
    """`tools` are a client's own, which then stand in for the operator's."""
    decision = _by_command(context, message) or _by_wording(context, message)
    if decision.order or decision.lookup or decision.calls or is_small_talk(message):
        return decision
    if kos and decision.route != "tool" and (tool := updates_work(message, kos)):
        decision = Decision("tool", _SURE, "It reports on something that is open.", likely={tool: _SURE})
    decision = _by_outside_tools(context, message, decision, tools)
    vector = embed(context, message)
    with context.stopwatch.stage("route"):
        return replace(decision, domains=domains_of(message, vector, kos.domain if kos else ""))


def commands_in(context: Context, message: str) -> tuple[Call, ...]:
    if message not in context.commands:
        with context.stopwatch.stage("route"):
            context.commands[message] = read_commands(message, context.now)
    return context.commands[message]


def _by_command(context: Context, message: str) -> Decision | None:
    calls = commands_in(context, message)
    return replace(_certainly("tool"), calls=calls, likely={call.name: 1 for call in calls}) if calls else None


def _by_wording(context: Context, message: str) -> Decision:
    with context.stopwatch.stage("route"):
        order = read_order(message, context.scope, context.now)
    if order:
        return as_tool(context, message, is_read=True) or replace(_certainly(order.action), order=order)
    # Without the user's workspaces, whose names would sway the route. They only sharpen the arguments.
    lookup = parse(replace(context, scope=replace(context.scope, grants=())), message)
    if lookup and lookup.is_certain:
        if lookup.operation in ("list", "search") and (tool := as_tool(context, message, is_read=True)):
            return tool
        sharper = parse(context, message) if context.scope.grants else None
        return replace(by_grammar(lookup), lookup=sharper if sharper and sharper.is_certain else lookup)
    if is_small_talk(message):
        return _certainly("direct")
    if subject := read_subject(message):
        return as_tool(context, message, is_read=True) or _by_subject(context, subject)
    return _by_classifier(context, message)


def _chances(context: Context, message: str) -> Chances:
    vector = embed(context, message)
    with context.stopwatch.stage("route"):
        return classifier_for(vector.encoder).read(message, vector.values)


def as_tool(context: Context, message: str, *, is_read: bool = False) -> Decision | None:
    """What a grammar has read already is a tool's only if it also names something that a tool keeps or makes."""
    if is_read and not names_a_tool(message):
        return None
    chances = _chances(context, message)
    chance = chances.routes["tool"]
    return Decision("tool", chance, _REASONS["tool"], likely=chances.tools) if chance > _LIKELY else None


def _by_classifier(context: Context, message: str) -> Decision:
    chances = _chances(context, message)
    with context.stopwatch.stage("route"):
        order = None
        if (chance := chances.routes.get("forget", 0)) > _SURE:
            order = read_loose_forgetting(message, context.scope, context.now, is_sure=chance > _VERY_SURE)
        elif (chance := chances.routes.get("remember", 0)) > _LIKELY:
            order = read_loose_fact(message, context.scope, is_sure=chance > _VERY_SURE)
    route = order.action if order else chances.best((*ROUTES, "tool"))
    if chances.routes[route] < _POSSIBLE:  # it sounded like an order and is none, so what comes next is noise
        route = "direct"
    return Decision(route, chances.routes[route], _REASONS[route], order, likely=chances.tools)


def _by_outside_tools(context: Context, message: str, decision: Decision, own: Sequence[Entry] | None) -> Decision:
    """The classifier has never seen them, so the registry's ranking says whether one fits."""
    entries = own or outside_tools(context.scope.user)
    is_about_memory = decision.route not in ("direct", "tool")
    if not entries or (is_about_memory and decision.confidence > _VERY_SURE):
        return decision
    with context.stopwatch.stage("tools"):
        best = fitting(message, entries, context.scope.user)
        if best is None and own and _wants_the_web(decision):
            return _by_own_web_search(context, message, decision, own)
    # "Read ticket 41" sounds a little like a lookup, and much like a call for the tracker's tool.
    if best is None or (is_about_memory and best.score < max(_SURE, decision.confidence)):
        return decision
    if decision.route == "tool":
        return replace(decision, likely={**decision.likely, best.entry.name: _LIKELY})
    likely = {best.entry.name: _LIKELY}
    return Decision("tool", best.score, f"The tool {best.entry.name} fits it.", likely=likely)


def _wants_the_web(decision: Decision) -> bool:
    return decision.route == "tool" and max(decision.likely, key=decision.likely.__getitem__) == "web_search"


def _by_own_web_search(context: Context, message: str, decision: Decision, own: Sequence[Entry]) -> Decision:
    """A question about today's news shares no word with the description of the search engine that answers it."""
    if engine := search_engine_among(own, context.scope.user):
        return replace(decision, likely={engine.name: decision.confidence})
    return decision if names_the_web(message) else Decision("direct", _LIKELY, "None of the request's tools fits it.")


def tools_for(context: Context, message: str, decision: Decision, own: Sequence[Entry] = ()) -> list[Ranked]:
    """Best first: of a client's own tools if it has any, and else of the registry's."""
    user = context.scope.user
    if own:
        return best_tools(message, own, user, decision.likely)
    implied = _TOOL_OF_ROUTE.get(decision.route)
    likely = {**decision.likely, implied: decision.confidence} if implied else decision.likely
    if decision.route == "tool" and likely.get(_SEVERAL, 0) > _LIKELY:
        likely = _by_steps(context, message, likely)
    return best_tools(message, registry.for_classification(user), user, likely)


def _by_steps(context: Context, message: str, likely: Mapping[str, float]) -> dict[str, float]:
    """Each tool's best chance for any one step."""
    best = dict(likely)
    for step in steps_of(message):
        chances = _chances(context, step)
        implied = [(tool, chances.routes.get(route, 0)) for route, tool in _TOOL_OF_ROUTE.items()]
        for tool, chance in [*chances.tools.items(), *implied]:
            best[tool] = max(best.get(tool, 0), chance)
    return best


def _by_subject(context: Context, subject: str) -> Decision:
    if is_own(subject):
        return _certainly("recall")
    with context.stopwatch.stage("route"):
        is_unclear = has_notes_on(context.scope, subject)
    return replace(_certainly("clarify"), topic=subject) if is_unclear else _certainly("direct")


def _certainly(route: str) -> Decision:
    return Decision(route, 1.0, _REASONS[route])
