"""Turns the words for a time into a time of day. That is on the user's clock, in whatever zone they then are."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError

from nlp.english import NUMBERS

NO_TIME = "no time"  # in place of a time, to take one away
_HOURS = dict(list(NUMBERS.items())[1:13])
_DIGITS = rf"(?P<hour>\d\d?|{'|'.join(_HOURS)})(?:[:.](?P<minute>\d\d)(?::\d\d)?)?"
_CLOCK = re.compile(
    rf"(?<![\w:.])(?:(?P<part>half|quarter) (?P<side>past |to )?)?{_DIGITS}"
    r"(?:(?: ?[-–] ?| to )(?P<end>\d\d?)(?:[:.]\d\d)?)? ?(?:(?P<half>[ap])\.?m\b|o['’]?clock|ish\b|(?![\w:]))"
)
_LATER = re.compile(r"\bin (?P<count>\d{1,3}|half an|an?|two|ten) (?P<unit>min|h)")
_NAMED = {
    "noon": time(12),
    "midday": time(12),
    "midnight": time(23, 59),  # people mean the end of the day
    "first thing": time(8),
    "before breakfast": time(7),
    "after breakfast": time(9),
    "before lunch": time(11, 30),
    "lunchtime": time(12),
    "after lunch": time(13, 30),
    "before dinner": time(18),
    "after dinner": time(20),
    "before work": time(8),
    "after work": time(18),
    "before school": time(8),
    "after school": time(16),
    "morning": time(9),
    "afternoon": time(14),
    "evening": time(18),
    "night": time(20),
}
_EARLY = re.compile(r"\b(?:morning|breakfast|wake|get up|first thing)\b")
_LATE = re.compile(r"\b(?:afternoon|evening|night|tonight|tonite|dinner|supper|bed)\b")
_NEAR = 3  # hours
# People write EST in summer too, so a name stands for the place's clock.
_PLACES = {
    "UTC": "utc gmt",
    "Europe/London": "bst",
    "Europe/Paris": "cet cest",
    "Europe/Athens": "eet eest",
    "America/New_York": "est edt et",
    "America/Chicago": "cst cdt",
    "America/Denver": "mst mdt",
    "America/Los_Angeles": "pst pdt pt",
    "Asia/Kolkata": "ist",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Asia/Tokyo": "jst",
    "Australia/Sydney": "aest aedt",
    "Pacific/Auckland": "nzst nzdt",
}
_ZONES = {name: place for place, names in _PLACES.items() for name in names.split()}
ZONE = rf"(?:(?:utc|gmt)[+-](?:1[0-4]|0?\d)(?::[0-5]\d)?|{'|'.join(_ZONES)})"  # for use inside a larger pattern
_ZONE = re.compile(rf" ({ZONE})\b", re.IGNORECASE)
AMOUNT = rf"(?P<count>\d{{1,3}}|half an|an?|{'|'.join(NUMBERS)}) ?(?P<unit>min(?:ute)?|hour|hr|h|day|week)s?"
_SHIFT = re.compile(rf"{AMOUNT} (?P<way>later|earlier)")
_MINUTES = {"m": 1, "h": 60, "d": 24 * 60, "w": 7 * 24 * 60}


@dataclass(frozen=True)
class Clock:
    times: tuple[time, ...]  # two if the words do not say which half of the day, the likelier first
    is_vague: bool = False  # a part of the day
    is_digital: bool = False  # "10:30", which may well be by the 24-hour clock


def _exact(found: re.Match[str]) -> Clock | None:
    hour, minute = _HOURS.get(found["hour"]) or int(found["hour"]), int(found["minute"] or 0)
    if minute > 59 or hour > (12 if found["half"] else 23):
        return None
    hours = [hour]
    if found["half"]:
        crosses_noon = bool(found["end"]) and hour % 12 > int(found["end"]) % 12  # "11-1pm"
        hours = [hour % 12 + 12 * ((found["half"] == "p") != crosses_noon)]
    elif 1 <= hour <= 11 and not found["hour"].startswith("0"):
        hours = [hour, hour + 12] if hour > 6 else [hour + 12, hour]
    minute += {"half": 30, "quarter": 15}.get(found["part"], 0) * (-1 if found["side"] == "to " else 1)
    times = tuple(time((each + minute // 60) % 24, minute % 60) for each in hours)
    return Clock(times, is_digital=len(found["hour"]) == 2 and bool(found["minute"]))


def read_clock(words: str) -> Clock | None:
    """None for a time that is counted from now."""
    text = words.lower()
    if _LATER.search(text):
        return None
    if found := _CLOCK.search(text):
        return _exact(found)
    name = next((name for name in _NAMED if re.search(rf"\b{name}\b", text)), None)
    return Clock((_NAMED[name],), is_vague=name not in ("noon", "midday", "midnight")) if name else None


def _counted(words: str, now: datetime) -> datetime | None:
    if not (found := _LATER.search(words.lower())):
        return None
    count = int(found["count"]) if found["count"].isdigit() else NUMBERS.get(found["count"], 1)
    minutes = count * (1 if found["unit"] == "min" else 30 if found["count"] == "half an" else 60)
    # In UTC, since the clocks may change meanwhile. The seconds round it to the nearest minute.
    return (now.astimezone(UTC) + timedelta(minutes=minutes, seconds=30)).astimezone(now.tzinfo)


def read_shift(words: str) -> timedelta | None:
    """For "an hour later" or "2 days earlier"."""
    if not (found := _SHIFT.fullmatch(words.lower())):
        return None
    count = int(found["count"]) if found["count"].isdigit() else NUMBERS.get(found["count"], 1)
    length = timedelta(minutes=count * _MINUTES[found["unit"][0]]) / (2 if found["count"] == "half an" else 1)
    return length if found["way"] == "later" else -length


def _zone(name: str) -> tzinfo:
    if name in _ZONES:
        return ZoneInfo(_ZONES[name])
    hours, _, minutes = name[4:].partition(":")
    return timezone(timedelta(hours=int(hours), minutes=int(minutes or 0)) * (-1 if name[3] == "-" else 1))


def is_a_time(words: str) -> bool:
    return bool(_LATER.search(words.lower()) or read_clock(words))


def _likeliest(clock: Clock, hints: list[str], old: time | None, passed: time | None) -> time:
    for hint in hints:
        if bool(is_early := _EARLY.search(hint.lower())) != bool(_LATE.search(hint.lower())):
            return min(clock.times) if is_early else max(clock.times)
    near = [each for each in clock.times if old and abs(each.hour - old.hour) <= _NEAR]
    ahead = [each for each in clock.times if passed and each > passed and each >= clock.times[0]]
    return (near or ahead or clock.times)[0]


def require_moment(
    words: str, now: datetime, day: date | None, *, day_words: str = "", task: str = "", old: time | None = None
) -> tuple[date, time | None]:
    """The day and the time that the words mean. With no day, that is the next time the clock shows it.

    `now` is in the user's zone. `day_words`, the `task` and its `old` time tell whether "at 7" is in the evening.
    """
    today = now.date()
    if named := _ZONE.search(words):
        zone, words = _zone(named[1].lower()), _ZONE.sub("", words)
        day, at = require_moment(words, now.astimezone(zone), day, day_words=day_words, task=task)
        if at is None:
            return day, None
        here = datetime.combine(day, at, zone).astimezone(now.tzinfo)
        return here.date(), here.time()
    if later := _counted(words, now):
        return later.date(), time(later.hour, later.minute)
    if not (clock := read_clock(words)):
        raise ValidationError({"time": f"“{words[:60]}” is not a time. Use one such as 17:30, 5pm or in 20 minutes."})
    minute = time(now.hour, now.minute)
    must_be_ahead = day is None or (day == today and not clock.is_digital)
    at = _likeliest(clock, [f"{words} {day_words}", task], old, minute if must_be_ahead else None)
    if day is None:
        return today + timedelta(at < minute), at
    return day, None if clock.is_vague and day == today and at < minute else at


def parse_time(text: str) -> time:
    """For programs and forms: by the 24-hour clock, unless it says am or pm."""
    found = _CLOCK.fullmatch(text.strip().lower())
    if found and (found["minute"] or found["half"]) and not found["end"] and (clock := _exact(found)):
        return min(clock.times)
    raise ValidationError({"time": "Must be a time of day such as 17:30 or 5:30pm."})


def at_time(at: time | None) -> str:
    """To follow a task's text."""
    return "" if at is None else f" at {at:%H:%M}"
