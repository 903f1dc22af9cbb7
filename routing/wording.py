"""What a message calls for by its wording alone: by the strict grammars, or else by the classifier."""

import re
from dataclasses import replace

from kos.tools.ranking import split_steps
from memories.statements import tagger
from nlp.question_words import spelled_out
from routing import classifier
from routing.clarification import has_notes_on
from routing.classifier import ROUTES, Probabilities
from routing.context.needs import Need
from routing.decision import (
    LIKELY,
    MAY_TELL,
    MEMORY_ROUTES,
    POSSIBLE,
    REASONS,
    SURE,
    VERY_SURE,
    RouteDecision,
    certain,
)
from routing.features import names_a_tool
from routing.grammar import Lookup, dialogue, read_lookup
from routing.grammar.clauses import clauses, has_question_mark, is_request, sentences
from routing.grammar.inversion import is_yes_or_no_question, says_what_i_can
from routing.grammar.loose_orders import read_loose_fact, read_loose_forgetting
from routing.grammar.orders import read_order
from routing.grammar.subjects import is_own, read_subject
from routing.grammar.words import pattern
from routing.levels.recall import embed, needs_of
from routing.types import Context

_ROUTE_OF_OPERATION = {
    "list": "recall",
    "search": "recall",
    "neighbors": "recall",
    "summarize": "synthesize",
    "explain": "synthesize",
}
# "Keep in mind that it must rhyme" is worded like an order to remember, so the classifier tells them apart.
_MAY_BE_A_CONDITION = pattern(
    r".{0,30}\b(?:(?:in mind|note that|remember,|(?:remember|forget) that (?:it|this))\s|"
    r"remember (?:that )?(?:i|we) (?:want|need|asked for) (?:it|this)\s)"
)
_SURELY_TELLS = 0.8


def by_wording(context: Context, message: str) -> RouteDecision:
    with context.stopwatch.stage("route"):
        order = read_order(message, context.scope, context.now)
    if order and order.action == "remember" and _is_a_condition(context, message):
        return RouteDecision("direct", SURE, "It is a condition on the task in hand.")
    if order:
        return as_tool(context, message, is_parsed=True) or certain(order.action, order=order)
    # Parsed without the user's workspaces first: their names may refine the arguments, but must not change the route.
    lookup = parse(replace(context, scope=replace(context.scope, grants=())), message)
    if lookup and lookup.is_certain:
        if lookup.operation in ("list", "search") and (tool := as_tool(context, message, is_parsed=True)):
            return tool
        scoped = parse(context, message) if context.scope.grants else None
        return certain(route_of(lookup), lookup=scoped if scoped and scoped.is_certain else lookup)
    if dialogue.is_small_talk(message):
        return certain("direct")
    if subject := read_subject(message):
        return as_tool(context, message, is_parsed=True) or _by_subject(context, subject)
    return _by_classifier(context, message)


def _is_a_condition(context: Context, message: str) -> bool:
    if not _MAY_BE_A_CONDITION.match(message):
        return False
    chances, refers_back = probabilities(context, message), re.search(r"(?i)\b(?:this|it)\b", message)
    return chances.routes["direct"] - chances.statement > (LIKELY if refers_back else VERY_SURE)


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
    if not MAY_TELL < chance <= LIKELY or any(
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
    return RouteDecision("tool", chance, REASONS["tool"], likely=chances.tools) if chance > LIKELY else None


def _by_classifier(context: Context, message: str) -> RouteDecision:
    chances = probabilities(context, message)
    with context.stopwatch.stage("route"):
        order = None
        if (chance := chances.routes.get("forget", 0)) > SURE:
            order = read_loose_forgetting(message, context.scope, context.now, is_sure=chance > VERY_SURE)
        elif (chance := chances.routes.get("remember", 0)) > LIKELY and not is_yes_or_no_question(message):
            order = read_loose_fact(message, context.scope, is_sure=chance > VERY_SURE)
    route = order.action if order else chances.best((*ROUTES, "tool"))
    if chances.routes[route] < POSSIBLE:  # it sounded like an order but is none, so the runner-up is noise
        route = "direct"
    sounds_personal = route == "recall" or (route == "direct" and chances.statement > POSSIBLE)
    if sounds_personal and is_yes_or_no_question(message):  # never sure: "can hens eat rice" is for the model
        return RouteDecision("recall", LIKELY, REASONS["recall"])
    if route in MEMORY_ROUTES and says_what_i_can(message) and chances.statement > MAY_TELL:
        route = "direct"
    if route in MEMORY_ROUTES and (acting := _by_last_step(context, message)):
        return acting
    if route in MEMORY_ROUTES and dialogue.is_statement(message) and is_statement(context, message):
        return RouteDecision("direct", LIKELY, "It tells something, and asks for nothing.")
    return RouteDecision(route, chances.routes[route], REASONS[route], order=order, likely=chances.tools)


def _by_last_step(context: Context, message: str) -> RouteDecision | None:
    """ "Look up X, and log it on the thread" is mostly about memory, but cannot be done without a tool."""
    steps = split_steps(message) if names_a_tool(message) and not has_question_mark(message) else []
    found = as_tool(context, steps[-1]) if len(steps) > 1 else None
    return found if found and found.confidence > VERY_SURE else None


def _by_subject(context: Context, subject: str) -> RouteDecision:
    if is_own(subject):
        return certain("recall")
    with context.stopwatch.stage("route"):
        is_unclear = has_notes_on(context.scope, subject)
    return certain("clarify", topic=subject) if is_unclear else certain("direct")


def parse(context: Context, message: str) -> Lookup | None:
    with context.stopwatch.stage("route"):
        return read_lookup(message, context.scope, context.now)


def classify(context: Context, message: str) -> RouteDecision:
    vector = embed(context, message)
    with context.stopwatch.stage("route"):
        chances = classifier.read(message, vector).of_read_only_routes()
    route = max(chances, key=chances.__getitem__)
    return RouteDecision(route, chances[route], REASONS[route])


def route_of(lookup: Lookup) -> str:
    return _ROUTE_OF_OPERATION.get(lookup.operation, "lookup")
