"""The connection test: one short request, past the circuit breaker and with no retry."""

import socket
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from urllib.parse import urlsplit

import httpx2
from django.conf import settings

from inference import metering
from inference.llm import configuration, transport
from inference.llm.configuration import Endpoint
from inference.llm.errors import ModelFailure
from inference.llm.retries import Attempts, close_breaker

_HELLO = {"messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16, "temperature": 0}


@dataclass(frozen=True)
class Diagnosis:
    works: bool
    message: str
    milliseconds: int


def diagnose(endpoint: Endpoint) -> Diagnosis:
    configuration.release_database()
    began = time.monotonic()
    try:
        with metering.measure(metering.Purpose.CONNECTION_TEST):
            response = _ask(endpoint)
    except ModelFailure as failure:
        return Diagnosis(False, _why_unreached(endpoint, failure), _since(began))
    milliseconds = _since(began)
    if problem := _problem(endpoint, response):
        return Diagnosis(False, problem, milliseconds)
    close_breaker(endpoint)
    return Diagnosis(True, f"{endpoint.name} answered.", milliseconds)


def _since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)


def _ask(endpoint: Endpoint) -> httpx2.Response:
    attempts = Attempts(endpoint, _HELLO, settings.RECOLLECT_MODEL_TIMEOUT, retries=0)
    while True:
        with transport.plain_failures(settings.RECOLLECT_MODEL_TIMEOUT):
            response = attempts.send()
        if response.is_success:
            return response
        try:
            attempts.pause_after(response)  # returns only if other wording may help
        except ModelFailure:
            return response


def _why_unreached(endpoint: Endpoint, failure: ModelFailure) -> str:
    place = urlsplit(endpoint.base_url).netloc.rpartition("@")[2]
    cause = failure.__cause__
    while cause:
        if isinstance(cause, ConnectionRefusedError):
            return f"Nothing listens at {place}, as seen from Recollect's machine. Is the server running?"
        if isinstance(cause, socket.gaierror):
            return f"The host {place} was not found. Check the address."
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"The certificate of {place} is not trusted."
        if isinstance(cause, ssl.SSLError):
            return f"{place} does not speak HTTPS. Try http:// instead."
        cause = cause.__cause__ or cause.__context__
    return f"T{str(failure)[1:]}."


def _problem(endpoint: Endpoint, response: httpx2.Response) -> str:
    status = response.status_code
    check_address = "Check the address" + ("." if endpoint.base_url.endswith("/v1") else ": most end in /v1.")
    if response.is_success:
        with suppress(LookupError, TypeError, ValueError):
            if isinstance(response.json()["choices"][0]["message"], dict):
                return ""
        return f"Something answered, but not with a chat completion. {check_address}"
    detail = transport.error_detail(response.text, endpoint.api_key)
    said = f" It says: {detail}" if detail else ""
    if status in (401, 403):
        return ("The server refused the key." if endpoint.api_key else "The server wants a key.") + said
    if status in (400, 404, 405):
        try:
            names = transport.list_models(endpoint.base_url, endpoint.api_key, timeout=5)
        except ModelFailure:
            if status != 400:
                return f"No OpenAI-compatible server answers there (status {status}). {check_address}"
        else:
            if endpoint.name not in names:
                nearest = ", ".join(get_close_matches(endpoint.name, names, n=3, cutoff=0))
                return f"The server has no model named {endpoint.name}." + (f" Nearest: {nearest}." if nearest else "")
    if status in (402, 429):
        return f"The account is out of credit or over its rate limit (status {status}).{said}"
    return f"The server answered with status {status}.{said}"
