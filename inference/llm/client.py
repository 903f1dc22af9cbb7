"""The language model, for code that wants a whole reply."""

from collections.abc import AsyncIterator, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from core import executors
from inference import metering
from inference.llm import configuration
from inference.llm.chunks import Finished, Text, Thinking
from inference.llm.configuration import Endpoint
from inference.llm.errors import EmptyReply, ModelFailure, Rejected
from inference.llm.streaming import IS_INTERNAL, generate, stream

__all__ = ["Completion", "ModelFailure", "Rejected", "acomplete", "complete", "complete_by_example", "is_configured"]

OPTIONS = {"temperature": 0, IS_INTERNAL: True}


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: int


def is_configured() -> bool:
    return bool(configuration.endpoints())


def complete(*, system: str, user: str, max_tokens: int, endpoints: Sequence[Endpoint] = ()) -> Completion:
    """Asks the configured model and its fallback, unless `endpoints` names others."""
    endpoints = endpoints or configuration.endpoints()
    return _wait_for(acomplete(system=system, user=user, max_tokens=max_tokens, endpoints=endpoints))


def complete_by_example(*, system: str, example: tuple[str, str], user: str, max_tokens: int) -> Completion:
    """For a long reply in a set form. `example` is a request and its reply, which a small model follows best as a turn.

    It is streamed, so that the timeout applies to each piece and a slow model can finish.
    """
    turns = zip(("system", "user", "assistant", "user"), (system, *example, user), strict=True)
    messages = [{"role": role, "content": text} for role, text in turns]
    return _wait_for(_read(stream(configuration.endpoints(), messages, {"max_tokens": max_tokens, **OPTIONS})))


async def acomplete(*, system: str, user: str, max_tokens: int, endpoints: Sequence[Endpoint]) -> Completion:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    return await _read(generate(endpoints, {"messages": messages, "max_tokens": max_tokens, **OPTIONS}))


def _wait_for(completion: Coroutine[Any, Any, Completion]) -> Completion:
    with metering.store_on_exit():
        return executors.run_sync(completion)


async def _read(reply: AsyncIterator[Text | Thinking | Finished]) -> Completion:
    *events, finished = [event async for event in reply]
    assert isinstance(finished, Finished)
    start = max((n for n, event in enumerate(events) if isinstance(event, Thinking) and event.was_text), default=0)
    if not (text := "".join(event.text for event in events[start:] if isinstance(event, Text)).strip()):
        raise EmptyReply
    return Completion(text, finished.prompt_tokens + finished.completion_tokens)
