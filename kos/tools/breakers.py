"""One circuit breaker for each service of tools."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from core.breakers import Breaker, BreakerOpen
from kos.tools.types import MCP, Busy, ServiceDown

_LABELS = {
    "memory": "Memory",
    "wiki": "The wiki",
    "work": "The store of plans and threads",
    "images": "The image service",
    "web": "Web search",
}
_breakers: dict[str, Breaker] = defaultdict(
    lambda: Breaker(lambda error: isinstance(error, ServiceDown) and not isinstance(error, Busy))
)


def label(service: str) -> str:
    """The service's name as the subject of a sentence."""
    return f"The MCP server “{service.removeprefix(MCP)}”" if service.startswith(MCP) else _LABELS.get(service, service)


def open_message(service: str) -> str:
    return f"{label(service)} keeps failing, so it is paused. Try again in half a minute."


@contextmanager
def guarded(service: str) -> Iterator[None]:
    try:
        with _breakers[service].guard():
            yield
    except BreakerOpen:
        raise ServiceDown(open_message(service)) from None


def is_open(service: str) -> bool:
    return _breakers[service].is_open


def close_all() -> None:
    _breakers.clear()
