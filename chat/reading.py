"""To be deleted."""

import inspect
from types import SimpleNamespace as Reading
from typing import Any

__all__ = ["Reading"]


def adapted(function: Any) -> Any:
    def call(context: Any, chat: Any, *decisions: Any) -> Any:
        readings = [Reading(decision=each, waiting=each.confirmed) for each in decisions]
        return function(context, chat.request, chat, *readings)

    return call if "ask" in inspect.signature(function).parameters else function
