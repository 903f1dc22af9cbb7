"""Knows a file's format by its content, and has it read."""

from typing import Protocol

from transfer.readers import canvas, documents, json_files, pdf, tables, unsupported, vaults
from transfer.readers.context import Reading
from transfer.readers.errors import BadFile, OtherFile


class Format(Protocol):
    def recognises(self, reading: Reading) -> bool: ...

    def read(self, reading: Reading) -> None: ...


# The first that recognises a file reads it. Exports that are JSON are listed in json_files.EXPORTS.
BINARY_FORMATS: tuple[Format, ...] = (pdf,)
TEXT_FORMATS: tuple[Format, ...] = (canvas, json_files, tables, documents)

UNKNOWN = "It is not a format that can be imported. Those are zip, JSON, CSV, Markdown, text and PDF."
_ARCHIVES = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")


def read(reading: Reading) -> None:
    name, start = reading.file.name, reading.start
    if reading.head and reading.file.meter.vault.is_one and vaults.is_markdown(name):
        return documents.read(reading)  # a page may look like a table, or begin like JSON
    if not vaults.is_markdown(name):
        unsupported.refuse_text(reading.head, name)
    for each in BINARY_FORMATS + (TEXT_FORMATS if reading.head else ()):
        if each.recognises(reading):
            return each.read(reading)
    if not start.strip(b"\xef\xbb\xbf\xff\xfe"):
        raise OtherFile(name, documents.EMPTY)
    if start.startswith(_ARCHIVES) or start[257:262] == b"ustar":
        raise BadFile(name, "It is an archive, but not a zip. Unpack it, and import the files.")
    raise OtherFile(name, UNKNOWN)
