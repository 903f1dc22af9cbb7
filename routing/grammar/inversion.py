"""Tells a question from a statement by the order of its words, which a classifier reads poorly."""

from routing.grammar.clauses import has_question_mark, without_lead_in
from routing.grammar.words import pattern

_MAX_LENGTH = 150
# After "can", these show that "I" was left out. Any other word is the subject.
_NO_SUBJECT = (
    r"(?:be|have|do|not|of|finally|really|barely|only|now|also|still|just|never|always|already|probably|easily|"
    r"almost|speak|read|write|play|drive|swim|run|walk|ride|cook|eat|drink|make|get|go|come|work|see|hear|feel|take|"
    r"use|afford|manage|meet|start|finish|lift|bench|sleep|stay|pay|pick|bring|confirm|say|tell|fit|hold|touch|sing)\b"
)
_ONE_CLAUSE = r"(?:(?! (?:i|im|ive|but|so|because|cos)\b)[^,.;:!\n])+[.!]*"
_QUESTION = pattern(
    rf"(?:(?:can|could|should) (?!{_NO_SUBJECT}|(?:you|u)\b)|"
    rf"(?:is|are|does|has|will|would) (?=(?:the|my|our|his|her|their|he|she|we|they) ))\S+ {_ONE_CLAUSE}"
)
_WITHOUT_I = pattern(rf"(?:can|could|should) {_NO_SUBJECT}")


def is_yes_or_no_question(message: str) -> bool:
    return len(message) <= _MAX_LENGTH and bool(_QUESTION.fullmatch(without_lead_in(message.strip())))


def says_what_i_can(message: str) -> bool:
    """As "can do Fridays" does."""
    return bool(_WITHOUT_I.match(message)) and not has_question_mark(message)
