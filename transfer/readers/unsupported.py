"""Detects known exports that have no reader. The generic readers would lose their speakers, times or text."""

import re
from collections.abc import Callable
from typing import Any

from transfer.readers import chatgpt
from transfer.readers.drafts import as_list, as_object
from transfer.readers.types import Unsupported

Test = Callable[[dict[str, Any]], bool]


def _has(*keys: str) -> Test:
    return lambda record: all(key in record for key in keys)


def _holds(name: str, *keys: str) -> Test:
    """The first member of the list under `name` has these keys."""
    return lambda record: any(_has(*keys)(as_object(each)) for each in as_list(record.get(name))[:1])


_RECORDS: dict[str, list[Test]] = {
    "a Gemini CLI log": [_has("sessionId", "projectHash")],
    "a Google Keep note": [_has("textContent"), _has("listContent"), _has("userEditedTimestampUsec")],
    "a Messenger or Instagram export": [_holds("messages", "sender_name", "timestamp_ms")],
    "a dump of LibreChat's database": [_has("isCreatedByUser")],
    "a DeepSeek export": [chatgpt.is_deepseek],
    "a Grok export": [_has("conversation", "responses")],
    "a Google Chat export": [_has("creator", "created_date", "topic_id"), _holds("messages", "creator", "topic_id")],
    "a Google Takeout activity list": [_has("header", "title", "time", "products")],
    "a Skype or Teams export": [_has("originalarrivaltime"), _holds("MessageList", "originalarrivaltime")],
    "a Trello board": [_has("cards", "lists", "idOrganization")],
    "a Jupyter notebook": [_has("cells", "nbformat")],
    "an Excalidraw drawing": [lambda record: record.get("type") == "excalidraw"],
}

_TEXTS = {
    "a mailbox": re.compile(r"From \S+ +\w{3} \w{3} +\d+ \d\d:\d\d.*\n[\w-]+: "),
    "an Evernote export": re.compile(r"<\?xml[^>]*>\s*(?:<!DOCTYPE en-export|<en-export)"),
    "an X (Twitter) archive": re.compile(r"window\.YTD\."),
}


def name_of(value: Any) -> str | None:
    if not isinstance(value, dict):
        return None
    return next((name for name, tests in _RECORDS.items() if any(test(value) for test in tests)), None)


def refuse_record(value: Any, where: str) -> None:
    if name := name_of(value):
        raise Unsupported(where, name)


def refuse_text(head: str, where: str) -> None:
    for name, opening in _TEXTS.items():
        if opening.match(head):
            raise Unsupported(where, name)
