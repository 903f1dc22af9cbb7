"""Flags for how a memory is worded, stored with it for the ranker."""

import re
from enum import IntFlag, auto

from nlp.english import MONTHS, NUMBERS, WEEKDAYS


class Trait(IntFlag):
    """The values are stored. Older rows may also have bits 5 and 9 set, so those cannot be given a new meaning."""

    ASKS = auto()
    ENDS_ASKING = auto()
    TIME_WORDS = auto()
    NUMBERS = auto()
    FIRST_PERSON = auto()
    NAMES = 1 << 6
    PAST = auto()
    PREFERENCE = auto()
    INSTRUCTION = 1 << 10  # a standing one: "Always give me metric units."
    CHOICE = auto()  # one thing is preferred to another
    RESOLVE = auto()  # "I'll try that", which mostly echoes advice


_MAX_INSTRUCTION_CHARS = 500  # characters; a longer text is mostly about something else
_CALENDAR = "|".join(name for name in (*MONTHS, *WEEKDAYS) if name != "may")
_PATTERNS = {
    Trait.ASKS: re.compile(r"[?？؟]"),
    Trait.ENDS_ASKING: re.compile(r"[?？؟]\W{0,5}$"),
    Trait.TIME_WORDS: re.compile(
        rf"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|weekend|(?:19|20)\d\d|may \d|{_CALENDAR}"
        r"|(?:last|next|this|past) (?:night|week|month|year|spring|summer|autumn|fall|winter|mon|tue|wed|thu|fri|sat)"
        r"|(?:days|weeks|months|years))\b",
        re.IGNORECASE,
    ),
    Trait.NUMBERS: re.compile(rf"\d|\b(?:{'|'.join(word for word in NUMBERS if word != 'one')})\b", re.IGNORECASE),
    Trait.FIRST_PERSON: re.compile(r"\b(?:i|my|we|our)\b", re.IGNORECASE),
    Trait.NAMES: re.compile(r"[a-z] [\"“']?[A-Z][a-z]+ "),
    Trait.PREFERENCE: re.compile(
        r"\b(?:always|never|from now on|my favou?rite|i'd rather|i (?:\w+ )?(?:prefer|like|love|hate|dislike|enjoy))\b",
        re.IGNORECASE,
    ),
    Trait.INSTRUCTION: re.compile(
        rf"\A(?=.{{0,{_MAX_INSTRUCTION_CHARS}}}\Z)"
        r"(?:(?:.*?[.!?:;,\n] ?)?(?:(?:and|but|also|please|you should|you must) )*"
        r"(?:always|never(?! (?:mind|\w+ed|been|had|seen|heard|thought)\b)|don['’]t ever|do not ever) \w"
        r"|.*?\b(?:from now on|going forward|in future|(?:when(?:ever)?|if|(?:each|every|any) time) i ask)\b)",
        re.IGNORECASE | re.DOTALL,
    ),
    Trait.CHOICE: re.compile(r"\b(?:prefer|(?:['’]d|would) rather\b|rather than\b)", re.IGNORECASE),
    Trait.RESOLVE: re.compile(r"\bi(?:['’]ll| will)\b", re.IGNORECASE),
    Trait.PAST: re.compile(
        r"\b(?:i|we)(?:'ve)? (?:just |recently |finally |also )?"
        r"(?:\w{2,20}ed|went|got|had|took|made|met|saw|bought|found|won|lost|began|did|was|were)\b",
        re.IGNORECASE,
    ),
}


def traits_of(text: str) -> int:
    return sum(trait for trait, pattern in _PATTERNS.items() if pattern.search(text))
