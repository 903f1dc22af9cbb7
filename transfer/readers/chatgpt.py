"""ChatGPT's conversations.json and its shards."""

import json
import re
from typing import Any

from memories.writing import Draft
from transfer.readers import drafts
from transfer.readers.branches import UNKNOWN, branch
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.errors import BadRecord
from transfer.readers.fields import Fields
from transfer.readers.reading import Reading
from transfer.readers.roles import stored_role
from transfer.readers.shapes import Item

FORMAT = "chatgpt"

_SAID = ("text", "multimodal_text", "code", None)
_MARKED = re.compile("[\ue200-\ue206†]")
_MARKER = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201|[\ue200-\ue206]|【\\d+(?::\\d+)?†[^【】]*】")


def recognises(record: dict[str, Any], under: str) -> bool:
    if "current_node" in record or isinstance(record.get("mapping"), dict):
        return "content" not in record
    if "mapping" not in record and not {"title", "create_time"} <= record.keys():
        return False
    fields = Fields(record)
    return not (fields.names("content") or fields.names("messages"))


def read(record: dict[str, Any], reading: Reading) -> Item:
    if record.get("is_do_not_remember"):
        return reading.leave_out("It is marked as not to be remembered.")
    mapping = record.get("mapping") or {}
    nodes = {key: node for key, node in as_object(mapping).items() if isinstance(node, dict)}
    if mapping and not nodes:
        raise BadRecord('Its "mapping" holds no messages that can be read.')
    path = branch(
        _parents(nodes),
        record.get("current_node"),
        lambda key: reading.time(as_object(nodes[key].get("message")).get("create_time")),
    )
    said = [draft for key in path if (draft := _message(key, as_object(nodes[key].get("message")), reading))]
    began = reading.time(record.get("create_time") or record.get("update_time"))
    return drafts.chat(record.get("conversation_id") or record.get("id"), record.get("title"), said, began)


def _parents(nodes: dict[str, dict[str, Any]]) -> dict[str, Any]:
    parents = {key: node.get("parent", UNKNOWN if node.get("message") else None) for key, node in nodes.items()}
    if UNKNOWN in parents.values():
        for key, node in nodes.items():
            for child in map(as_text, as_list(node.get("children"))):
                if parents.get(child) is UNKNOWN:
                    parents[child] = key
    return parents


def _message(key: str, message: dict[str, Any], reading: Reading) -> Draft | None:
    role = stored_role(as_object(message.get("author")).get("role"), reading) if message else None
    content = message.get("content")
    if (
        role is None
        or message.get("recipient") not in ("all", None)  # a call to a tool
        or message.get("channel") == "analysis"
        or as_object(message.get("metadata")).get("is_visually_hidden_from_conversation")
        or as_object(content).get("content_type") not in _SAID
    ):
        return None
    text = drafts.text_of(content)  # of the parts that are objects, only a transcription has text
    if not text.isascii() and _MARKED.search(text):
        text = _MARKER.sub(_shown, text)
    return drafts.message(role, text, reading.time(message.get("create_time")), message.get("id") or key)


def _shown(marker: re.Match[str]) -> str:
    """A citation shows nothing, but the marker of an entity stands in the sentence for its name."""
    kind, _, details = (marker[2] or "").partition("\ue202")
    if kind != "entity":
        return ""
    try:
        return marker[1] + as_text(json.loads(details)[1])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
