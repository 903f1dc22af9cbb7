"""A fact may run over a full stop: "I have a daughter. Noor, she's six." Both sentences are needed."""

import re

from nlp.identity.clauses import asserted, plain
from nlp.identity.topics import Kind
from nlp.identity.vocabulary import any_of
from nlp.identity.word_classes import class_of

_LONGEST = 100
_WORD = re.compile(r"\w{1,30}")
_MOVES_ON = re.compile(
    r"\W*(?:(?:so|and|now|ok|okay|please|pls|kindly|just|also)\W+){0,3}(?:"
    + any_of("""
        what how why where which who when can could would should will is are does do(?!_not) any anyway write give
        tell suggest recommend explain help make show list find draft plan create describe send check teach compare
        generate provide summari[sz]e let need want looking hi hello hey thanks thank cheers nice good great sorry
        hope lol haha bye ok okay you your here i_(?:need|want|would_like|am_(?:looking|trying|wondering)|hope)
    """)
    + "|$)",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"(?:he|she|they|that is|both)\b", re.IGNORECASE)


def continues(sentence: str) -> bool:
    """Whether the sentence after a statement goes on with it, rather than turning to a request or to small talk."""
    said = plain(sentence)
    if len(said) > _LONGEST or "?" in said or "\ufffc" in said or asserted(said) != said:
        return False
    return not _MOVES_ON.match(said) and "PASSING" not in _classes(said)


def leads_to(sentence: str, statement: str, kinds: frozenset[Kind]) -> bool:
    """Whether the sentence before a statement names what that leaves out: "No sesame. I'm allergic." """
    if len(sentence) > _LONGEST:
        return False
    named, stated = _classes(sentence), _classes(statement)
    if Kind.HEALTH in kinds and "ALLERGY" in stated and " to " not in statement:
        return bool((named - stated) & {"FOOD", "MEDICINE"})
    return "KIN" in named and bool(_POINTS_BACK.match(plain(statement)))


def _classes(text: str) -> set[str]:
    return set(map(class_of, _WORD.findall(text.lower())))
