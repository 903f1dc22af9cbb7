"""The circuit breaker for model servers and tools. Each process has its own state."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime

import pybreaker

FAILURES_TO_OPEN = 3
SECONDS_OPEN = 30

BreakerOpen = pybreaker.CircuitBreakerError


class Breaker:
    """Opens after several failures in a row. An exception for which `is_failure` is false counts as a success."""

    def __init__(
        self, is_failure: Callable[[BaseException], bool] = lambda error: True, *, seconds_open: float | None = None
    ) -> None:
        self._state = pybreaker.CircuitMemoryStorage(pybreaker.STATE_CLOSED)
        self._breaker = pybreaker.CircuitBreaker(
            FAILURES_TO_OPEN,
            seconds_open or SECONDS_OPEN,
            exclude=[lambda error: not is_failure(error)],
            state_storage=self._state,
            throw_new_error_on_trip=False,
        )

    def guard(self) -> AbstractContextManager[None]:
        """Raises BreakerOpen instead of running the block while the breaker is open."""
        return self._breaker.calling()  # call() would hold the breaker's lock for the whole request

    @property
    def is_open(self) -> bool:
        """False as soon as a trial call is due. pybreaker's own state changes only when that call is made."""
        opened_at = self._state.opened_at
        if self._state.state != pybreaker.STATE_OPEN or opened_at is None:
            return False
        return (datetime.now(UTC) - opened_at).total_seconds() < self._breaker.reset_timeout

    def close(self) -> None:
        self._breaker.close()
