"""Open WebUI's export of one chat or of all."""

import re
from typing import Any

from transfer.readers import drafts
from transfer.readers.branches import UNKNOWN, branch
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.errors import BadRecord
from transfer.readers.reading import Reading
from transfer.readers.roles import USER, stored_role
from transfer.readers.shapes import Item

FORMAT = "open-webui"

_WORKINGS = re.compile(
    r'<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)\s*|\A\s*<think>.*?(?:</think>|\Z)\s*',
    re.DOTALL,
)


def recognises(record: dict[str, Any], under: str) -> bool:
    chat = as_object(record.get("chat")) or record
    if "messages" in as_object(chat.get("history")):
        return True
    return ("messages" in chat or "history" in chat) and ("models" in chat or chat is not record)


def read(record: dict[str, Any], reading: Reading) -> Item:
    chat = as_object(record.get("chat")) or record
    messages = _messages(chat, reading)
    said = [
        drafts.message(role, _text(message, role), reading.time(message.get("timestamp")), message.get("id"))
        for message in messages
        if (role := stored_role(message.get("role"), reading))
    ]
    external_id = None
    if own_id := as_text(record.get("id") or chat.get("id")):
        external_id = f"chat:{own_id[:200]}"  # as live chat from Open WebUI names it
    elif said and len(said[0].external_id or "") == 36:
        external_id = f"opening:{said[0].external_id}"  # a UUID, which outlasts a change of title
    began = reading.time(record.get("created_at") or chat.get("timestamp") or record.get("updated_at"))
    return drafts.chat(external_id, record.get("title") or chat.get("title"), said, began)


def _messages(chat: dict[str, Any], reading: Reading) -> list[dict[str, Any]]:
    history = as_object(chat.get("history"))
    tree = {key: each for key, each in as_object(history.get("messages")).items() if isinstance(each, dict)}
    if tree:
        parents = {key: message.get("parentId", UNKNOWN) for key, message in tree.items()}
        path = branch(parents, history.get("currentId"), lambda key: reading.time(tree[key].get("timestamp")))
        return [{"id": key} | tree[key] for key in path]
    listed = chat.get("messages") or history.get("messages")
    messages = [each for each in as_list(listed) if isinstance(each, dict)]
    if listed and not messages:
        raise BadRecord("It holds no messages that can be read.")
    return messages


def _text(message: dict[str, Any], role: str) -> str:
    text = drafts.text_of(message.get("content"))
    if role == USER:
        return text
    outputs = [each for each in as_list(message.get("output")) if as_object(each).get("type") == "message"]
    written = drafts.text_of([drafts.text_of(each.get("content")) for each in outputs])
    return _WORKINGS.sub("", text).strip() or _WORKINGS.sub("", written).strip()
