"""Counts, times and logs each HTTP request, by its URL pattern and never its actual path."""

import logging
import time
from collections.abc import Callable
from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from prometheus_client import Counter, Gauge, Histogram

logger = logging.getLogger(__name__)

_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
_DISCONNECTED = 499  # nginx's status for a client that disconnected
_BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_requests = Counter("recollect_http_requests", "Requests that have ended.", ["route", "method", "status"])
_seconds = Histogram("recollect_http_request_seconds", "Until the response's last byte.", ["route"], buckets=_BUCKETS)
_sockets = Gauge("recollect_open_websockets", "Websockets that are open.")
_MATCH = "recollect.match"


def note_route(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware that saves the URL match. Resolving it again would cost ten times the rest of the monitoring."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        getattr(request, "scope", {})[_MATCH] = request.resolver_match
        return response

    return middleware


def _route_of(scope: Any) -> str:
    if match := scope.get(_MATCH):
        return "/admin/" if match.app_name == "admin" else f"/{match.route}"  # the admin has hundreds of routes
    if scope["path"].startswith(settings.STATIC_URL):
        return settings.STATIC_URL
    return "/mcp" if scope["path"] == "/mcp" else "unknown"


@cache
def _series(route: str, method: str, status: int) -> tuple[Counter, Histogram]:
    return _requests.labels(route, method, status), _seconds.labels(route)


def _record(scope: Any, status: int, seconds: float) -> None:
    route, method = _route_of(scope), scope["method"] if scope["method"] in _METHODS else "other"
    count, times = _series(route, method, status)
    count.inc()
    times.observe(seconds)
    if logger.isEnabledFor(logging.INFO):
        fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
        logger.info("request", extra={"recollect": fields})


def observed(application: Any) -> Any:
    """Wraps the ASGI application, so that recording needs no thread switch and happens after the response."""

    async def observe(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            with _sockets.track_inprogress():
                return await application(scope, receive, send)
        began, status = time.perf_counter(), _DISCONNECTED

        async def recording_send(message: Any) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await application(scope, receive, recording_send)
        except Exception:
            status = 500
            raise
        finally:
            _record(scope, status, time.perf_counter() - began)

    return observe
