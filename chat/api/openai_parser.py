"""Reads a request for a chat completion. By hand, since serializers take too long over a resent history."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from rest_framework.exceptions import ValidationError

from accounts.models import User
from chat.api.attachments import is_inserted, own_words
from chat.api.side_requests import is_side_request
from chat.types import ChatRequest, Message, exchanges_of, is_from_user, text_of
from core.cleaning import clean_json, clean_text
from inference.llm import extra_fields
from memories.api.fields import MAX_CONTENT_CHARS

MODEL, WITHOUT_MEMORY = "recollect", "recollect-no-memory"
MAX_MESSAGES = 20_000
_DEEPEST = 64
_SYSTEM_ROLES = ("system", "developer")
_ROLES = (*_SYSTEM_ROLES, "user", "assistant", "tool")

_TEMPORARY = re.compile(r"temporary:|local(?::|$)")  # Open WebUI's ids of chats that are not to be kept
_NO_CHAT = ("channel:", "folder:")  # its ids of places that hold many chats


def _refuse(param: str, problem: str) -> NoReturn:
    raise ValidationError({param: problem})


def _number(low: float, high: float, kinds: Any = int | float) -> tuple[Callable[[Any], bool], str]:
    def check(value: Any) -> bool:
        return isinstance(value, kinds) and not isinstance(value, bool) and low <= value <= high

    limits = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}" if low > -math.inf else ""
    return check, f"a {'whole ' if kinds is int else ''}number{limits}"


def _of(kinds: Any, description: str) -> tuple[Callable[[Any], bool], str]:
    return lambda value: isinstance(value, kinds), description


def _is_tool(tool: Any) -> bool:
    described = tool.get(str(tool.get("type", "function"))) if isinstance(tool, dict) else None
    return isinstance(described, dict) and isinstance(described.get("name"), str)


_FLAG, _STRING = _of(bool, "true or false"), _of(str, "a string")
_MODEL_OPTIONS = {
    "temperature": _number(0, 2),
    "top_p": _number(0, 1),
    "presence_penalty": _number(-2, 2),
    "frequency_penalty": _number(-2, 2),
    "max_tokens": _number(1, math.inf, int),
    "max_completion_tokens": _number(1, math.inf, int),
    "seed": _number(-math.inf, math.inf, int),
    "stop": (lambda v: isinstance(v, str) or (isinstance(v, list) and all(isinstance(s, str) for s in v)), "strings"),
    "logit_bias": _of(dict, "an object"),
    "logprobs": _FLAG,
    "top_logprobs": _number(0, 20, int),
    "reasoning_effort": _STRING,
    "verbosity": _STRING,
    "tools": (lambda v: isinstance(v, list) and all(map(_is_tool, v)), "a list of tools, each with a name"),
    "tool_choice": _of(str | dict, "a string or an object"),
    "parallel_tool_calls": _FLAG,
    "response_format": (
        lambda v: isinstance(v, dict) and v.get("type") in ("text", "json_object", "json_schema"),
        "an object whose type is text, json_object or json_schema",
    ),
}
_OWN_OPTIONS = {
    "model": _STRING,
    "stream": _FLAG,
    "stream_options": _of(dict, "an object"),
    "user": _STRING,
    "safety_identifier": _STRING,
    "n": (lambda value: value == 1, "1, since a conversation keeps one reply to a message"),
    "functions": (lambda value: not value, "left out. Send them as `tools`"),
}


def cleaned(data: Any) -> dict[str, Any]:
    """The body without nulls, and without what could be neither stored nor sent on."""
    if not isinstance(data, dict):
        raise ValidationError("Expected a JSON object.")
    try:
        body = {name: value for name, value in clean_json(data, _DEEPEST).items() if value is not None}
    except ValueError:
        raise ValidationError(f"The body must nest at most {_DEEPEST} levels deep.") from None
    try:
        json.dumps(body, allow_nan=False)  # 1e999 is read as infinity, which cannot be sent on
    except ValueError:
        raise ValidationError("The body has a number that is too large.") from None
    return body


def checked(data: Any) -> dict[str, Any]:
    """The body, cleaned and validated. Parameters that are not known are left alone."""
    body = cleaned(data)
    for name, (is_valid, expected) in (_MODEL_OPTIONS | _OWN_OPTIONS).items():
        if name in body and not is_valid(body[name]):
            _refuse(name, f"Must be {expected}.")
    messages = body.get("messages")
    if not isinstance(messages, list) or not 0 < len(messages) <= MAX_MESSAGES:
        _refuse("messages", f"Must be a list of 1 to {MAX_MESSAGES:,} messages.")
    return body | {"messages": [_message(each, f"messages[{index}]") for index, each in enumerate(messages)]}


def _message(sent: Any, path: str) -> Message:
    if not isinstance(sent, dict) or sent.get("role") not in _ROLES:
        _refuse(f"{path}.role", f"Must be one of {', '.join(_ROLES)}.")
    content = sent.get("content")
    if isinstance(content, list):
        if not all(isinstance(p, dict) and isinstance(p.get("type"), str) for p in content):
            _refuse(f"{path}.content", "Each part must be an object with a type.")
        if not all(isinstance(part.get("text"), str) for part in content if part["type"] == "text"):
            _refuse(f"{path}.content", "A text part must have a string as its text.")
        if all(part["type"] == "text" for part in content):  # not every server takes parts
            content = text_of(sent)
    elif not isinstance(content, str | None):
        _refuse(f"{path}.content", "Must be a string, a list of parts, or null.")
    calls = sent.get("tool_calls") or None
    if calls is not None and not (isinstance(calls, list) and all(isinstance(call, dict) for call in calls)):
        _refuse(f"{path}.tool_calls", "Must be a list of objects.")
    for name in ("tool_call_id", "name"):
        if not isinstance(sent.get(name), str | None):
            _refuse(f"{path}.{name}", "Must be a string.")
    extras = {"tool_calls": calls, "tool_call_id": sent.get("tool_call_id"), "name": sent.get("name")}
    message = {"role": sent["role"], "content": content or (None if calls else "")}
    if sent["role"] in ("user", "assistant") and len(text_of(message)) > MAX_CONTENT_CHARS:
        _refuse(f"{path}.content", f"Must have at most {MAX_CONTENT_CHARS:,} characters.")
    if sent["role"] == "assistant":
        extras |= extra_fields.of_message(sent)
    return message | {name: value for name, value in extras.items() if value}


def _options(body: dict[str, Any]) -> dict[str, Any]:
    options = {name: body[name] for name in _MODEL_OPTIONS if name in body}
    if "max_completion_tokens" in options:  # the model's client uses whichever name its server takes
        options["max_tokens"] = options.pop("max_completion_tokens")
    unused = [] if options.get("tools") else ["tools", "tool_choice", "parallel_tool_calls"]
    unused += ["response_format"] if options.get("response_format", {}).get("type") == "text" else []
    return {name: value for name, value in options.items() if name not in unused}


def _is_blank_reply(message: Message) -> bool:
    """What a client keeps of a turn that failed. Some servers refuse it."""
    return message["role"] == "assistant" and not (message["content"] or message.get("tool_calls"))


def _opens_a_turn(message: Message) -> bool:
    return is_from_user(message) and not is_inserted(text_of(message))


def _split(messages: Sequence[Message]) -> tuple[str, list[Message]]:
    """The system prompt, and the rest. What a client inserts before the user has spoken joins the system prompt."""
    first = next((index for index, each in enumerate(messages) if _opens_a_turn(each)), 0)
    system, said = [], []
    for index, message in enumerate(messages):
        if message["role"] in _SYSTEM_ROLES or (is_from_user(message) and index < first):
            system.append(text_of(message))
        elif not _is_blank_reply(message):
            said.append(message)
    return "\n\n".join(filter(None, system)), said


def chat_request(user: User, body: dict[str, Any], headers: Mapping[str, str]) -> ChatRequest:
    system, said = _split(body["messages"])
    last = max((index for index, each in enumerate(said) if _opens_a_turn(each)), default=0)
    turn = said[last:]
    has_user = bool(turn) and _opens_a_turn(turn[0])
    if has_user and len(turn) == 1 and not (text_of(turn[0]).strip() or isinstance(turn[0]["content"], list)):
        _refuse("messages", "The last message is empty.")
    if not (turn or system):
        _refuse("messages", "All the messages are empty.")
    text = text_of(turn[0]) if has_user else ""
    words = own_words(text) if text.strip() else ""
    webui_id = headers.get("x-openwebui-chat-id", "").strip()
    webui_id = "" if webui_id.startswith(_NO_CHAT) else webui_id
    chat_id = clean_text(webui_id or headers.get("x-recollect-conversation", "")).strip()
    model = body.get("model") or MODEL
    reads = has_user and model != WITHOUT_MEMORY and not is_side_request(text, words, system, headers)
    # A temporary chat in Open WebUI, or a reply that is only to be continued.
    writes = reads and not _TEMPORARY.match(webui_id) and turn[-1]["role"] != "assistant"
    return ChatRequest(
        user,
        words,
        reads=reads,
        writes=writes,
        history=exchanges_of(said[:last], own_words, _opens_a_turn),
        external_id=f"chat:{chat_id[:200]}" if chat_id else None,
        sends_history=bool(webui_id),
        system=system,
        messages=turn,
        options=_options(body),
        model=None if model in (MODEL, WITHOUT_MEMORY) else model,
    )
