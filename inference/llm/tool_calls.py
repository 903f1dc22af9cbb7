"""Joins streamed pieces of tool calls. Servers may give no index, no id, or index 0 to every call."""

import json
import secrets
from dataclasses import dataclass
from typing import Any

from inference.llm.fragments import mended


@dataclass
class _Call:
    index: object
    id: str = ""
    name: str = ""
    arguments: str = ""

    def is_whole(self) -> bool:
        try:
            return isinstance(json.loads(self.arguments), dict)
        except ValueError:
            return False

    def goes_on_with(self, call_id: str, name: str, arguments: str) -> bool:
        if not (name and self.name):
            return True
        if call_id and call_id == self.id:
            return not (arguments and self.is_whole())
        # Some servers repeat the name with every piece.
        return not (call_id and self.id) and name == self.name and not self.is_whole()


class ToolCalls:
    def __init__(self) -> None:
        self._calls: list[_Call] = []

    def add(self, piece: dict[str, Any]) -> None:
        function = piece.get("function") or {}
        index, call_id, name = piece.get("index"), str(piece.get("id") or ""), function.get("name") or ""
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        in_place = [call for call in self._calls if index is None or call.index == index]
        candidates = [call for call in in_place if call_id and call.id == call_id] or in_place
        if candidates and candidates[-1].goes_on_with(call_id, name, arguments):
            call = candidates[-1]
        else:
            self._calls.append(call := _Call(index))
        call.id = call.id or call_id
        call.name += "" if name == call.name else name
        call.arguments += arguments

    def whole(self) -> tuple[dict[str, Any], ...]:
        by_id: dict[str, dict[str, Any]] = {}
        for call in self._calls:
            if call.name:
                call_id = mended(call.id)
                if not call_id or call_id in by_id:
                    call_id = f"call_{secrets.token_hex(12)}"
                function = {"name": mended(call.name), "arguments": mended(call.arguments).strip() or "{}"}
                by_id[call_id] = {"id": call_id, "type": "function", "function": function}
        return tuple(by_id.values())
