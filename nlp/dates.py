"""Finds the period that a question names, in the user's time zone.

A word is read as a date only where it can hardly be anything else: "last March" and "May 2023" are dates,
"May I" and "the march past" are not. Dates such as 01/02/2024, which read two ways, are left alone.
"""

import re
from calendar import isleap
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

from nlp.english import MONTHS, NUMBERS, STOP_WORDS, WEEKDAYS

EARLIEST = datetime(1000, 1, 1, tzinfo=UTC)
LATEST = datetime(9000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime  # exclusive
    span: tuple[int, int]  # where the text names it
    yearless: bool = False  # "in June": the latest June, though any June may be meant
    relative: bool = False  # "last week": words that a memory of that time would not hold

    def years_earlier(self, years: int) -> tuple[datetime, datetime]:
        return self.start - relativedelta(years=years), self.end - relativedelta(years=years)


@dataclass(frozen=True)
class _Days:
    first: date
    length: relativedelta
    yearless: bool = False
    relative: bool = False


_Reader = Callable[[re.Match[str], date], _Days | None]
_FORMS: list[tuple[re.Pattern[str], str, _Reader]] = []

_ONE_DAY = relativedelta(days=1)
_UNITS = {
    "day": _ONE_DAY,
    "week": relativedelta(days=7),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # northern
_COUNTS = NUMBERS | {"a": 1, "an": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3}

_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|sept|{'|'.join(name[:3] for name in MONTHS)})\b\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?![\w-]|[.,]\d)"
_TENS = "|".join(word for word, number in NUMBERS.items() if number >= 20)
_WEEKDAY = rf"(?:(?:{'|'.join(WEEKDAYS)}),? (?:the )?)?"  # before a date, which says more
_COUNT = rf"(?:(?P<tens>{_TENS})[ -])?(?P<count>\d{{1,3}}|{'|'.join(sorted(_COUNTS, key=len, reverse=True))})"
_UNIT = rf"(?P<unit>{'|'.join(_UNITS)})"
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})"
_PREPOSITIONS = "in|during|since|before|after|from|until|till|through|between|early|late|mid|throughout"
_LEAD_IN = re.compile(
    r"\b(?:(?P<bound>since|before|after|until|till|prior to|up to)|in|on|during|from|between|over|within|throughout)"
    r"\s+(?:the\s+)?(?:(?:beginning|start|middle|end) of\s+|(?:early|late|mid)[\s-]+)?$",
    re.IGNORECASE,
)
_HOURS = re.compile(
    rf"\b(?:(?:the )?(?:last|past|previous) {_COUNT} ?(?:hours?|hrs?|h)|the (?:last|past) hour)\b(?! of)",
    re.IGNORECASE | re.ASCII,
)
# Most texts hold few of these, and looking for them is far quicker than trying every form.
_CUES = {
    "digit": tuple("0123456789"),
    "month": tuple(name[:3] for name in MONTHS),
    "season": tuple(_SEASONS),
    "near day": ("today", "tonight", "yesterday", "last night", "this morning", "this afternoon", "this evening"),
    "which": ("last ", "this ", "previous ", "past "),
    "ago": (" ago",),
    "weekday": (*WEEKDAYS, "weekend"),
    "quarter": ("quarter",),
}
_RANGE = re.compile(r"\s*(?:to|and|until|till|through|-|–)\s*(?:the\s+)?", re.IGNORECASE)


def _form(pattern: str, cue: str) -> Callable[[_Reader], _Reader]:
    """Registers a reader for a pattern. `cue` is the key in _CUES of a substring that every match contains."""

    def register(reader: _Reader) -> _Reader:
        _FORMS.append((re.compile(rf"(?<![\w#/.,-]){pattern}", re.IGNORECASE | re.ASCII), cue, reader))
        return reader

    return register


def _month(found: re.Match[str]) -> int:
    name = found["month"].lower()
    return int(name) if name.isdigit() else [month[:3] for month in MONTHS].index(name[:3]) + 1


def _count(found: re.Match[str]) -> int:
    words = (word.lower() for word in found.group("tens", "count") if word)
    return sum(int(word) if word.isdigit() else _COUNTS[word] for word in words)


def _start_of(unit: str, day: date) -> date:
    monday = day - timedelta(day.weekday())
    return {"day": day, "week": monday, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}[unit]


def _is_a_word(found: re.Match[str]) -> bool:
    """Whether this is the verb "may", as in "3 may be late"."""
    following = found.string[found.end() :]
    return found["month"] == "may" and bool(re.match(r" (?:be|have|not|i|we|you|need|want)\b", following, re.I))


@_form(r"(?P<year>[12]\d{3})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)", "digit")
@_form(rf"{_WEEKDAY}{_DAY}(?: of)?[ -]{_MONTH}(?:,?[ -]?{_YEAR})?", "digit")
@_form(rf"{_WEEKDAY}{_MONTH}[ -](?:the )?{_DAY}(?:,?[ -]?{_YEAR})?", "digit")
def _one_day(found: re.Match[str], today: date) -> _Days | None:
    month, day = _month(found), int(found["day"])
    if found["year"]:
        return _Days(date(int(found["year"]), month, day), _ONE_DAY)
    year = today.year - ((month, day) > (today.month, today.day))
    while (month, day) == (2, 29) and not isleap(year):
        year -= 1
    return None if _is_a_word(found) else _Days(date(year, month, day), _ONE_DAY, yearless=True)


@_form(r"(?P<one>\d\d?)[/.](?P<other>\d\d?)[/.](?P<year>(?:19|20)\d\d)\b", "digit")
def _numeric_day(found: re.Match[str], today: date) -> _Days | None:
    month, day = sorted((int(found["one"]), int(found["other"])))
    return _Days(date(int(found["year"]), month, day), _ONE_DAY) if day > 12 or day == month else None


@_form(rf"{_MONTH},? (?:of )?{_YEAR}", "digit")
@_form(r"(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])(?![\w-])", "digit")
def _month_of_year(found: re.Match[str], today: date) -> _Days:
    return _Days(date(int(found["year"]), _month(found), 1), _UNITS["month"])


@_form(rf"{_MONTH} (?:of )?(?P<which>last|this) year\b", "month")
def _month_of_nearby_year(found: re.Match[str], today: date) -> _Days:
    year = today.year - (found["which"].lower() == "last")
    return _Days(date(year, _month(found), 1), _UNITS["month"], relative=True)


@_form(rf"(?<!the )(?P<which>last|this past|this) {_MONTH}", "month")
def _nearby_month(found: re.Match[str], today: date) -> _Days | None:
    month, is_this = _month(found), found["which"].lower() == "this"
    if is_this and found["month"] in ("may", "march", "mar"):
        return None
    return _Days(date(today.year - (not is_this and month >= today.month), month, 1), _UNITS["month"], relative=True)


@_form(
    rf"(?:{_PREPOSITIONS}|end of|start of|beginning of|middle of|(?P<joined>and|to))[ -](?P<at>{_MONTH})(?!['’]s)",
    "month",
)
def _bare_month(found: re.Match[str], today: date) -> _Days | None:
    before = found.string[max(found.start() - 30, 0) : found.start()]
    if _is_a_word(found) or (found["joined"] and not re.search(rf"{_MONTH} $", before, re.IGNORECASE)):
        return None
    return _latest_month(_month(found), today)


@_form(rf"(?:my|our) (?P<at>(?P<month>{'|'.join(MONTHS)})) (?=(?P<things>(?:\w+ ){{0,2}}?\w+s)\b)", "month")
def _month_of_things(found: re.Match[str], today: date) -> _Days | None:
    """As in "my March runs". A single thing, such as "my March trip", is mostly spoken of at other times."""
    return _latest_month(_month(found), today) if STOP_WORDS.isdisjoint(found["things"].lower().split()) else None


def _latest_month(month: int, today: date) -> _Days:
    return _Days(date(today.year - (month > today.month), month, 1), _UNITS["month"], yearless=True)


@_form(
    rf"(?:{_PREPOSITIONS}|and|to|of|year) (?P<at>{_YEAR})(?! (?:years?|words|steps|dollars|euros|miles|km|ms|mb)\b)",
    "digit",
)
def _whole_year(found: re.Match[str], today: date) -> _Days | None:
    year = int(found["year"])
    return _Days(date(year, 1, 1), _UNITS["year"]) if year <= today.year + 1 else None


@_form(rf"{_SEASON},? (?:of )?{_YEAR}", "digit")
def _season_of_year(found: re.Match[str], today: date) -> _Days:
    return _Days(date(int(found["year"]), _SEASONS[found["season"].lower()], 1), relativedelta(months=3))


@_form(rf"(?<!the )(?P<which>last|this) {_SEASON}\b", "season")
def _nearby_season(found: re.Match[str], today: date) -> _Days:
    length = relativedelta(months=3)
    first = date(today.year, _SEASONS[found["season"].lower()], 1)
    while (first + length if found["which"].lower() == "last" else first) > today:
        first -= _UNITS["year"]
    return _Days(first, length, relative=True)


@_form(
    r"(?:today|tonight|this (?:morning|afternoon|evening)|(?P<back>(?P<two>day before )?yesterday|last night))\b",
    "near day",
)
def _nearby_day(found: re.Match[str], today: date) -> _Days:
    return _Days(today - timedelta(bool(found["back"]) + bool(found["two"])), _ONE_DAY, relative=True)


@_form(r"(?<!the )(?P<which>last|this|previous) (?P<unit>week|month|year)\b(?! of)", "which")
def _calendar_unit(found: re.Match[str], today: date) -> _Days:
    unit = found["unit"].lower()
    first = _start_of(unit, today) - _UNITS[unit] * (found["which"].lower() != "this")
    return _Days(first, _UNITS[unit], relative=True)


@_form(rf"(?:(?:the )?(?:last|past|previous) {_COUNT}|(?:the|this) (?:last|past|previous)) {_UNIT}s?\b(?! of)", "which")
def _until_now(found: re.Match[str], today: date) -> _Days:
    first = today - _UNITS[found["unit"].lower()] * (_count(found) if found["count"] else 1)
    return _Days(first, relativedelta(days=(today - first).days + 1), relative=True)


@_form(rf"{_COUNT} {_UNIT}s? ago\b", "ago")
def _some_time_ago(found: re.Match[str], today: date) -> _Days | None:
    unit = found["unit"].lower()
    day = today - _UNITS[unit] * _count(found)
    if day.year < today.year - 50:  # history, and not the user's
        return None
    if "few" in found["count"].lower():
        return _Days(day - _UNITS[unit] * 2, _UNITS[unit] * 4, relative=True)
    return _Days(_start_of(unit, day), _UNITS[unit], relative=True)


@_form(rf"(?<!the )(?P<which>last|on|this|since) (?P<name>{'|'.join(WEEKDAYS)}|weekend)\b", "weekday")
def _nearby_weekday(found: re.Match[str], today: date) -> _Days:
    name, is_last = found["name"].lower(), found["which"].lower() == "last"
    days = 2 if name == "weekend" else 1
    back = (today.weekday() - (5 if name == "weekend" else WEEKDAYS.index(name))) % 7
    back += 7 * (is_last and back < days)
    return _Days(today - timedelta(back), relativedelta(days=days), relative=found["which"].lower() != "on")


@_form(r"(?:over|during) the weekend\b(?! of)", "weekday")
def _latest_weekend(found: re.Match[str], today: date) -> _Days:
    return _Days(today - timedelta((today.weekday() - 5) % 7), relativedelta(days=2), relative=True)


@_form(r"(?<!the )(?P<which>last|this|previous) quarter\b(?! of| hour| mile|-)", "quarter")
def _calendar_quarter(found: re.Match[str], today: date) -> _Days:
    length = relativedelta(months=3)
    first = date(today.year, today.month - (today.month - 1) % 3, 1)
    return _Days(first - length * (found["which"].lower() != "this"), length, relative=True)


def _recent_hours(text: str, now: datetime) -> list[Period]:
    """Computed in UTC, so that a daylight saving change does not count."""
    found_all = []
    for found in _HOURS.finditer(text):
        start = now.astimezone(UTC) - timedelta(hours=_count(found) if found["count"] else 1)
        found_all.append(Period(start.astimezone(now.tzinfo), now + timedelta(seconds=1), found.span(), relative=True))
    return found_all


def midnight(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, time(), zone)


def mentions(text: str, now: datetime) -> list[Period]:
    """Every mention, in order. Where two overlap, the longer one is kept."""
    lowered = text.lower()
    cued = {cue for cue, pieces in _CUES.items() if any(piece in lowered for piece in pieces)}
    found_all = _recent_hours(text, now) if "which" in cued else []
    for pattern, cue, reader in _FORMS:
        for found in pattern.finditer(text) if cue in cued else ():
            try:
                days = reader(found, now.date())
            except (ValueError, OverflowError):  # 31 February
                continue
            if days:
                span = found.span("at" if "at" in pattern.groupindex else 0)
                if found[0].lower().startswith("since "):
                    span = (found.start() + len("since "), span[1])
                start, end = (midnight(day, now.tzinfo) for day in (days.first, days.first + days.length))
                found_all.append(Period(start, end, span, days.yearless, days.relative))
    kept: list[Period] = []
    for period in sorted(found_all, key=lambda period: period.span[0] - period.span[1])[:50]:
        if all(period.span[1] <= other.span[0] or other.span[1] <= period.span[0] for other in kept):
            kept.append(period)
    return sorted(kept, key=lambda period: period.span)


def find_period(text: str, now: datetime) -> Period | None:
    """The first period that `text` names. `now` must be in the user's zone."""
    named = mentions(text, now)
    if not named:
        return None
    period = named[0]
    lead_in = _LEAD_IN.search(text, max(period.span[0] - 40, 0), period.span[0])
    begins = lead_in.start() if lead_in else period.span[0]
    if len(named) > 1 and _RANGE.fullmatch(text, period.span[1], named[1].span[0]):
        return _joined(period, named[1], begins)
    period = replace(period, span=(begins, period.span[1]))
    bounds = {
        "since": (period.start, LATEST),
        "after": (period.end, LATEST),
        "before": (EARLIEST, period.start),
        "prior to": (EARLIEST, period.start),
    }
    if lead_in and lead_in["bound"]:
        start, end = bounds.get(lead_in["bound"].lower(), (EARLIEST, period.end))
        return replace(period, start=start, end=end, yearless=False)
    return period


def _joined(first: Period, last: Period, begins: int) -> Period:
    """In "from March to May 2023", March takes its year from May."""
    start = first.start
    if first.yearless:
        start += relativedelta(year=last.start.year)
        start -= relativedelta(years=int(start > last.start))
    return Period(
        min(start, last.start),
        max(last.end, start + (first.end - first.start)),
        (begins, last.span[1]),
        first.yearless and last.yearless,
        first.relative and last.relative,
    )


def without(text: str, period: Period | None) -> str:
    """The text without the period's mention, and without a possessive attached to it ("today's")."""
    if period is None:
        return text
    after = re.sub(r"^['’]s\b", "", text[period.span[1] :])
    return f"{text[: period.span[0]]} {after}"
