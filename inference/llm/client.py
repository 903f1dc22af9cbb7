"""The language model, for code that wants a whole reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from inference import metering
from inference.llm import configuration, transport
from inference.llm.chunks import Finished, Text
from inference.llm.configuration import Endpoint
from inference.llm.errors import EmptyReply, ModelFailure, Rejected
from inference.llm.streaming import generate

__all__ = ["Completion", "ModelFailure", "Rejected", "acomplete", "complete", "is_configured"]


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: int


def is_configured() -> bool:
    return bool(configuration.endpoints())


def complete(*, system: str, user: str, max_tokens: int, endpoints: Sequence[Endpoint] = ()) -> Completion:
    """Asks the configured model and its fallback, unless `endpoints` names others."""
    endpoints = endpoints or configuration.endpoints()
    configuration.release_database()
    with metering.store_on_exit():
        return transport.run_sync(acomplete(system=system, user=user, max_tokens=max_tokens, endpoints=endpoints))


async def acomplete(*, system: str, user: str, max_tokens: int, endpoints: Sequence[Endpoint]) -> Completion:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    body = {"messages": messages, "max_tokens": max_tokens, "temperature": 0}
    *events, finished = [event async for event in generate(endpoints, body)]
    assert isinstance(finished, Finished)
    if not (text := "".join(event.text for event in events if isinstance(event, Text)).strip()):
        raise EmptyReply
    return Completion(text, finished.prompt_tokens + finished.completion_tokens)
