"""A client's tools as plain functions, which every model server takes, and their calls in both forms."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from chat.api.responses.fields import Item, objects, optional, present, refuse, required

_MAX_NAME_LENGTH = 64
_WITH_TOOLS = ("additional_tools", "tool_search_output")  # input items
_ONE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


def _flat_name(namespace: str, name: str) -> str:
    if not namespace:
        return name
    flat = f"{namespace.removesuffix('__')}__{name}"
    if len(flat) <= _MAX_NAME_LENGTH:
        return flat
    return f"{hashlib.sha256(flat.encode()).hexdigest()[:8]}_{flat[9 - _MAX_NAME_LENGTH :]}"


def _name_of(item: Item, path: str) -> str:
    return _flat_name(optional(item, path, "namespace", str), required(item, path, "name", str))


def _custom_function(tool: Item, path: str) -> Item:
    """A custom tool takes free text, which becomes a function's only argument."""
    grammar = optional(tool, path, "format", dict).get("definition")
    lines = [optional(tool, path, "description", str), "Send the tool's whole text as the argument `input`."]
    lines += [f"It must follow this grammar:\n{grammar}"] if grammar else []
    return {"description": "\n".join(lines).strip(), "parameters": _ONE_TEXT}


def _custom_input(arguments: str) -> str:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        if isinstance(text := json.loads(arguments)["input"], str):
            return text
    return arguments  # the model wrote the text itself


def as_chat_call(item: Item, path: str) -> Item:
    if item["type"] == "function_call":
        arguments = required(item, path, "arguments", str)
    else:
        arguments = json.dumps({"input": required(item, path, "input", str)}, ensure_ascii=False)
    function = {"name": _name_of(item, path), "arguments": arguments}
    return {"id": required(item, path, "call_id", str), "type": "function", "function": function}


@dataclass
class Tools:
    functions: dict[str, Item] = field(default_factory=dict)  # by the name that the model sees
    ignored: set[str] = field(default_factory=set)  # the types that only OpenAI's servers or models can use
    _calls: dict[str, Item] = field(default_factory=dict)  # the type, name and namespace that the client expects

    @classmethod
    def of(cls, body: Item) -> "Tools":
        tools = cls()
        items = objects(body, "", "input") if isinstance(body.get("input"), list) else []
        for owner, path in [(body, ""), *(each for each in items if each[0].get("type") in _WITH_TOOLS)]:
            tools._add(owner, path, "")
        return tools

    def _add(self, owner: Item, owner_path: str, namespace: str) -> None:
        for tool, path in objects(owner, owner_path, "tools"):
            kind = required(tool, path, "type", str)
            if kind == "namespace":
                self._add(tool, path, required(tool, path, "name", str))
            elif kind in ("function", "custom"):
                name, is_custom = required(tool, path, "name", str), kind == "custom"
                flat = _flat_name(namespace, name)
                about = _custom_function(tool, path) if is_custom else present(tool, "description", "parameters")
                self.functions[flat] = {"name": flat, **about, **({"strict": True} if tool.get("strict") else {})}
                call = {"type": "custom_tool_call" if is_custom else "function_call", "name": name}
                self._calls[flat] = call | ({"namespace": namespace} if namespace else {})
            else:
                self.ignored.add(kind)

    def _chosen(self, choice: Item, path: str) -> str:
        if choice.get("type") not in ("function", "custom"):
            refuse(path, "Recollect can call only function and custom tools.")
        if (name := _name_of(choice, path)) not in self.functions:
            refuse(f"{path}.name", "Must be the name of one of `tools`.")
        return name

    def as_options(self, choice: Any) -> Item:
        """`tools` and `tool_choice`, as chat completions take them."""
        names = list(self.functions)
        if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
            allowed = [
                each for each in objects(choice, "tool_choice", "tools") if str(each[0].get("type")) not in self.ignored
            ]
            names, choice = [self._chosen(*each) for each in allowed], required(choice, "tool_choice", "mode", str)
        if isinstance(choice, dict):
            choice = {"type": "function", "function": {"name": self._chosen(choice, "tool_choice")}}
        elif choice not in (None, "auto", "none", "required"):
            refuse("tool_choice", "Must be auto, none, required or an object.")
        elif choice == "required" and not names:
            refuse("tool_choice", "Recollect can call only function and custom tools, and the request has none.")
        return {"tools": [{"type": "function", "function": self.functions[n]} for n in names], "tool_choice": choice}

    def as_item(self, call: Item) -> Item:
        """A model's call, as the client's output item."""
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        item = self._calls.get(name, {"type": "function_call", "name": name}) | {"call_id": call["id"]}
        is_custom = item["type"] == "custom_tool_call"
        return item | ({"input": _custom_input(arguments)} if is_custom else {"arguments": arguments})
