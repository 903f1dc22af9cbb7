"""JSON and JSON Lines: finds the records, and passes each to the reader for its format."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any, Protocol

from transfer.readers import (
    chatgpt,
    claude,
    claude_code,
    claude_projects,
    codex,
    gemini,
    librechat,
    mem0,
    omissions,
    open_webui,
    record_kinds,
    records,
    slack,
    telegram,
    unsupported,
)
from transfer.readers.context import ReadContext
from transfer.readers.json_stream import BESIDE, BROKEN, INVALID, WRAPPERS, Record, Records
from transfer.readers.types import BadFile, BadRecord, Item, OtherFile


class Export(Protocol):
    FORMAT: str

    def recognises(self, record: dict[str, Any], under: str) -> bool: ...

    def read(self, record: dict[str, Any], reading: ReadContext) -> Item | list[Item]: ...


class Log(Protocol):
    """An export whose records are messages or events, and so are read together."""

    def recognises(self, record: dict[str, Any]) -> bool: ...

    def read(self, records: Iterable[Record], reading: ReadContext) -> None: ...


EXPORTS: tuple[Export, ...] = (chatgpt, claude, claude_projects, librechat, open_webui, telegram, mem0)
LOGS: tuple[Log, ...] = (claude_code, codex, gemini, slack)

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_STRING = r'"(?:[^"\\]|\\.)*+'
# Not "[a link](...)", "[[a page]]", "[ ] a task" or "{{a template}}".
_OPENING = re.compile(rf'(?:\[\s*)*+\{{\s*(?:{_STRING}(?:"\s*:|"?\s*$)|$)|\[\s*{_STRING}(?:"\s*(?:,|]\s*$)|"?\s*$)')
_NEARLY = re.compile(r'\[(?:\s*(?:null|\d+|\{\s*}|\[\s*])\s*,)+\s*[{"]|(?:\[\s*]?|\{\s*})\s*$|\[{20}')
_LOOK_AHEAD = 5
_NOTHING = (
    "It holds no conversations or notes. Import the export of an assistant or a messenger, "
    'or give each record a "content" or "messages" field.'
)


def recognises(reading: ReadContext) -> bool:
    head = reading.head.lstrip()
    if reading.file.suffix in _SUFFIXES and head.startswith(("{", "[", '"')):
        return True
    return bool(_OPENING.match(head) or _NEARLY.match(head))


def is_named_json(reading: ReadContext) -> bool:
    return reading.file.suffix in _SUFFIXES


def read(reading: ReadContext) -> None:
    stream = Records(reading)
    rest = iter(stream)
    first = list(islice(rest, _LOOK_AHEAD))
    for log in LOGS:
        if any(isinstance(each.value, dict) and log.recognises(each.value) for each in first):
            log.read(chain(first, rest), reading)
            return
    found = (each for record in chain(first, rest) for each in _unwrapped(record, 0, reading))
    # Among an export's conversations, a stray string or object is damage and not a note.
    ahead: list[Record] = []
    is_of_chats = False
    for record in found:
        ahead.append(record)
        if claude.is_manifest(record.value):
            raise OtherFile(reading.file.name, claude.MANIFEST)
        is_of_chats = _export_of(record) not in (None, mem0)
        if is_of_chats or len(ahead) == _LOOK_AHEAD:
            break
    is_one_object = len(ahead) == 1 and not ahead[0].under and reading.head.lstrip().startswith("{")
    if is_one_object and not _export_of(ahead[0]) and record_kinds.is_incidental(ahead[0].value):
        raise OtherFile(reading.file.name, _NOTHING)
    rows = records.Rows(reading)
    for record in chain(ahead, found):
        with reading.record(record.place):
            if record.value is BROKEN:
                raise BadRecord(INVALID)
            if export := _export_of(record):
                reading.formats.add(export.FORMAT)
                items = export.read(record.value, reading)
                for item in items if isinstance(items, list) else [items]:
                    reading.add(item)
            elif is_of_chats:
                raise BadRecord("It is not a conversation.")
            else:
                rows.add(record.value)
    rows.finish()
    if rows.recognised and not reading.formats:
        reading.formats.add("jsonl" if stream.is_lines or reading.file.suffix in _SUFFIXES[1:] else "json")
    if not reading.formats and not any(record.value is BROKEN for record in ahead):
        if PurePosixPath(reading.file.name).name.startswith("manifest-"):
            raise OtherFile(reading.file.name, claude.MANIFEST)
        # A lone object is probably some program's own file, while a list was probably meant for importing.
        raise (BadFile if len(ahead) > 1 else OtherFile)(reading.file.name, _NOTHING)


def _export_of(record: Record) -> Export | None:
    if not isinstance(record.value, dict):
        return None
    return next((export for export in EXPORTS if export.recognises(record.value, record.under)), None)


def _unwrapped(record: Record, depth: int, reading: ReadContext) -> Iterator[Record]:
    """The record itself, or those that it only wraps."""
    if record.under != BESIDE and not _export_of(record):
        unsupported.refuse_record(record.value, reading.file.name)
    inner = _inside(record, reading) if depth < 3 or record.under == BESIDE else None
    if inner is None:
        yield record
        return
    for number, (under, value) in enumerate(inner, 1):
        place = f"item {number}" if record.place == "item 1" else f"{record.place}.{number}"
        yield from _unwrapped(Record(place, value, under), depth + 1, reading)


def _holds_records(members: list[Any]) -> bool:
    first = [Record("", each) for each in members[:_LOOK_AHEAD] if isinstance(each, dict)]
    return any(
        _export_of(each) or record_kinds.recognises(each.value) or unsupported.name_of(each.value) for each in first
    )


def _inside(record: Record, reading: ReadContext) -> list[tuple[str, Any]] | None:
    value = record.value
    if isinstance(value, list):
        return None if record_kinds.is_transcript(value) else [(record.under, each) for each in value]
    if record.under == BESIDE:
        return _beside(value, reading)
    if not isinstance(value, dict) or _export_of(record) or record_kinds.recognises(value) or claude.is_manifest(value):
        return None
    named = [key for key, each in value.items() if key.lower() in WRAPPERS and isinstance(each, list)]
    if named:
        others = {key: each for key, each in value.items() if key not in named}
        return [(key.lower(), each) for key in named for each in value[key]] + _beside(others, reading)
    # Under a key of the file's own choosing, or each under its id.
    members = [each for listed in value.values() if isinstance(listed, list) for each in listed] or list(value.values())
    inner = [each for each in members if isinstance(each, dict)]
    if _holds_records(inner):
        if record.under or record.place != "item 1":
            return None
        reading.omit(omissions.DETAIL, len(members) - len(inner))
        return [("", each) for each in inner]
    return [("", each) for key, each in value.items() if key.lower() in WRAPPERS and isinstance(each, dict)] or None


def _beside(others: dict[str, Any], reading: ReadContext) -> list[tuple[str, Any]]:
    """A wrapper's further lists: {"notes": [...], "todos": [...]}. Those of other things are counted."""
    found: list[tuple[str, Any]] = []
    for members in (each for each in others.values() if isinstance(each, list)):
        if _holds_records(members) and not record_kinds.is_incidental(members[0]):
            found += [("", each) for each in members]
        else:
            reading.omit(omissions.DETAIL, len(members))
    return found
