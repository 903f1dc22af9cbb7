"""Claude's conversations.json."""

import re
from collections.abc import Callable
from typing import Any

from memories.services import Draft
from transfer.readers import artifacts, drafts, omissions, transcripts
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.transcripts import UNKNOWN, branch, stored_role
from transfer.readers.types import BadRecord, Item

FORMAT = "claude"
MANIFEST = (
    "It is the manifest of a Claude export, and holds only links. Download the zips that it lists, and import those."
)
SIDE_FILE = "It comes with the export, and holds no conversations. Those are in conversations.json."

_ROOT = "00000000-0000-4000-8000-000000000000"
_PLACEHOLDER = re.compile(r"```\nThis block is not supported on your current device yet\.\n```\n*")
_ARTIFACT_PLACEHOLDER = re.compile(r"(?:```\n)?Viewing artifacts created via the Analysis Tool[^\n`]*(?:\n```)?\n*")
_WRITING_TOOLS = ("artifacts", "create_file", "str_replace")


def recognises(record: dict[str, Any], under: str) -> bool:
    return "chat_messages" in record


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


def read(record: dict[str, Any], reading: ReadContext) -> Item:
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
    reading.omit(omissions.HIDDEN, bool(record.get("summary")))
    reading.omit(omissions.EARLIER_VERSION, len(messages) - len(path))
    documents = artifacts.Artifacts()
    said = [draft for key in path for draft in _drafts(messages[key], documents, reading)]
    began = reading.time(record.get("created_at") or record.get("updated_at"))
    return drafts.chat(record.get("uuid") or record.get("id"), record.get("name") or record.get("title"), said, began)


def _drafts(message: dict[str, Any], documents: artifacts.Artifacts, reading: ReadContext) -> list[Draft]:
    if not (role := stored_role(message.get("sender"), reading)):
        return []
    key, time = as_text(message.get("uuid")), reading.time(message.get("created_at"))
    blocks = [each for each in as_list(message.get("content")) if as_object(each).get("type") != "token_budget"]
    text = _ARTIFACT_PLACEHOLDER.sub("", _PLACEHOLDER.sub("", _text(message, transcripts.text_of)))
    found = [drafts.revised(drafts.message(role, text, time, key), _text(message, transcripts.paragraphs_of))]
    for number, attached in enumerate(map(as_object, as_list(message.get("attachments"))), 1):
        if (extracted := as_text(attached.get("extracted_content"))).strip():
            found.append(artifacts.attachment(f"{key}/{number}", attached.get("file_name"), extracted, time))
        else:
            reading.omit(omissions.FILE)
    extracted_names = [as_object(each).get("file_name") for each in as_list(message.get("attachments"))]
    files = as_list(message.get("files") or message.get("files_v2"))
    reading.omit(omissions.FILE, sum(as_object(each).get("file_name", 0) not in extracted_names for each in files))
    for reason in transcripts.left_out([each for each in blocks if as_object(each).get("name") not in _WRITING_TOOLS]):
        reading.omit(reason)
    for name, (title, written) in _artifacts(blocks, documents, reading).items():
        found.append(artifacts.written(f"{key}/{name}", title, written, time))
    return found


def _text(message: dict[str, Any], text_of: Callable[[Any], str]) -> str:
    text = text_of(message.get("content"))
    # The flat text repeats every block, thinking included.
    if text or any(as_object(block).get("type") == "thinking" for block in as_list(message.get("content"))):
        return text
    return _PLACEHOLDER.sub("", as_text(message.get("text")))


def _artifacts(blocks: list[Any], documents: artifacts.Artifacts, reading: ReadContext) -> dict[str, tuple[str, str]]:
    """The title and text of each document that one reply wrote or edited, as the reply left it."""
    found: dict[str, tuple[str, str]] = {}
    for number, block in enumerate(map(as_object, blocks), 1):
        if block.get("type") != "tool_use" or block.get("name") not in _WRITING_TOOLS:
            continue
        call = as_object(block.get("input"))
        name = as_text(call.get("id") or call.get("path"))
        title = as_text(call.get("title") or call.get("path")) or found.get(name, ("", ""))[0]
        new = as_text(call.get("new_str"))
        if whole := as_text(call.get("content") or call.get("file_text")):
            if name in found:
                found[f"{name}/{number}"] = found.pop(name)
            found[name] = title, documents.write(name, whole)
        elif (edited := documents.replace(name, as_text(call.get("old_str")), new)) is not None:
            found[name] = title, edited
        elif new:
            found[f"{name}/{number}"] = title, new
        else:
            reading.omit(omissions.TOOL)
    return found
