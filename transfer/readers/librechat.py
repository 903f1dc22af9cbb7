"""LibreChat's export of a conversation as JSON, flat or as a tree."""

from typing import Any

from memories.services import Draft
from transfer.readers import drafts, omissions, transcripts
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.transcripts import ASSISTANT, UNKNOWN, USER, branch
from transfer.readers.types import Item

FORMAT = "librechat"

_ROOT = "00000000-0000-0000-0000-000000000000"


def recognises(record: dict[str, Any], under: str) -> bool:
    is_flat = any("isCreatedByUser" in as_object(each) for each in as_list(record.get("messages"))[:1])
    return is_flat or "messagesTree" in record or {"conversationId", "endpoint", "messages"} <= record.keys()


def read(record: dict[str, Any], reading: ReadContext) -> Item:
    tree: dict[str, dict[str, Any]] = {}
    waiting = [record.get("messagesTree") or record.get("messages")]
    while waiting:
        if isinstance(each := waiting.pop(), list):
            waiting += reversed(each)
        elif isinstance(each, dict):
            tree[as_text(each.get("messageId")) or str(len(tree))] = each
            waiting.append(each.get("children"))
    named = {key: message.get("parentMessageId", UNKNOWN) for key, message in tree.items()}
    parents = {key: None if parent == _ROOT else parent for key, parent in named.items()}
    path = branch(parents, None, lambda key: reading.time(tree[key].get("createdAt")))
    reading.omit(omissions.EARLIER_VERSION, len(tree) - len(path))
    said = [draft for key in path if (draft := _message(tree[key], reading))]
    return drafts.chat(record.get("conversationId"), record.get("title"), said, reading.time(record.get("createdAt")))


def _message(message: dict[str, Any], reading: ReadContext) -> Draft | None:
    if message.get("error") is True:
        reading.omit(omissions.HIDDEN)
        return None
    # An agent's reply is in parts, and an assistant's part holds its text in an object.
    parts = [
        each | {"text": each["text"].get("value")} if isinstance(each.get("text"), dict) else each
        for each in map(as_object, as_list(message.get("content")))
    ]
    for reason in transcripts.left_out(parts):
        reading.omit(reason)
    reading.omit(omissions.FILE, len(as_list(message.get("files"))))
    text = transcripts.text_of(parts) or as_text(message.get("text"))
    if text.startswith(":::thinking"):
        reading.omit(omissions.THINKING)
        text = text[3:].partition(":::")[2].strip()
    role = USER if message.get("isCreatedByUser") is True else ASSISTANT
    return drafts.message(role, text, reading.time(message.get("createdAt")), message.get("messageId"))
