"""Which language model is used: the environment's, or else the one chosen in the browser."""

import time
from dataclasses import dataclass, field, replace
from functools import lru_cache

from django.conf import settings
from django.db import connection

from core.crypto import decrypt_credential
from inference.llm import transport
from inference.llm.errors import ModelFailure
from inference.models import ChosenModel

OPENAI = "https://api.openai.com/v1"
_MODEL_LIST_TTL = 60


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    api_key: str = field(repr=False)
    name: str


def from_environment() -> tuple[Endpoint, ...]:
    """Empty unless the variables name both a model and a server."""
    if not (settings.RECOLLECT_MODEL and (settings.OPENAI_BASE_URL or settings.OPENAI_API_KEY)):
        return ()
    main = Endpoint(settings.OPENAI_BASE_URL or OPENAI, settings.OPENAI_API_KEY, settings.RECOLLECT_MODEL)
    if settings.RECOLLECT_FALLBACK_MODEL in ("", main.name):
        return (main,)
    return main, replace(main, name=settings.RECOLLECT_FALLBACK_MODEL)


def endpoint_of(chosen: ChosenModel) -> Endpoint:
    return Endpoint(chosen.base_url, decrypt_credential(chosen.sealed_key, chosen.base_url), chosen.name)


def endpoints() -> tuple[Endpoint, ...]:
    """The model, then its fallback. The two sources are never mixed, so no key reaches a server it is not meant for."""
    return from_environment() or tuple(map(endpoint_of, ChosenModel.objects.all()))


def release_database() -> None:
    """Returns the connection to the pool, so that slow model calls do not block other requests."""
    if not connection.in_atomic_block:
        connection.close()


def model_names() -> list[str]:
    """The configured names, then the others that the main model's server offers."""
    configured = endpoints()
    if not configured:
        return []
    release_database()
    offered = _server_models(configured[0], int(time.monotonic() // _MODEL_LIST_TTL))
    others = (name for name in offered if not is_same_model(name, configured[0].name))
    return list(dict.fromkeys([*(endpoint.name for endpoint in configured), *others]))


def is_same_model(listed: str, name: str) -> bool:
    """Gemini and Ollama list a model by a longer name than they need in a request."""
    return listed in (name, f"models/{name}", f"{name}:latest")


@lru_cache(maxsize=4)
def _server_models(endpoint: Endpoint, _period: int) -> tuple[str, ...]:
    try:
        return tuple(transport.list_models(endpoint.base_url, endpoint.api_key, timeout=2))
    except ModelFailure:
        return ()
