"""A PDF, which becomes one note. Another process extracts the text, so that its time and memory can be bounded."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from transfer.readers import drafts, limits
from transfer.readers.context import ReadContext
from transfer.readers.documents import add_document
from transfer.readers.types import BadFile

_EXTRACTOR = Path(__file__).with_name("pdf_text.py")
_FAILURES = {
    "encrypted": "The PDF is encrypted. Save a copy without a password, and import that.",
    "damaged": "The PDF is cut short or damaged. Download or save it again.",
    "large": "The PDF holds too much to read at once. Split it, or save it as text.",
}


def recognises(reading: ReadContext) -> bool:
    return reading.start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-")


def read(reading: ReadContext) -> None:
    name = reading.file.name
    if reading.file.size > limits.PDF_BYTES:
        raise BadFile(name, f"The PDF is larger than {limits.in_words(limits.PDF_BYTES)}. Split it.")
    bounds = (limits.PDF_SECONDS, limits.PDF_MEMORY_BYTES, limits.DOCUMENT_BYTES)
    with tempfile.TemporaryFile(dir=reading.scratch) as copy:
        copy.writelines(reading.file.chunks())
        copy.seek(0)
        try:
            command = [sys.executable, "-P", str(_EXTRACTOR), *(str(int(bound)) for bound in bounds)]
            done = subprocess.run(command, stdin=copy, capture_output=True, timeout=limits.PDF_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            reason = f"The PDF takes more than {limits.PDF_SECONDS} seconds to read. Split it, or save it as text."
            raise BadFile(name, reason) from None
    found = json.loads(done.stdout) if done.returncode == 0 else {"failure": "large"}
    if "failure" in found:
        raise BadFile(name, _FAILURES[found["failure"]])
    text = drafts.as_text(found["text"])
    if not text.strip():
        raise BadFile(name, "The PDF has no text, as with a scan. Run text recognition (OCR) on it first.")
    if found["unread"]:
        reading.warn(f"{found['unread']} of its {found['pages']} pages gave no text.")
    reading.formats.add("pdf")
    add_document(reading, text, found["title"], reading.time(found["date"]), {})
