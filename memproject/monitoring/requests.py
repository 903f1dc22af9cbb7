"""Counts, times and logs each HTTP request, under its route's pattern and never its address."""

import logging
import time
from functools import cache
from typing import Any

from django.conf import settings
from django.urls import Resolver404, resolve
from prometheus_client import Counter, Gauge, Histogram

logger = logging.getLogger(__name__)

_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
_HUNG_UP = 499  # as nginx has it
_SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_requests = Counter("recollect_http_requests", "Requests that have ended.", ["route", "method", "status"])
_seconds = Histogram("recollect_http_request_seconds", "Until the response's last byte.", ["route"], buckets=_SECONDS)
_sockets = Gauge("recollect_open_websockets", "Websockets that are open.")
_fixed_routes = {"/mcp": "/mcp"}


def _route_of(path: str) -> str:
    if known := _fixed_routes.get(path):
        return known
    if path.startswith(settings.STATIC_URL):
        return settings.STATIC_URL
    try:
        match = resolve(path)
    except Resolver404:
        return "unknown"
    route = "/admin/" if match.app_name == "admin" else f"/{match.route}"  # it has hundreds
    if not (match.args or match.kwargs):
        _fixed_routes[path] = route
    return route


@cache
def _series(route: str, method: str, status: int) -> tuple[Counter, Histogram]:
    return _requests.labels(route, method, status), _seconds.labels(route)


def _note(scope: Any, status: int, seconds: float) -> None:
    route, method = _route_of(scope["path"]), scope["method"] if scope["method"] in _METHODS else "other"
    count, times = _series(route, method, status)
    count.inc()
    times.observe(seconds)
    if logger.isEnabledFor(logging.INFO):
        fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
        logger.info("request", extra={"recollect": fields})


def observed(application: Any) -> Any:
    """Around the ASGI application, so that it costs no hop between threads, and its work follows the response."""

    async def observe(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            with _sockets.track_inprogress():
                return await application(scope, receive, send)
        began, status = time.perf_counter(), _HUNG_UP

        async def noting(message: Any) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await application(scope, receive, noting)
        except Exception:
            status = 500
            raise
        finally:
            _note(scope, status, time.perf_counter() - began)

    return observe
