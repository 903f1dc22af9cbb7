"""Reads records of no known product: generic JSON, CSV rows and the output of Recollect's REST API."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from memories.documents import DOCUMENT_PREFIX
from memories.models import MemoryType
from memories.services import Draft
from transfer.readers import drafts, fields, files, limits, omissions, record_kinds, transcripts
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_id, as_name, as_object, as_text, parsed
from transfer.readers.fields import Fields
from transfer.readers.record_kinds import name_of
from transfer.readers.times import is_blank
from transfer.readers.transcripts import ASSISTANT, UNSTORED, USER, role_of
from transfer.readers.types import BadRecord, Chat, Note

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_LIKE_A_TIME = re.compile(r"(?i)(?<![a-z])(?:date|time)|date$|time$|stamp|creat")
_INTERNAL_FIELDS = {
    "tool_calls": omissions.TOOL,
    "function_call": omissions.TOOL,
    "reasoning_content": omissions.THINKING,
    "reasoning": omissions.THINKING,
    "thinking": omissions.THINKING,
}


@dataclass
class _Group:
    """The messages of one conversation. They may be spread over the whole file, so they are spooled to disk."""

    title: str = ""
    size: int = 0
    places: "array[int]" = field(default_factory=lambda: array("q"))


class Rows:
    """Collects the records of one file."""

    def __init__(self, reading: ReadContext, *, is_table: bool = False) -> None:
        self._reading, self._is_table = reading, is_table
        self._groups: dict[tuple[str | None, str, str | None], _Group] = {}
        self._occurrences: Counter[int] = Counter()
        self.recognised = False

    def add(self, value: Any) -> None:
        if not isinstance(value, str | list | dict):
            raise BadRecord("It is neither a text nor an object.")
        record = value if isinstance(value, dict) else {"content" if isinstance(value, str) else "messages": value}
        fields = Fields(record)
        if key := record_kinds.transcript_key(fields):
            self.recognised = True
            self._conversation(fields.rest.pop(key), fields)
            return
        self.recognised |= self._is_table or fields.names("content") or bool(fields.key("title"))
        if not self._is_table:
            record_kinds.check_shape(fields)
        if record_kinds.is_message(fields):
            self._loose_message(fields)
        else:
            self._reading.add(Note(self._numbered(self._note(fields))))

    def _numbered(self, draft: Draft) -> Draft:
        """Equal dated records are separate events, such as two coffees. An id keeps them apart on every import."""
        if draft.external_id or not draft.timestamp:
            return draft
        key = hash((draft.content, draft.timestamp, draft.speaker, draft.workspace))
        self._occurrences[key] += 1
        count = self._occurrences[key]
        return replace(draft, external_id=f"repeat-{count}") if count > 1 else draft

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
        if members and not any(map(record_kinds.names_who_spoke, members)):
            raise BadRecord('Its messages do not say who spoke. Give each a "role" or a "speaker".')
        own_id = fields.rest.pop("external_id", None) or as_id(fields.take("conversation")) or fields.take("id")
        if not own_id and members and all(each.key("conversation") for each in members):
            for each in members:  # {"messages": [...]} around those of many conversations
                self._loose_message(each)
            return
        began = self._time(fields, is_strict=False)
        title = fields.take("title") or fields.rest.pop("name", None)
        workspace = as_name(fields.take("workspace"), 100) or None
        said = [draft for each in members if (draft := self._message(each))]
        chat = drafts.chat(own_id, title, said, began, workspace)
        self._reading.add(chat)
        self._add_details(chat, fields.rest)

    def _add_details(self, chat: Chat, rest: dict[str, Any]) -> None:
        """A conversation has no metadata, so prose beside its messages, such as a summary, becomes a document."""
        details = {key: drafts.words_in(value) for key, value in rest.items() if not is_technical(key)}
        prose = {key: words for key, words in details.items() if isinstance(rest[key], str) and len(words.split()) > 2}
        self._reading.omit(omissions.DETAIL, sum(bool(details[key]) for key in details.keys() - prose.keys()))
        if prose:
            text = join_cells([("title", chat.title), *prose.items()])
            time = chat.messages[0].timestamp if chat.messages else None
            own_id = as_id(f"{DOCUMENT_PREFIX}{self._reading.where}")
            self._reading.add(Note(Draft(text, workspace=chat.workspace, timestamp=time, external_id=own_id)))

    def _loose_message(self, fields: Fields) -> None:
        external_id, title = as_id(fields.take("conversation")), as_name(fields.take("title"), 500)
        workspace = as_name(fields.take("workspace"), 100) or None
        key = external_id, "" if external_id else title, workspace
        has_own_title = key in self._groups and self._groups[key].title not in ("", title)
        draft = self._message(fields, title if has_own_title or not fields.key("content") else "")
        if draft is None:
            return
        group = self._groups.setdefault(key, _Group())
        offset, size = self._reading.spool.put(draft)
        group.places.extend((offset, size))
        group.title, group.size = group.title or title, group.size + size
        if group.size > limits.RECORD_SIZE:
            raise files.too_large(self._reading.where)

    def _message(self, fields: Fields, title: str = "") -> Draft | None:
        """None for one that is left out, and counted."""
        is_attributed, flagged = record_kinds.names_who_spoke(fields), record_kinds.flagged_role(fields)
        kind = as_text(fields.peek("type")).strip().lower()
        if role_of(kind) or kind == MemoryType.MESSAGE:
            fields.take("type")
        given, name = name_of(fields.take("role")), name_of(fields.take("speaker") or fields.take("author"))
        role = role_of(given) or flagged or role_of(name) or role_of(kind) or USER
        if role == UNSTORED:
            self._reading.omit(omissions.HIDDEN if {given, name, kind} & {"system", "developer"} else omissions.TOOL)
            return None
        # Beside a role, a speaker may be called anything. Without one, "user" or "bot" is the role and not a name.
        speaker = name if role_of(given) or (name and not role_of(name)) else given
        if record_kinds.flag(fields.take("is_user")) is False and role == USER and not speaker:
            speaker = "Someone else"
        fields.take("is_assistant")
        fields.take("workspace")
        fields.take("conversation")
        if not is_attributed:
            self._reading.warn("A message does not say who spoke, so no fact about you was taken from it.")
        omitted = transcripts.left_out(fields.peek("content")) + [
            why for key, why in _INTERNAL_FIELDS.items() if fields.rest.get(key)
        ]
        draft = self._draft(
            fields, title, is_own=is_attributed, type=drafts.MESSAGE, role=role, speaker=speaker or None
        )
        for reason in omitted or ([] if draft.content.strip() else [omissions.NO_TEXT]):
            self._reading.omit(reason)
        return draft if draft.content.strip() else None

    def _note(self, fields: Fields) -> Draft:
        kind = as_text(fields.peek("type")).strip().lower()
        if kind in record_kinds.TYPES:
            fields.take("type")
        workspace = as_name(fields.take("workspace"), 100) or None
        role = role_of(fields.peek("role")) if as_text(fields.peek("role")).lower() in (USER, ASSISTANT) else None
        if role:
            fields.take("role")
        if record_kinds.has_weak_speaker(fields):  # it stays a cell, since it may be no person
            speaker = None if record_kinds.has_only_remarks(fields) else name_of(fields.peek("speaker")) or None
        else:
            speaker = name_of(fields.take("speaker")) or None
        is_own = not (fields.key("speaker") or fields.key("author"))
        if title := fields.take("title"):
            fields.rest["title"] = title
        kind = kind if kind in record_kinds.TYPES else MemoryType.NOTE.value
        known = {"type": kind, "workspace": workspace, "role": role, "speaker": speaker}
        draft = self._draft(fields, drafts.words_in(title), is_own=is_own, **known)
        if not draft.content.strip():
            raise BadRecord('It has no text. Put that under "content".')
        return draft

    def _draft(self, fields: Fields, title: str, *, is_own: bool, **known: Any) -> Draft:
        """`is_own` is false where its "I" may be someone else."""
        is_message, columns, text_key = known["type"] == drafts.MESSAGE, list(fields.rest), fields.key("content")
        content = fields.take("content")
        timestamp = self._time(fields, is_strict=not is_message)
        external_id = as_id(fields.take("id"))
        is_from_api = "superseded_by" in fields.rest
        if is_from_api:  # its ids mean nothing in another store
            fields.rest.pop("superseded_by")
            fields.rest.pop("id", None)
        anchor = record_kinds.flag(fields.peek("anchor"))
        if anchor is not None:
            fields.take("anchor")
        given = parsed(fields.peek("metadata"))
        if isinstance(given, dict):
            fields.take("metadata")
        tags = tags_of(fields.take("tags"))
        others = {key: value for key, value in fields.rest.items() if value not in (None, "")}
        shown = {
            key: value for key, value in others.items() if not is_from_api and self._is_shown(key, value, is_message)
        }
        metadata = drafts.fit_metadata(others | ({"tags": tags} if tags else {}) | as_object(given), self._reading.warn)
        unfitting = [(key, value) for key, value in as_object(given).items() if as_text(key) not in metadata]
        if text_key:
            shown[text_key] = transcripts.text_of(content) or ("" if is_message else drafts.words_in(content))
        text = join_cells([("title", title), *((key, shown[key]) for key in columns if key in shown), *unfitting])
        if timestamp is None and (unused := next(filter(_LIKE_A_TIME.search, others), None)):
            name = as_name(unused, 60)
            self._reading.warn(
                f'"{name}" was not read as the time, so such records may be dated today. Name it "date".'
            )
        elif timestamp is None and fields.names("timestamp") and not is_message:
            self._reading.warn("A record's time is empty, so it is dated today.")
        anchor = False if anchor is None and not is_own else anchor
        draft = Draft(text, timestamp=timestamp, metadata=metadata, external_id=external_id, anchor=anchor, **known)
        return drafts.revised(draft, transcripts.paragraphs_of(content))

    def _is_shown(self, key: str, value: Any, is_message: bool) -> bool:
        """What is not shown is still in the metadata."""
        if drafts.is_encoded(value):
            return False
        if self._is_table or not is_message:
            return True
        return not (is_technical(key) or key in _INTERNAL_FIELDS or isinstance(value, bool | int | float))

    def _time(self, fields: Fields, *, is_strict: bool) -> datetime | None:
        if not (key := fields.key("timestamp")):
            return None
        value, hour = fields.rest.pop(key), as_text(fields.peek("time")).strip()
        if isinstance(value, str) and ":" not in value and _TIME_OF_DAY.match(hour):
            value = f"{value} {fields.take('time')}"
        read = self._reading.strict_time if is_strict else self._reading.time
        moment = read(value, UTC if "utc" in key.lower() else None)
        if moment is None and not is_strict and not is_blank(value):
            fields.rest[key] = value  # its words are kept
        return moment


def _in_order(said: list[Draft]) -> list[Draft]:
    """Sorted by time. A newest-first list, like the API's, is reversed first so that ties keep their order."""
    times = [draft.timestamp for draft in said if draft.timestamp]
    if len(times) < len(said):
        return said
    order = range(len(said))[::-1] if times[0] > times[-1] else range(len(said))
    return [said[index] for index in sorted(order, key=times.__getitem__)]


def tags_of(value: Any) -> list[str]:
    value = parsed(value)
    if not isinstance(value, list):
        value = re.split(r"[,;|]|\s+(?=#)", as_text(value))
    return list(dict.fromkeys(tag for each in value if (tag := name_of(each).removeprefix("#"))))


# What programs note about a message. It stays in the metadata.
_TECHNICAL = re.compile(
    r"(?i:id|ids|uuid|type|status|models?|model_?(?:name|slug)|(?:finish|stop)_?reason|usage|tokens|lang|language|"
    r"color|avatar\w*|version|object|provider|\w+_(?:id|ids|at|slug))|[a-z]\w*(?:Id|Ids|At)|timestamp\w+"
)


def is_technical(key: str) -> bool:
    return bool(_TECHNICAL.fullmatch(key[:60])) or fields.rank("timestamp", key) is not None


def _needs_no_label(key: str) -> bool:
    is_prose = fields.rank("content", key) is not None and key.strip().lower() != "value"
    return is_prose or fields.rank("title", key) is not None


def join_cells(cells: Iterable[tuple[str, Any]]) -> str:
    """A line for each cell that has words, in the order given: "Boiler serviced", "Cost: 80"."""
    filled = [(key, words) for key, value in cells if (words := drafts.words_in(value)).strip()]
    if len(filled) == 1 and fields.rank("content", filled[0][0]) is not None:
        return filled[0][1]
    lines = (words if _needs_no_label(key) else f"{drafts.as_text(key)}: {words}" for key, words in filled)
    return "\n".join(dict.fromkeys(lines))
