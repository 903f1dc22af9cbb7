"""Streams the records of a JSON or JSON Lines file, holding little more than one in memory.

It runs the standard parser over a sliding window, which also limits the size of one record. ijson is not used, since
it rejects the lone surrogates and NaN that real exports contain.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

from core.api.parsers import has_too_many_containers
from transfer.readers import files, limits
from transfer.readers.context import ReadContext
from transfer.readers.types import BadFile, Skipped

WRAPPERS = ("conversations", "chats", "results", "memories", "notes", "items", "data", "records", "entries", "rows")
INVALID = "This is not valid JSON. Look for a stray comma, quote, comment or code fence, or export again."
BESIDE = "\0"  # a pseudo-key for a wrapper's fields other than its records
BROKEN = object()  # stands for a line that is not JSON

_OF_ONE_RECORD = ("content", "text", "body", "mapping", "chat_messages")
_SMALL = 2 * limits.MB  # an outer object up to this size is parsed whole
_MARGIN = 32  # this near the window's end, a number or an escape may be cut in two
_SPACE = re.compile(r"[ \t\n]*")
_BETWEEN = re.compile(r"[\s,\ufeff\x1e\x1a\0]*")
_parse = json.JSONDecoder(strict=False).raw_decode


@dataclass(frozen=True)
class Record:
    place: str
    value: Any
    under: str = ""  # the key of the list that held it


def objects(records: Iterable[Record], reading: ReadContext) -> Iterator[tuple[str, dict[str, Any]]]:
    """With their places. Any other record is reported as damaged."""
    for record in records:
        if isinstance(record.value, dict):
            yield record.place, record.value
        else:
            reading.add(Skipped(f"{reading.file.name}, {record.place}", INVALID))


class _TooLarge(Exception):
    pass


class Records:
    def __init__(self, reading: ReadContext) -> None:
        self._file, self._texts = reading.file, reading.text()
        self._window, self._at, self._is_all = "", 0, False
        self._dropped = 0  # characters before the window
        self._lines_before = self._counted = 0  # line ends before a place in the window, and that place
        self._numbers = count(1)
        self.is_lines = _looks_like_lines(reading.head)

    def __iter__(self) -> Iterator[Record]:
        try:
            while not self.is_lines and self._next(_BETWEEN):
                line = self._line()
                yield from self._outer("", 0)
                self.is_lines = self._line() == line and self._next(_BETWEEN) != "" and self._line() > line
            yield from self._lines()
        except _TooLarge:
            raise files.too_large(self._file.name) from None
        except RecursionError:
            raise BadFile(self._file.name, "Its JSON is nested hundreds of levels deep. Flatten it.") from None

    def _line(self) -> int:
        self._lines_before += self._window.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._lines_before + 1

    def _grow(self) -> None:
        """At least doubles the lookahead, so that reparsing a large record stays linear."""
        self._line()
        self._dropped += self._at
        parts = [self._window[self._at :]]
        wanted = min(max(len(parts[0]), 1), limits.RECORD_SIZE + 1 - len(parts[0]))
        while wanted > 0 or len(parts) == 1:
            if (text := next(self._texts, None)) is None:
                self._is_all = True
                break
            parts.append(text)
            wanted -= len(text)
        self._window, self._at, self._counted = "".join(parts), 0, 0
        self._refuse_if_crowded(self._window)

    def _refuse_if_crowded(self, text: str) -> None:
        """The parser would take gigabytes, and let no other thread run until it is done."""
        if has_too_many_containers(text, limits.CONTAINERS):
            raise BadFile(self._file.name, f"One record holds more than {limits.CONTAINERS:,} lists and objects.")

    def _next(self, skip: re.Pattern[str] = _SPACE) -> str:
        """The next character that matters, which is not consumed. Empty at the end."""
        skipped = 0
        while True:
            gap = skip.match(self._window, self._at)
            assert gap
            skipped, self._at = skipped + gap.end() - self._at, gap.end()
            if self._at < len(self._window) or self._is_all:
                return self._window[self._at : self._at + 1]
            if skipped > limits.RECORD_SIZE:
                raise _TooLarge
            self._grow()

    def _value(self, most: int) -> Any:
        self._next()
        while True:
            try:
                value, end = _parse(self._window, self._at)
            except json.JSONDecodeError as error:
                is_open = error.msg.startswith("Unterminated")
                if not is_open and error.pos < len(self._window) - _MARGIN:
                    raise self._invalid(error.pos) from None
                if self._is_all:
                    raise self._invalid(len(self._window) if is_open else error.pos) from None
            except ValueError:  # a number of thousands of digits
                raise self._invalid(self._at) from None
            else:
                if end - self._at > most:
                    raise _TooLarge
                if self._is_all or end < len(self._window) - _MARGIN:
                    self._at = end
                    return value
            if len(self._window) - self._at > most + _MARGIN:
                raise _TooLarge
            self._grow()

    def _invalid(self, at: int) -> BadFile:
        rest = self._window[at : at + _MARGIN + 1]
        if self._is_all and len(rest) <= _MARGIN and re.fullmatch(r"[\w\\.+-]*\s*", rest):
            return BadFile(self._file.name, "The JSON is cut short. Download or copy the file again.")
        self._at = max(at, self._at)
        return BadFile(f"{self._file.name}, line {self._line()}", INVALID)

    def _members(self, closer: str) -> Iterator[None]:
        """Yields at each member of the array or object that opens here."""
        self._at += 1
        while self._next() != closer:  # so a comma may follow the last
            yield
            if self._next() == ",":
                self._at += 1
            elif self._next() != closer:
                raise self._invalid(self._at)
        self._at += 1

    def _record(self, value: Any, under: str) -> Record:
        return Record(f"item {next(self._numbers)}", value, under)

    def _outer(self, under: str, depth: int) -> Iterator[Record]:
        opener = self._next()
        if opener == "[":
            for _ in self._members("]"):
                yield self._record(self._value(limits.RECORD_SIZE), under)
            return
        try:
            value = self._value(min(_SMALL, limits.RECORD_SIZE) if opener == "{" else limits.RECORD_SIZE)
        except _TooLarge:
            if opener != "{" or depth > 2:
                raise
            yield from self._large_object(under, depth)
        else:
            yield self._record(value, under)

    def _large_object(self, under: str, depth: int) -> Iterator[Record]:
        """Either a wrapper, whose lists are streamed, or one large record."""
        rest: dict[str, Any] = {}
        size, is_wrapper = 0, False
        for _ in self._members("}"):
            if self._next() != '"':
                raise self._invalid(self._at)
            began = self._position()
            key = self._value(limits.RECORD_SIZE)
            if self._next() != ":":
                raise self._invalid(self._at)
            self._at += 1
            holds_records = self._next() == "[" or (self._next() == "{" and key.lower() == "data")
            if key.lower() in WRAPPERS and holds_records and rest.keys().isdisjoint(_OF_ONE_RECORD):
                is_wrapper = True
                yield from self._outer(key.lower(), depth + 1)
            else:
                rest[key] = self._value(limits.RECORD_SIZE)
                size += self._position() - began
                if size > limits.RECORD_SIZE:
                    raise _TooLarge
        yield self._record(rest, BESIDE if is_wrapper else under)

    def _position(self) -> int:
        return self._dropped + self._at

    def _lines(self) -> Iterator[Record]:
        lines = files.lines(self._file, chain([self._window[self._at :]], self._texts))
        for number, line in enumerate(lines, self._line()):
            self._refuse_if_crowded(line)
            for value in _values(line):
                yield Record(f"line {number}", value)


def _values(line: str) -> Iterator[Any]:
    at = 0
    while (gap := _BETWEEN.match(line, at)) and gap.end() < len(line):
        try:
            value, at = _parse(line, gap.end())
        except ValueError:
            yield BROKEN
            return
        yield value


def _looks_like_lines(head: str) -> bool:
    """Whether it is JSON Lines, even if the first line is broken."""
    lines = [line for line in head.split("\n", 20)[:20] if line.strip()]
    whole = 0
    for line in lines:
        with suppress(ValueError, RecursionError):
            whole += isinstance(json.loads(line, strict=False), dict)
    return (
        len(lines) > 1 and whole >= len(lines) / 2 and lines[0].strip()[0] != "[" and lines[0].strip()[-1] not in "[{"
    )
