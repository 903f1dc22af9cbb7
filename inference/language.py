"""The language model: any OpenAI-compatible server, behind a timeout, retries, a circuit breaker and a fallback."""

import re
import time
from dataclasses import dataclass
from typing import Any

import httpx2
from django.conf import settings

from inference import configuration, transport
from inference.attempts import DROPPED, FAILURES_TO_OPEN, RETRIES, SECONDS_OPEN, THINKING_TOKENS, Attempts, guarded
from inference.configuration import Endpoint
from inference.failures import EmptyReply, Garbled, ModelFailure, Rejected
from inference.tokens import counted, estimate_tokens
from restapi.cleaning import clean_text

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

# Some chat templates put the opening tag in the prompt, so that only the closing one comes back.
_THINKING = re.compile(r"^.*?</think>|^\s*<think>.*", re.DOTALL)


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
        with guarded(self._endpoint):
            response = self._send({"messages": messages, "max_tokens": max_tokens, "temperature": 0})
            try:
                reply = response.json()
                text = clean_text(_THINKING.sub("", reply["choices"][0]["message"].get("content") or "")).strip()
            except (AttributeError, LookupError, TypeError, ValueError):
                raise Garbled from None
            if not text:
                raise EmptyReply
        return Completion(text, counted(reply.get("usage"), "total_tokens") or estimate_tokens(system + user + text))

    def _send(self, body: dict[str, Any]) -> httpx2.Response:
        attempts = Attempts(self._endpoint, body, self._timeout)
        with transport.plain_failures(self._timeout):
            while True:
                try:
                    response = transport.client().send(attempts.request())
                except DROPPED as error:
                    time.sleep(attempts.pause_after_drop(error))
                    continue
                if response.is_success:
                    attempts.accepted()
                    return response
                time.sleep(attempts.pause_after(response))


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
