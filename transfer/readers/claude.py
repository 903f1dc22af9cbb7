"""Claude's conversations.json."""

import re
from typing import Any

from transfer.readers import drafts
from transfer.readers.branches import UNKNOWN, branch
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.errors import BadRecord
from transfer.readers.reading import Reading
from transfer.readers.roles import stored_role
from transfer.readers.shapes import Item

FORMAT = "claude"
MANIFEST = (
    "It is the manifest of a Claude export, and holds only links. Download the zips that it lists, and import those."
)
SIDE_FILE = "It comes with the export, and holds no conversations. Those are in conversations.json."

_ROOT = "00000000-0000-4000-8000-000000000000"
_PLACEHOLDER = re.compile(r"```\nThis block is not supported on your current device yet\.\n```\n*")


def recognises(record: dict[str, Any], under: str) -> bool:
    return "chat_messages" in record


def is_side_record(value: Any) -> bool:
    """A project, or what Claude itself remembers. Their files' names vary."""
    keys = as_object(value).keys()
    return "conversations_memory" in keys or ("uuid" in keys and not keys.isdisjoint(("prompt_template", "docs")))


def is_manifest(value: Any) -> bool:
    """An object whose only list is one of downloads."""
    lists = [each for each in as_object(value).values() if isinstance(each, list) and each]
    if not lists or not value.keys().isdisjoint(("content", "text", "messages", "chat_messages", "mapping")):
        return False
    return all(_is_download(member) for each in lists for member in each)


def _is_download(member: Any) -> bool:
    fields = member if isinstance(member, dict) else {"url": member}
    texts = [each for each in fields.values() if isinstance(each, str)]
    has_link = any(text.startswith("https://") for text in texts)
    is_export = not fields.keys().isdisjoint(("export_url", "download_url")) or any(".zip" in text for text in texts)
    return has_link and is_export and fields.keys().isdisjoint(("content", "text", "memory"))


def read(record: dict[str, Any], reading: Reading) -> Item:
    listed = record["chat_messages"] or []
    messages: dict[str, dict[str, Any]] = {}
    for index, message in enumerate(as_list(listed)):
        if isinstance(message, dict):
            key = as_text(message.get("uuid"))
            messages[key if key and key not in messages else f"\0{index}"] = message
    if listed and not messages:
        raise BadRecord('Its "chat_messages" holds no messages that can be read.')
    parents = {key: message.get("parent_message_uuid", UNKNOWN) for key, message in messages.items()}
    path = branch(
        {key: None if parent == _ROOT else parent for key, parent in parents.items()},
        record.get("current_leaf_message_uuid"),
        lambda key: reading.time(messages[key].get("created_at")),
    )
    said = [
        drafts.message(role, _text(message), reading.time(message.get("created_at")), message.get("uuid"))
        for message in map(messages.__getitem__, path)
        if (role := stored_role(message.get("sender"), reading))
    ]
    began = reading.time(record.get("created_at") or record.get("updated_at"))
    return drafts.chat(record.get("uuid") or record.get("id"), record.get("name") or record.get("title"), said, began)


def _text(message: dict[str, Any]) -> str:
    text = drafts.text_of(message.get("content"))
    # The flat text repeats every block, thinking included.
    if text or any(as_object(block).get("type") == "thinking" for block in as_list(message.get("content"))):
        return text
    return _PLACEHOLDER.sub("", as_text(message.get("text")))
