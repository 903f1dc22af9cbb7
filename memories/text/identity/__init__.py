"""Finds what people state about themselves that lasts: their name, health, family, work, home and preferences."""

import re
from enum import StrEnum

from memories.text.passages import sentences


class Kind(StrEnum):
    """In order of importance."""

    HEALTH = "health"
    NAME = "name"
    PREFERENCE = "preference"
    FAMILY = "family"
    WORK = "work"
    HOME = "home"


_STATED = {
    Kind.HEALTH: r"\bi(?:['’]?m| am) (?:allergic|diabetic|coeliac|vegan|vegetarian)",
    Kind.NAME: r"\bmy name is|\bcall me\b",
    Kind.PREFERENCE: r"^always |\bfrom now on|\bi prefer",
    Kind.FAMILY: r"\bmy (?:wife|husband|son|daughter|sister|brother|dog|cat)(?:['’]s name)? is",
    Kind.WORK: r"\bi (?:work (?:as|at|for)|study|teach)\b",
    Kind.HOME: r"\bi (?:live in|moved to|am from)\b",
}
_ASKED = {
    Kind.HEALTH: r"am i allergic|my allerg",
    Kind.NAME: r"my name|who am i",
    Kind.WORK: r"my (?:job|research)|do i (?:work|study|do for a living)",
    Kind.HOME: r"where do i live",
}


def identity_sentences(text: str) -> list[tuple[str, frozenset[Kind]]]:
    return [(sentence, kinds) for sentence in sentences(text[:20_000]) if (kinds := _kinds(_STATED, sentence))]


def kinds_asked(question: str) -> frozenset[Kind]:
    return _kinds(_ASKED, question)


def answers(question: str, sentence: str) -> bool:
    return bool(kinds_asked(question) & _kinds(_STATED, sentence))


def _kinds(patterns: dict[Kind, str], text: str) -> frozenset[Kind]:
    return frozenset(kind for kind, pattern in patterns.items() if re.search(pattern, text, re.IGNORECASE))
