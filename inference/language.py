"""The language model: any OpenAI-compatible server, behind a timeout, retries and a circuit breaker."""

import logging
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import pybreaker
from django.conf import settings

from inference.tokens import estimate_tokens
from restapi.cleaning import clean_text

logger = logging.getLogger(__name__)

RETRIES = 2
FAILURES_TO_OPEN = 3
SECONDS_OPEN = 30
THINKING_TOKENS = 4000  # a reasoning model thinks out of the same allowance, and writes nothing once it is spent
_MOST_TOKENS = 10**8  # a server that counts more is wrong, and a trace could not hold the number
_REFUSALS = (400, 413, 422)
# Some chat templates put the opening tag in the prompt, so that only the closing one comes back.
_THINKING = re.compile(r"^.*?</think>|^\s*<think>.*", re.DOTALL)
_WANTS_OTHER_LIMITS = re.compile(r"(?:unsupported|not support).*(?:max_\w*tokens|temperature)", re.IGNORECASE)


class ModelFailure(Exception):
    """No text came back. The message completes the sentence "No answer was written because ..."."""


class _Rejected(ModelFailure):
    """The server is well, but refused this one request."""


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: int


class LanguageModel:
    def __init__(self, base_url: str, api_key: str, name: str, timeout: float) -> None:
        import openai  # a second of start-up that an instance without a model never needs

        self.name = name
        self._timeout = timeout
        # The client's own retries, with their backoff and Retry-After, are the only layer of them.
        self._client = openai.OpenAI(
            base_url=base_url or "https://api.openai.com/v1",
            api_key=api_key or "none",
            timeout=openai.Timeout(timeout, connect=min(timeout, 5)),
            max_retries=RETRIES,
        )
        self._breaker = pybreaker.CircuitBreaker(
            FAILURES_TO_OPEN, SECONDS_OPEN, exclude=[_Rejected], throw_new_error_on_trip=False
        )
        self._is_reasoning_model = False

    def complete(self, *, system: str, user: str, max_tokens: int) -> Completion:
        try:
            # calling() rather than call(), which would hold the breaker's lock for the whole request.
            with self._breaker.calling():
                return self._complete(system, user, max_tokens)
        except pybreaker.CircuitBreakerError:
            raise ModelFailure("the language model keeps failing, and is left alone for a moment") from None
        except ModelFailure as failure:
            logger.warning("No answer from %s: %s", self.name, failure)
            raise

    def _complete(self, system: str, user: str, max_tokens: int) -> Completion:
        import openai

        # Ollama reads only max_tokens. OpenAI's reasoning models refuse it, and a temperature too.
        limits: dict[str, Any] = {"max_tokens": max_tokens, "temperature": 0}
        if self._is_reasoning_model:
            limits = {"max_completion_tokens": max_tokens + THINKING_TOKENS}
        try:
            reply = self._client.chat.completions.create(
                model=self.name,
                messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
                **limits,
            )
            text = clean_text(_THINKING.sub("", reply.choices[0].message.content or "")).strip()
            tokens = getattr(reply.usage, "total_tokens", None)
        except openai.APIStatusError as error:
            status = error.status_code
            if status == 400 and "max_tokens" in limits and _WANTS_OTHER_LIMITS.search(error.message):
                self._is_reasoning_model = True
                return self._complete(system, user, max_tokens)
            if status in _REFUSALS:
                raise _Rejected(f"the language model refused the request (status {status})") from None
            hint = {401: "; check OPENAI_API_KEY", 404: "; check RECOLLECT_MODEL and OPENAI_BASE_URL"}
            raise ModelFailure(f"the language model answered with status {status}{hint.get(status, '')}") from None
        except openai.APITimeoutError:
            raise ModelFailure(f"the language model did not answer within {self._timeout:g} seconds") from None
        except openai.APIConnectionError:
            raise ModelFailure("the language model could not be reached") from None
        except (openai.APIError, AttributeError, LookupError, TypeError, ValueError):
            raise ModelFailure("the language model's reply was not a chat completion") from None
        if not text:
            raise _Rejected("the language model's reply was empty")
        if not (isinstance(tokens, int) and 0 < tokens < _MOST_TOKENS):
            tokens = estimate_tokens(system + user + text)
        return Completion(text, tokens)


_connect = cache(LanguageModel)


def is_configured() -> bool:
    return bool(settings.RECOLLECT_MODEL and (settings.OPENAI_BASE_URL or settings.OPENAI_API_KEY))


def complete(*, system: str, user: str, max_tokens: int) -> Completion:
    if not is_configured():
        raise ModelFailure("no language model is set up")
    model = _connect(
        settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.RECOLLECT_MODEL, settings.RECOLLECT_MODEL_TIMEOUT
    )
    return model.complete(system=system, user=user, max_tokens=max_tokens)
