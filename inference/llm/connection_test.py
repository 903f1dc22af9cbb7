"""The connection test: one short request, without retries or the circuit breaker."""

import socket
import ssl
import time
from dataclasses import dataclass
from difflib import get_close_matches
from urllib.parse import urlsplit

from core import executors
from inference import metering
from inference.llm import streaming, transport
from inference.llm.chunks import ReplyParser
from inference.llm.configuration import Endpoint
from inference.llm.errors import InvalidReply, ModelFailure, StatusError
from inference.llm.retries import close_breaker

_HELLO = {"messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16, "temperature": 0}


@dataclass(frozen=True)
class Diagnosis:
    works: bool
    message: str
    milliseconds: int


def diagnose(endpoint: Endpoint) -> Diagnosis:
    transport.load_sdk()  # before the clock starts
    started, failure = time.monotonic(), None
    try:
        with metering.measure(metering.Purpose.CONNECTION_TEST), metering.store_on_exit():
            executors.run_sync(_say_hello(endpoint))
    except ModelFailure as error:
        failure = error
    milliseconds = round((time.monotonic() - started) * 1000)
    if failure:
        return Diagnosis(False, _explain(endpoint, failure), milliseconds)
    close_breaker(endpoint)
    return Diagnosis(True, f"{endpoint.name} answered.", milliseconds)


async def _say_hello(endpoint: Endpoint) -> None:
    async for _ in streaming.send(endpoint, _HELLO, ReplyParser(endpoint.name, _HELLO), retries=0):
        pass


def _check_address(endpoint: Endpoint) -> str:
    return "Check the address" + ("." if endpoint.base_url.endswith("/v1") else ": most end in /v1.")


def _explain(endpoint: Endpoint, failure: ModelFailure) -> str:
    if isinstance(failure, StatusError):
        return _explain_status(endpoint, failure.status, failure.detail)
    if isinstance(failure, InvalidReply):
        return f"Something answered, but not with a chat completion. {_check_address(endpoint)}"
    host = urlsplit(endpoint.base_url).netloc.rpartition("@")[2]
    cause = failure.__cause__
    while cause:
        if isinstance(cause, ConnectionRefusedError):
            return f"Nothing listens at {host}, as seen from Recollect's machine. Is the server running?"
        if isinstance(cause, socket.gaierror):
            return f"The host {host} was not found. Check the address."
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"The certificate of {host} is not trusted."
        if isinstance(cause, ssl.SSLError):
            return f"{host} does not speak HTTPS. Try http:// instead."
        cause = cause.__cause__ or cause.__context__
    return f"T{str(failure)[1:]}."


def _explain_status(endpoint: Endpoint, status: int, detail: str) -> str:
    quote = f" It says: {detail}" if detail else ""
    if status in (401, 403):
        return ("The server refused the key." if endpoint.api_key else "The server wants a key.") + quote
    if status in (400, 404, 405):
        try:
            names = transport.list_models(endpoint.base_url, endpoint.api_key, timeout=5)
        except ModelFailure:
            if status != 400:
                return f"No OpenAI-compatible server answers there (status {status}). {_check_address(endpoint)}"
        else:
            if endpoint.name not in names:
                nearest = ", ".join(get_close_matches(endpoint.name, names, n=3, cutoff=0))
                return f"The server has no model named {endpoint.name}." + (f" Nearest: {nearest}." if nearest else "")
    if status in (402, 429):
        return f"The account is out of credit or over its rate limit (status {status}).{quote}"
    return f"The server answered with status {status}.{quote}"
