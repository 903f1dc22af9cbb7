"""Tool calling for any model: native where the server supports it, and otherwise as JSON in the reply.

Messages are kept in OpenAI's form throughout, and are flattened for a server without tool support.
"""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Any

from django.template.loader import render_to_string

from inference.llm import client, streaming
from inference.llm.chunks import Finished, Text, Thinking, new_call_id
from inference.llm.configuration import Endpoint
from inference.llm.errors import EmptyReply, Rejected
from inference.llm.retries import state_of

Message = dict[str, Any]
Function = dict[str, Any]  # name, description and parameters
Listener = Callable[[Text | Thinking], None]

_TOOLS_ERROR = re.compile(r"tool|function", re.IGNORECASE)
_CALL_PREFIXES = ("{", "[{", "<tool_call>", "```json")
_CALL_OPENING = 80  # characters, within which a written call names its tool or its arguments
_MAX_BUFFERED = 20_000  # characters
_CHOICE_TOKENS = 1500
_BUFFER_SECONDS = 0.3  # of a model's first reply, which may turn out to begin with thinking


@dataclass(frozen=True)
class Step:
    text: str
    ending: Finished


def flatten_tool_calls(messages: Sequence[Message], *, is_last: bool = True) -> list[Message]:
    """The calls since the user's last message, and their results, become a part of that message."""
    last = max((n for n, message in enumerate(messages) if message["role"] == "user"), default=len(messages))
    results = {each["tool_call_id"]: each["content"] for each in messages[last:] if each["role"] == "tool"}
    made = [call for each in messages[last:] for call in each.get("tool_calls") or ()]
    if not made:
        return list(messages)
    calls = [call["function"] | {"result": results.get(call["id"], "")} for call in made]
    summary = render_to_string("prompts/agents/results.txt", {"calls": calls, "is_last": is_last}).strip()
    return [*messages[:last], append_text(messages[last], summary)]


def append_text(message: Message, text: str) -> Message:
    content = message["content"]
    more = [*content, {"type": "text", "text": text}] if isinstance(content, list) else f"{content}\n\n{text}"
    return message | {"content": more}


def make_tool_call(name: str, arguments: object) -> dict[str, Any]:
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    return {"id": new_call_id(), "type": "function", "function": function}


def tool_messages(text: str, calls: Sequence[Message], results: Sequence[str], extra: Message) -> list[Message]:
    """A step's calls and their results, as the next request carries them. `extra` is the step's `Finished.extra`."""
    answers = ({"role": "tool", "tool_call_id": c["id"], "content": r} for c, r in zip(calls, results, strict=True))
    return [{**extra, "role": "assistant", "content": text or None, "tool_calls": [*map(_sendable, calls)]}, *answers]


def _sendable(call: Message) -> Message:
    """Some servers refuse a history that holds arguments which are not a JSON object."""
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(call["function"]["arguments"]), dict):
            return call
    return call | {"function": call["function"] | {"arguments": "{}"}}


def _json_objects(text: str) -> list[dict[str, Any]]:
    found, start = [], text.find("{")
    while start >= 0:
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            break
        found.append(value)
        start = text.find("{", end)
    return found


def _may_be_call(text: str, tools: Sequence[Function]) -> bool:
    """Other JSON is an answer, and must stream."""
    if not any(text.startswith(prefix[: len(text)]) for prefix in _CALL_PREFIXES):
        return False
    signs = ("arguments", "parameters", *(tool["name"] for tool in tools))
    return len(text) < _CALL_OPENING or any(f'"{sign}"' in text for sign in signs)


def _as_option(tools: Sequence[Function]) -> Message:
    return {"tools": [{"type": "function", "function": tool} for tool in tools]}


def _parse_calls(text: str, tools: Sequence[Function]) -> tuple[dict[str, Any], ...]:
    names = [tool["name"] for tool in tools]
    named = ((each.get("tool") or each.get("name"), each) for each in _json_objects(text))
    return tuple(
        make_tool_call(str(name), each.get("arguments") or each.get("parameters") or {})
        for name, each in named
        if name in names
    )


class _TextBuffer:
    """Holds back the start of an answer while `should_hold` is true of it, since most clients cannot retract text."""

    def __init__(self, listen: Listener, should_hold: Callable[[str], bool]) -> None:
        self._listen, self._should_hold = listen, should_hold
        self._held: list[Text] = []
        self.is_holding = True

    def add(self, part: Text | Thinking) -> None:
        if isinstance(part, Thinking) and part.was_text:
            part, self.is_holding = replace(part, was_text=not self.is_holding), True
            self._held.clear()
        if isinstance(part, Thinking) or not self.is_holding:
            self._listen(part)
            return
        self._held.append(part)
        text = "".join(each.text for each in self._held).lstrip()
        if len(text) > _MAX_BUFFERED or not self._should_hold(text):
            self.release()

    def release(self) -> None:
        self.is_holding = False
        while self._held:
            self._listen(self._held.pop(0))


class ModelCaller:
    """One agent's calls to the model. `spent` is called for every reply, including discarded ones."""

    def __init__(self, endpoints: Sequence[Endpoint], options: Message, spent: Callable[[Finished], None]) -> None:
        self._endpoints, self._options, self._spent = endpoints, options, spent

    @property
    def is_native(self) -> bool | None:
        """Whether the server supports tool calls. None until a reply has shown it."""
        return state_of(self._endpoints[0]).supports_tools if self._endpoints else None

    async def pass_on(self, messages: Sequence[Message], listen: Listener) -> Step:
        """Sends the messages unchanged: for a reply without Recollect's tools, or a client that runs its own."""
        return await self._request(list(messages), self._options, listen)

    async def answer(self, messages: Sequence[Message], listen: Listener) -> Step:
        """Asks for an answer, and offers no tools."""
        return await self._request(flatten_tool_calls(messages), self._options, listen)

    async def offer(self, messages: Sequence[Message], tools: Sequence[Function], listen: Listener) -> Step:
        """Returns the answer, or else tool calls. A server that cannot call tools just answers."""
        buffer = _TextBuffer(listen, lambda text: _may_be_call(text, tools))
        options = self._options | _as_option(tools) | {streaming.TOOLS_ARE_OPTIONAL: True}
        step = await self._request(list(messages), options, buffer.add)
        if buffer.is_holding and not step.ending.tool_calls and (written := _parse_calls(step.text, tools)):
            return Step("", replace(step.ending, tool_calls=written))
        buffer.release()
        return step

    async def step(
        self,
        messages: Sequence[Message],
        tools: Sequence[Function],
        listen: Listener,
        *,
        is_due: bool,
        may_choose: bool,
    ) -> Step:
        """Returns tool calls, or else the answer. `is_due` means that the request needs a tool call.

        Without native support, choosing a tool costs an extra request, which is made only if `may_choose`.
        """
        if self.is_native is not False:
            # Some servers ignore `tools`, and the model would then claim to have acted.
            is_probing = is_due and self.is_native is None
            buffer = _TextBuffer(listen, lambda text: is_probing or _may_be_call(text, tools))
            try:
                step = await self._request(list(messages), self._options | _as_option(tools), buffer.add)
            except Rejected as refusal:
                if not _TOOLS_ERROR.search(refusal.detail):
                    raise
                if self.is_native is None:  # or one unsupported schema would disable all tools
                    state_of(self._endpoints[0]).supports_tools = False
            else:
                if step.ending.tool_calls:
                    state_of(self._endpoints[0]).supports_tools = True
                elif buffer.is_holding:
                    if written := _parse_calls(step.text, tools):
                        return Step("", replace(step.ending, tool_calls=written))
                    if is_probing and (chosen := await self._choose_by_json(messages, tools, tries=1)):
                        return chosen
                buffer.release()
                return step
        chosen = await self._choose_by_json(messages, tools, may_decline=not is_due) if may_choose else None
        return chosen or await self.answer(messages, listen)

    async def _choose_by_json(
        self, messages: Sequence[Message], tools: Sequence[Function], *, may_decline: bool = True, tries: int = 2
    ) -> Step | None:
        described = [tool | {"parameters": json.dumps(tool["parameters"])} for tool in tools]
        options = {
            **client.OPTIONS,
            "max_tokens": _CHOICE_TOKENS,
            "response_format": _choice_format(tools, may_decline),
        }
        system, *history = flatten_tool_calls(messages, is_last=False)
        for attempt in range(tries):
            values = {"tools": described, "may_decline": may_decline, "mistake": attempt > 0}
            prompt = [append_text(system, render_to_string("prompts/agents/choose.txt", values).strip()), *history]
            try:
                try:
                    step = await self._request(prompt, options, lambda part: None)
                except Rejected:  # the format is optional, since the reply is validated anyway
                    if not options.pop("response_format", None):
                        raise
                    step = await self._request(prompt, options, lambda part: None)
            except EmptyReply:
                continue
            if calls := step.ending.tool_calls or _parse_calls(step.text, tools):
                return Step("", replace(step.ending, tool_calls=calls))
            if any(each.get("tool") in ("none", None) for each in _json_objects(step.text)):
                break
        return None

    async def _request(self, messages: list[Message], options: Message, listen: Listener) -> Step:
        pieces: list[str] = []
        is_new = any(state_of(endpoint).opens_thinking is None for endpoint in self._endpoints[:1])
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _BUFFER_SECONDS
        buffer = _TextBuffer(listen, lambda _: is_new and loop.time() < deadline)
        timer = loop.call_at(deadline, buffer.release)
        try:
            async with aclosing(streaming.stream(self._endpoints, messages, options)) as parts:
                async for part in parts:
                    if isinstance(part, Finished):
                        self._spent(ending := part)
                        continue
                    if isinstance(part, Text):
                        pieces.append(part.text)
                    elif part.was_text:
                        pieces.clear()
                    buffer.add(part)
        finally:
            timer.cancel()
            buffer.release()
        return Step("".join(pieces), ending)


def _without_limits(schema: Any) -> Any:
    """llama.cpp expands a length limit into that many grammar rules, and fails. Arguments are validated later."""
    if isinstance(schema, dict):
        return {key: _without_limits(value) for key, value in schema.items() if key not in ("maxLength", "maxItems")}
    return [*map(_without_limits, schema)] if isinstance(schema, list) else schema


def _choice_format(tools: Sequence[Function], may_decline: bool) -> dict[str, Any]:
    def option(name: str, **more: Any) -> dict[str, Any]:
        properties = {"tool": {"type": "string", "enum": [name]}, **more}
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    choices = [
        *(option(tool["name"], arguments=_without_limits(tool["parameters"])) for tool in tools),
        *[option("none")] * may_decline,
    ]
    return {"type": "json_schema", "json_schema": {"name": "next_step", "schema": {"anyOf": choices}}}
