"""Makes whatever a tool returned safe to store, to send, and to put before a model."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from accounts.access import Scope
from core.cleaning import clean_text
from kos.markup import as_text
from kos.tools.types import Result

LONGEST_TEXT = 20_000  # characters
LARGEST_DATA = 1_000_000  # about as many characters of JSON
_DEEPEST = 30


def cut(text: str, most: int = LONGEST_TEXT) -> str:
    note = f"\n\n[Cut: these are the first {most:,} of {len(text):,} characters.]" if len(text) > most else ""
    return clean_text(text[:most]) + note


def in_workspace(scope: Scope, workspace_id: int) -> str:
    """To follow a result's label, if the request covers several workspaces: `, in blog`."""
    name = scope.names.get(workspace_id)
    return f", in {as_text(name)}" if name and len(scope.grants) > 1 else ""


def _plain(data: Mapping[str, Any]) -> Mapping[str, Any]:
    """It gives up as soon as there is too much, so that 50 MB cost no more than one."""
    room = LARGEST_DATA

    def copy(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 8 + (len(value) if isinstance(value, str) else 0)
        if room < 0 or depth > _DEEPEST:
            raise OverflowError
        if isinstance(value, str):
            return clean_text(value)
        if isinstance(value, Mapping):
            return {copy(str(key), depth): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    try:
        return copy(data, 0)
    except OverflowError:
        return {"cut": True}


def bounded(result: Result) -> Result:
    return replace(result, text=cut(result.text), data=_plain(result.data))
