from collections.abc import Mapping
from importlib import import_module
from typing import Any, cast

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, parse_cookie
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from accounts import gateway, quotas
from accounts.confinement import WORKSPACE_HEADER, check_route, confine
from accounts.keys import digest_of, user_for_digest
from accounts.models import User
from accounts.oauth import connections, tokens
from core.cleaning import clean_header


def _confine_to_header(user: User, headers: Mapping[str, str]) -> User:
    return confine(user, clean_header(headers.get(WORKSPACE_HEADER.lower(), "")))


def _user_for_secret(secret: str, host: str, takes_oauth: bool) -> User:
    if not secret.startswith(tokens.PREFIX):
        if user := user_for_digest(digest_of(secret)):
            return user
        raise AuthenticationFailed("This API key is unknown or was revoked.", "invalid_api_key")
    if not takes_oauth:
        raise AuthenticationFailed("An OAuth token works only at /mcp. Send an API key.", "invalid_api_key")
    if user := connections.user_for_token(secret, tokens.resource(host)):
        return user
    raise AuthenticationFailed("This token has expired, was revoked, or is for another address.", "invalid_token")


def authenticate_key(
    headers: Mapping[str, str], *, names_user_in_body: bool = False, counts: bool = True, takes_oauth: bool = False
) -> User | None:
    """The user of the request's API key, or None without a key. `headers` must have lower-case names.

    With `counts`, the request counts towards the key's limits, and raises Throttled once they are reached.
    With `takes_oauth`, an access token stands for the key of its connection.
    """
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    user = _user_for_secret(secret.strip(), headers.get("host", ""), takes_oauth)
    if counts:
        quotas.count_request(user)
    user = _confine_to_header(user, headers)
    if not gateway.is_gateway(user):
        return user
    name = gateway.forwarded_name(headers)
    return user if names_user_in_body and not name else gateway.member(user, name)


def authenticate_session(headers: Mapping[str, str]) -> User | None:
    """The user of the request's session cookie, for use outside a view. The caller must check the origin."""
    request = HttpRequest()
    key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    user = auth.get_user(request)
    return _confine_to_header(user, headers) if isinstance(user, User) else None


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        user = authenticate_key(request.headers, names_user_in_body=getattr(request, "names_user_in_body", False))
        if user is None:
            return None
        check_route(user, request.method or "", request.path_info)
        return user, None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class LoginAuthentication(SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        if (found := super().authenticate(request)) is None:
            return None
        user = _confine_to_header(cast(User, found[0]), request.headers)
        check_route(user, request.method or "", request.path_info)
        return user, None


class LoginScheme(SessionScheme):
    target_class = "accounts.authentication.LoginAuthentication"


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def user_of(request: Any) -> User:
    """The user of a request that has passed authentication."""
    return cast(User, request.user)
