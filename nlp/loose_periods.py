"""Reads the period of a message that is known to ask about one, and so can take more words for dates than `dates` may.

It also narrows a day to a part of it. Search does not, since people tell of their evening the next morning.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta

from nlp.dates import find_period, midnight
from nlp.english import MONTHS, NUMBERS, WEEKDAYS

Bounds = tuple[datetime, datetime]  # the end is exclusive

# Hours after midnight. They overlap, since people disagree on where one ends.
_DAY_PARTS = {
    "morning": (0, 12.5),
    "lunchtime": (11, 15),
    "lunch": (11, 15),
    "noon": (11, 15),
    "afternoon": (12, 18.5),
    "evening": (17, 26),
    "tonight": (17, 29),
    "night": (17, 29),
}
_DAY_PART = re.compile(rf"(?<!good )\b({'|'.join(_DAY_PARTS)})(?:['’]?s)?\b")
_WEEKDAY = "|".join(WEEKDAYS)
_SHORT_FORMS = {
    **{short: day for day in WEEKDAYS for short in (day[:3], day[:4], day[:5], f"{day}s")},
    **dict.fromkeys(("yday", "yest", "yesturday", "yesteday", "yesterdays"), "yesterday"),
    **{"weds": "wednesday", "nite": "night", "eve": "evening", "arvo": "afternoon", "todays": "today"},
    **{"wk": "week", "wknd": "weekend", "fortnight": "14 days"},
}
# Tried in order, until the text names a period.
_REWORDINGS = [
    (re.compile(pattern), meant)
    for pattern, meant in (
        (r"\b(last|this) (week|month|year|weekend)s\b", r"\1 \2"),
        (rf"\b({_WEEKDAY}|weekend)\b", r"on \1"),
        (rf"(?<!^)\b({'|'.join(MONTHS)})\b(?! (?:i|we|have)\b)(?:['’]s)?", r"in \1"),
        (r"\b(?:my|the|our) (week|month|year|spring|summer|autumn|fall|winter)\b(?! of)", r"this \1"),
        (r"\b(?:last|past) (?:few|couple of|couple) (days|weeks|months)\b", r"past 3 \1"),
        (r"\b(?:recently|lately|the other day)\b", "in the past 14 days"),
        (rf"\b(?:earlier|my day|{'|'.join(_DAY_PARTS)})\b", "today"),
    )
]
_HOURS_AGO = re.compile(rf"\b(\d\d?|an|few|couple(?: of)?|{'|'.join(NUMBERS)}) (?:hours?|hrs?) ago\b")
_DAY_OF_MONTH = re.compile(r"\b(?:(since)|on) the ([0-3]?\d)(?:st|nd|rd|th)\b")
_CHAT = r"(?:chat|convo|conversation|session|talk|discussion)"
_LAST_CHAT = re.compile(
    rf"\b(?:last|previous|prev|latest|most recent) (?:(?P<count>\d|two|three|four|five|few) {_CHAT}s|{_CHAT}\b)"
    rf"|\b{_CHAT} before this|\blast time\b(?! i\b)|\b(?:leave|left) off\b|\blast thing (?:we|i)\b"
    r"|\bwe last (?:talk|spoke|speak|chat|discuss)|\b(?:talk|talking|talked|discuss|discussed)(?: about)? last\W*$"
)


def latest_chats(text: str) -> int:
    """How many of the latest conversations the text asks about, as in "our last chat". Mostly 0."""
    if not (found := _LAST_CHAT.search(text.lower())):
        return 0
    count = found["count"] or "1"
    return int(count) if count.isdigit() else NUMBERS.get(count, 3)


def _without_a_date(text: str, now: datetime) -> list[Bounds]:
    if found := _HOURS_AGO.search(text):
        hours = int(found[1]) if found[1].isdigit() else (NUMBERS | {"an": 1}).get(found[1], 3)
        return [(now - timedelta(hours=1.5 * hours + 0.5), now - timedelta(hours=hours / 2 - 0.5))]
    if found := _DAY_OF_MONTH.search(text):
        for back in range(3):
            with suppress(ValueError):  # that month has no such day
                day = (now.date() - relativedelta(months=back)).replace(day=int(found[2]))
                if day <= now.date():
                    start = midnight(day, now.tzinfo)
                    return [(start, now if found[1] else start + timedelta(days=1))]
    return []


def read_bounds(text: str, now: datetime) -> list[Bounds]:
    """What the period may be, likeliest first: "in May" is the latest May, or else an earlier one."""
    text = re.sub(r"[a-z]+", lambda word: _SHORT_FORMS.get(word[0], word[0]), text.lower())
    period = find_period(text, now)
    if period is None and (bounds := _without_a_date(text, now)):
        return bounds
    for pattern, meant in _REWORDINGS:
        period = period or find_period(pattern.sub(meant, text), now)
    if period is None:
        return []
    start, end = period.start, period.end
    is_a_day = end - start == timedelta(days=1)
    if is_a_day and start <= now < end and re.search(rf"(?<!this )\b{WEEKDAYS[now.weekday()]}\b(?!,? \w*\s?\d)", text):
        start, end = start - timedelta(days=7), end - timedelta(days=7)  # nobody calls today by its name
    if is_a_day and (part := _DAY_PART.search(text)):
        first, last = (start + timedelta(hours=hours) for hours in _DAY_PARTS[part[1]])
        back = timedelta(days=first > now)  # "this evening", asked after midnight
        return [(first - back, last - back), (start, end)]
    return [(start, end), *(period.years_earlier(years) for years in range(1, 6) if period.yearless)]
