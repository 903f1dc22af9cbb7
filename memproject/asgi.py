"""The ASGI application. Models are loaded here, so that an open port means that requests can be served."""

import gc
import io
import os
import sys
from typing import Any, cast

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.security.websocket import WebsocketDenier
from corsheaders.middleware import CorsMiddleware
from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.core.asgi import get_asgi_application
from django.core.handlers.asgi import ASGIRequest
from django.db import OperationalError
from django.urls import path, re_path
from servestatic import ServeStaticASGI

from core import disk, executors
from core.asgi import headers_of
from core.overload import Overload
from core.redis import channel_layer
from memproject import db_pool, large_bodies
from memproject.handler import PooledHandler
from memproject.monitoring.requests import observed

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memproject.settings")
large_bodies.install()
# A thread gives up the GIL at every query, and beside a busy one waits this long to get it back. The default is 5 ms.
sys.setswitchinterval(0.0005)
db_pool.deadlines = db_pool.REQUEST_DEADLINES


def _with_static_files(application: Any) -> Any:
    """Served from where they lie, with no collectstatic step. As middleware it would add hops to every request."""
    served = ServeStaticASGI(application, max_age=60)
    storages = [storage for finder in get_finders() for storage in cast(Any, finder).storages.values()]
    for storage in reversed(storages):  # the first to have a file wins
        served.add_files(storage.location, prefix=settings.STATIC_URL)
    return served


_django = _with_static_files(get_asgi_application())
_pooled = PooledHandler()
_NEVER_QUEUED = (settings.STATIC_URL, "/health", "/metrics")

from chat.api import mcp  # noqa: E402 - these need Django set up
from chat.consumers import ChatSocket  # noqa: E402
from core.api.errors import server_error  # noqa: E402
from memproject import admission  # noqa: E402

_routes = URLRouter([path("ws/chat", ChatSocket.as_asgi()), re_path("", WebsocketDenier.as_asgi())])


async def _http(scope: Any, receive: Any, send: Any) -> None:
    is_mcp = scope["path"] == "/mcp"
    try:
        if scope["path"].startswith(_NEVER_QUEUED):
            await _django(scope, receive, send)
        else:
            await admission.admit(mcp.application if is_mcp else _pooled, scope, receive, send)
    except (Overload, OperationalError, OSError) as error:  # from before the view, such as a full disk under the body
        if isinstance(error, OSError) and not disk.is_full_error(error):
            raise
        if is_mcp:
            await mcp.refuse(send, error)
        else:
            request = ASGIRequest(scope, io.BytesIO())
            refusal = CorsMiddleware(server_error).add_response_headers(request, server_error(request))
            await _pooled.send_response(refusal, send)


async def _socket(scope: Any, receive: Any, send: Any) -> None:
    # A queue apart from the user's, so that a socket can say at once that they are past their share.
    executors.user.set(admission.credential_of(headers_of(scope)))
    await _routes(scope, receive, send)


application = observed(ProtocolTypeRouter({"http": _http, "websocket": _socket}))


def _warm_up() -> None:
    from inference.encoder import current_encoder
    from inference.llm import streaming
    from kos.tools import encoder as tool_encoder
    from memproject import preload

    preload.load_views()
    encoder = current_encoder()
    preload.load_models(encoder.name)
    encoder.encode_query("ready")
    streaming.warm_up()
    tool_encoder.warm_up()
    gc.freeze()  # what is loaded by now stays, and walking it would stall a request every so often


channel_layer.start_listening()
_warm_up()
