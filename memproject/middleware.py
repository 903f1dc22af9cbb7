from collections.abc import Callable

from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import DisallowedHost
from django.db import DataError
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from accounts.models import User
from core.api.errors import bad_request

Handler = Callable[[HttpRequest], HttpResponse]

# Chrome applies `form-action` to every redirect after a form, and an OAuth client's callback may redirect anywhere.
_CONSENT = "default-src 'self'; base-uri 'none'; object-src 'none'; frame-ancestors 'none'"
_STRICT = f"{_CONSENT}; form-action 'self'"
# The admin's theme and Swagger UI write styles into the page, and the theme's Alpine.js compiles its attributes.
_THEMED = f"{_STRICT}; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
_ADMIN = f"{_THEMED}; script-src 'self' 'unsafe-eval'"


def _policy_for(request: HttpRequest) -> str:
    if request.path.startswith("/admin/"):
        return _ADMIN
    if request.path == "/api/docs":
        return _THEMED
    if request.path == "/oauth/authorize":
        return _CONSENT
    try:
        host = request.get_host()
    except DisallowedHost:
        return _STRICT
    return f"{_STRICT}; connect-src 'self' ws://{host} wss://{host}"  # not every browser counts a socket as 'self'


def content_security_policy(get_response: Handler) -> Handler:
    """Forbids inline scripts and other hosts, and stops the Back button from showing a page after logout."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.get("Content-Type", "").startswith("text/html"):
            response.setdefault("Content-Security-Policy", _policy_for(request))
            response.setdefault("Cache-Control", "no-store")
        return response

    return middleware


class AdminBadInput(MiddlewareMixin):
    """Returns 400 for bad list filters and selected ids, which Django's admin passes to the database unchecked."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not (request.path.startswith("/admin/") and isinstance(error, ValueError | DataError)):
            return None
        are_ids = all(each.isascii() and each.isdigit() for each in request.POST.getlist(ACTION_CHECKBOX_NAME))
        return None if are_ids and "%00" not in request.get_full_path() else bad_request(request, error)


def admin_time_zone(get_response: Handler) -> Handler:
    """The admin shows and reads times in its user's zone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path.startswith("/admin/") and isinstance(request.user, User):
            with timezone.override(request.user.zone):
                return get_response(request)
        return get_response(request)

    return middleware
