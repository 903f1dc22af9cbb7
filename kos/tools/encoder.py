"""The encoder that ranks tools. It is downloaded before serving, never while a request waits."""

import logging
import threading
from functools import cache

from django.conf import settings

from inference.downloads import ModelUnavailable, ensure_model, model_folder
from inference.encoder import Encoder, current_encoder, load_encoder
from kos.tools import vectors

logger = logging.getLogger(__name__)

_is_serving = threading.Event()


def fetch() -> None:
    """Downloads the tools' encoder and embeds the built-in tools, unless that was done before."""
    name = settings.RECOLLECT_TOOL_ENCODER
    try:
        ensure_model(name, "encoder")
    except ModelUnavailable as error:
        logger.warning("%s Until the next start, tools are ranked with the memories' encoder.", error)
    else:
        if not vectors.built_in_file(name).exists():
            vectors.of_built_in(load_encoder(name))


@cache
def _own_encoder(name: str) -> Encoder | None:
    if not model_folder(name).exists() and not _is_serving.is_set():
        fetch()
    return load_encoder(name) if model_folder(name).exists() else None


def tool_encoder() -> Encoder:
    return _own_encoder(settings.RECOLLECT_TOOL_ENCODER) or current_encoder()


def warm_up() -> None:
    """Loads the encoder in the background when the server starts, and forbids downloads from then on."""
    _is_serving.set()

    def load() -> None:
        if encoder := _own_encoder(settings.RECOLLECT_TOOL_ENCODER):
            vectors.of_built_in(encoder)
            vectors.of_request(encoder, "ready", None)

    threading.Thread(target=load, name="tool-encoder", daemon=True).start()
