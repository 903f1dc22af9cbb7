"""Dynamic client registration (RFC 7591). Anyone may register, and that alone gives no access.

The library's own view has no bounds, takes any grant type, and lets a client change its name and address after consent.
"""

import re
import secrets
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from oauth2_provider.models import Application
from oauth2_provider.settings import oauth2_settings
from oauthlib.uri_validate import is_absolute_uri
from rest_framework import serializers
from rest_framework.exceptions import Throttled

from accounts import counters
from accounts.keys import digest_of
from core.api.fields import Body, BoundedList, StrictChoice, Text

MAX_AN_HOUR = 60  # from one address
MAX_UNUSED = 1000
_UNUSED_LIFETIME = timedelta(days=7)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_is_web_address = URLValidator(["http", "https"])


def _is_safe_redirect(uri: str) -> bool:
    """The consent page shows its host, so that must be ASCII, and be where a browser would go."""
    try:
        _is_web_address(uri)
        parts = urlsplit(uri)
        is_plain = is_absolute_uri(uri) and parts.username is None and parts.port != 0
    except (ValidationError, ValueError):
        return False
    return bool(is_plain) and (parts.scheme == "https" or parts.hostname in _LOOPBACK)


class ClientSerializer(Body):
    client_name = Text(max_length=100, default="", allow_blank=True, allow_null=True)
    redirect_uris = BoundedList(child=Text(max_length=1000), max_length=10)
    grant_types = BoundedList(child=Text(max_length=100), max_length=10, default=None, allow_null=True)
    token_endpoint_auth_method = StrictChoice(
        oauth2_settings.OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED, default=None, allow_null=True
    )

    def validate_client_name(self, name: str | None) -> str:
        """Without control characters, which could reorder the consent page's text."""
        return "".join(filter(str.isprintable, re.sub(r"\s+", " ", name or ""))).strip() or "Unnamed app"

    def validate_redirect_uris(self, uris: list[str]) -> list[str]:
        """An app may list addresses of several kinds. The response tells it which were accepted."""
        if safe := [uri for uri in uris if _is_safe_redirect(uri)]:
            return safe
        raise serializers.ValidationError("Must hold an https address, or an http address on localhost.")

    def validate_grant_types(self, grant_types: list[str] | None) -> list[str]:
        if grant_types and "authorization_code" not in grant_types:
            raise serializers.ValidationError("Must include authorization_code.")
        return oauth2_settings.OAUTH2_GRANT_TYPES_SUPPORTED

    def validate_token_endpoint_auth_method(self, method: str | None) -> str:
        return method or "client_secret_basic"  # the RFC's default


def _unused() -> QuerySet:
    return Application.objects.filter(connections=None, grant=None)


def register(*, metadata: dict[str, Any], address: str) -> dict[str, Any]:
    """Takes what `ClientSerializer` has validated, and returns the response's body. Raises Throttled."""
    counter = f"register:{salted_hmac('register', address, algorithm='sha256').hexdigest()}"
    if (count := counters.add(name=counter, window=timedelta(hours=1))).used > MAX_AN_HOUR:
        raise Throttled(count.seconds_left, f"At most {MAX_AN_HOUR} clients may register from one address in an hour.")
    # The oldest make room. Refusing instead would let strangers keep everyone from connecting.
    _unused().filter(pk__in=_unused().order_by("-pk").values("pk")[MAX_UNUSED - 1 :]).delete()
    secret = "" if metadata["token_endpoint_auth_method"] == "none" else secrets.token_urlsafe(32)
    client = Application.objects.create(
        name=metadata["client_name"],
        redirect_uris=" ".join(metadata["redirect_uris"]),
        client_type=Application.CLIENT_CONFIDENTIAL if secret else Application.CLIENT_PUBLIC,
        client_secret=digest_of(secret),
        hash_client_secret=False,  # see `Validator._check_secret`
        authorization_grant_type=Application.GRANT_AUTHORIZATION_CODE,
        registration_source=Application.RegistrationSource.DCR,
    )
    issued = {"client_id": client.client_id, "client_id_issued_at": int(client.created.timestamp())}
    if secret:
        issued |= {"client_secret": secret, "client_secret_expires_at": 0}
    return metadata | issued | {"response_types": ["code"]}


def delete_unused() -> None:
    _unused().filter(created__lt=timezone.now() - _UNUSED_LIFETIME).delete()
