"""What every background job does when it loses a race."""

from collections.abc import Callable
from typing import Any, TypeVar

from procrastinate import App

from core.overload import Deleted, Locked, overload_of

_TRIES = 5
_Result = TypeVar("_Result")


def until_undisturbed(work: Callable[[], _Result], *_: Any) -> _Result:
    """Starts the work again if something that it writes to is deleted meanwhile, or if it deadlocks with a deletion.

    The work must be idempotent, and must not run inside a transaction.
    """
    for _try in range(_TRIES - 1):
        try:
            return work()
        except Exception as error:
            if not isinstance(overload_of(error), Deleted | Locked):
                raise
    return work()


def configure(app: App) -> None:
    app.worker_defaults["task_middleware"].append(until_undisturbed)  # after those that close connections
