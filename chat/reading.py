"""Decides what a message needs, in the light of its conversation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from chat.opening import Opened
from chat.types import Ask, Exchange
from routing import router
from routing.grammar import dialogue
from routing.grammar.dialogue import is_statement
from routing.grammar.orders import Order
from routing.grammar.ticks import answers_a_preview
from routing.router import Decision
from routing.tools import asks_about_work
from routing.types import Context

_FROM_MEMORY = ("lookup", "recall", "synthesize")
_CONTEXT_CHARACTERS = 300
_FORGET_THAT = re.compile(
    r"\W*(?:(?:please|actually|oh|no|now),? )*forget (?:that|this)(?:,? please)?\W*", re.IGNORECASE
)


@dataclass(frozen=True)
class Reading:
    decision: Decision
    query: str  # the message, with as much of the conversation as it needs
    is_follow_up: bool = False
    is_about_this_chat: bool = False
    consent: bool | None = None  # the answer to "shall I forget these?", or a no to a tool
    waiting: Sequence[int] = ()  # the tool calls that it says yes to


def _with_context(message: str, history: Sequence[Exchange]) -> str:
    """Back to the last message that stood by itself."""
    earlier = []
    for exchange in reversed(history[-3:]):
        if not dialogue.is_small_talk(exchange.asked):
            earlier.append(exchange.asked[-_CONTEXT_CHARACTERS:])
            if not dialogue.is_follow_up(exchange.asked):
                break
    return " ".join([*reversed(earlier), message])


def read(context: Context, ask: Ask, opened: Opened) -> Reading:
    message, previous = ask.message, opened.previous
    if previous and previous.offer and not ask.continues and answers_a_preview(message):
        decision = Decision("forget", 1.0, "It answers the question whether to forget.")
        return Reading(decision, message, consent=not dialogue.is_no(message))
    if (
        previous
        and previous.waiting
        and not ask.is_for_a_program
        and (dialogue.is_yes(message) or dialogue.is_no(message))
    ):
        decision = Decision("tool", 1.0, "It answers the question whether to go ahead.")
        is_yes = dialogue.is_yes(message)
        return Reading(decision, "", consent=None if is_yes else False, waiting=previous.waiting if is_yes else ())
    # Alone it may mean "never mind". After a fact it most likely does not, and it is confirmed in any case.
    if previous and opened.history and _FORGET_THAT.fullmatch(message[:100]) and not ask.continues:
        follows_a_fact = previous.route in ("remember", "recall") and previous.sources
        if follows_a_fact or is_statement(opened.history[-1].asked):
            order = Order("forget", refers_back=True)
            return Reading(Decision("forget", 1.0, "It takes back what was just said.", order=order), message)
    if opened.history and (side := dialogue.chosen_side(message)):
        asked = router.decide(context, opened.history[-1].asked)
        if asked.route == "clarify":
            route, query = ("synthesize", asked.topic) if side == "notes" else ("direct", "")
            return Reading(Decision(route, 1.0, "It says which was meant."), query)
    if dialogue.is_small_talk(message) or not message:
        return Reading(Decision("direct", 1.0, "It is small talk."), "")
    if calls := asks_about_work(message, opened.kos):
        return Reading(Decision("tool", 1.0, "It asks about the work in hand.", calls=calls), message)
    decision = router.decide(context, message, opened.kos)
    if (decision.order and ask.continues) or (decision.route == "clarify" and (ask.needs_model or ask.scenario)):
        decision = Decision("direct", 1.0, "It goes to the model as it is.")
    if decision.order or decision.lookup or decision.route == "tool" or not opened.history:
        return Reading(decision, message)
    if dialogue.is_about_this_chat(message):
        decision = Decision("synthesize", 1.0, "It is about this conversation.")
        return Reading(decision, message, is_about_this_chat=True)
    if not dialogue.is_follow_up(message):
        return Reading(decision, message)
    query = _with_context(message, opened.history)
    if decision.route not in _FROM_MEMORY:
        before = previous.route if previous and previous.route else router.classify(context, query).route
        route = "recall" if before in _FROM_MEMORY else "direct"
        decision = Decision(
            route, 0.5, "It follows on from the last turn, and is searched together with it.", domains=decision.domains
        )
    return Reading(decision, query, is_follow_up=True)
