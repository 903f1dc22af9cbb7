"""Reads plain commands on plans, threads, session state and pages as tool calls, which need no language model.

Every word must be accounted for. Whatever needs writing, thought or the earlier conversation is left to a model.
"""

import re
from datetime import date, datetime

from kos.tools.types import Call
from routing.grammar.commands import pages, plans, threads
from routing.grammar.commands.phrases import forms
from routing.grammar.words import ORDER_OPENING, pattern

__all__ = ["pages", "plans", "read_commands", "threads"]

_HEAD = 600  # characters; past them there can only be a text to store
_MOST_JOINS = 8
_OPENING = pattern(
    rf"{ORDER_OPENING}(?:(?:let['’]?s|then|(?:can|could|may) i(?= see)|i(?: want|['’]d like| would like) to"
    r"(?= see| add| start| create)) )?"
)
_CLOSING = pattern(r"(?:[,.!?]? (?:please|pls|thanks|thank you|thx|for me))*[ .!?]*$")
_JOIN = pattern(r"[,;.]? (?:and then|and also|and|then) |[;.,] |\n")
_BODY_BEGINS = re.compile(r":\s|\n")


def _tidy(text: str) -> str:
    """With single spaces up to where a text to store may begin."""
    text = text.strip()
    cut = found.start() if (found := _BODY_BEGINS.search(text, 0, _HEAD)) else _HEAD
    text = re.sub(r"[^\S\n]+", " ", text[:cut]) + text[cut:]
    return text[opening.end() :] if (opening := _OPENING.match(text[:_HEAD])) else text


def _one(text: str, today: date) -> list[Call]:
    bare = _CLOSING.sub("", text) if len(text) <= _HEAD else text
    for form, reader in forms():
        found = form.fullmatch(bare) if len(bare) <= _HEAD or "body" in form.groupindex else None
        if bare != text and "body" in form.groupindex:  # a text to store keeps its last full stop, and its "thanks"
            whole = form.fullmatch(text)
            found = whole if whole and whole["body"] and whole.end("body") == len(text) else found
        if found and (calls := reader(found, today)):
            return calls
    return []


def _several(text: str, today: date, most: int) -> list[Call]:
    text = _tidy(text)
    end = text.find(":", 0, _HEAD)
    for join in list(_JOIN.finditer(text, 0, end if end >= 0 else _HEAD))[:_MOST_JOINS] if most > 1 else ():
        if (first := _one(text[: join.start()], today)) and (rest := _several(text[join.end() :], today, most - 1)):
            return first + rest
    return _one(text, today)


def read_commands(message: str, now: datetime) -> tuple[Call, ...]:
    """The calls that do all that the message asks, or none. `now` is in the user's zone."""
    return tuple(_several(message, now.date(), most=3))
