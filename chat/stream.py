"""A reply while it is being written. Each piece of text is also sent to the client as an event."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from chat.citations import CitationFilter
from chat.events import Event
from chat.models import Status
from inference.llm.streaming import Finished, Text, Thinking
from inference.metering import Meter
from kos.tools.types import Change
from memories.api.fields import MAX_CONTENT_CHARS
from memories.retrieval.pipeline import Hit
from routing.types import Answer


@dataclass
class Reply:
    """What a turn has produced so far. It is stored as it stands if the turn is stopped or fails."""

    answer: Answer  # as planned, until the turn ends
    pieces: list[str] = field(default_factory=list)
    status: str = Status.RUNNING
    notice: str = ""
    degraded: bool = False
    given: Sequence[Hit] = ()  # every memory that the model saw
    behind_work: Sequence[int] = ()  # the memories that the thread notes and plan items in view were written from
    model: str = ""  # the one that wrote the text
    meter: Meter = field(default_factory=Meter)  # counts every model call of the turn
    finish_reason: str = "stop"
    refusal: str | None = None
    activity: Sequence[dict[str, Any]] = ()  # of its tools and agents
    changes: Sequence[Change] = ()
    images: Sequence[str] = ()
    waiting: Sequence[int] = ()  # tool calls that need the user's confirmation
    forgotten: Sequence[int] = ()
    keeps_question: bool = False  # it is indexed, whatever the route

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def add_notice(self, notice: str) -> None:
        self.notice = f"{self.notice} {notice}".strip()


class TooLong(Exception):
    """The reply has reached what a memory can hold."""


class ReplyWriter:
    def __init__(
        self, reply: Reply, emit: Callable[[Event], None], was_given: Callable[[str], bool], *, is_bare: bool
    ) -> None:
        """`was_given` says whether the model has seen a memory's id. A bare reply is the model's output unchanged."""
        self._reply, self.emit, self._was_given, self._is_bare = reply, emit, was_given, is_bare
        self._citations = CitationFilter(was_given)
        self._logprobs: list[Any] = []  # of text that is held back
        self._length = 0
        self._gap = ""
        self.model = ""  # the one that is being called

    def preface(self) -> str:
        """The notice, as part of the text, since most clients show nothing else."""
        return f"({self._reply.notice})\n\n" if self._reply.notice and not self._is_bare else ""

    def say(self, text: str, logprobs: dict[str, Any] | None = None) -> None:
        if text:
            text, self._gap = self._gap + text, ""
            self._reply.pieces.append(text)
            self.emit(Event("token", {"text": text, **({"logprobs": logprobs} if logprobs else {})}))

    def pause(self) -> None:
        """Starts a new paragraph with the next text."""
        self._flush()
        if (said := self._reply.text) and not said.endswith("\n\n"):
            self._gap = "\n\n"

    def relay(self, part: Text | Thinking) -> None:
        if isinstance(part, Thinking):
            if part.was_text:
                part = part if self._is_bare else replace(part, text=self._citations.passed)
                self._citations = CitationFilter(self._was_given)
                self._reply.pieces[:] = [self._reply.text.removesuffix(part.text)]
            retracted = {"was_text": True} if part.was_text else {}
            return self.emit(Event("workflow", {"step": "thinking", "text": part.text, **retracted}))
        self._begin()
        self._length += len(part.text)
        if self._length > MAX_CONTENT_CHARS:
            raise TooLong
        self._logprobs += part.logprobs["content"] if part.logprobs else ()
        return self._show(part.text if self._is_bare else self._citations.add(part.text))

    def _show(self, text: str) -> None:
        if text:
            logprobs, self._logprobs = self._logprobs, []
            self.say(text, {"content": logprobs, "refusal": None} if logprobs else None)

    def _flush(self) -> None:
        self._show(self._citations.flush())
        self._citations = CitationFilter(self._was_given)

    def finish(self, ending: Finished) -> None:
        self._begin()
        self._flush()
        self._reply.model, self._reply.finish_reason, self._reply.refusal = ending.model, ending.reason, ending.refusal

    def _begin(self) -> None:
        if not self._reply.model:
            self._reply.model = self.model
            self.say(self.preface())
