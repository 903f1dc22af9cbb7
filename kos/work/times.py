"""Finds the words for the day and for the time of day in a task. `days` and `clock` say what they mean."""

import re
from dataclasses import dataclass
from datetime import date

from kos.work.clock import ZONE, is_a_time
from kos.work.days import DAY_WORDS, read_day, two_readings
from nlp.english import NUMBERS, STOP_WORDS, WEEKDAYS

_HOUR = rf"(?:\d\d?(?:[:.]\d\d)?|{'|'.join(list(NUMBERS)[1:13])})"
_SUFFIX = r"(?: ?(?:[ap]m|[ap]\.m\.?|o['’]?clock))"
_AT = r"(?:(?:at|by|around|before|after|from)(?: about| around)? |@ ?)"
# For use inside a larger pattern.
TIME = (
    rf"(?:(?:{_AT}?(?:{_HOUR}(?:-| to ))?{_HOUR}(?:{_SUFFIX}(?:[- ]ish)?|[- ]?ish)|"
    rf"{_AT}?(?:\d\d?:\d\d|noon|midday|midnight|lunchtime)|"
    rf"(?:at |around |@ ?)(?:(?:half|quarter)(?: past| to)? )?{_HOUR})(?: {ZONE})?|"
    r"in the (?:morning|afternoon|evening)|at night|"
    r"first thing|(?:after|before) (?:breakfast|lunch|dinner|work|school)|"
    r"in (?:\d{1,3}|an?|half an|two|ten) (?:min(?:ute)?|hour|hr)s?)(?![\w:])"
)
_TIME = re.compile(rf"(?<![\w:.]){TIME}", re.IGNORECASE)
_TIMES = re.compile(rf"(?<![\w:.]){TIME}(?: {TIME})?", re.IGNORECASE)  # "at 7 in the evening"
_SAYS_MORE = re.compile(r"^(?:before|after|from) |\d(?:-| to )\d", re.IGNORECASE)  # than a time of day can hold
_ISO = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::\d\d)?Z?$")
_DAY = re.compile(rf"(?:(?:by|at|over|for|later|early|some ?time) )*{DAY_WORDS}", re.IGNORECASE)
_PART_OF_DAY = re.compile(r"(?<!last) (morning|afternoon|evening|night)$|\bto(night)$", re.IGNORECASE)
_MAX_DAY_WORDS = 7
_FRACTION = re.compile(r"1/[2-5]|2/3|3/4|[1357]/8|\d?[13579]/16|\d\d?/10|24/7")
# After one of these a day is part of the task: "book a table for Friday".
_BINDING = frozenset("about after before every for from my of our since the till to until".split())
_BINDS_A_TIME = _BINDING | frozenset("a an and between look looking this that".split())


@dataclass(frozen=True)
class When:
    day: str = ""  # words that `read_day` accepts
    time: str = ""  # words for `require_moment`
    rest: str = ""  # the other words


def _joined(*parts: str) -> str:
    return " ".join(" ".join(parts).split()).strip(" ,")


def find_time(text: str) -> str:
    return " ".join(found[0] for found in _TIME.finditer(text))


def without_time(text: str) -> str:
    return _joined(_TIME.sub(" ", text)) or text


def _says_when(before: list[str], phrase: str, after: list[str]) -> bool:
    """Not so in "cancel the 5pm class", "meet at 10 Downing Street" or "read John 3:16"."""
    last, following = before[-1].lower() if before else "", after[0].lower().strip(",") if after else ""
    if last in _BINDS_A_TIME or not is_a_time(phrase):
        return False
    if re.fullmatch(rf"{'|'.join(WEEKDAYS)}|tomorrow", last.rstrip(",")):
        return False  # "book a table for Friday at 7pm"
    if re.fullmatch(r"\d\d?:\d\d", phrase):
        return phrase[-1] in "05" and not (before[1:] and before[-1][0].isupper() and phrase[1] == ":")
    if re.search(r"(?i)[\d ][ap]\.?m|clock|noon|mid|:", phrase):
        return True
    return not following.strip(".!") or after[0].startswith(",") or following in STOP_WORDS - {"of"}


def split_time(text: str) -> When:
    """Takes out the last words that say at what time a task is due. "2-3pm" and "after lunch" stay in it too."""
    for found in reversed(list(_TIMES.finditer(text))):
        before, after = text[: found.start()], text[found.end() :]
        if (before + after).strip(" ,.!") and _says_when(before.split(), found[0], after.split()):
            rest = _joined(before.rstrip(" ,") + after if after[:1] in tuple(",.!") else f"{before} {after}")
            return When(time=found[0], rest=text if _SAYS_MORE.search(found[0]) else rest)
    return When(rest=text)


def _part_of(day: str) -> str:
    part = (found[1] or found[2]).lower() if (found := _PART_OF_DAY.search(day)) else ""
    return part and ("at night" if part == "night" else f"in the {part}")


def read_when(words: str, today: date) -> When | None:
    """For words that name nothing but a day, a time or both."""
    words = _ISO.sub(r"\1 \2", words[:101])
    time = find_time(words[:100])
    day = _joined(_TIME.sub(" ", words[:100]))
    if len(words) > 100 or (day and not (read_day(day, today) or two_readings(day))):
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
    if _FRACTION.fullmatch(opener) and not find_time(" ".join([*before, *after])):  # "buy a spanner 5/16"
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
            if not (_DAY.fullmatch(phrase) and ((day := read_day(phrase, today)) or two_readings(phrase))):
                continue
            if (day or today) >= today and (before or after) and _stands_apart(before, own, after, takes_for):
                rest = _joined(*before, *after)
                return When(re.sub(r"(?i)^(?:on|by|for) ", "", phrase), _part_of(phrase), rest)
            break  # a shorter phrase would cut this one in two
    return When(rest=text)
