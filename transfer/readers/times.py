"""Reads times as programs, spreadsheets and people write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any

from dateutil import parser

from nlp.dates import EARLIEST, LATEST

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NONE = {"", "0", "-", "--", "?", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "unknown", "\\n"}
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?", re.ASCII)
_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d{6})?")
_TWO_WAYS = re.compile(r"(?<![\d:./-])(\d\d?)([/. -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])", re.ASCII)
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001
_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_HOURS |= {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}


class TimeParser:
    """Parses the times of one file, and infers from them whether days or months come first."""

    def __init__(self, zone: tzinfo, day_first: bool | None = None) -> None:
        self._zone, self._day_first = zone, day_first
        self.orders: set[bool] = set()  # values of day_first that some date demands
        self.doubt: str | None = None  # the first ambiguous date
        self._has_dots = False

    def settled_order(self) -> bool | None:
        """Whether days come first. Evidence in the file overrides the given order."""
        if len(self.orders) == 1:
            return next(iter(self.orders))
        if self._day_first is not None:
            return self._day_first
        return True if self._has_dots and not self.orders else None  # 01.02.2024 is February wherever it is usual

    def read(self, value: Any, zone: tzinfo | None = None) -> datetime | None:
        """None for a value that is left empty. Raises ValueError for one that is not a time."""
        if type(value) in (float, int) and 1e8 < value < 1e10:  # by far the commonest
            return datetime.fromtimestamp(value, UTC)
        try:
            if isinstance(value, int) and 19_000_101 <= value <= 20_991_231:
                moment = self._from_text(str(value))
            elif isinstance(value, float | int) and not isinstance(value, bool):
                moment = _from_number(value) if value else None
            elif isinstance(value, str) and len(value) < 100:
                moment = self._from_text(unicodedata.normalize("NFKC", value).strip().lstrip("'"))
            elif value is None:
                return None
            else:
                raise ValueError("not a time")
            if moment is None:
                return None
            moment = (moment if moment.tzinfo else moment.replace(tzinfo=zone or self._zone)).astimezone(UTC)
        except (ArithmeticError, IndexError, TypeError):
            raise ValueError("not a time") from None
        if not EARLIEST <= moment < LATEST:
            raise ValueError("out of range")
        return moment

    def _from_text(self, text: str) -> datetime | None:
        if text.lower() in _NONE:
            return None
        if _COMPACT.fullmatch(text):
            return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
        if _NUMBER.fullmatch(text):
            number = float(text.replace(",", "."))
            if 20_000 < number < 80_000:  # a spreadsheet's count of days
                return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))  # noqa: DTZ001
            if abs(number) < 1e8:
                raise ValueError("too small to be seconds since 1970")
            return _from_number(number)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text = _TWO_WAYS.sub(self._in_order, " ".join(text.split()), count=1)
        text = re.sub(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", r"\1-\2-\3 ", text)
        # dateutil reads GMT+1 as POSIX does, an hour behind; JavaScript and people mean an hour ahead.
        text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \([A-Za-z ]+\)$", "", text)
        one, other = (parser.parse(text, default=default, tzinfos=self._named_zone) for default in _DEFAULTS)
        if one != other:
            raise ValueError("no year, month or day")
        return one

    def _in_order(self, match: re.Match[str]) -> str:
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        if len(match[4]) == 2:
            year += 2000 if year < 69 else 1900
        day_first = bool(self._day_first)
        if min(first, second) <= 12 < max(first, second) <= 31:
            day_first = first > 12
            self.orders.add(day_first)
        elif first != second and 0 < min(first, second) <= max(first, second) <= 12 and not self.doubt:
            self.doubt, self._has_dots = match[0], match[2] == "."
        day, month = (first, second) if day_first else (second, first)
        return date(year, month, day).isoformat()

    def _named_zone(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name is None:
            return None
        if name in {datetime(2024, month, 15, tzinfo=self._zone).tzname() for month in (1, 7)}:
            return self._zone
        if name not in _HOURS:
            raise ValueError("unknown zone")
        return timezone(timedelta(hours=_HOURS[name]))


def is_blank(value: Any) -> bool:
    return value is None or str(value).strip().lower() in _NONE


def _from_number(number: float) -> datetime:
    """Seconds since 1970, or thousandths, millionths or billionths of them, told apart by size."""
    for _ in range(3):
        if abs(number) < 1e11:
            break
        number /= 1000
    return _EPOCH + timedelta(0, number)
