"""Gets tool calls out of any model: natively where its server can, and otherwise as validated JSON.

Messages are kept in OpenAI's form throughout, and are flattened for a server that knows nothing of tools.
"""

import asyncio
import json
import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass, replace
from typing import Any

from django.template.loader import render_to_string

from inference.llm import streaming
from inference.llm.chunks import Finished, Text, Thinking
from inference.llm.configuration import Endpoint
from inference.llm.errors import EmptyReply, Rejected
from inference.llm.retries import opens_thinking

Message = dict[str, Any]
Function = dict[str, Any]  # name, description and parameters
Listener = Callable[[Text | Thinking], None]

_ABOUT_TOOLS = re.compile(r"tool|function", re.IGNORECASE)
_MAY_BE_A_CALL = ("{", "[{", "<tool_call>", "```json")
_LONGEST_HELD = 20_000  # characters
_CHOICE_TOKENS = 1500
_SECONDS_HELD = 0.3  # of a model's first reply, which may turn out to begin with thinking
_calls_natively: dict[Endpoint, bool] = {}


@dataclass(frozen=True)
class Step:
    text: str
    ending: Finished


def flattened(messages: Sequence[Message], *, is_last: bool = True) -> list[Message]:
    """The calls since the user's last message, and their results, become a part of that message."""
    last = max((n for n, message in enumerate(messages) if message["role"] == "user"), default=len(messages))
    results = {each["tool_call_id"]: each["content"] for each in messages[last:] if each["role"] == "tool"}
    made = [call for each in messages[last:] for call in each.get("tool_calls") or ()]
    if not made:
        return list(messages)
    calls = [call["function"] | {"result": results.get(call["id"], "")} for call in made]
    told = render_to_string("prompts/agents/results.txt", {"calls": calls, "is_last": is_last}).strip()
    return [*messages[:last], with_more(messages[last], told)]


def with_more(message: Message, text: str) -> Message:
    content = message["content"]
    more = [*content, {"type": "text", "text": text}] if isinstance(content, list) else f"{content}\n\n{text}"
    return message | {"content": more}


def as_call(name: str, arguments: object) -> dict[str, Any]:
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    return {"id": f"call_{secrets.token_hex(12)}", "type": "function", "function": function}


def _objects_in(text: str) -> list[dict[str, Any]]:
    found, start = [], text.find("{")
    while start >= 0:
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            break
        found.append(value)
        start = text.find("{", end)
    return found


def _calls_in(text: str, tools: Sequence[Function]) -> tuple[dict[str, Any], ...]:
    names = [tool["name"] for tool in tools]
    named = ((each.get("tool") or each.get("name"), each) for each in _objects_in(text))
    return tuple(
        as_call(str(name), each.get("arguments") or each.get("parameters") or {})
        for name, each in named
        if name in names
    )


class _Delay:
    """Holds back the first words for a moment, since most clients cannot take back text that they were sent."""

    def __init__(self, listen: Listener, seconds: float) -> None:
        self._listen, self._is_holding = listen, seconds > 0
        self._held: list[Text] = []
        self._timer = asyncio.get_running_loop().call_later(seconds, self.close)

    def add(self, part: Text | Thinking) -> None:
        if not self._is_holding:
            self._listen(part)
        elif isinstance(part, Thinking):
            if part.was_text:
                self._held.clear()
            self._listen(Thinking(part.text))
        else:
            self._held.append(part)
            if sum(len(each.text) for each in self._held) > _LONGEST_HELD:
                self.close()

    def close(self) -> None:
        self._timer.cancel()
        self._is_holding = False
        while self._held:
            self._listen(self._held.pop(0))


class ToolUser:
    """One agent's calls to the model. `spent` hears of every reply, used or not."""

    def __init__(self, endpoints: Sequence[Endpoint], options: Message, spent: Callable[[Finished], None]) -> None:
        self._endpoints, self._options, self._spent = endpoints, options, spent

    @property
    def is_native(self) -> bool | None:
        """None until the server has shown it."""
        return _calls_natively.get(self._endpoints[0]) if self._endpoints else None

    async def pass_on(self, messages: Sequence[Message], listen: Listener) -> Step:
        """As they are: any tool calls among them are a client's own."""
        return await self._ask(list(messages), self._options, listen)

    async def answer(self, messages: Sequence[Message], listen: Listener) -> Step:
        """With no tools."""
        return await self._ask(flattened(messages), self._options, listen)

    async def step(
        self,
        messages: Sequence[Message],
        tools: Sequence[Function],
        listen: Listener,
        *,
        is_due: bool,
        may_choose: bool,
    ) -> Step:
        """Calls, or else the answer. A call `is_due` if the request cannot be met without one.

        Asking for JSON costs a request of its own, which is made only if the model `may_choose` so.
        """
        if self.is_native is False:
            chosen = await self._choose(messages, tools, may_decline=not is_due) if may_choose else None
            return chosen or await self.answer(messages, listen)
        # Some servers ignore `tools`, and their model would claim to have done what it has not.
        is_on_trial = is_due and self.is_native is None
        held: list[Text] = []
        is_holding = True

        def hold(part: Text | Thinking) -> None:
            nonlocal is_holding
            if isinstance(part, Thinking) and part.was_text:
                part, is_holding = replace(part, was_text=not is_holding), True
                held.clear()
            if isinstance(part, Thinking) or not is_holding:
                return listen(part)
            held.append(part)
            so_far = "".join(each.text for each in held).lstrip()
            looks_like_one = any(so_far.startswith(start[: len(so_far)]) for start in _MAY_BE_A_CALL)
            if not (is_on_trial or looks_like_one) or len(so_far) > _LONGEST_HELD:
                is_holding = False
                release()
            return None

        def release() -> None:
            while held:
                listen(held.pop(0))

        offered = {"tools": [{"type": "function", "function": tool} for tool in tools]}
        try:
            step = await self._ask(list(messages), self._options | offered, hold)
        except Rejected as refusal:
            if not _ABOUT_TOOLS.search(refusal.detail):
                raise
            if self.is_native is None:  # or one tool's odd schema would decide for all
                _calls_natively[self._endpoints[0]] = False
            chosen = await self._choose(messages, tools, may_decline=not is_due) if may_choose else None
            return chosen or await self.answer(messages, listen)
        if step.ending.tool_calls:
            _calls_natively[self._endpoints[0]] = True
        elif is_holding and (written := _calls_in(step.text, tools)):
            return Step("", replace(step.ending, tool_calls=written))
        elif is_holding and is_on_trial and (chosen := await self._choose(messages, tools, tries=1)):
            return chosen
        release()
        return step

    async def _choose(
        self, messages: Sequence[Message], tools: Sequence[Function], *, may_decline: bool = True, tries: int = 2
    ) -> Step | None:
        described = [tool | {"parameters": json.dumps(tool["parameters"])} for tool in tools]
        options = {
            "temperature": 0,
            "max_tokens": _CHOICE_TOKENS,
            "response_format": _choice_format(tools, may_decline),
        }
        system, *said = flattened(messages, is_last=False)
        for attempt in range(tries):
            values = {"tools": described, "may_decline": may_decline, "mistake": attempt > 0}
            asked = [with_more(system, render_to_string("prompts/agents/choose.txt", values).strip()), *said]
            try:
                try:
                    step = await self._ask(asked, options, lambda part: None)
                except Rejected:  # the format is only a help, and what comes back is checked in any case
                    if not options.pop("response_format", None):
                        raise
                    step = await self._ask(asked, options, lambda part: None)
            except EmptyReply:
                continue
            if calls := step.ending.tool_calls or _calls_in(step.text, tools):
                return Step("", replace(step.ending, tool_calls=calls))
            if any(each.get("tool") in ("none", None) for each in _objects_in(step.text)):
                break
        return None

    async def _ask(self, messages: list[Message], options: Message, listen: Listener) -> Step:
        pieces: list[str] = []
        is_new = any(opens_thinking(endpoint) is None for endpoint in self._endpoints[:1])
        with closing(_Delay(listen, _SECONDS_HELD if is_new else 0)) as delay:
            async with aclosing(streaming.stream(self._endpoints, messages, dict(options))) as parts:
                async for part in parts:
                    if isinstance(part, Finished):
                        self._spent(part)
                        ending = part
                        continue
                    if isinstance(part, Text):
                        pieces.append(part.text)
                    elif part.was_text:
                        pieces.clear()
                    delay.add(part)
        return Step("".join(pieces), ending)


def _unbounded(schema: Any) -> Any:
    """llama.cpp spells out a length as that many rules, and gives up. The arguments are validated later anyway."""
    if isinstance(schema, dict):
        return {key: _unbounded(value) for key, value in schema.items() if key not in ("maxLength", "maxItems")}
    return [*map(_unbounded, schema)] if isinstance(schema, list) else schema


def _choice_format(tools: Sequence[Function], may_decline: bool) -> dict[str, Any]:
    def one(name: str, **more: Any) -> dict[str, Any]:
        properties = {"tool": {"type": "string", "enum": [name]}, **more}
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    choices = [
        *(one(tool["name"], arguments=_unbounded(tool["parameters"])) for tool in tools),
        *[one("none")] * may_decline,
    ]
    return {"type": "json_schema", "json_schema": {"name": "next_step", "schema": {"anyOf": choices}}}
