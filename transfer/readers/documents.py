"""A Markdown or text file, which becomes one note."""

import re
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

import yaml

from memories.writing import Draft
from restapi.fields import METADATA_BYTES
from transfer.readers import drafts, json_files, limits
from transfer.readers.errors import BadFile, OtherFile
from transfer.readers.fields import Fields
from transfer.readers.json_stream import INVALID
from transfer.readers.reading import TIME_FIX, Reading
from transfer.readers.records import tags_of
from transfer.readers.shapes import Note

EMPTY = "It is empty. Choose a file with something in it, or export again."

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdown")
_TEXT = ("", ".txt", ".text", ".rst", ".org")
_FRONT_MATTER = re.compile(r"\n*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADING = re.compile(r"\s*#{1,6}[ \t]+(.+)")
_WEB_PAGE = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)


def recognises(reading: Reading) -> bool:
    """In a zip or folder, style sheets and programs are text too, and nobody's notes."""
    return reading.file.is_alone or reading.file.suffix in (*_MARKDOWN, *_TEXT) or json_files.is_named_json(reading)


def read(reading: Reading) -> None:
    file, head = reading.file, reading.head
    looks_marked = bool(_FRONT_MATTER.match(head) or _HEADING.match(head))
    if _WEB_PAGE.match(head):
        raise OtherFile(
            file.name, "It is a web page. Import the export's zip or JSON, or save the page as text or PDF."
        )
    if json_files.is_named_json(reading) and not looks_marked:
        raise BadFile(f"{file.name}, line 1", f"{INVALID} If it is a note, name it .txt.")
    if file.size > limits.DOCUMENT_BYTES:
        raise BadFile(file.name, f"It is a text of more than {limits.in_words(limits.DOCUMENT_BYTES)}. Split it.")
    front, text = _front_matter(drafts.as_text("".join(reading.text())))
    if not text.strip():
        raise OtherFile(file.name, EMPTY)
    reading.formats.add("markdown" if file.suffix in _MARKDOWN or (looks_marked and file.suffix != ".txt") else "text")
    fields = Fields(front)
    heading = _HEADING.match(text)
    title = fields.take("title") or (heading and heading[1].rstrip(" #"))
    timestamp = _time(fields, reading)
    if tags := tags_of(fields.take("tags")):
        fields.rest["tags"] = tags
    add_document(reading, text, title, timestamp, fields.rest)


def add_document(reading: Reading, text: str, title: Any, timestamp: datetime | None, more: dict[str, Any]) -> None:
    name = reading.file.name
    own = {"source": name, "title": drafts.as_name(title, 500) or PurePosixPath(name).stem}
    if "source" in more:
        more = more | {"original_source": more["source"]}
    metadata = drafts.fit_metadata(more | own, reading.warn)
    content = text.lstrip("\n").rstrip()
    reading.add(Note(Draft(content, timestamp=timestamp, metadata=metadata, external_id=drafts.as_id(f"file:{name}"))))


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Its flat fields, and the text below. What only looks like front matter stays in the text."""
    match = _FRONT_MATTER.match(text[:METADATA_BYTES])
    if not match:
        return {}, text
    try:
        # This loader makes only strings, lists and mappings: "no" stays a word, and nothing is constructed.
        front = yaml.load(match[1] or "{}", yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return {}, text
    if not isinstance(front, dict):
        return {}, text
    flat, room = {}, METADATA_BYTES
    for key, value in front.items():
        values = value if isinstance(value, list) else [value]
        if value and room > 0 and all(isinstance(each, str) for each in values):
            room -= sum(len(each) + 1 for each in values)  # aliases can make a short text stand for a vast one
            if room > 0:
                flat[key] = value
    body = text[match.end() :]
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
