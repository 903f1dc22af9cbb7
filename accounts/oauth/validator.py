"""What Recollect adds to the library's checks. oauthlib calls these methods, with a request object of its own."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.utils import timezone
from django.utils.crypto import constant_time_compare
from oauth2_provider.models import Application, Grant, RefreshToken
from oauth2_provider.oauth2_validators import OAuth2Validator, validate_resource_as_url_prefix
from oauthlib.common import Request
from oauthlib.oauth2.rfc6749 import errors

from accounts.access import scope_for_adding
from accounts.keys import digest_of
from accounts.oauth import connections, tokens

# A client may refresh twice at once. Later than this, a used refresh token counts as stolen, and ends the connection.
_RETRY_WINDOW = timedelta(minutes=1)
_S256_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")


def _bind_to_resource(request: Request) -> None:
    """Every token is for `/mcp`, whether the client names nothing, that address, or this server."""
    ours = tokens.resource(request.headers.get("HTTP_HOST", ""))
    named = [value for name, value in request.uri_query_params + (request.decoded_body or []) if name == "resource"]
    with suppress(ValueError):
        if all(validate_resource_as_url_prefix(ours, [each]) for each in named if each):
            request.resource = [ours]
            return
    raise errors.CustomOAuth2Error("invalid_target", description=f"The resource must be {ours}.", request=request)


class Validator(OAuth2Validator):
    """The token view runs in a transaction, so the row locks here let a code or a refresh token be used only once."""

    def _check_secret(self, provided_secret: str, stored_secret: str) -> bool:
        """Hashed as keys are. With a password's slow hash, anyone could keep the processor busy."""
        return constant_time_compare(digest_of(provided_secret), stored_secret)

    def validate_response_type(
        self, client_id: str, response_type: str, client: Application, request: Request, *args: Any, **kwargs: Any
    ) -> bool:
        """The library would refuse PKCE's `plain` only after the user has agreed."""
        if request.code_challenge_method != "S256" or not _S256_CHALLENGE.fullmatch(request.code_challenge or ""):
            raise errors.InvalidRequestError("Send a PKCE code_challenge, with the method S256.", request=request)
        _bind_to_resource(request)
        return super().validate_response_type(client_id, response_type, client, request, *args, **kwargs)

    def validate_scopes(self, *args: Any, **kwargs: Any) -> bool:
        """Clients ask for scopes of their own, such as `offline_access`. Consent grants only ours."""
        return True

    def save_authorization_code(
        self, client_id: str, code: dict[str, str], request: Request, *args: Any, **kwargs: Any
    ) -> None:
        super().save_authorization_code(client_id, {"code": digest_of(code["code"])}, request, *args, **kwargs)

    def validate_code(
        self, client_id: str, code: str, client: Application, request: Request, *args: Any, **kwargs: Any
    ) -> bool:
        _bind_to_resource(request)
        request.code = digest_of(code)  # by which the later steps look it up
        if not Grant.objects.select_for_update().filter(code=request.code, resource=request.resource).first():
            return False
        if not super().validate_code(client_id, request.code, client, request, *args, **kwargs):
            return False
        usable = [None, *scope_for_adding(request.user).workspace_ids]
        return request.user.is_active and request.claims["workspace"] in usable

    def validate_refresh_token(
        self, refresh_token: str, client: Application, request: Request, *args: Any, **kwargs: Any
    ) -> bool:
        _bind_to_resource(request)
        request.scope = None  # a client may repeat what it first asked for, which is more than a read-only one got
        mine = RefreshToken.objects.filter(application=client, resource=request.resource)
        stored = mine.select_for_update().filter(token_checksum=digest_of(refresh_token)).first()
        if stored is None or not connections.may_refresh(stored.token_family):
            return False
        if stored.revoked and stored.revoked > timezone.now() - _RETRY_WINDOW:
            return False
        return super().validate_refresh_token(refresh_token, client, request, *args, **kwargs)

    def save_bearer_token(self, token: dict[str, Any], request: Request, *args: Any, **kwargs: Any) -> None:
        super().save_bearer_token(token, request, *args, **kwargs)
        if request.grant_type == "authorization_code":
            connections.connect(
                user=request.user,
                client=request.client,
                token_family=RefreshToken.objects.get(token_checksum=digest_of(token["refresh_token"])).token_family,
                host=urlsplit(request.redirect_uri).netloc,
                workspace_id=request.claims["workspace"],
                is_read_only=tokens.WRITE not in request.scopes,
            )
