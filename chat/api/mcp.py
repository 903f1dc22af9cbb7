"""`/mcp`. It bypasses Django's middleware, so it checks host, origin and key itself. The SDK is loaded lazily."""

import gc
import json
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs

from django.conf import settings
from django.core.exceptions import ValidationError
from django.http.request import split_domain_port, validate_host
from rest_framework.exceptions import AuthenticationFailed, MethodNotAllowed, PermissionDenied

from accounts.access import scope_of
from accounts.authentication import authenticate_key
from accounts.confinement import confine
from accounts.oauth import tokens
from chat.events import error_event_for
from core import executors
from core.api.errors import TooLarge
from core.api.parsers import check_container_count
from core.asgi import headers_of
from core.cleaning import clean_json, clean_text
from core.overload import overload_of
from kos.tools.selectors import caller_of_program
from kos.tools.types import Caller
from routing.policy import policy_for

_MAX_DEPTH = 100
_TRY_LATER = -32000  # JSON-RPC leaves this code to the server


def _caller_of(scope: Any) -> Caller:
    headers = headers_of(scope)
    host = headers.get("host", "")
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        problem = "This host name is not allowed. Add it to RECOLLECT_ALLOWED_HOSTS, or set RECOLLECT_URL."
        raise ValidationError(problem, "bad_request")
    if headers.get("origin") not in (None, f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS):
        raise PermissionDenied("Pages of other sites may not call this address.")
    if not (user := authenticate_key(headers, takes_oauth=True)):
        raise AuthenticationFailed("Send the header `Authorization: Bearer KEY`, or connect with OAuth.", "missing_key")
    if scope["method"] != "POST":  # GET and DELETE are for sessions, and this server is stateless
        raise MethodNotAllowed(scope["method"])
    [*_, workspace] = parse_qs(scope["query_string"].decode(errors="replace")).get("workspace", [""])
    caller = caller_of_program(scope_of(confine(user, clean_text(workspace).strip())), None)
    return replace(caller, by_model=True, over_mcp=True, strategy=policy_for(user).strategy)


async def _body(receive: Any) -> bytes:
    body, limit = bytearray(), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    while True:
        message = await receive()
        body += message.get("body", b"")
        if len(body) > limit:
            raise TooLarge(f"The body is larger than {limit // 2**20} MB.")
        if not message.get("more_body"):
            return await executors.run(_cleaned, bytes(body))


def _cleaned(body: bytes) -> bytes:
    check_container_count(body)
    with suppress(RecursionError):
        try:
            message = json.loads(body)
        except ValueError:
            return b""  # which the SDK answers with JSON-RPC's parse error
        with suppress(ValueError):
            return json.dumps(clean_json(message, _MAX_DEPTH), ensure_ascii=False).encode()
    raise ValidationError(f"The body must nest at most {_MAX_DEPTH} levels deep.")


async def refuse(send: Any, error: Exception, host: str = "") -> None:
    refusal = error_event_for(error)
    problem, wait = refusal.fields["error"], refusal.fields.get("retry_after")
    # An overload comes in mid-session, where clients show only the message of a JSON-RPC error.
    as_rpc = problem | {"code": _TRY_LATER, "data": {"code": problem["code"], "retry_after": wait}}
    body = json.dumps(
        {"jsonrpc": "2.0", "id": None, "error": as_rpc} if overload_of(error) else {"error": problem}
    ).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    if refusal.status == 401:
        challenge = tokens.challenge(host, is_invalid=problem["code"] != "missing_key")
        headers.append((b"www-authenticate", challenge.encode()))
    if refusal.status == 405:
        headers.append((b"allow", b"POST"))
    if wait:
        headers.append((b"retry-after", b"%d" % wait))
    await send({"type": "http.response.start", "status": refusal.status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


@cache
def _tools() -> Any:
    server = import_module("chat.api.mcp_server")  # takes a second
    gc.freeze()  # as at start-up: walking the SDK's objects would stall everyone at each full collection
    return server


async def application(scope: Any, receive: Any, send: Any) -> None:
    try:
        caller = await executors.run(_caller_of, scope)
        unread = [{"type": "http.request", "body": await _body(receive)}]
    except Exception as error:
        await refuse(send, error, headers_of(scope).get("host", ""))
        return

    async def receive_again() -> Any:
        return unread.pop() if unread else await receive()

    tools = _tools() if _tools.cache_info().currsize else await executors.run(_tools)
    await tools.serve(caller, scope, receive_again, send)
