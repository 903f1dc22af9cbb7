"""Spells out the relative dates in a message, counted from when it was said: "yesterday [9 March 2024]"."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from dateutil.relativedelta import relativedelta

from nlp.dates import mentions
from nlp.english import NUMBERS, WEEKDAYS

_COUNTS = NUMBERS | {"a": 1}
_RELATIVE = re.compile(r"day|night|last|this|ago|past|previous|weekend|tomorrow|next|week|month|year", re.IGNORECASE)
# Questions to memory are about the past, so `dates` does not parse these.
_AHEAD = re.compile(
    rf"\b(?:(?P<two>day after )?tomorrow|(?<!the )next (?P<unit>week|month|year)(?! of)"
    rf"|in (?P<count>\d{{1,2}}|{'|'.join(_COUNTS)}) (?P<later>day|week|month)s?['’]? time)\b",
    re.IGNORECASE | re.ASCII,
)
# "This Friday" may be the one before or the one after, and "on Fridays" is none.
_EITHER_WAY = re.compile(rf"(?:this|on) (?:{'|'.join(WEEKDAYS)}|weekend|spring|summer|autumn|fall|winter)", re.I)
_LOOKS_AHEAD = re.compile(r"\b(?:will|going to|gonna|plan\w*|\w+ing)\b|['’]ll\b", re.IGNORECASE)


def _written(first: date, last: date) -> str:
    if first == last:
        return f"{first.day} {first:%B %Y}"
    if first.day == 1 and (last + timedelta(1)).day == 1:
        if (first.month, last.month, first.year) == (1, 12, last.year):
            return str(first.year)
        return " to ".join(dict.fromkeys([f"{first:%B %Y}", f"{last:%B %Y}"]))
    start = _written(first, first) if first.year != last.year else f"{first.day} {first:%B}"
    return f"{first.day if first.replace(day=1) == last.replace(day=1) else start} to {_written(last, last)}"


def _ahead(found: re.Match[str], today: date) -> tuple[date, date]:
    if found["later"]:
        count, unit = found["count"].lower(), found["later"].lower()
        number = int(count) if count.isdigit() else _COUNTS[count]
        day = today + relativedelta(months=number * (unit == "month"), days=number * {"day": 1, "week": 7}.get(unit, 0))
        return day, day
    first, length = {
        "": (today + timedelta(1 + bool(found["two"])), relativedelta(days=1)),
        "week": (today + timedelta(7 - today.weekday()), relativedelta(days=7)),
        "month": (today + relativedelta(months=1, day=1), relativedelta(months=1)),
        "year": (date(today.year + 1, 1, 1), relativedelta(years=1)),
    }[(found["unit"] or "").lower()]
    return first, first + length - timedelta(1)


def _resolved(text: str, said: datetime) -> Iterator[tuple[int, str]]:
    for period in mentions(text, said):
        start, end = period.span
        words = text[start:end].lower()
        is_unsure = _EITHER_WAY.fullmatch(words) or (
            words.endswith(" the weekend") and _LOOKS_AHEAD.search(text, max(start - 60, 0), end + 40)
        )
        if period.relative and not is_unsure:
            about = "about " if "few" in words or "couple" in words else ""
            yield end, about + _written(period.start.date(), (period.end - timedelta(microseconds=1)).date())
    for found in _AHEAD.finditer(text):
        yield found.end(), _written(*_ahead(found, said.date()))


def with_dates(text: str, said: datetime) -> str:
    """`said` is in the user's zone."""
    if not _RELATIVE.search(text) or not 100 < said.year < 9900:
        return text
    for end, written in sorted(_resolved(text, said), reverse=True):
        end += 2 * text.startswith(("'s", "’s"), end)
        text = f"{text[:end]} [{written}]{text[end:]}"
    return text
