"""Turns a request's input items into chat messages."""

from collections.abc import Sequence

from chat.api.responses import reasoning
from chat.api.responses.fields import Item, objects, optional, present, refuse, required
from chat.api.responses.tools import as_chat_call
from chat.types import Message, text_of
from nlp import codex_prompts

# A part that the model reads and that is never stored. `for_model` turns it into text once the history is parsed.
_CONTEXT = "context"
_ROLES = ("user", "assistant", "system", "developer")
_TEXT_FIELDS = {"input_text": "text", "output_text": "text", "text": "text", "refusal": "refusal"}
_UNREADABLE = {
    "item_reference": "Items cannot be named by id. Send the item itself, as clients do when `store` is false.",
    "compaction": "Only the server that compacted a history can read it. Send the history itself.",
}


def _part(part: Item, path: str) -> Item:
    kind = required(part, path, "type", str)
    if kind in _TEXT_FIELDS:
        return {"type": "text", "text": required(part, path, _TEXT_FIELDS[kind], str)}
    if kind not in ("input_image", "input_file"):
        refuse(f"{path}.type", f"Must be one of {', '.join(_TEXT_FIELDS)}, input_image or input_file.")
    name = "image_url" if kind == "input_image" else "file_data"
    if not (data := optional(part, path, name, str)):
        refuse(f"{path}.{name}", "Is required, since Recollect has no file ids and fetches no files.")
    if kind == "input_file":
        return {"type": "file", "file": present(part, "file_data", "filename")}
    detail = {"detail": part["detail"]} if part.get("detail") in ("low", "high") else {}
    return {"type": "image_url", "image_url": {"url": data, **detail}}


def _parts(item: Item, path: str, name: str) -> list[Item]:
    if isinstance(item.get(name), str):
        return [{"type": "text", "text": item[name]}]
    if not isinstance(item.get(name), list):
        refuse(f"{path}.{name}", "Must be a string or a list of parts.")
    return [_part(*each) for each in objects(item, path, name)]


def _as_context(parts: Sequence[Item]) -> list[Item]:
    return [part | {"type": _CONTEXT} if part["type"] == "text" else part for part in parts]


def _is_context(parts: Sequence[Item]) -> bool:
    return bool(parts) and all(part["type"] == _CONTEXT for part in parts)


class _Reader:
    def __init__(self, earlier: Sequence[Message], *, is_from_codex: bool) -> None:
        self.system: list[Message] = []
        self.said: list[Message] = []
        self._is_from_codex, self._has_earlier = is_from_codex, bool(earlier)
        self._call_ids = {call["id"] for each in earlier for call in each.get("tool_calls") or ()}
        self._reasoning = ""

    def _last_is(self, *roles: str) -> bool:
        return bool(self.said) and self.said[-1]["role"] in roles

    def add(self, item: Item, path: str) -> None:
        """Other types are the steps of OpenAI's own tools, whose results the assistant's next message tells."""
        kind = optional(item, path, "type", str) or ("item_reference" if item.keys() == {"id"} else "message")
        if kind in _UNREADABLE:
            refuse(path, _UNREADABLE[kind])
        elif kind == "message":
            self._add_message(item, path)
        elif kind == "reasoning":
            self._reasoning = optional(item, path, "encrypted_content", str) or self._reasoning
        elif kind in ("function_call", "custom_tool_call"):
            self._add_call(as_chat_call(item, path))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._add_result(item, path)

    def _add_message(self, item: Item, path: str) -> None:
        if item.get("role") not in _ROLES:
            refuse(f"{path}.role", f"Must be one of {', '.join(_ROLES)}.")
        parts = _parts(item, path, "content")
        if item["role"] == "user":
            self._reasoning = ""
            if kept := [own for part in parts for own in self._sort_out(part)]:
                self._add_user(kept)
        elif item["role"] == "assistant":
            self._reply()["content"] += [part for part in parts if part.get("text")]
        else:
            self.system.append({"role": "system", "content": text_of({"content": parts})})

    def _sort_out(self, part: Item) -> list[Item]:
        if part["type"] == "text" and codex_prompts.is_instructions(part["text"]):
            self.system.append({"role": "system", "content": part["text"]})
            return []
        if not (part["type"] == "text" and self._is_from_codex):
            return [part]
        texts = zip((_CONTEXT, "text"), codex_prompts.split(part["text"]), strict=True)
        return [{"type": kind, "text": text} for kind, text in texts if text]

    def _add_user(self, parts: list[Item]) -> None:
        """Context joins its neighbour, or it would start a turn. What follows a previous response is one turn."""
        joins_next = self._last_is("user") and (self._has_earlier or _is_context(self.said[-1]["content"]))
        if joins_next or (_is_context(parts) and self._last_is("user", "tool")):
            self.said[-1]["content"] += parts
        else:
            self.said.append({"role": "user", "content": parts})

    def _reply(self) -> Message:
        """One reply's text and calls are separate items, but one message."""
        if not self._last_is("assistant"):
            self.said.append({"role": "assistant", "content": []})
        return self.said[-1]

    def _add_call(self, call: Item) -> None:
        self._call_ids.add(call["id"])
        self._reply().setdefault("tool_calls", []).append(call)

    def _add_result(self, item: Item, path: str) -> None:
        parts, call_id = _parts(item, path, "output"), optional(item, path, "call_id", str)
        if not call_id:  # news from a tool, which no call asked for
            self._add_user(_as_context(parts))
            return
        if call_id not in self._call_ids:
            problem = "No call has this id. A response's calls are kept for a day, or until something is forgotten."
            refuse(f"{path}.call_id", problem if self._has_earlier else "No earlier item is a call with this id.")
        if self._last_is("assistant") and "tool_calls" in self.said[-1]:
            self.said[-1], self._reasoning = reasoning.restored(self.said[-1], self._reasoning), ""
        self.said.append({"role": "tool", "tool_call_id": call_id, "content": parts})


def messages_of(body: Item, earlier: Sequence[Message], *, is_from_codex: bool) -> list[Message]:
    """`earlier` is what a previous response adds."""
    reader, sent = _Reader(earlier, is_from_codex=is_from_codex), body.get("input", [])
    if not isinstance(sent, str | list):
        refuse("input", "Must be a string or a list of items.")
    for item, path in (
        [({"role": "user", "content": sent}, "input")] if isinstance(sent, str) else objects(body, "", "input")
    ):
        reader.add(item, path)
    return [*earlier, *reader.system, *reader.said]


def _content(parts: Sequence[Item]) -> str | list[Item]:
    parts = [part | {"type": "text"} if part["type"] == _CONTEXT else part for part in parts]
    return text_of({"content": parts}) if all(part["type"] == "text" for part in parts) else parts


def for_model(messages: Sequence[Message]) -> list[Message]:
    """Servers take only text as a tool's result, so the rest follows the results as a message of the user's."""
    result: list[Message] = []
    moved: list[Item] = []
    for index, message in enumerate(messages):
        if not isinstance(parts := message["content"], list):
            result.append(message)
        elif message["role"] == "tool":
            result.append(message | {"content": text_of(message)})
            moved += [part for part in parts if part["type"] != "text"]
        else:
            result.append(message | {"content": _content(parts)})
        if moved and not any(each["role"] == "tool" for each in messages[index + 1 : index + 2]):
            result.append({"role": "user", "content": _content(moved)})
            moved = []
    return result
