"""The fields of an assistant message, and of its tool calls, that Recollect does not read.

Servers keep a model's reasoning in them, and want them back with the results of the calls.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from inference.llm.fragments import repair_text

Fields = dict[str, Any]

_MESSAGE_FIELDS = ("role", "content", "name", "refusal", "tool_calls", "tool_call_id")
_CALL_FIELDS = ("index", "id", "type", "function", "custom")


def of_message(message: Mapping[str, Any]) -> Fields:
    return {name: value for name, value in message.items() if value and name not in _MESSAGE_FIELDS}


def of_call(call: Mapping[str, Any]) -> Fields:
    return {name: value for name, value in call.items() if value and name not in _CALL_FIELDS}


def stripped(message: Fields) -> Fields:
    known = {name: value for name, value in message.items() if name in _MESSAGE_FIELDS}
    if calls := known.get("tool_calls"):
        known["tool_calls"] = [{name: call[name] for name in call if name in _CALL_FIELDS} for call in calls]
    return known


def joined(pieces: Sequence[Any]) -> Any:
    """Puts together a value that was streamed in pieces. A text that every piece repeats is kept once."""
    last = pieces[-1]
    pieces = [piece for piece in pieces if type(piece) is type(last)]
    if isinstance(last, str):
        return repair_text(last if len(set(pieces)) == 1 else "".join(pieces))
    if isinstance(last, dict):
        by_name: dict[str, list[Any]] = {}
        for name, value in (item for piece in pieces for item in piece.items() if item[1] is not None):
            by_name.setdefault(name, []).append(value)
        return {name: joined(values) for name, values in by_name.items()}
    if isinstance(last, list):
        return [joined(list(parts)) for _, parts in groupby((item for piece in pieces for item in piece), _identity)]
    return last


def _identity(item: Any) -> object:
    """Neighbours with the same index are pieces of one item, as in OpenRouter's `reasoning_details`."""
    return (item["index"], item.get("type"), item.get("id")) if isinstance(item, dict) and "index" in item else object()
