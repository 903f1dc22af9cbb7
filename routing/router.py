"""The router: decides what a message needs, for chat, the protocol and evaluation alike.

It tries the conversation first (a confirmation, a choice), then the strict grammars, and then the classifier.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from inference.tokens import truncate_middle
from kos.tools.types import ToolInfo
from memories.deletion.selection import has_match
from routing import tools
from routing.decision import (
    LIKELY,
    MEMORY_ROUTES,
    REASONS,
    SURE,
    VERY_SURE,
    RouteDecision,
    certain,
    running,
)
from routing.domains import domains_of
from routing.features import names_the_web
from routing.grammar import MAX_MESSAGE_LENGTH, dialogue, split_workspace
from routing.grammar.commands import loose, read_commands
from routing.grammar.forget import read_possible_subject
from routing.grammar.orders import Order
from routing.grammar.searches import is_search, list_operation
from routing.grammar.ticks import answers_a_preview
from routing.levels.recall import embed
from routing.types import Context, PreviousTurn, RouteRequest
from routing.wording import as_tool, by_wording, classify, is_statement, parse, route_of

_FORGET_THAT = re.compile(
    r"\W*(?:(?:please|actually|oh|no|now),? )*forget (?:that|this)(?:,? please)?\W*", re.IGNORECASE
)
_QUERY_EDGE = 5000  # characters at each end of a long paste by which memory is searched


def decide(context: Context, request: RouteRequest) -> RouteDecision:
    if request.memory_only:
        return _for_memory(context, request)
    decision = _by_previous_turn(context, request) or _in_conversation(context, request)
    calls = tools.commands_to_run(request, decision.calls)
    decision = replace(decision, query=truncate_middle(decision.query, _QUERY_EDGE), calls=calls)
    is_standalone = decision.query and not (decision.is_follow_up or decision.is_about_this_chat)
    if decision.route in MEMORY_ROUTES and is_standalone and not decision.lookup:
        return replace(decision, lookup=parse(context, request.message))  # an uncertain one may still find something
    return decision


def decide_step(context: Context, query: str) -> RouteDecision:
    """For one step of `reason`: a count or a list, or else all that bears on the query."""
    lookup = parse(context, query)
    if lookup and lookup.operation in ("count", "exists", "list"):
        # Uncertain, because the model may have written the query, and made up a workspace.
        return certain("synthesize", query=query, lookup=replace(lookup, is_certain=False))
    return certain("synthesize", query=query)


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
        return running(calls, query=message)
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
    if decision.route in MEMORY_ROUTES:
        return replace(decision, query=query, is_follow_up=True)
    before = previous.route if previous and previous.route else classify(context, query).route
    # "She has moved since" tells something, where "I meant her sister" asks the last question again.
    asks_again = before in MEMORY_ROUTES and (dialogue.rewords(message) or not is_statement(context, message))
    route = "recall" if asks_again else "direct"
    explanation = "It follows on from the last turn, and is searched together with it."
    return RouteDecision(route, 0.5, explanation, query, is_follow_up=True, domains=decision.domains)


def _for_memory(context: Context, request: RouteRequest) -> RouteDecision:
    """For the protocol, where only the way to answer from memory is in question."""
    query, workspace = request.message, None
    lookup = parse(context, query)
    if lookup and not (request.needs_model and lookup.operation == "search"):  # a model gets a broader search
        return certain(route_of(lookup), query=query, lookup=lookup)
    if len(query) <= MAX_MESSAGE_LENGTH:
        rest, named = split_workspace(query, context.scope)
        if named and context.scope.find(named) and rest.strip(" ?.,"):  # otherwise it may mean a room with a desk
            query, workspace = rest.strip(" ,"), named
    if request.needs_model and is_search(query):
        return certain("synthesize", query=query, workspace=workspace)
    decision = classify(context, query)
    lookup, explanation = (None, "") if request.needs_model else list_operation(query, decision.route)
    explanation = explanation or decision.explanation
    return RouteDecision(decision.route, decision.confidence, explanation, query, lookup, workspace)


def _by_message(context: Context, request: RouteRequest) -> RouteDecision:
    """By the message alone, as if it opened the conversation."""
    message, kos = request.message, request.kos
    if tools.asks_about_a_list(context, request):
        return certain("recall")
    decision = _by_command(context, request) or by_wording(context, message)
    if decision.order or decision.lookup or decision.calls or dialogue.is_small_talk(message):
        return decision
    if unaided := _without_model(context, request, decision):
        return unaided
    if decision.route != "tool" and not _is_unaided(request) and (tool := tools.updates_work(message, kos)):
        decision = RouteDecision("tool", SURE, "It reports on something that is open.", likely={tool: SURE})
    without_tools, decision = decision, _by_outside_tools(context, message, decision, request.tools)
    if decision is without_tools and (forgetting := _by_stored_subject(context, request)):
        return forgetting
    vector = embed(context, message)
    with context.stopwatch.stage("route"):
        return replace(decision, domains=domains_of(message, vector, kos.domain, decision.route in MEMORY_ROUTES))


def _by_stored_subject(context: Context, request: RouteRequest) -> RouteDecision | None:
    """A bare "erase Tara" is an order if something stored matches. To a client's tools it may mean a file."""
    subject = None if request.is_for_a_program or request.client_tools else read_possible_subject(request.message)
    if not subject or as_tool(context, request.message, is_parsed=True):
        return None
    is_stored = has_match(context.scope, subject, request.workspace)
    return certain("forget", order=Order("forget", subject)) if is_stored else None


def _by_command(context: Context, request: RouteRequest) -> RouteDecision | None:
    message = request.message
    with context.stopwatch.stage("route"):
        calls = read_commands(message, context.now) or tools.on_open_items(context, request, message)
    return running(tools.with_last_request(calls, request)) if calls else None


def _without_model(context: Context, request: RouteRequest, decision: RouteDecision) -> RouteDecision | None:
    """For wordings about the plan that are left to a model if there is one."""
    if not _is_unaided(request):
        return None
    if reply := tools.why_not(context, request.message):
        return certain("tool", reply=reply)
    is_for_memory = decision.route not in ("direct", "tool")
    calls = [] if is_for_memory else loose.read_without_model(request.message, context.now.date())
    if calls := calls or tools.diary_entry(context, request.message):
        return running(calls)
    is_about_the_plan = decision.route == "tool" and decision.likely.get("daily_plan", 0) > LIKELY
    if is_about_the_plan and (calls := loose.read_showing(request.message, context.now.date())):
        return running(calls) if request.kos.has_open_items else RouteDecision("recall", LIKELY, REASONS["recall"])
    return None


def _is_unaided(request: RouteRequest) -> bool:
    """Whether this is a chat that no model will answer."""
    return request.conversation_id is not None and not request.has_model


def _by_outside_tools(
    context: Context, message: str, decision: RouteDecision, own: Sequence[ToolInfo]
) -> RouteDecision:
    """The classifier knows only the built-in tools, so the registry's ranking says whether another one fits."""
    entries = own or tools.outside_tools(context.scope.user)
    is_about_memory = decision.route not in ("direct", "tool")
    if not entries or (is_about_memory and decision.confidence > VERY_SURE):
        return decision
    with context.stopwatch.stage("tools"):
        best = tools.fitting(message, entries, context.scope.user)
        if best is None and own and _wants_the_web(decision):
            return _by_own_web_search(context, message, decision, own)
    # "Read ticket 41" sounds a little like a lookup, and much like a call for the tracker's tool.
    if best is None or (is_about_memory and best.score < max(SURE, decision.confidence)):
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
