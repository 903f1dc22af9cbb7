"""What `complete` and `stream` share: each endpoint's circuit breaker, its dialect, and when to ask again."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import httpx2
import pybreaker

from inference import metering
from inference.llm import redaction, transport
from inference.llm.chunks import Reply
from inference.llm.configuration import Endpoint, from_environment
from inference.llm.errors import EmptyReply, ModelFailure, Rejected
from inference.metering import Outcome
from inference.tokens import Usage, usage_of

logger = logging.getLogger(__name__)

RETRIES = 2
FAILURES_TO_OPEN = 3
SECONDS_OPEN = 30
THINKING_TOKENS = 4000  # a reasoning model thinks out of the same allowance, and writes nothing once it is spent
DROPPED = (httpx2.NetworkError, httpx2.RemoteProtocolError)  # worth another try, which a timeout is not
_LONGEST_PAUSE = 10
_REFUSALS = (400, 404, 413, 422)
_PASSING = (409, 429, 500, 502, 503)
_SIGNS = {
    "reasoning": re.compile(r"(?:unsupported|not support).*(?:max_\w*tokens|temperature)", re.IGNORECASE),
    "no usage": re.compile(r"stream_options|include_usage"),
}


@dataclass
class _Record:
    breaker: pybreaker.CircuitBreaker
    quirks: set[str] = field(default_factory=set)
    opens_thinking: bool | None = None  # as in its last reply that could tell


def _is_no_fault(error: BaseException) -> bool:
    return isinstance(error, Rejected | EmptyReply) or not isinstance(error, ModelFailure)


@lru_cache(maxsize=256)
def _record(endpoint: Endpoint) -> _Record:
    return _Record(
        pybreaker.CircuitBreaker(FAILURES_TO_OPEN, SECONDS_OPEN, exclude=[_is_no_fault], throw_new_error_on_trip=False)
    )


@contextmanager
def guarded(endpoint: Endpoint) -> Iterator[None]:
    try:
        # calling() rather than call(), which would hold the breaker's lock for the whole request.
        with _record(endpoint).breaker.calling():
            yield
    except pybreaker.CircuitBreakerError:
        raise ModelFailure("the language model keeps failing, and is left alone for a moment") from None
    except ModelFailure as failure:
        # The server's own words may quote the request.
        logger.warning(
            "No answer from %r: %s", endpoint.name, "it reported an error" if failure.quotes_server else failure
        )
        raise


def close_breaker(endpoint: Endpoint) -> None:
    _record(endpoint).breaker.close()


def opens_thinking(endpoint: Endpoint) -> bool | None:
    """Whether its chat template opens a <think> block. None until a reply has shown it."""
    return _record(endpoint).opens_thinking


def learn_from(endpoint: Endpoint, reply: Reply) -> None:
    if reply.opened_thinking is not None:
        _record(endpoint).opens_thinking = reply.opened_thinking


class Attempts:
    """One request to one endpoint, sent until it is accepted or there is no point. The only layer of retries."""

    def __init__(self, endpoint: Endpoint, body: dict[str, Any], timeout: float, retries: int = RETRIES) -> None:
        self._endpoint, self._timeout = endpoint, timeout
        self._body = {**body, "messages": redaction.redact_messages(body["messages"])}
        self._quirks = set(_record(endpoint).quirks)
        self._retries, self._most_retries = 0, retries

    def request(self) -> httpx2.Request:
        url = f"{self._endpoint.base_url}/chat/completions"
        return transport.request(url, self._endpoint.api_key, self._worded(), self._timeout)

    def send(self) -> httpx2.Response:
        """One try that is not streamed, through the meter."""
        request, outcome, usage = self.request(), Outcome.FAILED, Usage()
        try:
            response = transport.client().send(request)
            with suppress(AttributeError, LookupError, RecursionError, TypeError, ValueError):
                body = response.json()
                if reported := body.get("usage"):
                    usage = usage_of(reported, self._body, "")
                written = body["choices"][0]["message"].get("content") or ""
                outcome, usage = Outcome.DONE, usage_of(reported, self._body, written)
            return response
        finally:
            metering.record(self._endpoint.name, outcome, usage)

    def send_until_accepted(self) -> httpx2.Response:
        with transport.plain_failures(self._timeout):
            while True:
                try:
                    response = self.send()
                except DROPPED as error:
                    time.sleep(self.pause_after_drop(error))
                    continue
                if response.is_success:
                    self.accepted()
                    return response
                time.sleep(self.pause_after(response))

    def _worded(self) -> dict[str, Any]:
        body = {**self._body, "model": self._endpoint.name}
        visible, whole = body.pop("max_tokens", None), body.pop("max_completion_tokens", None)
        # Ollama reads only max_tokens. OpenAI's reasoning models refuse it, and sampling parameters too.
        if "reasoning" in self._quirks:
            body = {name: value for name, value in body.items() if name not in ("temperature", "top_p")}
            if whole or visible:
                body["max_completion_tokens"] = whole or visible + THINKING_TOKENS
        elif whole or visible:
            body["max_tokens"] = whole or visible
        if "no usage" in self._quirks:
            body.pop("stream_options", None)
        return body

    def accepted(self) -> None:
        """Only now is a dialect kept, so that one odd request cannot change everyone's."""
        _record(self._endpoint).quirks |= self._quirks

    def pause_after_drop(self, error: Exception) -> float:
        if self._retries == self._most_retries:
            raise error
        self._retries += 1
        return 0.25 * (self._retries - 1)  # at once the first time: a kept-alive connection had gone stale

    def pause_after(self, response: httpx2.Response) -> float:
        """Seconds to wait before the next try. Raises if there is to be none."""
        status = response.status_code
        for quirk, sign in _SIGNS.items():
            if status in (400, 422) and quirk not in self._quirks and sign.search(response.text):
                self._quirks.add(quirk)
                return 0
        if status in _PASSING and self._retries < self._most_retries:
            self._retries += 1
            if (pause := _asked_pause(response, 0.4 * self._retries)) <= _LONGEST_PAUSE:
                return pause
        if status in _REFUSALS:
            detail = transport.error_detail(response.text, self._endpoint.api_key)
            raise Rejected(f"the language model refused the request (status {status}){_hint(status)}", status, detail)
        raise ModelFailure(f"the language model answered with status {status}{_hint(status)}")


def _asked_pause(response: httpx2.Response, otherwise: float) -> float:
    for header, unit in (("Retry-After-Ms", 0.001), ("Retry-After", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(response.headers[header]) * unit)
    return otherwise


def _hint(status: int) -> str:
    if from_environment():
        return {401: "; check OPENAI_API_KEY", 404: "; check RECOLLECT_MODEL and OPENAI_BASE_URL"}.get(status, "")
    return {401: "; check its key", 404: "; check its name and address"}.get(status, "")
