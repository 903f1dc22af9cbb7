"""Puts words into a turn's reply, and tells the edge."""

from collections.abc import Callable
from typing import Any

from chat.events import Event
from chat.plans import Reply
from inference.llm.streaming import Finished, Text, Thinking
from memories.api.fields import LONGEST_CONTENT


class TooLong(Exception):
    """The reply has reached what a memory can hold."""


class Voice:
    def __init__(self, reply: Reply, emit: Callable[[Event], None], *, gives_notice: bool) -> None:
        self._reply, self.emit, self._gives_notice = reply, emit, gives_notice
        self._length = 0
        self._gap = ""
        self.model = ""  # that is being asked

    def preface(self) -> str:
        """Most clients show nothing but the text."""
        return f"({self._reply.notice})\n\n" if self._reply.notice and self._gives_notice else ""

    def say(self, text: str, logprobs: dict[str, Any] | None = None) -> None:
        if text:
            text, self._gap = self._gap + text, ""
            self._reply.pieces.append(text)
            self.emit(Event("token", {"text": text, **({"logprobs": logprobs} if logprobs else {})}))

    def pause(self) -> None:
        """What comes next is a new paragraph."""
        if (said := self._reply.text) and not said.endswith("\n\n"):
            self._gap = "\n\n"

    def relay(self, part: Text | Thinking) -> None:
        if isinstance(part, Thinking):
            if part.was_text:
                self._reply.pieces[:] = [self._reply.text.removesuffix(part.text)]
            retracted = {"was_text": True} if part.was_text else {}
            return self.emit(Event("workflow", {"step": "thinking", "text": part.text, **retracted}))
        self._begin()
        self._length += len(part.text)
        if self._length > LONGEST_CONTENT:
            raise TooLong
        return self.say(part.text, part.logprobs)

    def finish(self, ending: Finished) -> None:
        self._begin()
        self._reply.model, self._reply.finish_reason, self._reply.refusal = ending.model, ending.reason, ending.refusal

    def _begin(self) -> None:
        if not self._reply.model:
            self._reply.model = self.model
            self.say(self.preface())
