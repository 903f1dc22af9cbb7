"""Parses and formats a plan's day. Unlike `nlp.dates`, it reads an ambiguous date as a future one."""

import re
from datetime import UTC, date, timedelta

from dateutil.relativedelta import relativedelta
from django.core.exceptions import ValidationError
from django.utils import timezone
from rapidfuzz.distance import OSA

from accounts.models import User
from nlp.dates import mentions, midnight
from nlp.english import MONTHS, NUMBERS, WEEKDAYS
from nlp.relative_dates import TOMORROW

MIN_DAY, MAX_DAY = date(1900, 1, 1), date(2999, 12, 31)
_RECENT = timedelta(30)  # a date without a year is in the future, unless it passed this recently
_COUNTS = NUMBERS | {"a": 1, "a couple of": 2, "a couple": 2, "a few": 3}
_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(days=7),
    "fortnight": relativedelta(days=14),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_OFFSETS = {"today": 0, "tonight": 0, "this week": 0, "tomorrow": 1, "day after tomorrow": 2}
_WEEKDAYS = {name[:size]: number for number, name in enumerate(WEEKDAYS) for size in (3, 9)}
_WEEKDAYS |= {"tues": 1, "weds": 2, "thur": 3, "thurs": 3, "weekend": 5}
_SPELLINGS = {
    "today": "2day|tdy",
    "tonight": "tonite|2nite",
    "tomorrow": TOMORROW,
    "wednesday": "wensday",
    "weekend": "wknd",
}
_FILLER = re.compile(
    r"^(?:(?:on|for|by|at|over|later|early|some ?time) )*(?:the )?|(?:['’]s)?(?: plan)?$|"
    r"(?<!this)(?<!last) (?:morning|afternoon|evening|night)$"
)
_WEEKDAY = re.compile(
    r"(?:(?P<which>this coming|coming|this|next|last)(?: week(?: on)?)? )?"
    rf"(?P<name>{'|'.join(_WEEKDAYS)})(?:(?P<next> next week| week)| this week)?"
)
_SPAN = rf"(?:(?P<count>[0-9]{{1,3}}|{'|'.join(_COUNTS)}) )?(?P<unit>{'|'.join(_UNITS)})s?"
_LATER = re.compile(rf"(?:with)?in {_SPAN}(?:['’]?s? time)?")
_AFTER_A_DAY = re.compile(rf"{_SPAN} (?:from |on |(?=to))(?P<start>[a-z]+)")
_END = re.compile(r"end of (?:the |this |(?P<next>next ))?(?P<unit>week|month|year)")
_ORDINAL = re.compile(r"([1-9]|[12][0-9]|3[01])(?:st|nd|rd|th)")
_NUMERIC = re.compile(r"(?P<one>\d\d?)(?:/|\.(?=\d\d?\.))(?P<other>\d\d?)(?:[/.](?P<year>(?:20)?\d\d))?")

_LAST_WORD = (
    rf"[a-z]{{2,7}}day|{'|'.join([*_WEEKDAYS, *_SPELLINGS.values(), *MONTHS, *(name[:3] for name in MONTHS)])}|sept|"
    rf"tonight|(?:{'|'.join(_UNITS)})s?|morning|afternoon|evening|night|time|now|\d[\d/.-]{{0,9}}(?:st|nd|rd|th)?"
)
_EARLIER_WORD = rf"the|this|next|last|coming|in|within|on|of|from|after|end|a|couple|few|{'|'.join(NUMBERS)}"
# For use inside a larger pattern. It only locates words that may name a day, which `read_day` then has to accept.
DAY_WORDS = rf"(?:(?:(?:{_EARLIER_WORD}|{_LAST_WORD}),? ){{0,5}}(?:{_LAST_WORD})(?=s?\b))"


def today_of(user: User) -> date:
    return timezone.now().astimezone(user.zone).date()


def _weekday(found: re.Match[str], today: date) -> date:
    ahead = _WEEKDAYS[found["name"]] - today.weekday()
    if found["which"] == "last":
        return today + timedelta(ahead % 7 - 7)
    if found["which"] == "next" or found["next"]:
        return today + timedelta((ahead % 7 if found["next"] == " week" else ahead) + 7)
    return today if found["name"] == "weekend" and ahead < 0 else today + timedelta(ahead % 7)


def _numeric_readings(text: str) -> list[str]:
    """What "15/1" or "3/4/27" may stand for, with the month by name."""
    if not (found := _NUMERIC.fullmatch(text)) or ("." in text and len(found["year"]) < 4):
        return []
    one, other, year = int(found["one"]), int(found["other"]), f" 20{found['year'][-2:]}" if found["year"] else ""
    orders = dict.fromkeys([(one, other), (other, one)])
    return [f"{day} {MONTHS[month - 1].title()}{year}" for day, month in orders if 1 <= month <= 12 and 1 <= day <= 31]


def two_readings(words: str) -> list[str]:
    """Both meanings of a date such as 3/4, or none. The user is asked which, since either guess may be wrong."""
    readings = _numeric_readings(_FILLER.sub("", words[:60].lower()))
    return readings if len(readings) == 2 else []


def _parse_date(text: str, today: date) -> date | None:
    text = re.sub(r"^(\d{4}-\d\d-\d\d)[t ]\d\d:[\d:.+z-]+$", r"\1", text)
    text = re.sub(rf"^(?:{'|'.join(_WEEKDAYS)}),? (?:the )?", "", text)
    if len(readings := _numeric_readings(text)) == 1:
        text = readings[0]
    for period in mentions(text, midnight(today, UTC)):
        if period.span == (0, len(text)) and period.end - period.start == timedelta(1):
            day = period.start.date()
            while period.yearless and day < today - _RECENT:
                day += relativedelta(years=4 if (day.month, day.day) == (2, 29) else 1)
            return day if MIN_DAY <= day <= MAX_DAY else None
    return None


def _respelled(word: str) -> str:
    if word.endswith("day"):
        word = next((name for name in WEEKDAYS if OSA.distance(word, name, score_cutoff=1) <= 1), word)
    return next((name for name, spellings in _SPELLINGS.items() if re.fullmatch(spellings, word)), word)


def _length(found: re.Match[str]) -> relativedelta:
    count = found["count"] or "a"
    return _UNITS[found["unit"]] * (int(count) if count.isdigit() else _COUNTS[count])


def _last_day(unit: str, day: date) -> date:
    """A week's is its Friday, as people mean it."""
    if unit == "week":
        return max(day, day + timedelta(4 - day.weekday()))
    return day + relativedelta(month=12 if unit == "year" else None, day=31)


def _counted_day(text: str, today: date) -> date | None:
    """A day that is named by its distance, or by its place in a week or a month."""
    monday, first = today + timedelta(7 - today.weekday()), today + relativedelta(months=1, day=1)
    if text in ("next week", "week after next", "next month"):
        return first if text == "next month" else monday + timedelta(7 * (text != "next week"))
    if found := _LATER.fullmatch(text):
        return today + _length(found) if found["count"] else None
    if found := _AFTER_A_DAY.fullmatch(text):
        start = today if found["start"] == "now" else read_day(found["start"], today)
        return start + _length(found) if start else None
    if found := _END.fullmatch(text):
        later = monday if found["unit"] == "week" else today + _UNITS[found["unit"]]
        return _last_day(found["unit"], later if found["next"] else today)
    if text.startswith("in ") and text[3:] in MONTHS:
        day = date(today.year, MONTHS.index(text[3:]) + 1, 1)
        return today if day.month == today.month else day + relativedelta(years=int(day < today))
    if found := _ORDINAL.fullmatch(text):
        return next(day for ahead in range(63) if (day := today + timedelta(ahead)).day == int(found[1]))
    return None


def read_day(words: str, today: date) -> date | None:
    """The day that the whole text names, or None."""
    if len(words) > 60:
        return None
    text = _FILLER.sub("", " ".join(map(_respelled, words.lower().replace("_", " ").rstrip(". ").split())))
    if text in _OFFSETS:
        return today + timedelta(_OFFSETS[text])
    if found := _WEEKDAY.fullmatch(text):
        return _weekday(found, today)
    if dated := re.fullmatch(rf"(?:{'|'.join(_WEEKDAYS)}),? (?:the )?({_ORDINAL.pattern})", text):
        text = dated[1]
    day = _counted_day(text, today) or _parse_date(text, today)
    return day if day and day <= MAX_DAY else None


def require_day(words: str, today: date, field: str = "date") -> date:
    if day := read_day(words, today):
        return day
    if readings := two_readings(words):
        raise ValidationError(f"“{words}” may be {' or '.join(readings)}. Say it again with the month's name.")
    problem = f"“{words[:60]}” is not a day. Use a date such as {today}, or today, tomorrow, Friday or 3 March."
    raise ValidationError({field: problem})


def format_day(day: date, today: date) -> str:
    return f"{day:%a} {day.day} {day:%b}" + (f" {day.year}" if abs((day - today).days) > 180 else "")


def relative_name(day: date, today: date) -> str:
    return {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((day - today).days, "")


def plan_name(day: date, today: date) -> str:
    name = relative_name(day, today)
    return f"{name}'s plan ({format_day(day, today)})" if name else f"the plan for {format_day(day, today)}"
