"""Rate-limits password guessing. The login page, the API and the admin share the counters."""

import ipaddress
import math
import unicodedata
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils.crypto import salted_hmac
from rest_framework.exceptions import Throttled

from accounts import counters
from core.cleaning import clean_text

WINDOW = timedelta(minutes=15)
# The limit for a name at one address is low, so that guessing there does not lock the user out elsewhere.
MAX_FOR_A_NAME_AT_AN_ADDRESS, MAX_FOR_AN_ADDRESS, MAX_FOR_A_NAME = 10, 100, 50
_IPV6_PREFIX = 64  # bits; one subscriber owns the whole prefix

View = Callable[..., HttpResponseBase]


def client_address(request: HttpRequest) -> str:
    """The client's IP address. Empty for loopback, which all clients share behind a proxy that forwards none."""
    given = request.META.get("REMOTE_ADDR", "")
    if settings.RECOLLECT_URL:  # the proxy appends the last entry; a client can forge the others
        given = request.headers.get("X-Forwarded-For", given).rpartition(",")[2].strip()
    try:
        address = ipaddress.ip_address(given)
    except ValueError:
        return ""
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_loopback:
        return ""
    return str(address if address.version == 4 else int(address) >> (128 - _IPV6_PREFIX))


def _limits(request: HttpRequest, username: str) -> dict[str, int]:
    """Each counter's limit, narrowest first. Names are hashed, because people type passwords there by mistake."""
    name, address = unicodedata.normalize("NFKC", clean_text(username)).strip(), client_address(request)
    limits = {f"both {address} {name}": MAX_FOR_A_NAME_AT_AN_ADDRESS}
    if address:
        limits[f"address {address}"] = MAX_FOR_AN_ADDRESS
    limits[f"name {name}"] = MAX_FOR_A_NAME
    return {f"login:{salted_hmac('login', what, algorithm='sha256').hexdigest()}": n for what, n in limits.items()}


def begin_attempt(request: HttpRequest, username: str) -> None:
    """Raises Throttled. Counts before the password is checked, so that concurrent guesses are limited too."""
    counters.delete_expired()
    for name, limit in _limits(request, username).items():
        if (count := counters.add(name=name, window=WINDOW)).used > limit:
            raise Throttled(count.seconds_left, "There were too many failed logins.", "too_many_logins")


def record_success(request: HttpRequest, username: str) -> None:
    narrowest, *others = _limits(request, username)
    counters.reset(name=narrowest)
    counters.decrement(names=others)


def throttled(login: View) -> View:
    """For Django's login pages, which answer a POST with a redirect only if the password was right."""

    @wraps(login)
    def wrapper(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if request.method not in ("POST", "PUT"):  # Django's form views accept both
            return login(request, **arguments)
        username = request.POST.get("username", "")
        try:
            begin_attempt(request, username)
        except Throttled as refusal:
            seconds = refusal.wait  # type: ignore[attr-defined]
            page = render(request, "accounts/wait.html", {"minutes": math.ceil(seconds / 60)}, status=429)
            page["Retry-After"] = str(seconds)
            return page
        response = login(request, **arguments)
        if response.status_code == 302:
            record_success(request, username)
        return response

    return wrapper
