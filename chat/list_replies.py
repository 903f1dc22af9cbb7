"""Acknowledges an order to a running list. No tool is called: the lists are read from the stored messages."""

from chat.types import TurnContext
from kos.work.tools import quoted
from memories.profile import lists
from nlp.list_orders import TO_DO, Act, runs_on
from nlp.terms import query_terms
from routing import formatting, tools
from routing.decision import RouteDecision
from routing.grammar.clauses import clauses, is_request
from routing.grammar.commands import requests
from routing.types import Context


def _may_apply(chat: TurnContext, decision: RouteDecision) -> bool:
    """By the words alone. A message that says more than its orders is left to the model, if there is one."""
    if decision.route == "remember" or not tools.runs_commands(chat.route_request):
        return False
    if any(call.name == requests.TOOL for call in decision.calls):
        return False
    if lists.is_a_report(chat.request.message) and not any(map(is_request, clauses(chat.request.message))):
        return True
    orders = lists.orders_in(chat.request.message)
    is_all = all(orders) and not runs_on(chat.request.message)
    return any(orders) and (is_all or bool(decision.calls) or not chat.endpoints)


def is_worth_finding(order: str) -> bool:
    """A purchase is indexed, and an order that names its list. A bare "take it off" would say nothing to a search."""
    return "list" in query_terms(order) or lists.is_a_report(order)


def acknowledgement(context: Context, chat: TurnContext, decision: RouteDecision) -> str:
    """Empty if the message is for no list. It repeats only the message, so it has no sources."""
    question, scope = chat.turn and chat.turn.question, chat.audience.scope
    if not (question and _may_apply(chat, decision)):
        return ""
    orders = [order for order in lists.orders_in(question.content) if order]
    named = [order for order in orders if order.name not in ("", TO_DO)]
    if not named and tools.finds_an_item(context, chat.route_request, decision.calls):
        return ""
    changes, sentences = lists.changes_by(scope, question), []
    for name in dict.fromkeys(each.name for each in changes):
        own = [each.added for each in changes if each.name == name]
        if crossed := own.count(""):
            sentences.append(f"Crossed {formatting.counted(crossed, 'item')} off your {name} list.")
        if added := ", ".join(map(quoted, filter(None, own))):
            sentences.append(f"Added to your {name} list: {added}.")
    if not changes and (missed := {order.name for order in named if order.act == Act.REMOVE}):
        sentences = [f"That is not on your {each.name} list." for each in lists.lists_of(scope) if each.name in missed]
    return " ".join(sentences)
