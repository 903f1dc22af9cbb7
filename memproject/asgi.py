"""The ASGI application. Models are loaded here, so that an open port means that requests can be served."""

import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memproject.settings")
application = ProtocolTypeRouter({"http": get_asgi_application()})


def _warm_up() -> None:
    from django.urls import resolve

    from inference.encoder import current_encoder
    from routing.classifier import current_classifier

    resolve("/health")  # imports every view
    current_encoder().encode_query("ready")
    current_classifier()


_warm_up()
