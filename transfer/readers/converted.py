"""PDF, office documents, e-books and web pages. Another process converts each, so its time and memory are bounded."""

import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from transfer.converter.tables import as_table
from transfer.converter.types import Converted, Sheet
from transfer.readers import documents, drafts, files, limits, tables
from transfer.readers.context import ReadContext
from transfer.readers.types import BadFile, Note, OtherFile, Revised

FORMATS = frozenset("pdf doc docx odt rtf ppt pptx odp xlsx ods epub html".split())

_ROOT = Path(__file__).parents[2]
_OFFICE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"{\\rtf")
_WEB_PAGE = re.compile(r"(?>\ufeff|\s+|<\?xml[^>]*>|<!--.*?-->)*+<(?:!doctype html|html|head|body)[\s>]", re.I | re.S)
_WEB_SUFFIXES = (".html", ".htm", ".xhtml")
_DOWNLOADS = (".json", ".jsonl", ".zip", ".csv", ".pdf", ".docx", ".pptx", ".epub")
_FAILURES = {
    "encrypted": "The document is encrypted. Save a copy without a password, and import that.",
    "damaged": "The document is cut short or damaged. Download or save it again.",
    "large": "The document holds too much to read at once. Split it, or save it as text.",
}


def _converter(reading: ReadContext) -> str | None:
    """The module of `transfer.converter` that reads it."""
    start, suffix = reading.start, reading.file.suffix
    if start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-"):
        return "pdf"
    if start.startswith(_OFFICE):
        return "office"
    if _WEB_PAGE.match(reading.head) or (suffix in _WEB_SUFFIXES and "<" in reading.head):
        return "web_page"
    if suffix == ".pdf" and b"%PDF-" in start[:1024]:
        return "pdf"
    return "office" if suffix in files.DOCUMENT_SUFFIXES and start and not reading.head else None  # it is damaged


def recognises(reading: ReadContext) -> bool:
    return _converter(reading) is not None


def read(reading: ReadContext) -> None:
    name, converter = reading.file.name, _converter(reading)
    assert converter
    if converter == "web_page" and reading.file.suffix in _DOWNLOADS:  # such as the page that asks to sign in
        raise BadFile(name, "It is a web page, and not what its name says. Download it again, or name it .html.")
    found = _convert(reading, converter)
    text, before = found.text, len(reading.spool)
    if found.sheets:
        text = _read_sheets(reading, found.sheets)
    if text := drafts.as_text(text).replace("\xad", "").strip():
        _add_note(reading, replace(found, text=text))
    if len(reading.spool) == before:
        if converter == "pdf":
            raise BadFile(name, "The PDF has no text, as with a scan. Run text recognition (OCR) on it first.")
        raise OtherFile(name, "The document has no text. Pictures in it are not read.")
    if found.warning:
        reading.warn(found.warning)
    reading.formats.add(found.format)


def _convert(reading: ReadContext, converter: str) -> Converted:
    file, seconds = reading.file, limits.CONVERSION_SECONDS
    if file.size > limits.CONVERTED_BYTES:
        raise BadFile(file.name, f"The document is larger than {limits.in_words(limits.CONVERTED_BYTES)}. Split it.")
    command = [sys.executable, "-m", "transfer.converter", converter, str(int(seconds)), str(limits.DOCUMENT_BYTES)]
    with tempfile.TemporaryFile(dir=reading.scratch) as copy:
        copy.writelines(file.chunks())
        copy.seek(0)
        with subprocess.Popen(command, stdin=copy, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=_ROOT) as child:
            try:
                output, errors = _watch(child, file.name)
            finally:
                child.kill()
    if child.returncode == 1:  # not the file's fault: a library is missing, say
        raise RuntimeError(f"The converter did not start: {errors.decode(errors='replace')[-500:]}")
    crash = "large" if child.returncode == -signal.SIGKILL else "damaged"
    found: dict[str, Any] = json.loads(output) if child.returncode == 0 else {"failure": crash}
    if found.get("failure") == "unknown" and file.suffix not in files.DOCUMENT_SUFFIXES:
        raise OtherFile(file.name, documents.UNKNOWN)
    if "failure" in found:
        raise BadFile(file.name, _FAILURES.get(found["failure"], _FAILURES["damaged"]))
    sheets = [Sheet(**sheet) for sheet in found.pop("sheets")]
    return Converted(**found, sheets=sheets)


def _watch(child: subprocess.Popen[bytes], name: str) -> tuple[bytes, bytes]:
    """Its output. RLIMIT_AS would not do for memory: macOS refuses it, and anydoc can hang when it is reached."""
    deadline = time.monotonic() + limits.CONVERSION_SECONDS
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=0.01)
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(child.pid).memory_info().rss > limits.CONVERSION_MEMORY_BYTES:
                raise BadFile(name, _FAILURES["large"])
    seconds = limits.CONVERSION_SECONDS
    raise BadFile(name, f"The document takes more than {seconds} seconds to read. Split it, or save it as text.")


def _read_sheets(reading: ReadContext, sheets: list[Sheet]) -> str:
    """Reads those that hold records as CSV is read, and returns the text of the others."""
    texts = []
    for number, sheet in enumerate(sheets, 1):
        if not tables.read_sheet(reading, number, sheet.rows) and (table := as_table(sheet.rows)):
            texts.append(f"## {sheet.name}\n\n{table}" if sheet.name else table)
    reading.where = reading.file.name
    return "\n\n".join(texts)


def _add_note(reading: ReadContext, found: Converted) -> None:
    title = found.title.strip() or ("" if found.sheets else documents.heading_of(found.text))
    draft = documents.draft_of(reading, found.text, title, reading.time(found.date), {})
    if found.earlier and len(found.text) <= drafts.MAX_TEXT_CHARS:
        draft = Revised(**vars(draft), earlier=drafts.as_text(found.earlier))
    reading.add(Note(draft))
