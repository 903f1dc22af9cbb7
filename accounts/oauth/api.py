"""The routes that an OAuth client calls itself. They read no cookies, and their errors have OAuth's shape."""

import json
from typing import Any

from django.db import DataError, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from oauth2_provider import views as library
from rest_framework.exceptions import Throttled

from accounts.login_throttle import client_address
from accounts.oauth import registration, tokens

_MAX_REGISTRATION_BYTES = 16 * 1024


def _error(code: str, description: str, status: int = 400) -> JsonResponse:
    return JsonResponse({"error": code, "error_description": description}, status=status)


class ResourceMetadata(library.OAuthProtectedResourceMetadataView):
    def get_resource(self, request: HttpRequest) -> str:
        return tokens.resource(request.get_host())


@csrf_exempt
@require_POST
@never_cache
def register(request: HttpRequest) -> HttpResponse:
    if len(request.body) > _MAX_REGISTRATION_BYTES:
        return _error("invalid_client_metadata", f"The body is larger than {_MAX_REGISTRATION_BYTES // 1024} KB.")
    try:
        client = registration.ClientSerializer(data=json.loads(request.body))
    except (ValueError, RecursionError):
        return _error("invalid_client_metadata", "The body must be JSON.")
    if not client.is_valid():
        field, problems = next(iter(client.errors.items()))
        problem = problems[0] if isinstance(problems, list) else next(iter(problems.values()))[0]  # of a list's item
        code = "invalid_redirect_uri" if field == "redirect_uris" else "invalid_client_metadata"
        return _error(code, f"{field}: {problem}".removeprefix("non_field_errors: "))
    try:
        registered = registration.register(metadata=client.validated_data, address=client_address(request))
    except Throttled as refusal:
        response = _error("temporarily_unavailable", str(refusal.detail), 429)
        response["Retry-After"] = str(refusal.wait)  # type: ignore[attr-defined]
        return response
    return JsonResponse(registered, status=201)


def _atomically(handler: Any, request: HttpRequest) -> HttpResponse:
    try:
        with transaction.atomic():
            return handler(request)
    except (ValueError, DataError):  # from the library, for text that it cannot decode or look up
        return _error("invalid_request", "The request is malformed.")


class Token(library.TokenView):
    def post(self, request: HttpRequest) -> HttpResponse:
        return _atomically(self.authorization_flow_token_response, request)


class Revoke(library.RevokeTokenView):
    def post(self, request: HttpRequest) -> HttpResponse:
        return _atomically(super().post, request)
