"""Every error is returned as `{"error": {"message", "type", "param", "code"}}`.

Domain code raises Django's own ValidationError, PermissionDenied and Http404, which forms and the admin understand too.
"""

import logging
import sys
from typing import Any

from django.conf import settings
from django.core import exceptions as django_errors
from django.db import OperationalError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error

from core import disk
from core.cleaning import clean_text, first_line
from core.overload import overload_of

logger = logging.getLogger(__name__)

_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 429: "rate_limit_error"}


class TooLarge(exceptions.APIException):
    status_code = 413
    default_code = "body_too_large"

    def __init__(self, detail: str | None = None, code: str | None = None) -> None:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
        super().__init__(detail or f"The body is larger than {limit} MB. Send it in several requests.", code)


def error_body(status: int, message: str, code: str | None, param: str | None = None) -> dict[str, Any]:
    kind = _TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    param = clean_text(param) if param else None
    return {"error": {"message": clean_text(message), "type": kind, "param": param, "code": code}}


def _first_problem(detail: Any, path: str = "") -> tuple[str, Any]:
    """The path, such as `messages[3].content`, and the text of the first message in DRF's nested errors."""
    if not isinstance(detail, dict | list):
        return path, detail
    items = detail.items() if isinstance(detail, dict) else enumerate(detail)
    key, inner = next((key, inner) for key, inner in items if inner)
    if key == "non_field_errors" or (isinstance(detail, list) and isinstance(inner, str)):
        return _first_problem(inner, path)
    return _first_problem(inner, f"{path}[{key}]" if isinstance(key, int) else f"{path}.{key}".lstrip("."))


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, django_errors.ValidationError):
        error = exceptions.ValidationError(as_serializer_error(error))
    elif isinstance(error, django_errors.PermissionDenied):
        error = exceptions.PermissionDenied(*error.args)
    elif isinstance(error, Http404):
        error = exceptions.NotFound(*error.args)
    elif isinstance(error, exceptions.NotAuthenticated):
        error.detail = exceptions.ErrorDetail("Send the header `Authorization: Bearer KEY`, or log in.", "missing_key")
    elif isinstance(error, exceptions.UnsupportedMediaType):
        error.detail = exceptions.ErrorDetail("Send JSON, with `Content-Type: application/json`.", error.default_code)
    elif overload := overload_of(error):
        error = overload
    elif disk.is_full_error(error):
        logger.error("The disk is full.")
        return Response(error_body(507, disk.MESSAGE, "disk_full"), 507)
    elif isinstance(error, OperationalError):
        logger.error("The database failed: %s", first_line(error))
        message = f"The database is not answering. {disk.MESSAGE if disk.home_is_full() else 'Try again.'}"
        return Response(error_body(503, message, "database_unavailable"), 503)
    if not isinstance(error, exceptions.APIException):
        return None
    param, problem = _first_problem(error.detail)
    message = f"{param}: {problem}" if param else str(problem)
    headers = {"WWW-Authenticate": "Bearer"} if error.status_code == 401 else {}
    if wait := getattr(error, "wait", None):
        headers["Retry-After"] = str(wait)
    return Response(error_body(error.status_code, message, problem.code, param), error.status_code, headers=headers)


def _error_response(request: HttpRequest, status: int, message: str, code: str) -> HttpResponse:
    if "text/html" in request.headers.get("Accept", "") and not request.path.startswith(("/v1/", "/api/")):
        return render(request if status == 404 else None, "error.html", {"message": message}, status=status)
    return JsonResponse(error_body(status, message, code), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "The request is malformed or too large."
    if isinstance(exception, django_errors.DisallowedHost):
        message = "This host name is not allowed. Add it to RECOLLECT_ALLOWED_HOSTS, or set RECOLLECT_URL."
    return _error_response(request, 400, message, "bad_request")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    hint = " Routes have no trailing slash." if request.path.endswith("/") else ""
    return _error_response(request, 404, f"There is nothing at this address.{hint}", "not_found")


def server_error(request: HttpRequest) -> HttpResponse:
    """For the exception that is being handled. A page gets the status that the API would give."""
    error = sys.exception()
    if not (isinstance(error, Exception) and (known := handle_exception(error, {}))):
        return _error_response(request, 500, "Something went wrong. The server's log has the cause.", "server_error")
    problem = known.data["error"]
    response = _error_response(request, known.status_code, problem["message"], problem["code"])
    if wait := known.get("Retry-After"):
        response["Retry-After"] = wait
        if request.method == "GET":  # a browser then tries again by itself
            response["Refresh"] = wait
    return response
