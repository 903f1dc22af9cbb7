"""Parses and formats a plan's day. Unlike `nlp.dates`, it reads an ambiguous date as a future one."""

import re
from datetime import UTC, date, timedelta

from dateutil.relativedelta import relativedelta
from django.core.exceptions import ValidationError
from django.utils import timezone

from accounts.models import User
from nlp.dates import mentions, midnight
from nlp.english import NUMBERS, WEEKDAYS

MIN_DAY, MAX_DAY = date(1900, 1, 1), date(2999, 12, 31)
_RECENT = timedelta(30)  # a date without a year is in the future, unless it passed this recently
_COUNTS = NUMBERS | {"a": 1}
_OFFSETS = {"tomorrow": 1, "tomorow": 1, "tommorow": 1, "tommorrow": 1, "tmrw": 1, "tmr": 1, "day after tomorrow": 2}
_WEEKDAYS = {name[:size]: number for number, name in enumerate(WEEKDAYS) for size in (3, 9)}
_WEEKDAYS |= {"tues": 1, "weds": 2, "thur": 3, "thurs": 3, "weekend": 5}
_FILLER = re.compile(
    r"^(?:(?:on|for) )?(?:the )?|(?:['’]s)?(?: plan)?$|(?<!this)(?<!last) (?:morning|afternoon|evening|night)$"
)
_WEEKDAY = re.compile(
    rf"(?:(?P<which>this coming|coming|this|next|last) )?(?P<name>{'|'.join(_WEEKDAYS)})(?P<next> next week)?"
)
_LATER = re.compile(rf"in (?P<count>[0-9]{{1,3}}|{'|'.join(_COUNTS)}) (?P<unit>day|week)s?(?:['’]? time)?")
_ORDINAL = re.compile(r"([1-9]|[12][0-9]|3[01])(?:st|nd|rd|th)")


def today_of(user: User) -> date:
    return timezone.now().astimezone(user.zone).date()


def _weekday(found: re.Match[str], today: date) -> date:
    ahead = _WEEKDAYS[found["name"]] - today.weekday()
    if found["which"] == "last":
        return today + timedelta(ahead % 7 - 7)
    if found["which"] == "next" or found["next"]:
        return today + timedelta(ahead + 7)
    return today if found["name"] == "weekend" and ahead < 0 else today + timedelta(ahead % 7)


def _parse_date(text: str, today: date) -> date | None:
    text = re.sub(r"^(\d{4}-\d\d-\d\d)[t ]\d\d:[\d:.+z-]+$", r"\1", text)
    text = re.sub(rf"^(?:{'|'.join(_WEEKDAYS)}),? (?:the )?", "", text)
    for period in mentions(text, midnight(today, UTC)):
        if period.span == (0, len(text)) and period.end - period.start == timedelta(1):
            day = period.start.date()
            while period.yearless and day < today - _RECENT:
                day += relativedelta(years=4 if (day.month, day.day) == (2, 29) else 1)
            return day if MIN_DAY <= day <= MAX_DAY else None
    return None


def read_day(words: str, today: date) -> date | None:
    """The day that the whole text names, or None."""
    if len(words) > 60:
        return None
    text = _FILLER.sub("", " ".join(words.lower().replace("_", " ").split()).rstrip("."))
    if text in _OFFSETS:
        return today + timedelta(_OFFSETS[text])
    if text == "next week":
        return today + timedelta(7 - today.weekday())
    if found := _WEEKDAY.fullmatch(text):
        return _weekday(found, today)
    if found := _LATER.fullmatch(text):
        count = int(found["count"]) if found["count"].isdigit() else _COUNTS[found["count"]]
        return today + timedelta(count * (7 if found["unit"] == "week" else 1))
    if found := _ORDINAL.fullmatch(text):
        return next(day for ahead in range(63) if (day := today + timedelta(ahead)).day == int(found[1]))
    return _parse_date(text, today)


def require_day(words: str, today: date, field: str = "date") -> date:
    if day := read_day(words, today):
        return day
    problem = f"“{words[:60]}” is not a day. Use a date such as {today}, or today, tomorrow, Friday or 3 March."
    raise ValidationError({field: problem})


def format_day(day: date, today: date) -> str:
    return f"{day:%a} {day.day} {day:%b}" + (f" {day.year}" if abs((day - today).days) > 180 else "")


def relative_name(day: date, today: date) -> str:
    return {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((day - today).days, "")


def plan_name(day: date, today: date) -> str:
    name = relative_name(day, today)
    return f"{name}'s plan ({format_day(day, today)})" if name else f"the plan for {format_day(day, today)}"
