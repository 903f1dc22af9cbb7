"""Classifies a record of no known product as a conversation, a message or a note, and finds its speaker."""

from typing import Any

from memories.models import MemoryType
from transfer.readers.drafts import as_name, as_object, as_text
from transfer.readers.fields import Fields, plain
from transfer.readers.transcripts import ASSISTANT, USER, role_of
from transfer.readers.types import BadRecord

TYPES = tuple(MemoryType.values)
_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "x"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_OF_A_NOTE = ("note", "notes", "notetext", "notecontent", "description", "memory", "fact", "entry")
_WEAK_SPEAKERS = ("from", "who")  # these may also mean a journey's origin or a chore's owner


def transcript_key(fields: Fields) -> str | None:
    keys = [key for key in fields.keys("messages") if isinstance(fields.rest[key], list)]
    if keys and (keys[0].lower() == "messages" or is_transcript(fields.rest[keys[0]])):
        return keys[0]
    # Elsewhere these keys hold whole conversations, or an id.
    return next((key for key in ("conversations", "conversation", "chat") if is_transcript(fields.rest.get(key))), None)


def is_transcript(value: Any) -> bool:
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return False
    first = Fields(value[0])
    return first.names("content") and any(map(first.key, ("role", "speaker", "is_user", "is_assistant")))


def recognises(record: dict[str, Any]) -> bool:
    fields = Fields(record)
    key = fields.key("content")
    # {"notes": [...]} is a list of notes, and {"message": "ok", "results": [...]} a list of results.
    wraps = any(
        isinstance(record.get(name), list) for name in ("notes", "results", "conversations", "memories", "data")
    )
    has_text = key is not None and (not wraps or key.lower() in ("content", "text", "body"))
    is_title_alone = bool(fields.key("title")) and not any(isinstance(each, list | dict) for each in record.values())
    return has_text or is_title_alone or transcript_key(fields) is not None


def is_incidental(value: Any) -> bool:
    """Whether it is like {"message": "Not found"} or {"description": ...}, which alone in a file is not a note."""
    fields = Fields(as_object(value))
    key = (fields.key("content") or "").lower()
    is_weak = key in ("message", "msg", "description", "comment", "value", "entry")
    is_weak |= not key and fields.names("title") and len(fields.rest) > 1
    return is_weak and not any(map(fields.names, ("messages", "role", "speaker", "timestamp")))


def check_shape(fields: Fields) -> None:
    if not (fields.names("content") or fields.key("title")):
        raise BadRecord('It has no text. Put that under "content".')
    listed = (value for key, value in fields.rest.items() if key != fields.key("content"))
    if any(is_transcript(value) for value in listed) and not fields.key("content"):
        raise BadRecord('It holds messages under a name that is not understood. Name their list "messages".')
    if "role" in as_object(fields.peek("content")):
        raise BadRecord('Its message is nested. Put "role" and "content" in the record itself.')


def flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else _FLAGS.get(as_text(value).strip().lower())


def flagged_role(fields: Fields) -> str | None:
    """From a field such as "is_bot". What is not "from me" is from another person."""
    if (is_assistant := flag(fields.peek("is_assistant"))) is not None:
        return ASSISTANT if is_assistant else USER
    if (is_user := flag(fields.peek("is_user"))) is None:
        return None
    return USER if is_user or plain(fields.key("is_user") or "") not in ("isuser", "ishuman") else ASSISTANT


def names_who_spoke(fields: Fields) -> bool:
    is_named = any(name_of(fields.peek(each)) for each in ("role", "speaker", "author"))
    return bool(is_named or flagged_role(fields) or role_of(fields.peek("type")))


def has_weak_speaker(fields: Fields) -> bool:
    return plain(fields.key("speaker") or "") in _WEAK_SPEAKERS


def has_only_remarks(fields: Fields) -> bool:
    """Its text is a remark about something, such as "Notes", and not what somebody wrote, such as "Body"."""
    return all(plain(key) in _OF_A_NOTE for key in fields.keys("content"))


def is_message(fields: Fields) -> bool:
    kind = as_text(fields.peek("type")).strip().lower()
    if not fields.names("content") or (kind in TYPES and kind != MemoryType.MESSAGE):
        return False
    if kind == MemoryType.MESSAGE and fields.key("conversation"):
        return True
    if kind == MemoryType.MESSAGE or fields.key("conversation"):
        return names_who_spoke(fields)
    if as_text(fields.peek("role")).strip().lower() in (USER, ASSISTANT) or kind in ("human", "ai", USER, ASSISTANT):
        return True
    if has_only_remarks(fields):  # a list of contacts has roles too
        return False
    if has_weak_speaker(fields) and not fields.key("role"):
        return as_text(fields.peek("speaker")).strip().lower() in ("human", "gpt", "system", USER, ASSISTANT)
    is_by_role = role_of(name_of(fields.peek("author"))) or flagged_role(fields)
    return bool(fields.key("role") or fields.key("speaker") or is_by_role)


def name_of(value: Any) -> str:
    return as_name(value.get("role") or value.get("name") if isinstance(value, dict) else value, 100)
