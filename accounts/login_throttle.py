"""Slows down the guessing of passwords. The page, the API and the admin share the counts."""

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
# Few from one place, so that guessing there does not lock the name's owner out everywhere else.
MOST_FOR_A_NAME_AT_AN_ADDRESS, MOST_FOR_AN_ADDRESS, MOST_FOR_A_NAME = 10, 100, 50
_IPV6_SUBSCRIBER = 64  # bits; one subscriber has all the addresses after these

View = Callable[..., HttpResponseBase]


def _address(request: HttpRequest) -> str:
    """Nothing for this machine's own, which behind a proxy that does not tell is everyone's."""
    given = request.META.get("REMOTE_ADDR", "")
    if settings.RECOLLECT_URL:  # the proxy adds the last entry; a client can write the others
        given = request.headers.get("X-Forwarded-For", given).rpartition(",")[2].strip()
    try:
        address = ipaddress.ip_address(given)
    except ValueError:
        return ""
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_loopback:
        return ""
    return str(address if address.version == 4 else int(address) >> (128 - _IPV6_SUBSCRIBER))


def _allowances(request: HttpRequest, username: str) -> dict[str, int]:
    """By counter, the narrowest first. Names are hashed, because people type passwords there too."""
    name, address = unicodedata.normalize("NFKC", clean_text(username)).strip(), _address(request)
    most = {f"both {address} {name}": MOST_FOR_A_NAME_AT_AN_ADDRESS}
    if address:
        most[f"address {address}"] = MOST_FOR_AN_ADDRESS
    most[f"name {name}"] = MOST_FOR_A_NAME
    return {f"login:{salted_hmac('login', what, algorithm='sha256').hexdigest()}": n for what, n in most.items()}


def begin_attempt(request: HttpRequest, username: str) -> None:
    """Raises Throttled. It counts before the password is checked, or guesses sent at once would all pass."""
    counters.delete_ended()
    for name, most in _allowances(request, username).items():
        if (count := counters.add(name=name, window=WINDOW)).used > most:
            raise Throttled(count.seconds_left, "There were too many failed logins.", "too_many_logins")


def note_success(request: HttpRequest, username: str) -> None:
    narrowest, *others = _allowances(request, username)
    counters.reset(name=narrowest)
    counters.take_back(names=others)


def throttled(login: View) -> View:
    """For Django's login pages, which answer a POST with a redirect only if the password was right."""

    @wraps(login)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if request.method not in ("POST", "PUT"):  # Django's forms take either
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
            note_success(request, username)
        return response

    return guarded
