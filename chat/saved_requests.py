"""Puts a saved request in the place of its `/name`. From there on, the turn is as if the user had typed it out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from django.core.exceptions import ValidationError

from accounts.access import Grant
from accounts.confinement import is_bound
from chat.types import ChatRequest, Exchange, Message
from kos.work.saved_requests import NAME, saved_by

_TYPED = re.compile(rf"\s*/(?P<name>{NAME})(?:\s+(?P<more>.*))?", re.DOTALL)


def _in_place(content: object, typed: str, text: str) -> object:
    """The user's words come after whatever a client has wrapped them in."""
    if isinstance(content, list):
        return [part | {"text": _in_place(part["text"], typed, text)} if "text" in part else part for part in content]
    return text.join(content.rsplit(typed, 1)) if isinstance(content, str) else content


def _written_out(typed: str, messages: Sequence[Message], saved: Mapping[str, str]) -> tuple[str, Sequence[Message]]:
    found = _TYPED.fullmatch(typed)
    if not (found and (text := saved.get(found["name"].lower()))):
        return typed, messages
    text = f"{text}\n{found['more'] or ''}".strip()
    first = [each | {"content": _in_place(each["content"], typed, text)} for each in messages[:1]]
    return text, [*first, *messages[1:]]


def _exchange(exchange: Exchange, saved: Mapping[str, str]) -> Exchange:
    asked, messages = _written_out(exchange.asked, exchange.messages, saved)
    return replace(exchange, asked=asked, messages=messages)


def expand(request: ChatRequest, home: Grant | None) -> ChatRequest:
    """A client resends `/name` in its history, which must match what was stored. `home` will hold the turn."""
    said = [request.message, *(each.asked for each in request.history or ())]
    names = {found["name"].lower() for each in said if (found := _TYPED.fullmatch(each))}
    if not (names and request.reads) or is_bound(request.user):
        return request
    saved = dict(saved_by(request.user).filter(name__in=names).values_list("name", "text"))
    message, messages = _written_out(request.message, request.messages, saved)
    if request.writes and home and home.is_shared:
        if message != request.message:
            raise ValidationError(
                f"Saved requests are private, and other people can read the workspace “{home.name}”. "
                "Run it in a workspace that is not shared, or type the request out."
            )
        return request
    history = request.history and [_exchange(each, saved) for each in request.history]
    return replace(request, message=message, messages=messages, history=history)
