"""The language model, for code that wants a whole reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from inference import metering
from inference.llm import configuration, transport
from inference.llm.chunks import Finished, Text, Thinking
from inference.llm.configuration import Endpoint
from inference.llm.errors import EmptyReply, ModelFailure, Rejected
from inference.llm.streaming import generate, stream

__all__ = ["Completion", "ModelFailure", "Rejected", "acomplete", "complete", "is_configured"]


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: int


def is_configured() -> bool:
    return bool(configuration.endpoints())


def complete(
    *, system: str, user: str, max_tokens: int, endpoints: Sequence[Endpoint] = (), is_long: bool = False
) -> Completion:
    """Asks the configured model and its fallback, unless `endpoints` names others.

    A reply that `is_long` is streamed, so that the timeout applies to each piece and a slow model can finish.
    """
    endpoints = endpoints or configuration.endpoints()
    configuration.release_database()
    with metering.store_on_exit():
        return transport.run_sync(
            acomplete(system=system, user=user, max_tokens=max_tokens, endpoints=endpoints, is_long=is_long)
        )


async def acomplete(
    *, system: str, user: str, max_tokens: int, endpoints: Sequence[Endpoint], is_long: bool = False
) -> Completion:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    options = {"max_tokens": max_tokens, "temperature": 0}
    reply = stream(endpoints, messages, options) if is_long else generate(endpoints, {"messages": messages, **options})
    *events, finished = [event async for event in reply]
    assert isinstance(finished, Finished)
    start = max((n for n, event in enumerate(events) if isinstance(event, Thinking) and event.was_text), default=0)
    if not (text := "".join(event.text for event in events[start:] if isinstance(event, Text)).strip()):
        raise EmptyReply
    return Completion(text, finished.prompt_tokens + finished.completion_tokens)
