"""Parses the chunks of a chat completion into text, thinking and tool calls."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from inference.llm import extra_fields
from inference.llm.errors import EmptyReply, InvalidReply, ModelFailure
from inference.llm.fragments import SurrogateBuffer, ThinkingSplitter, repair_text
from inference.tokens import Usage, counts_thinking, usage_of

_FINISH_REASONS = {
    "length": "length",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "model_length": "length",
    "content_filter": "content_filter",
}


@dataclass(frozen=True)
class Text:
    text: str
    logprobs: dict[str, Any] | None = None


@dataclass(frozen=True)
class Thinking:
    text: str
    was_text: bool = False  # replaces all the `Text` sent so far, which turned out to be thinking


@dataclass(frozen=True)
class Finished:
    reason: str
    tool_calls: tuple[dict[str, Any], ...]
    prompt_tokens: int
    completion_tokens: int
    model: str
    refusal: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)  # the message's other fields, which go back with it


def new_call_id() -> str:
    return f"call_{secrets.token_hex(12)}"


@dataclass
class _PartialCall:
    index: object
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: list[dict[str, Any]] = field(default_factory=list)

    def is_complete(self) -> bool:
        try:
            return isinstance(json.loads(self.arguments), dict)
        except ValueError:
            return False

    def is_continued_by(self, call_id: str, name: str, arguments: str) -> bool:
        if not (name and self.name):
            return True
        if call_id and call_id == self.id:
            return not (arguments and self.is_complete())
        # Some servers repeat the name with every fragment.
        return not (call_id and self.id) and name == self.name and not self.is_complete()


class _ToolCalls:
    """Joins streamed tool calls. Servers may send no index, no id, or index 0 for every call."""

    def __init__(self) -> None:
        self._calls: list[_PartialCall] = []

    def add(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        index, call_id, name = fragment.get("index"), str(fragment.get("id") or ""), function.get("name") or ""
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        same_index = [call for call in self._calls if index is None or call.index == index]
        candidates = [call for call in same_index if call_id and call.id == call_id] or same_index
        if candidates and candidates[-1].is_continued_by(call_id, name, arguments):
            call = candidates[-1]
        else:
            self._calls.append(call := _PartialCall(index))
        call.id = call.id or call_id
        call.name += "" if name == call.name else name
        call.arguments += arguments
        call.extra.append(extra_fields.of_call(fragment))

    def finish(self) -> tuple[dict[str, Any], ...]:
        by_id: dict[str, dict[str, Any]] = {}
        for call in self._calls:
            if call.name:
                call_id = repair_text(call.id)
                if not call_id or call_id in by_id:
                    call_id = new_call_id()
                function = {"name": repair_text(call.name), "arguments": repair_text(call.arguments).strip() or "{}"}
                by_id[call_id] = {"id": call_id, "type": "function", "function": function} | extra_fields.joined(
                    call.extra
                )
        return tuple(by_id.values())


class ReplyParser:
    def __init__(self, model: str, request: dict[str, Any], *, opens_thinking: bool = False) -> None:
        self._model, self._request, self._opens_thinking = model, request, opens_thinking
        self.restart()

    def restart(self) -> None:
        """Discards what has come, for another attempt."""
        self._content, self._reasoning = SurrogateBuffer(), SurrogateBuffer()
        self._splitter, self._calls = ThinkingSplitter(is_opened=self._opens_thinking), _ToolCalls()
        self._written: list[str] = []
        self._logprobs: list[Any] = []  # of text that is held back
        self._usage: object = None
        self._extra: list[dict[str, Any]] = [{}]
        self._refusal = ""
        self._has_text = self._has_thinking = self._has_calls = False
        self.has_begun = False
        self.reason = ""

    def add(self, chunk: Any) -> list[Text | Thinking]:
        """Takes a chunk, or a whole completion."""
        try:
            self._usage = chunk.get("usage") or self._usage
            first = next((choice for choice in chunk.get("choices") or [] if not choice.get("index")), None)
            return self._add_choice(first) if first else []
        except (AttributeError, LookupError, TypeError, ValueError):
            raise InvalidReply from None

    def _add_choice(self, choice: dict[str, Any]) -> list[Text | Thinking]:
        self.has_begun = True
        self.reason = str(choice.get("finish_reason") or self.reason)
        if self.reason == "error":
            raise ModelFailure("the language model reported an error")
        delta = choice.get("delta") or choice.get("message") or {}
        if not (delta or self._request.get("stream")):
            raise InvalidReply
        for position, fragment in enumerate(delta.get("tool_calls") or []):
            self._has_calls = True
            self._written.append(json.dumps(fragment.get("function")))
            self._calls.add(fragment if choice.get("delta") else {**fragment, "index": position})
        if extra := extra_fields.of_message(delta):
            self._extra.append(extra)
        self._refusal += delta.get("refusal") or ""
        self._logprobs += (choice.get("logprobs") or {}).get("content") or []
        content = delta.get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text") or "" for part in content)
        reasoning = self._reasoning.add(delta.get("reasoning_content") or delta.get("reasoning") or "")
        if reasoning:  # the server separates the thinking itself
            self._splitter.is_opened = False
        thinking, text = self._splitter.add(self._content.add(content))
        self._written += (reasoning, content)
        if not (retracted := self._splitter.retracted):
            return self._events(reasoning + thinking, text)
        self._has_text, self._has_thinking = False, True
        return [Thinking(retracted, was_text=True), *self._events(reasoning + thinking, text)]

    def _events(self, thinking: str, text: str) -> list[Text | Thinking]:
        events: list[Text | Thinking] = [Thinking(thinking)] if thinking else []
        self._has_thinking |= bool(thinking)
        if text:
            self._has_text = True
            events.append(Text(text, {"content": self._logprobs, "refusal": None} if self._logprobs else None))
        if events:
            self._logprobs = []
        return events

    def end(self) -> list[Text | Thinking | Finished]:
        if self._splitter.is_opened and self.is_cut_short and self.is_empty:  # all of it was thinking
            raise EmptyReply
        remaining, calls = self._events(*self._splitter.flush()), self._calls.finish()
        if not (self._has_text or calls or self._refusal):
            raise EmptyReply
        usage = self.usage()
        finished = Finished(
            reason="tool_calls" if calls else _FINISH_REASONS.get(self.reason.lower(), "stop"),
            tool_calls=calls,
            prompt_tokens=usage.prompt_tokens,
            completion_tokens=usage.completion_tokens,
            model=self._model,
            refusal=repair_text(self._refusal) or None,
            extra=extra_fields.joined(self._extra),
        )
        return [*remaining, finished]

    def usage(self) -> Usage:
        """The tokens used so far."""
        return usage_of(self._usage, self._request, repair_text("".join([*self._written, self._refusal])))

    @property
    def is_empty(self) -> bool:
        return not (self._has_text or self._has_calls or self._refusal)

    @property
    def is_cut_short(self) -> bool:
        return _FINISH_REASONS.get(self.reason.lower()) == "length"

    @property
    def has_thought(self) -> bool:
        """Some servers show it only in their count of tokens."""
        return self._has_thinking or counts_thinking(self._usage)

    @property
    def has_cost(self) -> bool:
        return self.has_begun or bool(self._usage)

    @property
    def opened_thinking(self) -> bool | None:
        """Whether the chat template had opened a <think> block. None if the reply was truncated too early to tell."""
        return self._splitter.saw_lone_close or (None if _FINISH_REASONS.get(self.reason.lower()) else False)
