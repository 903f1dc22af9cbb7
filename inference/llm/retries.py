"""Each endpoint's circuit breaker and learned behaviour, and the retry policy."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache

from core.breakers import Breaker, BreakerOpen
from inference.llm.chunks import ReplyParser
from inference.llm.configuration import Endpoint
from inference.llm.errors import EmptyReply, ErrorReply, ModelFailure, Rejected, StatusError, Unreachable
from inference.llm.quirks import Quirk

logger = logging.getLogger(__name__)

RETRIES = 2
_MAX_RETRY_AFTER = 10
_RETRY_STATUSES = (409, 429, 500, 502, 503, 504, 529)


@dataclass
class EndpointState:
    """None means that no reply has shown it yet."""

    breaker: Breaker
    quirks: set[Quirk] = field(default_factory=set)
    opens_thinking: bool | None = None  # its chat template opens a <think> block
    supports_tools: bool | None = None
    heard_at: float = 0  # when it last sent a part of any reply


def _is_an_outage(error: BaseException) -> bool:
    return isinstance(error, ModelFailure) and not isinstance(error, Rejected | EmptyReply)


@lru_cache(maxsize=256)
def state_of(endpoint: Endpoint) -> EndpointState:
    return EndpointState(Breaker(_is_an_outage))


@contextmanager
def circuit_breaker(endpoint: Endpoint, reply: ReplyParser | None = None) -> Iterator[None]:
    """A server that answered others while this request failed is only busy: most keep a queue of their own."""
    state, began, while_busy = state_of(endpoint), time.monotonic(), None
    try:
        with state.breaker.guard():
            try:
                yield
            except ModelFailure as failure:
                if reply is None or reply.has_begun or state.heard_at < began:
                    raise
                while_busy = failure
        if while_busy:
            raise while_busy
    except BreakerOpen:
        raise ModelFailure("the language model keeps failing, and is left alone for a moment") from None
    except ModelFailure as failure:
        cause = "it reported an error" if isinstance(failure, ErrorReply) else failure
        logger.warning("No answer from %r: %s", endpoint.name, cause)
        raise


def close_breaker(endpoint: Endpoint) -> None:
    state_of(endpoint).breaker.close()


def retry_delay(failure: StatusError | Unreachable, retries_done: int) -> float | None:
    """Seconds to wait before the next attempt, or None if a retry would not help."""
    if isinstance(failure, Unreachable):
        return 0.25 * retries_done if failure.can_retry else None  # first at once: a pooled connection went stale
    if failure.status not in _RETRY_STATUSES:
        return None
    for header, unit in (("Retry-After-Ms", 0.001), ("Retry-After", 1)):
        with suppress(KeyError, ValueError):
            delay = max(0.0, float(failure.headers[header]) * unit)
            return delay if delay <= _MAX_RETRY_AFTER else None
    return 0.4 * (retries_done + 1)
