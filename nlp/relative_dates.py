"""Spells out the relative dates in a message, counted from when it was said: "yesterday [9 March 2024]"."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from dateutil.relativedelta import relativedelta

from nlp.dates import mentions
from nlp.english import MONTHS, NUMBERS, WEEKDAYS

TOMORROW = "tom+or+ow?|tomor+w|tmrw?|tmw|tomoz|2mor+ow?"  # as people type it
_COUNTS = NUMBERS | {"a": 1}
# In lower case. Every relative date holds one of these, and most texts none.
_RELATIVE = re.compile(
    rf"today|tonight|yesterday|{TOMORROW}| ago\b|weekend|last |past |previous |next |since "
    r"|(?:day|week|month)s?['’]? time"
    rf"|this (?:morning|afternoon|evening|week|month|quarter|year|{'|'.join(name[:3] for name in MONTHS)})"
)
# Questions to memory are about the past, so `dates` does not parse these.
_AHEAD = re.compile(
    rf"\b(?:(?P<two>day after )?(?:{TOMORROW})|(?<!the )next (?P<unit>week|month|year)(?! of)"
    rf"|in (?P<count>\d{{1,2}}|{'|'.join(_COUNTS)}) (?P<later>day|week|month)s?['’]? time)\b",
    re.IGNORECASE | re.ASCII,
)
# "This Friday" may be the one before or the one after, and "on Fridays" is none.
_EITHER_WAY = re.compile(rf"(?:this|on) (?:{'|'.join(WEEKDAYS)}|weekend|spring|summer|autumn|fall|winter)", re.I)
_LOOKS_AHEAD = re.compile(r"\b(?:will|going to|gonna|plan\w*|\w+ing)\b|['’]ll\b", re.IGNORECASE)
_QUOTED = re.compile(
    r"""(?<!\w)"[^"\n]{1,100}"|“[^“”\n]{1,100}”|«[^«»\n]{1,100}»|`[^`\n]{1,300}`|\[\[[^\[\]\n]{1,100}\]\]"""
    r"""|(?<![\w'’])['‘]\w(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,100}['’](?!\w)|(?<![\w*])\*[A-Z][^*\n]{1,100}\*(?!\*)"""
)
_OPENS_SENTENCE = re.compile(r"(?:^|[.!?…:;\n(*•#>–—-]|\d\))[^\w,]*\Z")
_SMALL_WORD = r"(?:(?:and|of|in|the|at|a|to|with) )"
_GOES_ON_AS_A_TITLE = re.compile(rf"(?:['’]s)?(?:,? {_SMALL_WORD}*[A-Z][a-z]+){{2}}|,? by (?:the )?[A-Z][a-z]+")
_CALENDAR = frozenset(name.title() for name in (*MONTHS, *WEEKDAYS))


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


def _resolved(text: str, said: datetime) -> Iterator[tuple[int, int, str]]:
    for period in mentions(text, said):
        start, end = period.span
        words = text[start:end].lower()
        is_unsure = _EITHER_WAY.fullmatch(words) or (
            words.endswith(" the weekend") and _LOOKS_AHEAD.search(text, max(start - 60, 0), end + 40)
        )
        if period.relative and not is_unsure:
            about = "about " if "few" in words or "couple" in words else ""
            yield start, end, about + _written(period.start.date(), (period.end - timedelta(microseconds=1)).date())
    for found in _AHEAD.finditer(text):
        yield found.start(), found.end(), _written(*_ahead(found, said.date()))


def _is_a_name(text: str, start: int, end: int) -> bool:
    """Whether the words are part of a title or of an identifier: "Edge of Tomorrow", `today()`, today.md."""
    words, before, after = text[start:end], text[max(start - 40, 0) : start], text[end : end + 60]
    if re.match(r"[(_/=@]|\.[a-z]{2,4}\b(?! \w)|-\w", after) or before.endswith(("/", "$", "@", "=", "_", "\\")):
        return True
    again = re.escape(words)
    if re.match(rf"(?i),? and {again}\b", after) or re.search(rf"(?i)\b{again},? and $", before):
        return True
    first, *others = words.split()
    if any(word.istitle() and not any(name.startswith(word) for name in _CALENDAR) for word in others):
        return True
    if not first.istitle():
        return False
    title = _GOES_ON_AS_A_TITLE.match(after)
    return not _OPENS_SENTENCE.search(before) or bool(title and _CALENDAR.isdisjoint(title[0].split()))


def with_dates(text: str, said: datetime) -> str:
    """`said` is in the user's zone."""
    if not _RELATIVE.search(text.lower()) or not 100 < said.year < 9900:
        return text
    quoted = [found.span() for found in _QUOTED.finditer(text)]
    plain = [
        (end, written)
        for start, end, written in _resolved(text, said)
        if not (any(first < start < last for first, last in quoted) or _is_a_name(text, start, end))
    ]
    for end, written in sorted(plain, reverse=True):
        end += 2 * text.startswith(("'s", "’s"), end)
        text = f"{text[:end]} [{written}]{text[end:]}"
    return text
