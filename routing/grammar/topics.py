"""Checks that the words in a topic's position really are a topic.

A memory must contain every word of a topic to count, so one stray word would turn a true "yes" into a "no".
"""

import re

from nlp.english import MONTHS, STOP_WORDS, WEEKDAYS
from routing.grammar.words import STORED_NOUNS, pattern

_MAX_WORDS = 4  # not counting joining words
_QUOTED = pattern(r"\"(?P<double>[^\"]+)\"|'(?P<single>[^']+)'")
_PADDING = pattern(r"^(?:(?:the (?:topic|subject) of|anything about|both) )+| (?:info|information|details)$")
_JOINING_WORDS = frozenset("my our the a an of and or in on at to for with".split())
# Each starts a clause, a comparison or a time, none of which a topic can express.
_NON_TOPIC_WORDS = (STOP_WORDS - _JOINING_WORDS) | frozenset(
    """
    , u i'm i've it's isn't don't didn't aren't may since without except excluding besides per versus vs compared
    like called named titled every anything something everything things stuff much many ever never today yesterday
    tomorrow tonight last next ago recently lately earlier week weekend month year workspace workspaces
    """.split()
)
_ELSEWHERE = pattern(rf" (?:in|on|at) (?:my|our) |\b(?:in|on) (?:the )?(?:{STORED_NOUNS})$|[?!;:]|\w{{3}}\. ")
_DATE = pattern(rf"\b(?:{'|'.join([*MONTHS, *WEEKDAYS])}|\d\d?(?:st|nd|rd|th)|\d+/\d+)\b")
_NAME = re.compile(r"\b(?:IT|US|WHO|Will|May|Don|[A-HJ-Z])\b")
# Before "notes", these are adjectives or make another kind of note, and are not a topic.
_NOT_A_SUBJECT = pattern(
    r"\w{2,}[^e]ed|latest|newest|oldest|best|\d+|zero|one|two|good|bad|happy|sad|fond|false|old|long|"
    r"short|big|small|recent|important|"
    r"first|unread|unique|duplicate|empty|blank|private|public|user|assistant|text|voice|bank|sticky|musical|"
    r"pound|dollar|euro|medical|surgical|\w+'s"
)


def read_topic(words: str, *, may_be_a_date: bool = True) -> str | None:
    if quoted := _QUOTED.fullmatch(words):
        return (quoted["double"] or quoted["single"]).strip() or None
    topic = _PADDING.sub("", words)
    # Capitals make a name of a common word: "IT", "the US", "Will".
    names = set() if topic.isupper() and " " in topic else {name.lower() for name in _NAME.findall(topic)}
    spoken = topic.lower().split()
    meant = [word for word in spoken if word not in _JOINING_WORDS]
    if not 0 < len(meant) <= _MAX_WORDS or spoken[-1] in _JOINING_WORDS or _ELSEWHERE.search(topic):
        return None
    if any(word.removesuffix("'s") in _NON_TOPIC_WORDS and word not in names for word in meant):
        return None
    return topic if may_be_a_date or not _DATE.search(topic) else None


def read_modifier(words: str) -> str | None:
    """The topic in "Python notes" and in "Python-related notes"."""
    topic = pattern(r"[- ]related$").sub("", words)
    if any(word in _JOINING_WORDS or _NOT_A_SUBJECT.fullmatch(word) for word in topic.lower().split()):
        return None
    return read_topic(topic, may_be_a_date=False)
