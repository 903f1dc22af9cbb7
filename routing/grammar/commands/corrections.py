"""Reads a new day or time for the item that was just planned: "actually make that 3", "no, Sunday"."""

import re
from datetime import date

from kos.work.times import read_when
from routing.grammar.commands import without_courtesies
from routing.grammar.commands.plans import MOVE, WHEN
from routing.grammar.words import pattern

_MAX_LENGTH = 100
_HOUR = r"(?P<hour>[01]?\d|2[0-3])(?P<minutes>[:.][0-5]\d)?"
_CUE = (
    r"(?:actually|sorry|oops|whoops|no+|nope|wait|hang on|oh|ah|um|hm+|my bad|my mistake|scratch that|correction|"
    rf"i meant?|i said|(?:better |let['’]?s )?(?:make|do|say)(?: it| that)?|(?:{MOVE}|change|switch|put) (?:it|that)"
    r"(?: back| forward)?|(?:it|that)(?:['’]?s| is| was)|(?:(?:it|that) )?should (?:be|have been|say)|"
    rf"wrong (?:day|time)|not (?:{WHEN}|\d\d?))"
)
_CORRECTION = (
    rf"(?P<cue>(?:{_CUE}[ ,.!:-]+){{0,5}})(?:(?:to|for|until) )?(?:(?P<when>{WHEN})|(?:(?P<day>{WHEN}) )?{_HOUR})"
    rf"(?P<after>(?:,? (?:instead|actually|sorry|rather|i meant?|not (?:{WHEN}|\d\d?)))*)"
)


def _read(message: str) -> re.Match[str] | None:
    text = message.strip() if len(message) <= _MAX_LENGTH else ""
    for words in (text.rstrip(".!"), without_courtesies(text)):
        if (found := pattern(_CORRECTION).fullmatch(words)) and (found["cue"] or found["after"]):
            return found
    return None


def is_correction(message: str) -> bool:
    return _read(message) is not None


def read_new_time(message: str, today: date, *, is_timed: bool) -> str:
    """The day, the time or both. A bare number is an hour only if the item has a time: it may be a quantity."""
    if not (found := _read(message)):
        return ""
    when = found["when"] or ""
    if found["hour"] and (found["day"] or is_timed):
        when = f"{found['day'] or ''} at {found['hour']}{found['minutes'] or ''}".strip()
    elif is_timed and re.fullmatch(_HOUR, when):  # `WHEN` took it for a date
        when = f"at {when}"
    return when if read_when(when, today) else ""
