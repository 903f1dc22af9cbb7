"""How requests are adapted to a server. Each quirk is learned from what the server answers, never from a name."""

import re
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Any

from inference.llm import extra_fields, responses
from inference.llm.errors import StatusError

Body = dict[str, Any]

CHAT_PATH, RESPONSES_PATH = "/chat/completions", "/responses"
THINKING_TOKENS = 4000  # a limit includes thinking, so a small one would give an empty reply
_REFUSED = r"unsupported|not support|deprecated|unknown|unrecognized|not (?:permitted|allowed|enabled)|only 1 is"
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Google's value for a foreign call
_TUNING = ("temperature", "top_p", "presence_penalty", "frequency_penalty", "seed")  # a reply is valid without them


@dataclass(frozen=True, eq=False)
class Quirk:
    error: tuple[str, ...] = ()  # patterns, all of which are in the body of the server's refusal
    statuses: tuple[int, ...] = (400, 422)
    drop: tuple[str, ...] = ()

    def explains(self, refusal: StatusError) -> bool:
        found = (re.search(pattern, refusal.body, re.IGNORECASE) for pattern in self.error)
        return refusal.status in self.statuses and all(found)


# OpenAI. max_tokens is the default because Ollama reads nothing else.
MAX_COMPLETION_TOKENS = Quirk((_REFUSED, "max_tokens"), drop=("temperature", "top_p"))
ONLY_RESPONSES = Quirk((r"v1/responses|responses api", r"\A(?![\s\S]*tool)"), (400, 404))
TOOLS_NEED_RESPONSES = Quirk(("tool", r"v1/responses|responses api|reasoning_effort"))
NO_RESPONSES = Quirk(statuses=(401, 403, 404, 405, 501))  # a proxy or a restricted key: tools go without reasoning
# Gemini and DeepSeek, for calls that Recollect or another model made, or whose reasoning a client dropped.
NEEDS_SIGNATURES = Quirk(("thought.?signature", "missing"))
NEEDS_REASONING = Quirk(("reasoning_content", "passed back|missing"))
REFUSES_REASONING = Quirk(("reasoning_content", _REFUSED))
# The last two guess at any refusal, and are tried only if the request has something for them to take away.
FOREIGN_FIELDS = Quirk()
MUST_THINK = Quirk()

QUIRKS = (
    MAX_COMPLETION_TOKENS,
    ONLY_RESPONSES,
    TOOLS_NEED_RESPONSES,
    NO_RESPONSES,
    NEEDS_SIGNATURES,
    NEEDS_REASONING,
    REFUSES_REASONING,
    Quirk(("top_p", "cannot both"), drop=("top_p",)),
    *(Quirk((_REFUSED, rf"\b{name}\b"), drop=(name,)) for name in _TUNING),
    Quirk(("stream_options|include_usage",), drop=("stream_options",)),
    FOREIGN_FIELDS,
    MUST_THINK,
)

# For a model that spends its limit on thinking: it is told not to think, and if that fails it gets more room.
THINKS, NEEDS_ROOM = Quirk(), Quirk()
FOR_THINKING = (THINKS, NEEDS_ROOM)


def after_refusal(body: Body, known: Set[Quirk], refusal: StatusError) -> Quirk | None:
    return _first_change(body, known, (quirk for quirk in QUIRKS if quirk.explains(refusal)))


def after_thinking(body: Body, known: Set[Quirk]) -> Quirk | None:
    return _first_change(body, known, FOR_THINKING)


def _first_change(body: Body, known: Set[Quirk], candidates: Iterable[Quirk]) -> Quirk | None:
    sent = adapt(body, known)
    return next((quirk for quirk in candidates if adapt(body, {*known, quirk}) != sent), None)


def adapt(body: Body, quirks: Set[Quirk]) -> tuple[str, Body]:
    """The path and the body of the request, for a server with these quirks."""
    body = {name: value for name, value in body.items() if not any(name in quirk.drop for quirk in quirks)}
    tools_refused = TOOLS_NEED_RESPONSES in quirks and "tools" in body
    by_responses = ONLY_RESPONSES in quirks or (tools_refused and NO_RESPONSES not in quirks)
    visible, total = body.pop("max_tokens", None), body.pop("max_completion_tokens", None)
    is_brief, must_think = bool(visible) and THINKS in quirks, MUST_THINK in quirks
    is_unthinking = (is_brief and "reasoning_effort" not in body) or (tools_refused and not by_responses)
    if is_unthinking and not must_think:
        body["reasoning_effort"] = "none"
    if visible or total:
        is_reasoning = by_responses or MAX_COMPLETION_TOKENS in quirks
        room = THINKING_TOKENS if is_reasoning or NEEDS_ROOM in quirks or (is_brief and must_think) else 0
        body["max_completion_tokens" if is_reasoning else "max_tokens"] = total or visible + room
    body["messages"] = [_adapt_message(message, quirks, by_responses) for message in body["messages"]]
    return (RESPONSES_PATH, responses.as_request(body)) if by_responses else (CHAT_PATH, body)


def _adapt_message(message: Body, quirks: Set[Quirk], by_responses: bool) -> Body:
    if message["role"] != "assistant":
        return message
    message = extra_fields.stripped(message) if FOREIGN_FIELDS in quirks else dict(message)
    if not by_responses:
        message.pop(responses.REASONING_ITEMS, None)
    if REFUSES_REASONING in quirks:
        message.pop("reasoning_content", None)
    if NEEDS_REASONING in quirks and not message.get("reasoning_content"):
        message["reasoning_content"] = " "
    if NEEDS_SIGNATURES in quirks and (calls := message.get("tool_calls")) and not calls[0].get("extra_content"):
        message["tool_calls"] = [calls[0] | {"extra_content": _UNSIGNED}, *calls[1:]]
    return message
