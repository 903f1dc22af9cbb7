"""Reads the chunks of a chat completion into events."""

import json
from dataclasses import dataclass
from typing import Any

from inference.failures import EmptyReply, Garbled, ModelFailure
from inference.fragments import Characters, Thoughts, mended
from inference.tokens import counted, estimate_tokens
from inference.tool_calls import ToolCalls

_REASONS = {"length": "length", "max_tokens": "length", "model_length": "length", "content_filter": "content_filter"}


@dataclass(frozen=True)
class Text:
    text: str
    logprobs: dict[str, Any] | None = None


@dataclass(frozen=True)
class Thinking:
    text: str


@dataclass(frozen=True)
class Finished:
    reason: str
    tool_calls: tuple[dict[str, Any], ...]
    prompt_tokens: int
    completion_tokens: int
    model: str
    refusal: str | None = None


class Reply:
    def __init__(self, model: str, messages: list[dict[str, Any]], tools: object) -> None:
        self._model, self._messages, self._tools = model, messages, tools
        self._content, self._reasoning = Characters(), Characters()
        self._thoughts, self._calls = Thoughts(), ToolCalls()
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
            self._calls.add(piece if choice.get("delta") else {**piece, "index": position})
        self._refusal += delta.get("refusal") or ""
        self._logprobs += (choice.get("logprobs") or {}).get("content") or []
        content = delta.get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text") or "" for part in content)
        reasoning = self._reasoning.add(delta.get("reasoning_content") or delta.get("reasoning") or "")
        thinking, text = self._thoughts.add(self._content.add(content))
        return self._events(reasoning + thinking, text)

    def _events(self, thinking: str, text: str) -> list[Text | Thinking]:
        self._written += (thinking, text)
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
        written = "".join([*self._written, self._refusal, *(json.dumps(call["function"]) for call in calls)])
        finished = Finished(
            reason="tool_calls" if calls else _REASONS.get(self.reason.lower(), "stop"),
            tool_calls=calls,
            prompt_tokens=counted(self._usage, "prompt_tokens") or self._estimate_prompt(),
            completion_tokens=counted(self._usage, "completion_tokens") or estimate_tokens(mended(written)),
            model=self._model,
            refusal=mended(self._refusal) or None,
        )
        return [*rest, finished]

    def _estimate_prompt(self) -> int:
        texts = [json.dumps(self._tools)] if self._tools else []
        for message in self._messages:
            content = message.get("content") or ""
            parts = content if isinstance(content, list) else [{"text": content}]
            texts += [str(part.get("text", "")) for part in parts if isinstance(part, dict)]  # an image is not text
            texts += map(json.dumps, message.get("tool_calls") or [])
        return estimate_tokens(mended(" ".join(texts)))
