"""One circuit breaker for each service, in each process."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import pybreaker

from kos.tools.types import ServiceDown

FAILURES_TO_OPEN = 3
SECONDS_OPEN = 30
MCP = "mcp:"  # and the server's name
_NAMES = {
    "memory": "Memory",
    "wiki": "The wiki",
    "work": "The store of plans and threads",
    "images": "The image service",
    "web": "Web search",
}
_breakers: dict[str, tuple[pybreaker.CircuitBreaker, pybreaker.CircuitMemoryStorage]] = {}


def in_words(service: str) -> str:
    """To begin a sentence."""
    return f"The MCP server “{service.removeprefix(MCP)}”" if service.startswith(MCP) else _NAMES.get(service, service)


def resting(service: str) -> str:
    return f"{in_words(service)} keeps failing, and is left alone for a moment. Try again in half a minute."


def _is_no_fault(error: BaseException) -> bool:
    return not isinstance(error, ServiceDown)


def _breaker(service: str) -> pybreaker.CircuitBreaker:
    if service not in _breakers:
        state = pybreaker.CircuitMemoryStorage(pybreaker.STATE_CLOSED)
        breaker = pybreaker.CircuitBreaker(
            FAILURES_TO_OPEN, SECONDS_OPEN, exclude=[_is_no_fault], state_storage=state, throw_new_error_on_trip=False
        )
        _breakers.setdefault(service, (breaker, state))
    return _breakers[service][0]


@contextmanager
def guarded(service: str) -> Iterator[None]:
    try:
        with _breaker(service).calling():
            yield
    except pybreaker.CircuitBreakerError:
        raise ServiceDown(resting(service)) from None


def is_open(service: str) -> bool:
    """Not once it is due another try. pybreaker would say so only after that try, which nobody would then make."""
    breaker, state = _breakers.get(service, (None, None))
    if breaker is None or state is None or state.state != pybreaker.STATE_OPEN or state.opened_at is None:
        return False
    return (datetime.now(UTC) - state.opened_at).total_seconds() < breaker.reset_timeout


def close_all() -> None:
    _breakers.clear()
