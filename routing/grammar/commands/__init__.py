"""Parses plain commands on plans, threads, session state and pages into tool calls, with no language model.

A pattern must account for every word. Anything that needs writing or the earlier conversation is left to a model.
"""

import re
from datetime import date, datetime

from kos.tools.types import Call
from routing.grammar.commands import pages, plans, requests, threads
from routing.grammar.commands.phrases import forms
from routing.grammar.words import ORDER_OPENING, pattern

__all__ = ["pages", "plans", "read_commands", "requests", "threads", "without_courtesies"]

_MAX_HEAD_LENGTH = 600  # characters; only a text to store can make a command longer
_MAX_JOINS = 8
_OPENING = pattern(
    rf"{ORDER_OPENING}(?:(?:let['’]?s|then|(?:can|could|may) i(?= see)|i(?: want|['’]d like| would like) to"
    r"(?= see| add| start| create)) )?"
)
_CLOSING = pattern(r"(?:[,.!?]? (?:please|pls|thanks|thank you|thx|for me))*[ .!?]*$")
_JOIN = pattern(r"[,;.]? (?:and then|and also|and|then) |[;.,] |\n")
_BODY_BEGINS = re.compile(r":\s|\n")


def _normalize(text: str) -> str:
    """Removes the polite opening, and collapses spaces up to where a text to store may begin."""
    text = text.strip()
    cut = found.start() if (found := _BODY_BEGINS.search(text, 0, _MAX_HEAD_LENGTH)) else _MAX_HEAD_LENGTH
    text = re.sub(r"[^\S\n]+", " ", text[:cut]) + text[cut:]
    return text[opening.end() :] if (opening := _OPENING.match(text[:_MAX_HEAD_LENGTH])) else text


def without_courtesies(message: str) -> str:
    return _CLOSING.sub("", _normalize(message))


def _read_one(text: str, today: date) -> list[Call]:
    bare = _CLOSING.sub("", text) if len(text) <= _MAX_HEAD_LENGTH else text
    for form, reader in forms():
        found = form.fullmatch(bare) if len(bare) <= _MAX_HEAD_LENGTH or "body" in form.groupindex else None
        if bare != text and "body" in form.groupindex:  # a text to store keeps its last full stop, and its "thanks"
            whole = form.fullmatch(text)
            found = whole if whole and whole["body"] and whole.end("body") == len(text) else found
        if found and (calls := reader(found, today)):
            return calls
    return []


def _read_several(text: str, today: date, limit: int) -> list[Call]:
    text = _normalize(text)
    end = text.find(":", 0, _MAX_HEAD_LENGTH)
    for join in list(_JOIN.finditer(text, 0, end if end >= 0 else _MAX_HEAD_LENGTH))[:_MAX_JOINS] if limit > 1 else ():
        first = _read_one(text[: join.start()], today)
        if first and (rest := _read_several(text[join.end() :], today, limit - 1)):
            return first + rest
    return _read_one(text, today)


def read_commands(message: str, now: datetime) -> tuple[Call, ...]:
    """The calls that do everything the message asks, or none. `now` is in the user's zone."""
    return tuple(_read_several(message, now.date(), limit=3))
