"""Reads a diary entry such as "gym mon 7am" as a plan item. A model, if there is one, judges these instead."""

import re
from datetime import datetime

from kos.tools.types import Call
from kos.work.clock import read_clock, require_moment
from kos.work.days import read_day
from kos.work.times import When, split_day, split_time
from kos.work.told import is_past
from nlp.english import STOP_WORDS, WEEKDAYS
from nlp.relative_dates import TOMORROW
from nlp.terms import words
from routing.grammar.commands import corrections, without_courtesies
from routing.grammar.commands.items import items_in
from routing.grammar.commands.plans import ADD, MOVE, REMIND, additions, asks_to_repeat
from routing.grammar.words import pattern

_MAX_LENGTH, _MAX_WORDS = 200, 6
_NEAR_DAY = rf"{'|'.join([*WEEKDAYS, *(name[:3] for name in WEEKDAYS)])}|tues|weds|thurs?|today|tonight|{TOMORROW}"
# Only straight after a day is "8.30" or "1230" a time.
_BARE_TIME = pattern(rf"\b({_NEAR_DAY}) (?:at )?([01]?\d|2[0-3])[.:]?([0-5][05])(?= |$)(?! ?[ap]\.?m\b)")
_REMINDS = pattern(rf"{REMIND},? ")
_IS_A_SENTENCE = pattern(
    r"[?:,;\n]|n['’]t\b|['’](?:ll|re|ve|d)\b|\b(?:i|im|we|you|he|she|they|it|its|there|that|this|me|us|is|are|am|be|"
    r"has|have|will|can|could|should|would|may|might|maybe|not|no|never|if|or|every|each|off|what|whats|when|where|who|"
    r"which|why|how|any|anything|free|busy|weather|forecast)\b|"
    rf"^(?:{MOVE}|{ADD}|cancel|delete|remove|forget|remember|change|set|show|list|search|do|does|and|but|until)\b"
)


def repeats(message: str) -> bool:
    return len(message) <= _MAX_LENGTH and asks_to_repeat(without_courtesies(message))


def read_entry(message: str, now: datetime) -> list[Call]:
    """It needs a day and a time of day that lie ahead, unless it begins "remind me"."""
    if len(message) > _MAX_LENGTH or "?" in message or corrections.is_correction(message):
        return []
    text, today = _BARE_TIME.sub(r"\1 at \2:\3", without_courtesies(message)), now.date()
    if order := _REMINDS.match(text):
        text = text[order.end() :]
    dated = split_day(text, today)
    timed = split_time(dated.rest)
    task = re.sub(r"(?i)^(?:to|about) ", "", timed.rest) if order else timed.rest
    if not dated.day or STOP_WORDS.issuperset(words(task)) or len(task.split()) > _MAX_WORDS:
        return []
    if _IS_A_SENTENCE.search(task) or is_past(task) or items_in(task, is_last=True) != [task]:
        return []
    if not order:
        if not (clock := read_clock(timed.time)) or clock.is_vague:
            return []
        day, at = require_moment(timed.time, now, read_day(dated.day, today), day_words=dated.day, task=task)
        if at is None or datetime.combine(day, at, now.tzinfo) < now:
            return []
    return additions([task], today, When(dated.day, timed.time or dated.time)) or []
