"""Notes, messages and conversations in no product's own shape: generic JSON, CSV rows and Recollect's REST API."""

import json
import re
from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from memories.models import MemoryType
from memories.writing import Draft
from transfer.readers import decoding, drafts, limits
from transfer.readers.drafts import as_id, as_name, as_object, as_text
from transfer.readers.errors import BadRecord
from transfer.readers.fields import Fields
from transfer.readers.reading import Reading
from transfer.readers.roles import UNSTORED, USER, role_of
from transfer.readers.shapes import Note

_TYPES = tuple(MemoryType.values)
_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "x"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")


def _transcript_key(fields: Fields) -> str | None:
    keys = [key for key in fields.keys("messages") if isinstance(fields.rest[key], list)]
    if keys and (keys[0].lower() == "messages" or is_transcript(fields.rest[keys[0]])):
        return keys[0]
    # Elsewhere these keys hold whole conversations, or an id.
    return next((key for key in ("conversations", "conversation", "chat") if is_transcript(fields.rest.get(key))), None)


def is_transcript(value: Any) -> bool:
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return False
    first = Fields(value[0])
    return first.names("content") and bool(first.key("role") or first.key("speaker"))


def recognises(record: dict[str, Any]) -> bool:
    fields = Fields(record)
    key = fields.key("content")
    # {"notes": [...]} is a list of notes, and {"message": "ok", "results": [...]} a list of results.
    wraps = any(
        isinstance(record.get(name), list) for name in ("notes", "results", "conversations", "memories", "data")
    )
    has_text = key is not None and (not wraps or key.lower() in ("content", "text", "body"))
    return has_text or _transcript_key(fields) is not None


def is_incidental(value: Any) -> bool:
    """A server's {"message": "Not found"} or a program's {"description": ...}, which alone in a file is no note."""
    fields = Fields(as_object(value))
    is_weak = (fields.key("content") or "").lower() in ("message", "msg", "description", "comment", "value", "entry")
    return is_weak and not any(map(fields.names, ("messages", "role", "speaker", "timestamp")))


@dataclass
class _Group:
    """The messages of one conversation, which may be spread over a whole file and so wait on disk."""

    title: str = ""
    size: int = 0
    places: "array[int]" = field(default_factory=lambda: array("q"))


class Rows:
    """Takes the records of one file."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._groups: dict[tuple[str | None, str, str | None], _Group] = {}
        self.recognised = False

    def add(self, value: Any) -> None:
        if not isinstance(value, str | list | dict):
            raise BadRecord("It is neither a text nor an object.")
        record = value if isinstance(value, dict) else {"content" if isinstance(value, str) else "messages": value}
        fields = Fields(record)
        if key := _transcript_key(fields):
            self.recognised = True
            self._conversation(fields.rest.pop(key), fields)
            return
        self.recognised |= fields.names("content")
        if _is_message(fields):
            self._loose_message(fields)
        else:
            self._reading.add(Note(self._note(fields)))

    def finish(self) -> None:
        spool = self._reading.spool
        self._reading.where = self._reading.file.name
        for (external_id, _, workspace), group in self._groups.items():
            said = [spool.get(*place) for place in zip(group.places[::2], group.places[1::2], strict=True)]
            self._reading.add(drafts.chat(external_id, group.title, _in_order(said), None, workspace))

    def _conversation(self, listed: list[Any], fields: Fields) -> None:
        members = [Fields(each if isinstance(each, dict) else {"content": as_text(each)}) for each in listed]
        if members and not any(each.key("content") or each.key("role") for each in members):
            raise BadRecord('Its messages have no text. Give each a "content" field.')
        own_id = fields.rest.get("external_id") or as_id(fields.take("conversation")) or fields.take("id")
        if not own_id and members and all(each.key("conversation") for each in members):
            for each in members:  # {"messages": [...]} around those of many conversations
                self._loose_message(each)
            return
        began = self._time(fields, is_strict=False)
        title = fields.take("title") or fields.rest.get("name")
        said = [draft for each in members if (draft := self._message(each))]
        self._reading.add(drafts.chat(own_id, title, said, began, as_name(fields.take("workspace"), 100) or None))

    def _loose_message(self, fields: Fields) -> None:
        external_id, title = as_id(fields.take("conversation")), as_name(fields.take("title"), 500)
        workspace = as_name(fields.take("workspace"), 100) or None
        draft = self._message(fields)
        if draft is None or not draft.content.strip():
            self._reading.add(
                self._reading.leave_out("It has no text." if draft else "It is a system or tool message.")
            )
            return
        group = self._groups.setdefault((external_id, "" if external_id else title, workspace), _Group())
        offset, size = self._reading.spool.put(draft)
        group.places.extend((offset, size))
        group.title, group.size = group.title or title, group.size + size
        if group.size > limits.RECORD_SIZE:
            raise decoding.too_large(self._reading.where)

    def _message(self, fields: Fields) -> Draft | None:
        """None for a system or tool message."""
        kind = as_text(fields.peek("type")).strip().lower()
        if role_of(kind) or kind == MemoryType.MESSAGE:
            fields.take("type")
        given, name = _name_of(fields.take("role")), _name_of(fields.take("speaker") or fields.take("author"))
        role = role_of(given) or role_of(name) or role_of(kind) or USER
        if role == UNSTORED:
            return None
        # Beside a role, a speaker may be called anything. Without one, "user" or "bot" is the role and not a name.
        speaker = name if role_of(given) or (name and not role_of(name)) else given
        fields.take("workspace")
        fields.take("conversation")
        return self._draft(fields, is_strict=False, type=drafts.MESSAGE, role=role, speaker=speaker or None)

    def _note(self, fields: Fields) -> Draft:
        kind = as_text(fields.peek("type")).strip().lower()
        if kind in _TYPES:
            fields.take("type")
        workspace = as_name(fields.take("workspace"), 100) or None
        role = role_of(fields.peek("role"))
        if role and role != UNSTORED:
            fields.take("role")
        else:
            role = None
        speaker = _name_of(fields.take("speaker")) or None
        if title := fields.take("title"):
            fields.rest["title"] = title
        kind = kind if kind in _TYPES else MemoryType.NOTE.value
        draft = self._draft(fields, is_strict=True, type=kind, workspace=workspace, role=role, speaker=speaker)
        if not draft.content.strip():
            raise BadRecord('It has no text. Put that under "content".')
        return draft

    def _draft(self, fields: Fields, *, is_strict: bool, **known: Any) -> Draft:
        text = drafts.text_of(fields.take("content"))
        timestamp = self._time(fields, is_strict=is_strict and bool(text))
        external_id = as_id(fields.take("id"))
        if "superseded_by" in fields.rest:  # from Recollect's API, whose ids mean nothing in another store
            fields.rest.pop("superseded_by")
            fields.rest.pop("id", None)
        flag = fields.peek("anchor")
        anchor = flag if isinstance(flag, bool) else _FLAGS.get(as_text(flag).strip().lower())
        if anchor is not None:
            fields.take("anchor")
        given = _parsed(fields.peek("metadata"))
        if isinstance(given, dict):
            fields.take("metadata")
        tags = tags_of(fields.take("tags"))
        metadata = {key: value for key, value in fields.rest.items() if value not in (None, "")}
        metadata |= ({"tags": tags} if tags else {}) | as_object(given)
        metadata = drafts.fit_metadata(metadata, self._reading.warn)
        return Draft(text, timestamp=timestamp, metadata=metadata, external_id=external_id, anchor=anchor, **known)

    def _time(self, fields: Fields, *, is_strict: bool) -> datetime | None:
        if not (key := fields.key("timestamp")):
            return None
        value, hour = fields.rest.pop(key), as_text(fields.peek("time")).strip()
        if isinstance(value, str) and ":" not in value and _TIME_OF_DAY.match(hour):
            value = f"{value} {fields.take('time')}"
        read = self._reading.strict_time if is_strict else self._reading.time
        return read(value, UTC if "utc" in key.lower() else None)


def _is_message(fields: Fields) -> bool:
    kind = as_text(fields.peek("type")).strip().lower()
    if not fields.names("content") or (kind in _TYPES and kind != MemoryType.MESSAGE):
        return False
    if fields.key("role") or fields.key("speaker") or role_of(_name_of(fields.peek("author"))):
        return True
    return kind in ("human", "ai") or bool(fields.key("conversation") and (kind or fields.key("author")))


def _name_of(value: Any) -> str:
    return as_name(value.get("role") or value.get("name") if isinstance(value, dict) else value, 100)


def _in_order(said: list[Draft]) -> list[Draft]:
    """A list that runs newest first, as the API's does, is turned round."""
    times = [draft.timestamp for draft in said if draft.timestamp]
    if len(times) < len(said):
        return said
    order = range(len(said))[::-1] if times[0] > times[-1] else range(len(said))
    return [said[index] for index in sorted(order, key=times.__getitem__)]


def _parsed(value: Any) -> Any:
    """A cell may hold JSON."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def tags_of(value: Any) -> list[str]:
    value = _parsed(value)
    if not isinstance(value, list):
        value = re.split(r"[,;|]|\s+(?=#)", as_text(value))
    return list(dict.fromkeys(tag for each in value if (tag := _name_of(each).removeprefix("#"))))
