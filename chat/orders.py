"""Carries out "remember" and "forget". Only the user's own message can order either, and never a model."""

from collections.abc import Sequence

from chat import forget_orders
from chat.opening import Opened
from chat.plans import Plan, saying
from chat.types import Ask
from kos.tools import execution
from memories.models import Memory, MemoryType
from memories.notes import save_note
from memories.services import Draft
from routing import formatting
from routing.grammar.dialogue import is_statement
from routing.grammar.orders import Order
from routing.router import LEVELS
from routing.types import Context, as_hit


def _say(route: str, text: str, memories: Sequence[Memory] = ()) -> Plan:
    return Plan(saying(route, LEVELS[route], text, sources=[as_hit(memory) for memory in memories]))


def remember(context: Context, ask: Ask, opened: Opened, order: Order) -> Plan:
    turn = opened.turn
    if turn is None or turn.question is None:
        return _say("remember", "This chat is private, so nothing was stored.")
    last = opened.history[-1] if opened.history else None
    if order.refers_back and last is None:
        return _say("remember", "What should I remember? Say “remember that”, and then the fact.")
    text, origins = order.text, [turn.question]
    if order.refers_back and last:
        # After a question or a request, "that" is the reply. After a statement, it is the statement.
        previous = opened.previous
        is_reply = bool(last.answered) and not is_statement(last.asked)
        text = last.answered if is_reply else last.asked
        if previous and (origin := previous.reply if is_reply else previous.question):
            origins.append(origin)
    workspace_id = turn.conversation.workspace_id
    is_own_word = turn.finds_anchors and not order.refers_back
    workspace, anchor = opened.scope.names[workspace_id], None if is_own_word else False
    note = turn.question.sources.filter(type=MemoryType.NOTE, content=text).first()  # if the reply is regenerated
    if note is None:
        draft = Draft(text, workspace=workspace, sources=tuple(origins), anchor=anchor)
        note, _ = save_note(user=ask.user, draft=draft)
    note.derived.add(*origins)  # they hold the same words, so they go with the note
    return _say("remember", f"Saved: {formatting.quote(context, as_hit(note))}", [note])


def carry_out(context: Context, ask: Ask, opened: Opened, order: Order | None, consent: bool | None) -> Plan:
    """An order, or else the answer to the last turn's offer."""
    if order is None and opened.previous and opened.previous.waiting:
        execution.decline(ask.user, opened.previous.waiting)
        return Plan(saying("tool", 1, "Nothing was changed."))
    if order is None:
        return forget_orders.confirm(opened, ask.message) if consent else forget_orders.decline(opened)
    return remember(context, ask, opened, order) if order.action == "remember" else forget_orders.propose(opened, order)
