"""Rewrites a request for a response as one for a chat completion, and has that parser read it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from rest_framework.exceptions import ValidationError

from accounts.models import User
from chat.api import openai_parser
from chat.api.responses import codex, items
from chat.api.responses.fields import Item, optional, present, refuse, required
from chat.api.responses.tools import Tools
from chat.types import ChatRequest, Message

_SAME = ("model", "stream", "temperature", "top_p", "top_logprobs", "parallel_tool_calls", "user", "safety_identifier")
_OUR_NAMES = {
    "messages": "input",
    "max_tokens": "max_output_tokens",
    "reasoning_effort": "reasoning.effort",
    "verbosity": "text.verbosity",
    "response_format": "text.format",
}
_UNSUPPORTED = {
    "background": "Is not supported. Use `stream` for a long reply.",
    "conversation": "Is not supported. Send `previous_response_id`, or the history as `input`.",
    "prompt": "Is not supported. Send the prompt's text as `instructions`.",
}


def _response_format(text: Item) -> Item | None:
    wanted = optional(text, "text", "format", dict)
    if wanted.get("type") != "json_schema":
        return wanted or None
    required(wanted, "text.format", "schema", dict)
    return {"type": "json_schema", "json_schema": present(wanted, "name", "description", "schema", "strict")}


def _options(body: Item, tools: Tools) -> Item:
    text, include = optional(body, "", "text", dict), optional(body, "", "include", list)
    return {
        **present(body, *_SAME),
        **tools.as_options(body.get("tool_choice")),
        "max_tokens": body.get("max_output_tokens"),
        "reasoning_effort": optional(body, "", "reasoning", dict).get("effort"),
        "verbosity": text.get("verbosity"),
        "response_format": _response_format(text),
        "logprobs": bool("message.output_text.logprobs" in include or body.get("top_logprobs")) or None,
        "top_logprobs": body.get("top_logprobs") or None,
    }


def read_messages(body: Item, headers: Mapping[str, str], earlier: Sequence[Message]) -> list[Message]:
    """Without `instructions`, which a later response does not inherit."""
    return items.messages_of(body, earlier, is_from_codex=codex.is_sender(body, headers))


def chat_request(
    user: User, body: Item, headers: Mapping[str, str], messages: Sequence[Message], tools: Tools
) -> ChatRequest:
    for name, problem in _UNSUPPORTED.items():
        if body.get(name):
            refuse(name, problem)
    if not body.get("input") and "previous_response_id" not in body:
        refuse("input", "Must be a text or a list of items, and not empty.")
    if instructions := optional(body, "", "instructions", str):
        messages = [{"role": "system", "content": instructions}, *messages]
    completion = _options(body, tools) | {"messages": messages}
    is_from_codex = codex.is_sender(body, headers)
    named = {"x-recollect-conversation": codex.thread_id(headers)} if is_from_codex else {}
    named |= {name.lower(): value for name, value in headers.items()}
    try:
        chat = openai_parser.chat_request(user, openai_parser.checked(completion), named)
    except ValidationError as error:
        problems = cast(Item, error.detail)
        details = {_OUR_NAMES.get(name.partition("[")[0], name): each for name, each in problems.items()}
        raise ValidationError(details) from None
    if is_from_codex and codex.is_side_request(body, headers, chat.message):
        return replace(chat, reads=False, writes=False)
    return replace(chat, sends_history=True) if is_from_codex else chat


def for_model(chat: ChatRequest) -> ChatRequest:
    history = [replace(each, messages=items.for_model(each.messages)) for each in chat.history or ()]
    return replace(chat, history=history, messages=items.for_model(chat.messages))
