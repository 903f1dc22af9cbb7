"""Decides from its headers whether to take a request, and whose queue it joins. Views still make their own checks."""

import hashlib
import time
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, parse_cookie
from rest_framework.exceptions import APIException, NotAuthenticated

from accounts import gateway
from accounts.authentication import authenticate_key, authenticate_session
from accounts.models import User
from chat.events import Event, error_event_for
from core import executors
from core.api.errors import TooLarge
from core.asgi import headers_of, until_disconnect
from core.overload import SHARE, Shares
from transfer.api import upload_too_large
from transfer.serializers import MAX_UPLOAD_BYTES

_TAKE_FILES = ("/v1/imports", "/admin/evaluation/run/add/")
_GATEWAY_SHARE = 16 * SHARE  # when it names its users only in the body; each has their own share of turns
_KNOWN_SECONDS = 60  # after which a revoked key no longer uses up its owner's share
_shares = Shares()


@lru_cache(maxsize=1)
def _senders(_period: int) -> dict[bytes, tuple[Hashable, int]]:
    return {}


def _known() -> dict[bytes, tuple[Hashable, int]]:
    """For each valid credential that was seen lately, its user and their share."""
    return _senders(int(time.monotonic() // _KNOWN_SECONDS))


def credential_of(headers: dict[str, str]) -> bytes:
    """A digest of what says who is calling. Empty if nothing does."""
    session = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME, "")
    key = headers.get("authorization", "")
    return (
        hashlib.sha256(ascii((key, gateway.forwarded_name(headers), session)).encode()).digest()
        if key or session
        else b""
    )


def _user_of(headers: dict[str, str], takes_oauth: bool) -> User:
    by_key = authenticate_key(headers, names_user_in_body=True, counts=False, takes_oauth=takes_oauth)
    if user := by_key or authenticate_session(headers):
        return user
    raise NotAuthenticated


def _learn(known: dict[bytes, tuple[Hashable, int]], credential: bytes, headers: dict[str, str]) -> None:
    if credential in known:  # one of a burst
        return
    with suppress(APIException, Http404, PermissionDenied, ValidationError):
        user = _user_of(headers, takes_oauth=True)
        known[credential] = user.pk, _GATEWAY_SHARE if gateway.is_gateway(user) else SHARE


async def _sender_of(scope: Any) -> tuple[Hashable, int]:
    """All of a user's keys and logins have one share. Those who are not logged in have one for each address."""
    headers, known = headers_of(scope), _known()
    if (credential := credential_of(headers)) and credential not in known:
        executors.user.set(credential)
        await executors.run(_learn, known, credential, headers)
    if sender := known.get(credential):
        return sender
    forwarded = headers.get("x-forwarded-for", "").rpartition(",")[2] if settings.RECOLLECT_URL else ""
    return forwarded.strip() or (scope.get("client") or [""])[0], SHARE


async def admit(application: Any, scope: Any, receive: Any, send: Any) -> None:
    """Runs the request in its user's queue for as long as its client waits. Raises TooMany past their share."""
    user, share = await _sender_of(scope)
    executors.user.set(user)
    _shares.take(user, share)
    try:
        await until_disconnect(application, scope, receive, send)
    finally:
        _shares.give_back(user)


def refusal_of_size(path: str, size: int) -> Event | None:
    if path in _TAKE_FILES:
        return error_event_for(upload_too_large()) if size > MAX_UPLOAD_BYTES else None
    return error_event_for(TooLarge()) if size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE else None


async def refusal_of_sender(path: str, headers: dict[str, str]) -> Event | None:
    executors.user.set(credential_of(headers))
    try:
        await executors.run(_user_of, headers, takes_oauth=path == "/mcp")
    except Exception as error:
        return error_event_for(error)
    return None
