"""The language model: any OpenAI-compatible server, behind a timeout, retries, a circuit breaker and a fallback."""

from dataclasses import dataclass

from django.conf import settings

from inference.llm import configuration
from inference.llm.chunks import Reply, Text
from inference.llm.configuration import Endpoint
from inference.llm.errors import EmptyReply, Garbled, ModelFailure, Rejected
from inference.llm.retries import (
    FAILURES_TO_OPEN,
    RETRIES,
    SECONDS_OPEN,
    THINKING_TOKENS,
    Attempts,
    guarded,
    learn_from,
)

__all__ = [
    "FAILURES_TO_OPEN",
    "RETRIES",
    "SECONDS_OPEN",
    "THINKING_TOKENS",
    "Completion",
    "LanguageModel",
    "ModelFailure",
    "Rejected",
    "complete",
    "is_configured",
]


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: int


class LanguageModel:
    def __init__(self, base_url: str, api_key: str, name: str, timeout: float) -> None:
        self.name = name
        self._endpoint = Endpoint(base_url or configuration.OPENAI, api_key, name)
        self._timeout = timeout

    def complete(self, *, system: str, user: str, max_tokens: int) -> Completion:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        body = {"messages": messages, "max_tokens": max_tokens, "temperature": 0}
        reply = Reply(self.name, body)
        with guarded(self._endpoint):
            response = Attempts(self._endpoint, body, self._timeout).send_until_accepted()
            try:
                parts = reply.add(response.json())
            except ValueError:
                raise Garbled from None
            if not reply.has_begun:
                raise Garbled
            text = "".join(part.text for part in (*parts, *reply.end()) if isinstance(part, Text)).strip()
            if not text:
                raise EmptyReply
        learn_from(self._endpoint, reply)
        return Completion(text, reply.usage().tokens)


def is_configured() -> bool:
    return bool(configuration.endpoints())


def complete(*, system: str, user: str, max_tokens: int) -> Completion:
    """If the fallback fails too, the failure raised is the main model's."""
    endpoints = configuration.endpoints()
    configuration.release_database()
    failures = []
    for each in endpoints:
        model = LanguageModel(each.base_url, each.api_key, each.name, settings.RECOLLECT_MODEL_TIMEOUT)
        try:
            return model.complete(system=system, user=user, max_tokens=max_tokens)
        except ModelFailure as failure:
            failures.append(failure)
    raise failures[0] if failures else ModelFailure("no language model is set up")
