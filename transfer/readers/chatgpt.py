"""ChatGPT's conversations.json and its shards."""

import hashlib
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from memories.services import Draft
from transfer.readers import artifacts, drafts, omissions, transcripts
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_object, as_text, parsed
from transfer.readers.fields import Fields
from transfer.readers.transcripts import UNKNOWN, branch, stored_role
from transfer.readers.types import BadRecord, Item, Note

# Inline markers. A citation has no visible text; other markers stand for a name, a link or a formula.
_MARKED = re.compile("[\ue200-\ue206†]")
_MARKER = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201|[\ue200-\ue206]|【\\d+(?::\\d+)?†[^【】]*】")
_SEPARATOR = "\ue202"
_REFERENCE = re.compile(r"turn\d+[a-z_]+\d+(?:,\s*turn\d+[a-z_]+\d+)*")
_WORDLESS = ("cite", "filecite", "memcite", "i", "image_group")
_SHOWN_FIELDS = ("content", "name", "product_name", "title", "text", "label")


def _second(details: str) -> str:
    """The name in ["people", "Ada Lovelace", 1] or ["turn0product1", "A kettle"]."""
    return "".join(map(as_text, as_list(parsed(details))[1:2]))


def _names(value: Any, depth: int = 3) -> list[str]:
    fields = as_object(value)
    found = [as_text(fields[key]) for key in _SHOWN_FIELDS if as_text(fields.get(key))]
    found += [as_text(each[1]) for each in as_list(fields.get("selections")) if len(as_list(each)) > 1]
    return found + [name for inner in fields.values() if depth for name in _names(inner, depth - 1)]


def _marker_text(kind: str, details: str) -> str:
    if kind in _WORDLESS:
        return ""
    value = parsed(details)
    if isinstance(value, list):
        return _second(details)
    if isinstance(value, dict):
        names = ", ".join(_names(value))
        return f"$${names}$$" if names and any("math" in key for key in value) else names
    label, *more = [each for each in details.split(_SEPARATOR) if each and not _REFERENCE.fullmatch(each)] or [""]
    if more and more[0].startswith(("https://", "http://")):
        return f"[{label}]({more[0]})"
    return " ".join([label, *more])


def _replace_markers(text: str, words_of: Callable[[str, str], str]) -> str:
    def shown(marker: re.Match[str]) -> str:
        kind, _, details = (marker[2] or "").partition(_SEPARATOR)
        return marker[1] + words if (words := words_of(kind, details)) else ""

    return _MARKER.sub(shown, text) if not text.isascii() and _MARKED.search(text) else text


def _expand_markers(text: str) -> str:
    return _replace_markers(text, _marker_text)


def _expand_entities_only(text: str) -> str:
    """The text as earlier releases stored it."""
    return _replace_markers(text, lambda kind, details: _second(details) if kind == "entity" else "")


FORMAT = "chatgpt"

_VISIBLE_TYPES = ("text", "multimodal_text", "code", None)
_THOUGHTS = ("thoughts", "reasoning_recap")
_WIDGET_STATE = "The latest state of the widget is:"
_FENCED = re.compile(r"```(.*)```", re.DOTALL)
# Each kind of custom instruction: its title, its field with ChatGPT's preamble, and its field without.
_INSTRUCTIONS = (
    ("Custom instructions: about me", "user_profile", "about_user_message"),
    ("Custom instructions: how to reply", "user_instructions", "about_model_message"),
)


def recognises(record: dict[str, Any], under: str) -> bool:
    if "current_node" in record or isinstance(record.get("mapping"), dict):
        return "content" not in record and not is_deepseek(record)
    if "mapping" not in record and not {"title", "create_time"} <= record.keys():
        return False
    fields = Fields(record)
    return not (fields.names("content") or fields.names("messages"))


def is_deepseek(record: dict[str, Any]) -> bool:
    """DeepSeek's export has the same tree, with another message format."""
    nodes = as_object(record.get("mapping")).values()
    return "inserted_at" in record and any("fragments" in as_object(as_object(each).get("message")) for each in nodes)


def read(record: dict[str, Any], reading: ReadContext) -> Item:
    if record.get("is_do_not_remember"):
        return reading.leave_out("It is marked as not to be remembered.")
    mapping = record.get("mapping") or {}
    nodes = {key: node for key, node in as_object(mapping).items() if isinstance(node, dict)}
    if mapping and not nodes:
        raise BadRecord('Its "mapping" holds no messages that can be read.')
    messages = {key: as_object(node.get("message")) for key, node in nodes.items()}
    path = branch(
        _parents(nodes), record.get("current_node"), lambda key: reading.time(messages[key].get("create_time"))
    )
    reading.omit(omissions.EARLIER_VERSION, sum(_has_content(messages[key]) for key in messages.keys() - set(path)))
    began = reading.time(record.get("create_time") or record.get("update_time"))
    conversation = _Conversation(reading, began)
    said = [draft for key in path if messages[key] for draft in conversation.read(key, messages[key])]
    return drafts.chat(record.get("conversation_id") or record.get("id"), record.get("title"), said, began)


def _parents(nodes: dict[str, dict[str, Any]]) -> dict[str, Any]:
    parents = {key: node.get("parent", UNKNOWN if node.get("message") else None) for key, node in nodes.items()}
    if UNKNOWN in parents.values():
        for key, node in nodes.items():
            for child in map(as_text, as_list(node.get("children"))):
                if parents.get(child) is UNKNOWN:
                    parents[child] = key
    return parents


def _has_content(message: dict[str, Any]) -> bool:
    """Every conversation has empty nodes, which are not counted as omitted."""
    content = message.get("content")
    values = (
        [value for key, value in content.items() if key != "content_type"] if isinstance(content, dict) else [content]
    )
    return any(any(value) if isinstance(value, list) else value for value in values)


def _omission(message: dict[str, Any]) -> str | None:
    kind = as_object(message.get("content")).get("content_type")
    if message.get("recipient") not in ("all", None) or as_object(message.get("author")).get("role") == "tool":
        return omissions.TOOL
    if message.get("channel") == "analysis" or kind in _THOUGHTS:
        return omissions.THINKING
    is_hidden = as_object(message.get("metadata")).get("is_visually_hidden_from_conversation")
    return omissions.HIDDEN if is_hidden or kind not in _VISIBLE_TYPES else None


def _report(message: dict[str, Any], text: str) -> str:
    """Deep research shows its report in a widget, whose state is stored on a tool node."""
    metadata = as_object(message.get("metadata"))
    widget = as_object(metadata.get("chatgpt_sdk"))
    states = [widget.get("widget_state"), as_object(widget.get("tool_response_metadata")).get("venus_widget_state")]
    if text.startswith(_WIDGET_STATE):
        states.append(text.removeprefix(_WIDGET_STATE).strip())
    for state in filter(None, states):
        if report := transcripts.text_of(as_object(as_object(parsed(state)).get("report_message")).get("content")):
            return report
    return text if metadata.get("is_async_task_result_message") and _omission(message) else ""


class _Conversation:
    def __init__(self, reading: ReadContext, began: datetime | None) -> None:
        self._reading, self._began = reading, began
        self._canvases, self._open_canvas = artifacts.Artifacts(), ""
        self._reports: set[str] = set()

    def read(self, key: str, message: dict[str, Any]) -> list[Draft]:
        key, text = as_text(message.get("id")) or key, transcripts.text_of(message.get("content"))
        time, omission = self._reading.time(message.get("create_time")), _omission(message)
        documents = []
        if (report := _expand_markers(_report(message, text))) and report not in self._reports:
            self._reports.add(report)
            documents.append(artifacts.written(f"{key}/report", "", report, time))
        if as_text(message.get("recipient")).startswith("canmore.") and (canvas := self._canvas(text)):
            documents.append(artifacts.written(f"{key}/canvas", self._open_canvas, _expand_markers(canvas), time))
        if omission:
            if not (report or documents or self._add_instructions(message)) and _has_content(message):
                self._reading.omit(omission)
            return documents
        role = _has_content(message) and stored_role(as_object(message.get("author")).get("role"), self._reading)
        attached = as_list(as_object(message.get("metadata")).get("attachments"))  # pictures are among the parts too
        self._reading.omit(omissions.FILE, max(len(attached), len(transcripts.left_out(message.get("content")))))
        if not role:
            return documents
        return [
            drafts.revised(drafts.message(role, _expand_markers(text), time, key), _expand_entities_only(text)),
            *documents,
        ]

    def _canvas(self, text: str) -> str:
        """The document as this call left it. A call that was cut short is kept as it is."""
        call = parsed(text)
        if not isinstance(call, dict):
            return text
        if "content" in call:
            self._open_canvas = as_text(call.get("name"))
            return self._canvases.write(self._open_canvas, as_text(call["content"]))
        document, loose = "", [as_text(as_object(each).get("comment")) for each in as_list(call.get("comments"))]
        for update in map(as_object, as_list(call.get("updates"))):
            pattern, new = as_text(update.get("pattern")), as_text(update.get("replacement"))
            edited = self._canvases.substitute(self._open_canvas, pattern, new, everywhere=bool(update.get("multiple")))
            if edited is None:
                loose.append(new)
            else:
                document = edited
        return drafts.paragraphs(document, *loose)

    def _add_instructions(self, message: dict[str, Any]) -> bool:
        """Whether it holds custom instructions. Every conversation repeats them, so they become notes, once."""
        content = as_object(message.get("content"))
        bare = as_object(as_object(message.get("metadata")).get("user_context_message_data"))
        has_any = False
        for title, wrapped_field, bare_field in _INSTRUCTIONS:
            wrapped = as_text(content.get(wrapped_field))
            fenced = _FENCED.search(wrapped)
            if not (text := (fenced[1] if fenced else as_text(bare.get(bare_field)) or wrapped).strip()):
                continue
            has_any, own_id = True, f"chatgpt:instructions:{hashlib.sha256(text.encode()).hexdigest()[:16]}"
            if self._reading.is_first(own_id):
                self._reading.add(
                    Note(Draft(text, timestamp=self._began, metadata={"title": title}, external_id=own_id))
                )
        return has_any
