"""A Markdown or text file, which becomes one note, or in a vault one page."""

import re
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from memories.text.front_matter import FRONT_MATTER, read_front_matter
from memories.writing import Draft
from transfer.readers import drafts, json_files, limits, vaults
from transfer.readers.errors import BadFile, OtherFile
from transfer.readers.fields import Fields
from transfer.readers.json_stream import INVALID
from transfer.readers.reading import TIME_FIX, Reading
from transfer.readers.records import tags_of
from transfer.readers.shapes import Note

EMPTY = "It is empty. Choose a file with something in it, or export again."

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdown")
_TEXT = ("", ".txt", ".text", ".rst", ".org")
_HEADING = re.compile(r"\s*#{1,6}[ \t]+(.+)")
_WEB_PAGE = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)


def recognises(reading: Reading) -> bool:
    """In a zip or folder, style sheets and programs are text too, and nobody's notes."""
    return reading.file.is_alone or reading.file.suffix in (*_MARKDOWN, *_TEXT) or json_files.is_named_json(reading)


def read(reading: Reading) -> None:
    file, head = reading.file, reading.head
    looks_marked = bool(FRONT_MATTER.match(head) or _HEADING.match(head))
    if _WEB_PAGE.match(head):
        raise OtherFile(
            file.name, "It is a web page. Import the export's zip or JSON, or save the page as text or PDF."
        )
    if json_files.is_named_json(reading) and not looks_marked:
        raise BadFile(f"{file.name}, line 1", f"{INVALID} If it is a note, name it .txt.")
    if file.size > limits.DOCUMENT_BYTES:
        raise BadFile(file.name, f"It is a text of more than {limits.in_words(limits.DOCUMENT_BYTES)}. Split it.")
    whole = drafts.as_text("".join(reading.text()))
    front, text = _front_matter(whole)
    if not text.strip():
        raise OtherFile(file.name, EMPTY)
    reading.formats.add("markdown" if file.suffix in _MARKDOWN or (looks_marked and file.suffix != ".txt") else "text")
    fields = Fields(front)
    heading = _HEADING.match(text)
    title = fields.take("title") or (heading and heading[1].rstrip(" #"))
    timestamp = _time(fields, reading)
    if tags := tags_of(fields.take("tags")):
        fields.rest["tags"] = tags
    may_be_page = vaults.is_markdown(file.name) and len(whole) <= drafts.LONGEST_TEXT
    if may_be_page and not file.is_alone:
        file.meter.vault.see_text(whole)
    add_document(reading, text, title, timestamp, fields.rest, whole if may_be_page else None)


def add_document(
    reading: Reading,
    text: str,
    title: Any,
    timestamp: datetime | None,
    more: dict[str, Any],
    file_text: str | None = None,
) -> None:
    name = reading.file.name
    own = {"source": name, "title": drafts.as_name(title, 500) or PurePosixPath(name).stem}
    if "source" in more:
        more = more | {"original_source": more["source"]}
    metadata = drafts.fit_metadata(more | own, reading.warn)
    content = text.lstrip("\n").rstrip()
    draft = Draft(content, timestamp=timestamp, metadata=metadata, external_id=drafts.as_id(f"file:{name}"))
    reading.add(Note(draft, file_text))


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Its flat fields, and the text below. What only looks like front matter stays in the text."""
    flat, end = read_front_matter(text)
    body = text[end:]
    return flat, body if body.strip() else text


def _time(fields: Fields, reading: Reading) -> datetime | None:
    """A date that cannot be used stays in the metadata. One file has no column to settle a doubt by."""
    timestamp = reading.time(fields.peek("timestamp"))
    if reading.clock.doubt and reading.clock.settled_order() is None:
        reading.warn(f"Its date could have the day or the month first, and was left out. {TIME_FIX}")
        reading.doubt_at = None
        return None
    if timestamp:
        fields.take("timestamp")
    return timestamp
