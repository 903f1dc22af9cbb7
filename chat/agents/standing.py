"""The tools that a model has in every turn, so that a wrong route does not cost the user their memory."""

from dataclasses import replace
from typing import Any

from accounts.confinement import is_bound
from chat.types import TurnContext
from inference.llm.retries import state_of
from kos.tools import registry
from kos.tools.types import Call, Caller, ToolInfo
from nlp.terms import query_terms
from routing.grammar.dialogue import is_small_talk, is_yes

SEARCH, SAVE = "memory_search", "memory_save"
# Nearly every prompt pays for these, so each has a shorter description than its own, and only its main arguments.
_BRIEFS = {
    SEARCH: ("Search past chats and notes if you lack a fact. Dates: YYYY-MM-DD.", "query date_from date_to"),
    SAVE: ("Save text, only if asked. The user's messages are saved anyway.", "content"),
    "memory_forget": ("Forget a subject, only if asked. Use the user's words.", "query"),
    "daily_plan": (
        "The user's to-do list and reminders. day: English or YYYY-MM-DD, with any time.",
        "action item day",
    ),
}
_RECENT = 3  # exchanges
_FILLER = frozenset(query_terms("user user's says said wants remember note"))  # what a model adds when it retells
_MAX_NEW_SHARE = 1 / 3  # of a copy's terms


def _brief(entry: ToolInfo) -> ToolInfo:
    description, names = _BRIEFS[entry.name]
    properties: dict[str, Any] = {
        name: {key: schema[key] for key in ("type", "enum") if key in schema}
        for name, schema in entry.parameters["properties"].items()
        if name in names.split()
    }
    parameters = {"type": "object", "properties": properties, "required": names.split()[:1]}
    return replace(entry, description=description, parameters=parameters)


def _is_only_courtesy(chat: TurnContext) -> bool:
    """A "yes" after "Shall I put it on your plan?" is more than that."""
    message, last = chat.request.message, chat.history[-1].answered if chat.history else ""
    return is_small_talk(message) and not (is_yes(message) and last.rstrip().endswith("?"))


def standing_tools(caller: Caller, chat: TurnContext) -> list[ToolInfo]:
    """None for a server without tool calls: asking it for a choice in JSON would add a request to every turn."""
    if not chat.endpoints or state_of(chat.endpoints[0]).supports_tools is False or _is_only_courtesy(chat):
        return []
    names = [name for name in _BRIEFS if not (name == "daily_plan" and is_bound(caller.scope.user))]
    return [*map(_brief, registry.named(caller, names))]


def remembered_messages(chat: TurnContext) -> list[str]:
    """The user's latest messages that are in memory, or that will be when this turn ends."""
    if chat.turn is None:
        return []
    earlier = (memory for exchange in chat.history[-_RECENT:] for memory in exchange.memories)
    return [chat.request.message, *(each.content for each in earlier if each.role == "user" and each.indexed)]


def is_copy(call: Call, message: str) -> bool:
    """Whether the call would save, in the same or nearly the same words, what the message says."""
    if call.name != SAVE or call.arguments.get("type") in ("pattern", "procedure"):
        return False
    terms = set(query_terms(str(call.arguments.get("content") or ""))) - _FILLER
    new = terms.difference(query_terms(message))
    has_new_number = any(character.isdigit() for term in new for character in term)
    return bool(terms) and len(new) <= _MAX_NEW_SHARE * len(terms) and not has_new_number
