"""Finds the day and the time of day in a task's words. A plan has days only, so a time stays in the item's text."""

import re
from dataclasses import dataclass
from datetime import date

from kos.work.days import DAY_WORDS, read_day
from nlp.english import NUMBERS, STOP_WORDS

_HOUR = rf"(?:\d\d?(?:[:.]\d\d)?|{'|'.join(list(NUMBERS)[1:13])})"
_SUFFIX = r"(?: ?(?:[ap]m|[ap]\.m\.?|o['’]?clock))"
_AT = r"(?:(?:at|by|around|before|after|from)(?: about| around)? |@ ?)"
# For use inside a larger pattern.
TIME = (
    rf"(?:{_AT}?(?:{_HOUR}(?:-| to ))?{_HOUR}{_SUFFIX}|{_AT}?(?:\d\d?:\d\d|noon|midday|midnight|lunchtime)|"
    rf"(?:at |around |@ ?)(?:(?:half|quarter)(?: past| to)? )?{_HOUR}|in the (?:morning|afternoon|evening)|at night|"
    r"first thing|(?:after|before) (?:breakfast|lunch|dinner|work|school)|"
    r"in (?:\d{1,3}|an?|half an|two|ten) (?:min(?:ute)?|hour|hr)s?)(?![\w:])"
)
_TIME = re.compile(rf"(?<![\w:.]){TIME}", re.IGNORECASE)
_DAY = re.compile(rf"(?:(?:by|at|over|for|later|early|some ?time) )*{DAY_WORDS}", re.IGNORECASE)
_PART_OF_DAY = re.compile(r"(?<!last) (morning|afternoon|evening)$", re.IGNORECASE)
_MAX_DAY_WORDS = 7
# After one of these a day is part of the task: "book a table for Friday".
_BINDING = frozenset("about after before every for from my of our since the till to until".split())


@dataclass(frozen=True)
class When:
    day: str = ""  # words that `read_day` accepts
    time: str = ""
    rest: str = ""  # the other words


def _joined(*parts: str) -> str:
    return " ".join(" ".join(parts).split()).strip(" ,")


def without_time(text: str) -> str:
    return _joined(_TIME.sub(" ", text)) or text


def with_time(text: str, time: str) -> str:
    """The new time replaces any that the text has."""
    if not time:
        return text
    return _joined(without_time(text), f"at {time}" if re.match(r"(?i)\d|noon|mid|lunch", time) else time)


def _part_of(day: str) -> str:
    return f"in the {found[1].lower()}" if (found := _PART_OF_DAY.search(day)) else ""


def read_when(words: str, today: date) -> When | None:
    """For words that name nothing but a day, a time or both."""
    time = " ".join(found[0] for found in _TIME.finditer(words[:100]))
    day = _joined(_TIME.sub(" ", words[:100]))
    if len(words) > 100 or (day and not read_day(day, today)):
        return None
    return When(day, time or _part_of(day))


def _stands_apart(before: list[str], words: list[str], after: list[str], takes_for: bool) -> bool:
    """Whether a day says when the task is due. In "cancel the Friday class" it says which task."""
    opener = words[0].lower()
    if (before and before[-1].lower() in _BINDING) or (opener == "for" and before and not takes_for):
        return False
    if opener == "the" and not words[1][0].isdigit() and len(words) == 2:  # "enjoy the sun", "plan the weekend"
        return False
    if words[-1].lower() in ("sun", "sat") and len(words) > 1 and words[-2].lower() == "the":
        return False
    if not after or words[-1].endswith(",") or _TIME.match(" ".join(after)):
        return True
    return after[0].lower() in STOP_WORDS - {"of"} or words[-1].lower() in ("today", "tonight", "tomorrow")


def split_day(text: str, today: date, *, takes_for: bool = False) -> When:
    """Takes out the words that say on which day a task is due: the last that do, and as many as possible."""
    words = text.split()
    for end in range(len(words), 0, -1):
        for start in range(max(end - _MAX_DAY_WORDS, 0), end):
            before, own, after = words[:start], words[start:end], words[end:]
            phrase = " ".join(own).rstrip(",")
            if not (_DAY.fullmatch(phrase) and (day := read_day(phrase, today))):
                continue
            if day >= today and (before or after) and _stands_apart(before, own, after, takes_for):
                rest = _joined(*before, *after)
                time = "" if _TIME.search(rest) else _part_of(phrase)
                return When(re.sub(r"(?i)^(?:on|by|for) ", "", phrase), time, rest)
            break  # a shorter phrase would cut this one in two
    return When(rest=text)
