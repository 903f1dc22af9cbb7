"""The router: decides what a message needs, for chat, the protocol and evaluation alike.

It tries the conversation first (a confirmation, a choice), then the strict grammars, and then the classifier.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from inference.tokens import truncate_middle
from kos.tools.ranking import split_steps
from kos.tools.types import Call, ToolInfo
from memories.deletion.selection import has_match
from memories.statements import tagger
from nlp.question_words import spelled_out
from routing import classifier, tools
from routing.clarification import has_notes_on
from routing.classifier import ROUTES, Probabilities
from routing.context.needs import Need
from routing.domains import domains_of
from routing.features import names_a_tool, names_the_web
from routing.grammar import MAX_MESSAGE_LENGTH, Lookup, dialogue, read_lookup, split_workspace
from routing.grammar.clauses import clauses, has_question_mark, is_request, sentences
from routing.grammar.commands import loose, read_commands
from routing.grammar.forget import read_possible_subject
from routing.grammar.inversion import is_yes_or_no_question, says_what_i_can
from routing.grammar.loose_orders import read_loose_fact, read_loose_forgetting
from routing.grammar.orders import Order, read_order
from routing.grammar.searches import IS_A_SEARCH, is_search, list_operation
from routing.grammar.subjects import is_own, read_subject
from routing.grammar.ticks import answers_a_preview
from routing.grammar.words import pattern
from routing.levels.recall import embed, needs_of
from routing.types import Context, PreviousTurn, RouteRequest

__all__ = ["IS_A_SEARCH", "LEVELS", "RouteDecision", "as_tool", "decide", "decide_step", "is_search", "is_statement"]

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
_FORGET_THAT = re.compile(
    r"\W*(?:(?:please|actually|oh|no|now),? )*forget (?:that|this)(?:,? please)?\W*", re.IGNORECASE
)
# "Keep in mind that it must rhyme" is worded like an order to remember, so the classifier tells them apart.
_MAY_BE_A_CONDITION = pattern(
    r".{0,30}\b(?:(?:in mind|note that|remember,|(?:remember|forget) that (?:it|this))\s|"
    r"remember (?:that )?(?:i|we) (?:want|need|asked for) (?:it|this)\s)"
)
_QUERY_EDGE = 5000  # characters at each end of a long paste by which memory is searched
_MEMORY_ROUTES = ("lookup", "recall", "synthesize")
_MAY_TELL, _POSSIBLE, LIKELY, _SURE, _VERY_SURE = 0.03, 0.25, 0.5, 0.7, 0.9
_SURELY_TELLS = 0.8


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


def decide(context: Context, request: RouteRequest) -> RouteDecision:
    if request.memory_only:
        return _for_memory(context, request)
    decision = _by_previous_turn(context, request) or _in_conversation(context, request)
    calls = tools.commands_to_run(request, decision.calls)
    decision = replace(decision, query=truncate_middle(decision.query, _QUERY_EDGE), calls=calls)
    is_standalone = decision.query and not (decision.is_follow_up or decision.is_about_this_chat)
    if decision.route in _MEMORY_ROUTES and is_standalone and not decision.lookup:
        return replace(decision, lookup=_parse(context, request.message))  # an uncertain one may still find something
    return decision


def decide_step(context: Context, query: str) -> RouteDecision:
    """For one step of `reason`: a count or a list, or else all that bears on the query."""
    lookup = _parse(context, query)
    if lookup and lookup.operation in ("count", "exists", "list"):
        # Uncertain, because the model may have written the query, and made up a workspace.
        return _certain("synthesize", query=query, lookup=replace(lookup, is_certain=False))
    return _certain("synthesize", query=query)


def _by_previous_turn(context: Context, request: RouteRequest) -> RouteDecision | None:
    """For a message that answers the previous reply's question, or takes back the previous message."""
    message, previous, earlier = request.message, request.previous, request.earlier
    if previous and previous.waiting and (answer := _confirmation(request, previous)):
        return answer
    # Alone, "forget that" may mean "never mind". After a fact it most likely does not, and it is confirmed anyway.
    if previous and earlier and _FORGET_THAT.fullmatch(message[:100]) and not request.continues:
        follows_a_fact = previous.route in ("remember", "recall") and previous.has_sources
        if follows_a_fact or dialogue.is_statement(earlier[-1]) or is_statement(context, earlier[-1]):
            order = Order("forget", refers_back=True)
            return RouteDecision("forget", 1.0, "It takes back what was just said.", order=order)
    if previous and previous.route == "tool" and (calls := tools.follows_a_command(context, request)):
        return _running(calls, query=message)
    if earlier and (side := dialogue.chosen_side(message)):
        unclear = _by_message(context, RouteRequest(earlier[-1]))
        if unclear.route == "clarify":
            route, query = ("synthesize", unclear.topic) if side == "notes" else ("direct", "")
            return RouteDecision(route, 1.0, "It says which was meant.", query)
    return None


def _confirmation(request: RouteRequest, previous: PreviousTurn) -> RouteDecision | None:
    message, is_by_a_person = request.message, not (request.is_for_a_program or request.continues)
    forgetting = RouteDecision("forget", 1.0, "It answers the question whether to forget.")
    if previous.route == "forget":
        return forgetting if not request.continues and answers_a_preview(message) else None
    if is_by_a_person and (dialogue.is_yes(message) or dialogue.is_no(message)):
        confirmed = previous.waiting if dialogue.is_yes(message) else ()
        explanation = "It answers the question whether to go ahead."
        return RouteDecision("tool", 1.0, explanation, confirmed=confirmed, is_declined=not confirmed)
    return forgetting if is_by_a_person and previous.previews_forgetting and answers_a_preview(message) else None


def _in_conversation(context: Context, request: RouteRequest) -> RouteDecision:
    message, previous = request.message, request.previous
    if dialogue.is_small_talk(message) or not message:
        return RouteDecision("direct", 1.0, "It is small talk.")
    if calls := tools.asks_about_work(message, request.kos):
        explanation = "It asks about the work in hand."
        return RouteDecision("tool", 1.0, explanation, message, calls=calls, likely={call.name: 1 for call in calls})
    decision = _by_message(context, request)
    cannot_clarify = decision.route == "clarify" and (
        request.needs_model or request.in_scenario or request.client_tools
    )
    if cannot_clarify or (decision.order and not tools.runs_order(request, decision.order, context.scope.user)):
        decision = RouteDecision("direct", 1.0, "It goes to the model as it is.")
    if decision.order or decision.lookup or decision.route == "tool" or not request.earlier:
        return replace(decision, query=message)
    if dialogue.is_about_this_chat(message):
        return RouteDecision("synthesize", 1.0, "It is about this conversation.", message, is_about_this_chat=True)
    if not dialogue.is_follow_up(message):
        return replace(decision, query=message)
    query = dialogue.with_earlier(message, request.earlier)
    if decision.route in _MEMORY_ROUTES:
        return replace(decision, query=query, is_follow_up=True)
    before = previous.route if previous and previous.route else _classify(context, query).route
    # "She has moved since" tells something, where "I meant her sister" asks the last question again.
    asks_again = before in _MEMORY_ROUTES and (dialogue.rewords(message) or not is_statement(context, message))
    route = "recall" if asks_again else "direct"
    explanation = "It follows on from the last turn, and is searched together with it."
    return RouteDecision(route, 0.5, explanation, query, is_follow_up=True, domains=decision.domains)


def _for_memory(context: Context, request: RouteRequest) -> RouteDecision:
    """For the protocol, where only the way to answer from memory is in question."""
    query, workspace = request.message, None
    lookup = _parse(context, query)
    if lookup and not (request.needs_model and lookup.operation == "search"):  # a model gets a broader search
        return _certain(_route_of(lookup), query=query, lookup=lookup)
    if len(query) <= MAX_MESSAGE_LENGTH:
        rest, named = split_workspace(query, context.scope)
        if named and context.scope.find(named) and rest.strip(" ?.,"):  # otherwise it may mean a room with a desk
            query, workspace = rest.strip(" ,"), named
    if request.needs_model and is_search(query):
        return _certain("synthesize", query=query, workspace=workspace)
    decision = _classify(context, query)
    lookup, explanation = (None, "") if request.needs_model else list_operation(query, decision.route)
    explanation = explanation or decision.explanation
    return RouteDecision(decision.route, decision.confidence, explanation, query, lookup, workspace)


def _by_message(context: Context, request: RouteRequest) -> RouteDecision:
    """By the message alone, as if it opened the conversation."""
    message, kos = request.message, request.kos
    if tools.asks_about_a_list(context, request):
        return _certain("recall")
    decision = _by_command(context, request) or _by_wording(context, message)
    if decision.order or decision.lookup or decision.calls or dialogue.is_small_talk(message):
        return decision
    if unaided := _without_model(context, request, decision):
        return unaided
    if decision.route != "tool" and not _is_unaided(request) and (tool := tools.updates_work(message, kos)):
        decision = RouteDecision("tool", _SURE, "It reports on something that is open.", likely={tool: _SURE})
    without_tools, decision = decision, _by_outside_tools(context, message, decision, request.tools)
    if decision is without_tools and (forgetting := _by_stored_subject(context, request)):
        return forgetting
    vector = embed(context, message)
    with context.stopwatch.stage("route"):
        return replace(decision, domains=domains_of(message, vector, kos.domain, decision.route in _MEMORY_ROUTES))


def _by_stored_subject(context: Context, request: RouteRequest) -> RouteDecision | None:
    """A bare "erase Tara" is an order if something stored matches. To a client's tools it may mean a file."""
    subject = None if request.is_for_a_program or request.client_tools else read_possible_subject(request.message)
    if not subject or as_tool(context, request.message, is_parsed=True):
        return None
    is_stored = has_match(context.scope, subject, request.workspace)
    return _certain("forget", order=Order("forget", subject)) if is_stored else None


def _running(calls: Sequence[Call], **fields: Any) -> RouteDecision:
    return _certain("tool", calls=tuple(calls), likely={call.name: 1 for call in calls}, **fields)


def _by_command(context: Context, request: RouteRequest) -> RouteDecision | None:
    message = request.message
    with context.stopwatch.stage("route"):
        calls = read_commands(message, context.now) or tools.on_open_items(context, request, message)
    return _running(tools.with_last_request(calls, request)) if calls else None


def _without_model(context: Context, request: RouteRequest, decision: RouteDecision) -> RouteDecision | None:
    """For wordings about the plan that are left to a model if there is one."""
    if not _is_unaided(request):
        return None
    if reply := tools.why_not(context, request.message):
        return _certain("tool", reply=reply)
    is_for_memory = decision.route not in ("direct", "tool")
    calls = [] if is_for_memory else loose.read_without_model(request.message, context.now.date())
    if calls := calls or tools.diary_entry(context, request.message):
        return _running(calls)
    is_about_the_plan = decision.route == "tool" and decision.likely.get("daily_plan", 0) > LIKELY
    if is_about_the_plan and (calls := loose.read_showing(request.message, context.now.date())):
        return _running(calls) if request.kos.has_open_items else RouteDecision("recall", LIKELY, _REASONS["recall"])
    return None


def _is_unaided(request: RouteRequest) -> bool:
    """Whether this is a chat that no model will answer."""
    return request.conversation_id is not None and not request.has_model


def _by_wording(context: Context, message: str) -> RouteDecision:
    with context.stopwatch.stage("route"):
        order = read_order(message, context.scope, context.now)
    if order and order.action == "remember" and _is_a_condition(context, message):
        return RouteDecision("direct", _SURE, "It is a condition on the task in hand.")
    if order:
        return as_tool(context, message, is_parsed=True) or _certain(order.action, order=order)
    # Parsed without the user's workspaces first: their names may refine the arguments, but must not change the route.
    lookup = _parse(replace(context, scope=replace(context.scope, grants=())), message)
    if lookup and lookup.is_certain:
        if lookup.operation in ("list", "search") and (tool := as_tool(context, message, is_parsed=True)):
            return tool
        scoped = _parse(context, message) if context.scope.grants else None
        return _certain(_route_of(lookup), lookup=scoped if scoped and scoped.is_certain else lookup)
    if dialogue.is_small_talk(message):
        return _certain("direct")
    if subject := read_subject(message):
        return as_tool(context, message, is_parsed=True) or _by_subject(context, subject)
    return _by_classifier(context, message)


def _is_a_condition(context: Context, message: str) -> bool:
    if not _MAY_BE_A_CONDITION.match(message):
        return False
    chances, refers_back = probabilities(context, message), re.search(r"(?i)\b(?:this|it)\b", message)
    return chances.routes["direct"] - chances.statement > (LIKELY if refers_back else _VERY_SURE)


def probabilities(context: Context, message: str) -> Probabilities:
    message = spelled_out(message)
    vector = embed(context, message)
    with context.stopwatch.stage("route"):
        return classifier.read(message, vector)


def is_statement(context: Context, message: str) -> bool:
    """Whether the message only tells something, however briefly and in whatever language."""
    if has_question_mark(message) or dialogue.is_small_talk(message) or is_yes_or_no_question(message):
        return False
    chance, vector = probabilities(context, message).statement, embed(context, message)
    if not _MAY_TELL < chance <= LIKELY or any(
        is_request(each) for part in sentences(message) for each in clauses(part)
    ):
        return chance > LIKELY
    is_telling = needs_of(context, message).probabilities[Need.TELLING] >= _SURELY_TELLS
    return is_telling or tagger.tells_something(message, vector.encoder, vector.values)


def as_tool(context: Context, message: str, *, is_parsed: bool = False) -> RouteDecision | None:
    """A message that a grammar has parsed goes to a tool only if it names something that a tool keeps or makes."""
    if is_parsed and not names_a_tool(message):
        return None
    chances = probabilities(context, message)
    chance = chances.routes["tool"]
    return RouteDecision("tool", chance, _REASONS["tool"], likely=chances.tools) if chance > LIKELY else None


def _by_classifier(context: Context, message: str) -> RouteDecision:
    chances = probabilities(context, message)
    with context.stopwatch.stage("route"):
        order = None
        if (chance := chances.routes.get("forget", 0)) > _SURE:
            order = read_loose_forgetting(message, context.scope, context.now, is_sure=chance > _VERY_SURE)
        elif (chance := chances.routes.get("remember", 0)) > LIKELY and not is_yes_or_no_question(message):
            order = read_loose_fact(message, context.scope, is_sure=chance > _VERY_SURE)
    route = order.action if order else chances.best((*ROUTES, "tool"))
    if chances.routes[route] < _POSSIBLE:  # it sounded like an order but is none, so the runner-up is noise
        route = "direct"
    sounds_personal = route == "recall" or (route == "direct" and chances.statement > _POSSIBLE)
    if sounds_personal and is_yes_or_no_question(message):  # never sure: "can hens eat rice" is for the model
        return RouteDecision("recall", LIKELY, _REASONS["recall"])
    if route in _MEMORY_ROUTES and says_what_i_can(message) and chances.statement > _MAY_TELL:
        route = "direct"
    if route in _MEMORY_ROUTES and (acting := _by_last_step(context, message)):
        return acting
    if route in _MEMORY_ROUTES and dialogue.is_statement(message) and is_statement(context, message):
        return RouteDecision("direct", LIKELY, "It tells something, and asks for nothing.")
    return RouteDecision(route, chances.routes[route], _REASONS[route], order=order, likely=chances.tools)


def _by_last_step(context: Context, message: str) -> RouteDecision | None:
    """ "Look up X, and log it on the thread" is mostly about memory, but cannot be done without a tool."""
    steps = split_steps(message) if names_a_tool(message) and not has_question_mark(message) else []
    found = as_tool(context, steps[-1]) if len(steps) > 1 else None
    return found if found and found.confidence > _VERY_SURE else None


def _by_outside_tools(
    context: Context, message: str, decision: RouteDecision, own: Sequence[ToolInfo]
) -> RouteDecision:
    """The classifier knows only the built-in tools, so the registry's ranking says whether another one fits."""
    entries = own or tools.outside_tools(context.scope.user)
    is_about_memory = decision.route not in ("direct", "tool")
    if not entries or (is_about_memory and decision.confidence > _VERY_SURE):
        return decision
    with context.stopwatch.stage("tools"):
        best = tools.fitting(message, entries, context.scope.user)
        if best is None and own and _wants_the_web(decision):
            return _by_own_web_search(context, message, decision, own)
    # "Read ticket 41" sounds a little like a lookup, and much like a call for the tracker's tool.
    if best is None or (is_about_memory and best.score < max(_SURE, decision.confidence)):
        return decision
    if decision.route == "tool":
        return replace(decision, likely={**decision.likely, best.entry.name: LIKELY})
    likely = {best.entry.name: LIKELY}
    return RouteDecision("tool", best.score, f"The tool {best.entry.name} fits it.", likely=likely)


def _wants_the_web(decision: RouteDecision) -> bool:
    return decision.route == "tool" and max(decision.likely, key=decision.likely.__getitem__) == "web_search"


def _by_own_web_search(
    context: Context, message: str, decision: RouteDecision, own: Sequence[ToolInfo]
) -> RouteDecision:
    """A question about today's news shares no word with the description of the search engine that answers it."""
    if engine := tools.search_engine_among(own, context.scope.user):
        return replace(decision, likely={engine.name: decision.confidence})
    return (
        decision if names_the_web(message) else RouteDecision("direct", LIKELY, "None of the request's tools fits it.")
    )


def _by_subject(context: Context, subject: str) -> RouteDecision:
    if is_own(subject):
        return _certain("recall")
    with context.stopwatch.stage("route"):
        is_unclear = has_notes_on(context.scope, subject)
    return _certain("clarify", topic=subject) if is_unclear else _certain("direct")


def _parse(context: Context, message: str) -> Lookup | None:
    with context.stopwatch.stage("route"):
        return read_lookup(message, context.scope, context.now)


def _classify(context: Context, message: str) -> RouteDecision:
    vector = embed(context, message)
    with context.stopwatch.stage("route"):
        chances = classifier.read(message, vector).of_read_only_routes()
    route = max(chances, key=chances.__getitem__)
    return RouteDecision(route, chances[route], _REASONS[route])


def _route_of(lookup: Lookup) -> str:
    return _ROUTE_OF_OPERATION.get(lookup.operation, "lookup")


def _certain(route: str, **fields: Any) -> RouteDecision:
    return RouteDecision(route, 1.0, _REASONS[route], **fields)
