"""CSV, with any separator, as spreadsheets and people write it; and a spreadsheet's sheets of records."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC
from itertools import islice

from transfer.readers import fields, files, limits, omissions
from transfer.readers.context import ReadContext
from transfer.readers.records import Rows
from transfer.readers.times import TimeParser
from transfer.readers.types import BadFile, BadRecord

_SEPARATORS = ",;\t|"
_SUFFIXES = (".csv", ".tsv")
_CODE_FENCE = "```"
_NO_TEXT_COLUMN = 1000

csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.RECORD_SIZE))  # rows are bounded below


@dataclass(frozen=True)
class _Header:
    line: int  # from 1
    separator: str
    names: list[str]

    @property
    def known(self) -> int:
        return sum(map(fields.is_known, self.names))

    @property
    def text_rank(self) -> int | None:
        return min((rank for name in self.names if (rank := fields.rank("content", name)) is not None), default=None)


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _header(head: str, within: int = 30, separators: str = _SEPARATORS) -> _Header | None:
    """The line that looks most like a header. A title above it may be a column name too, such as "Notes"."""
    best: _Header | None = None
    best_score = 0, False, 0
    for separator in separators:
        lines = [
            [name.strip() for name in next(_reader([line], separator), [])]
            for line in head.split("\n", within)[:within]
        ]
        widest = 0
        for number, (names, below) in enumerate(zip(lines, [*lines[1:], []], strict=True), 1):
            each, filled = _Header(number, separator, names), sum(map(bool, names))
            is_a_row = 1 < filled <= widest and each.known < 2  # one of its cells happens to be a column's name
            rank = _NO_TEXT_COLUMN if each.text_rank is None else each.text_rank
            score = each.known, filled > 1 and len(below) == len(names), -rank
            if each.known and not is_a_row and (best is None or score > best_score):
                best, best_score = each, score
            widest = max(widest, filled)
    return best


def recognises(reading: ReadContext) -> bool:
    if reading.file.suffix in _SUFFIXES:
        return True
    header = _header(reading.head, within=5)
    if header is None or header.text_rank is None or len(header.names) < 2 or not header.names[0]:
        return False
    # Prose has commas too, so under another name the rows must agree with the header.
    rows = _reader(reading.head.split("\n")[header.line :], header.separator)
    widths = [len(row) for row in islice(filter(any, rows), 11)]
    widths = widths[:-1] if len(widths) > 3 else widths  # the last may be cut off
    if reading.file.suffix in (".md", ".markdown") and (header.separator == "|" or header.line > 1):
        return False
    is_plain = header.known > 1 or (len(widths) > 2 and header.line == 1)
    return set(widths) == {len(header.names)} and is_plain


def read(reading: ReadContext) -> None:
    name, header = reading.file.name, _header(reading.head)
    if header is None:
        raise BadFile(name, 'No column holds the text. Add a header row, and name that column "content".')
    reading.formats.add("csv")
    names, rows = _distinct(header.names), Rows(reading, is_table=True)
    above = reading.head.split("\n", header.line)[: header.line - 1]
    titles = [line for line in above if line.strip(f'{_SEPARATORS}" ') and not line.startswith(("sep=", _CODE_FENCE))]
    reading.omit(omissions.ABOVE_HEADER, len(titles))
    for line, cells, raw in _rows(reading, header):
        if not any(cells) or cells == header.names or raw.strip() == _CODE_FENCE:
            continue
        with reading.record(f"line {line}"):
            if (breaks := raw.rstrip("\n").count("\n")) and raw.count('"') % 2:
                raise BadRecord(f"A quote is not closed, so the rows up to line {line + breaks} run together.")
            if any(cells[len(names) :]):
                cells = _rejoined(raw, header)
            rows.add(dict(zip(names, cells + [""] * len(names), strict=False)))
    rows.finish()
    if not reading.understood and not reading.first_problem:
        raise BadFile(name, "It has a header and no rows. Export it again.")


def read_sheet(reading: ReadContext, number: int, sheet: list[list[str]]) -> bool:
    """False, with nothing read, if it is not a table of records, as with a form or a timetable."""
    filled = [(place, row) for place, row in enumerate(sheet, 1) if any(row)]
    header = _header("\n".join("\t".join(_quoted(cell) for cell in row) for _, row in filled[:30]), separators="\t")
    if header is None:
        return False
    titles, below = filled[: header.line - 1], filled[header.line :]
    names = _distinct(header.names)
    records = [(place, dict(zip(names, row, strict=False))) for place, row in below if row != header.names]
    # What is above the header is left out, so it may be only titles and, over a plain header, the columns' groups.
    is_form = sum(sum(map(bool, row)) > 1 for _, row in titles) > (1 if header.known > 1 else 0)
    if is_form or not _are_records(header, [each for _, each in records]):
        return False
    reading.omit(omissions.ABOVE_HEADER, len(titles))
    rows = Rows(reading, is_table=True)
    for place, record in records:
        with reading.record(f"sheet {number}, row {place}"):
            rows.add(record)
    rows.finish()
    return True


def _quoted(cell: str) -> str:
    return '"{}"'.format(" ".join(cell.split()).replace('"', '""'))


def _are_records(header: _Header, records: list[dict[str, str]]) -> bool:
    """They have a text or a time. Most times must be readable, since the other rows are skipped."""
    times = [time for record in records[:100] if (time := fields.Fields(record).peek("timestamp"))]
    if times:
        return 2 * sum(map(_is_time, times)) > len(times)
    return bool(records) and header.text_rank is not None


def _is_time(value: str) -> bool:
    try:
        return TimeParser(UTC).read(value) is not None
    except ValueError:
        return False


def _distinct(names: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        distinct[f"{name or 'column'} {number}" if not name or name in distinct else name] = None
    return list(distinct)


def _rejoined(raw: str, header: _Header) -> list[str]:
    """A separator in an unquoted text does no harm if the text comes last."""
    if '"' in raw or header.text_rank is None or fields.rank("content", header.names[-1]) != header.text_rank:
        raise BadRecord("It has more cells than the header. Put quotes around a text that holds the separator.")
    return [cell.strip() for cell in raw.split(header.separator, len(header.names) - 1)]


def _rows(reading: ReadContext, header: _Header) -> Iterator[tuple[int, list[str], str]]:
    """Each row below the header: its first line's number, its cells, and its text as written."""
    taken: list[str] = []
    line, size = header.line + 1, 0

    def feed() -> Iterator[str]:
        nonlocal size
        for text in islice(files.lines(reading.file, reading.text()), header.line, None):
            taken.append(text)
            size += len(text)
            if size > limits.RECORD_SIZE:
                raise files.too_large(f"{reading.file.name}, line {line}")
            yield text
        if taken:
            reason = "A quote opens here and is never closed. Close it, or copy the file again if it is cut short."
            raise BadFile(f"{reading.file.name}, line {line}", reason)

    for cells in _reader(feed(), header.separator):
        yield line, [cell.strip() for cell in cells], "".join(taken)
        line, size = line + len(taken), 0
        taken.clear()
