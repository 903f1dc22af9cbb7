"""Reads the chunks of a chat completion into events."""

import json
from dataclasses import dataclass
from typing import Any

from inference.llm.errors import EmptyReply, Garbled, ModelFailure
from inference.llm.fragments import Characters, Thoughts, mended
from inference.llm.tool_calls import ToolCalls
from inference.tokens import Usage, usage_of

_REASONS = {"length": "length", "max_tokens": "length", "model_length": "length", "content_filter": "content_filter"}


@dataclass(frozen=True)
class Text:
    text: str
    logprobs: dict[str, Any] | None = None


@dataclass(frozen=True)
class Thinking:
    text: str
    was_text: bool = False  # it is all the `Text` given so far, which turned out to be thinking


@dataclass(frozen=True)
class Finished:
    reason: str
    tool_calls: tuple[dict[str, Any], ...]
    prompt_tokens: int
    completion_tokens: int
    model: str
    refusal: str | None = None


class Reply:
    def __init__(self, model: str, request: dict[str, Any], *, opens_thinking: bool = False) -> None:
        self._model, self._request = model, request
        self._content, self._reasoning = Characters(), Characters()
        self._thoughts, self._calls = Thoughts(is_opened=opens_thinking), ToolCalls()
        self._written: list[str] = []
        self._logprobs: list[Any] = []  # of text that is held back
        self._usage: object = None
        self._refusal = ""
        self._has_text = False
        self.has_begun = False
        self.reason = ""

    def add(self, chunk: Any) -> list[Text | Thinking]:
        """Takes a chunk, or a whole completion."""
        try:
            self._usage = chunk.get("usage") or self._usage
            first = next((choice for choice in chunk.get("choices") or [] if not choice.get("index")), None)
            return self._add_choice(first) if first else []
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Garbled from None

    def _add_choice(self, choice: dict[str, Any]) -> list[Text | Thinking]:
        self.has_begun = True
        self.reason = str(choice.get("finish_reason") or self.reason)
        if self.reason == "error":
            raise ModelFailure("the language model reported an error")
        delta = choice.get("delta") or choice.get("message") or {}
        for position, piece in enumerate(delta.get("tool_calls") or []):
            self._written.append(json.dumps(piece.get("function")))
            self._calls.add(piece if choice.get("delta") else {**piece, "index": position})
        self._refusal += delta.get("refusal") or ""
        self._logprobs += (choice.get("logprobs") or {}).get("content") or []
        content = delta.get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text") or "" for part in content)
        reasoning = self._reasoning.add(delta.get("reasoning_content") or delta.get("reasoning") or "")
        if reasoning:  # the server keeps thinking apart by itself
            self._thoughts.is_opened = False
        thinking, text = self._thoughts.add(self._content.add(content))
        self._written += (reasoning, content)
        if not (retracted := self._thoughts.retracted):
            return self._events(reasoning + thinking, text)
        self._has_text = False
        return [Thinking(retracted, was_text=True), *self._events(reasoning + thinking, text)]

    def _events(self, thinking: str, text: str) -> list[Text | Thinking]:
        events: list[Text | Thinking] = [Thinking(thinking)] if thinking else []
        if text:
            self._has_text = True
            events.append(Text(text, {"content": self._logprobs, "refusal": None} if self._logprobs else None))
        if events:
            self._logprobs = []
        return events

    def end(self) -> list[Text | Thinking | Finished]:
        rest, calls = self._events(*self._thoughts.rest()), self._calls.whole()
        if not (self._has_text or calls or self._refusal):
            raise EmptyReply
        usage = self.usage()
        finished = Finished(
            reason="tool_calls" if calls else _REASONS.get(self.reason.lower(), "stop"),
            tool_calls=calls,
            prompt_tokens=usage.prompt_tokens,
            completion_tokens=usage.completion_tokens,
            model=self._model,
            refusal=mended(self._refusal) or None,
        )
        return [*rest, finished]

    def usage(self) -> Usage:
        """So far."""
        return usage_of(self._usage, self._request, mended("".join([*self._written, self._refusal])))

    @property
    def has_cost(self) -> bool:
        return self.has_begun or bool(self._usage)

    @property
    def opened_thinking(self) -> bool | None:
        """Whether the chat template had opened a <think> block. None if the reply was cut before it could tell."""
        return self._thoughts.closed_alone or (None if _REASONS.get(self.reason.lower()) else False)
