"""The Redis connection pool. While Redis is down, callers continue without it and do not wait."""

import logging
import time
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from django.conf import settings

from core.crypto import instance_id

if TYPE_CHECKING:
    from redis import Redis

logger = logging.getLogger(__name__)

RETRY_SECONDS = 2
_TIMEOUT = 0.5  # seconds
_Result = TypeVar("_Result")
_failed_at: float | None = None


def is_configured() -> bool:
    return bool(settings.REDIS_URL)


def prefix() -> str:
    """The prefix of every key and channel, so that instances can share a Redis."""
    return f"recollect:{instance_id()}"


def client() -> "Redis":
    return _client(settings.REDIS_URL)


@lru_cache(maxsize=1)
def _client(url: str) -> "Redis":
    from redis import Redis  # imported late, since Redis is optional
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    return Redis.from_url(url, socket_timeout=_TIMEOUT, socket_connect_timeout=_TIMEOUT, retry=Retry(NoBackoff(), 0))


def attempt(action: Callable[["Redis"], _Result]) -> _Result | None:
    """Run `action`. None if Redis is not configured, fails now, or failed a moment ago."""
    global _failed_at
    if not is_configured() or (_failed_at is not None and time.monotonic() - _failed_at < RETRY_SECONDS):
        return None
    from redis import RedisError

    try:
        result = action(client())
    except (RedisError, OSError) as error:
        if _failed_at is None:
            logger.warning("Redis failed with %s. Going on without it.", type(error).__name__)
        _failed_at = time.monotonic()
        return None
    if _failed_at is not None:
        _failed_at = None
        logger.warning("Redis is back.")
    return result
