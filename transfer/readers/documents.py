"""A Markdown or text file, which becomes one note, or in a vault one page."""

import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from pathlib import PurePosixPath
from typing import Any

from memories.services import Draft
from nlp.front_matter import FRONT_MATTER, read_front_matter
from transfer.readers import drafts, json_files, limits, vaults
from transfer.readers.context import TIME_FIX, ReadContext
from transfer.readers.fields import Fields
from transfer.readers.json_stream import INVALID
from transfer.readers.records import tags_of
from transfer.readers.types import BadFile, Note, OtherFile

EMPTY = "It is empty. Choose a file with something in it, or export again."
UNKNOWN = "It is not a format that can be imported. Those are zip, JSON, CSV, Markdown, text, PDF and other documents."

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdown")
_TEXT = ("", ".txt", ".text", ".rst", ".org")
_HEADING = re.compile(r"\s*#{1,6}[ \t]+(.+)")
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)([01]\d)\2([0-3]\d)(?!\d)", re.ASCII)
_FIELD = re.compile(r"^([^\s#:-][^:\n]*):.*\n(?:[ \t-].*\n)*", re.MULTILINE)


def recognises(reading: ReadContext) -> bool:
    """In a zip or folder only known suffixes count, so that source code is not imported as notes."""
    return reading.file.is_alone or reading.file.suffix in (*_MARKDOWN, *_TEXT) or json_files.is_named_json(reading)


def read(reading: ReadContext) -> None:
    file, head = reading.file, reading.head
    looks_marked = bool(FRONT_MATTER.match(head) or _HEADING.match(head))
    if json_files.is_named_json(reading) and not looks_marked:
        raise BadFile(f"{file.name}, line 1", f"{INVALID} If it is a note, name it .txt.")
    if file.size > limits.DOCUMENT_BYTES:
        raise BadFile(file.name, f"It is a text of more than {limits.in_words(limits.DOCUMENT_BYTES)}. Split it.")
    whole = drafts.as_text("".join(reading.text()))
    front, text = _front_matter(whole, reading)
    if not text.strip():
        raise OtherFile(file.name, EMPTY)
    reading.formats.add("markdown" if file.suffix in _MARKDOWN or (looks_marked and file.suffix != ".txt") else "text")
    fields = Fields(front)
    title = fields.take("title") or heading_of(text)
    is_of_last_edit = (fields.key("timestamp") or "").lower().startswith(("updated", "modified"))
    named_day = _day_in_name(reading)
    timestamp = named_day if named_day and is_of_last_edit else _time(fields, reading) or named_day
    tags = tags_of(fields.take("tags"))
    other_fields = _other_fields(whole, front.keys() - fields.rest.keys()) if text is not whole else ""
    if tags:
        fields.rest["tags"] = tags
    may_be_page = vaults.is_markdown(file.name) and len(whole) <= drafts.MAX_TEXT_CHARS
    if may_be_page and not file.is_alone:
        file.meter.vault.see_text(whole)
    draft = draft_of(reading, text.lstrip("\n").rstrip(), title, timestamp, fields.rest)
    shown = replace(draft, content=drafts.paragraphs(draft.content, other_fields))
    reading.add(Note(drafts.revised(shown, draft.content), whole if may_be_page else None))


def heading_of(text: str) -> str:
    """The heading that it opens with, if any."""
    heading = _HEADING.match(text)
    return heading[1].rstrip(" #") if heading else ""


def draft_of(reading: ReadContext, text: str, title: Any, timestamp: datetime | None, more: dict[str, Any]) -> Draft:
    """The note for a whole file."""
    name = reading.file.name
    own = {"source": name, "title": drafts.as_name(title, 500) or PurePosixPath(name).stem}
    if "source" in more:
        more = more | {"original_source": more["source"]}
    metadata = drafts.fit_metadata(more | own, reading.warn)
    return Draft(text, timestamp=timestamp, metadata=metadata, external_id=drafts.as_id(f"file:{name}"))


def _front_matter(text: str, reading: ReadContext) -> tuple[dict[str, Any], str]:
    """Its flat fields, and the text below. What only looks like front matter stays in the text."""
    flat, end = read_front_matter(text)
    if not end and (block := FRONT_MATTER.match(text)) and _FIELD.match(block[1] or ""):
        reading.warn("Its front matter is not valid YAML, so it was kept as text and gave no title, date or tags.")
    return flat, text[end:] if end and text[end:].strip() else text


def _other_fields(text: str, used: Container[str]) -> str:
    """The front matter as it was written, less the fields that became the title, time and tags."""
    block = FRONT_MATTER.match(text)
    written = (block and block[1]) or ""
    return _FIELD.sub(lambda field: "" if field[1].strip() in used else field[0], written).strip()


def _day_in_name(reading: ReadContext) -> datetime | None:
    """The date in a daily note's path: 2023-04-06.md, or 2023/04/06.md."""
    name = reading.file.name
    found = [each for each in _DAY.finditer(name) if each.end() > name.rfind("/")]
    for year, _, month, day in (each.groups() for each in found):
        with suppress(ValueError):
            return reading.clock.read(date(int(year), int(month), int(day)).isoformat())
    return None


def _time(fields: Fields, reading: ReadContext) -> datetime | None:
    """An unusable date stays in the metadata. A single file has no other dates to resolve an ambiguous one."""
    timestamp = reading.time(fields.peek("timestamp"))
    if reading.clock.doubt and reading.clock.settled_order() is None:
        reading.warn(f"Its date could have the day or the month first, and was left out. {TIME_FIX}")
        reading.doubt_at = None
        return None
    if timestamp:
        fields.take("timestamp")
    return timestamp
