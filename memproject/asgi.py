"""The ASGI application. Models are loaded here, so that an open port means that requests can be served."""

import gc
import os
from typing import Any, cast

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.core.asgi import get_asgi_application
from django.http import JsonResponse
from django.urls import path, re_path, resolve
from servestatic import ServeStaticASGI

from core import disk
from core.redis import channel_layer
from memproject import large_bodies
from memproject.handler import PooledHandler
from memproject.monitoring.requests import observed

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memproject.settings")
large_bodies.install()


def _with_static_files(application: Any) -> Any:
    """Served from where they lie, with no collectstatic step. As middleware it would add hops to every request."""
    served = ServeStaticASGI(application, max_age=60)
    storages = [storage for finder in get_finders() for storage in cast(Any, finder).storages.values()]
    for storage in reversed(storages):  # the first to have a file wins
        served.add_files(storage.location, prefix=settings.STATIC_URL)
    return served


_django = _with_static_files(get_asgi_application())
_pooled = PooledHandler()
_POOLED_PATHS = ("/v1/memor", "/v1/conversations", "/v1/route", "/api/v1/auth/")


async def _http(scope: Any, receive: Any, send: Any) -> None:
    try:
        await _by_path(scope, receive, send)
    except OSError as error:  # Django spools a large body before any of its handlers of errors applies
        if not disk.is_full_error(error):
            raise
        from core.api.errors import error_body  # once Django is set up

        await _pooled.send_response(JsonResponse(error_body(507, disk.MESSAGE, "disk_full"), status=507), send)


async def _by_path(scope: Any, receive: Any, send: Any) -> None:
    if scope["path"] == "/mcp":
        from chat.api import mcp  # once Django is set up

        await mcp.application(scope, receive, send)
    else:
        # A double click aborts the first request. It must run to its end, since the second is given its result.
        is_form = scope["method"] == "POST" and not scope["path"].startswith(("/v1/", "/api/"))
        await (_pooled if is_form or scope["path"].startswith(_POOLED_PATHS) else _django)(scope, receive, send)


def _sockets() -> Any:
    from chat.consumers import ChatSocket  # once Django is set up

    return URLRouter([path("ws/chat", ChatSocket.as_asgi()), re_path("", WebsocketDenier.as_asgi())])


application = observed(ProtocolTypeRouter({"http": _http, "websocket": _sockets()}))


def _warm_up() -> None:
    from inference.classifier import load_classifiers
    from inference.encoder import current_encoder
    from inference.llm import streaming
    from kos.tools import encoder as tool_encoder
    from memories.changes import judge
    from routing.grammar.commands.phrases import forms

    resolve("/health")  # imports every view
    current_encoder().encode_query("ready")
    load_classifiers()
    judge.load()
    forms()
    streaming.warm_up()
    tool_encoder.warm_up()
    gc.freeze()  # what is loaded by now stays, and walking it would stall a request every so often


channel_layer.start_listening()
_warm_up()
