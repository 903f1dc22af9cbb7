"""Whether a prompt or a reply holds given words, a total, or a reference answer. No model takes part."""

import calendar
import re
from itertools import accumulate

from nlp.passages import sentences
from nlp.terms import query_terms, words

_INSERTED_DATE = re.compile(r" \[(?:about )?[\w ]{0,40}\d{4}\]")  # as in "yesterday [3 May 2024]"
_MONTH = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:]])
_DATE = re.compile(
    rf"\b(?:\d\d? to )?\d\d? (?:{_MONTH})\b(?: \d{{4}})?|\b(?:{_MONTH}) \d{{4}}|\d{{4}}-\d\d-\d\d|\d:\d\d"
)
_ID = re.compile(r"\bmem_\w+")
_NUMBER = re.compile(r"(?<![\d.])\d{1,15}(?:,\d{3}(?!\d))*(?:\.\d+)?")
_SUMS_UP = re.compile(r"\b(?:total\w*|sum|count|in all|altogether)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;:](?!\d)|\s-\s|[–—()]|(?=\b(?:and|but|so|because|though|although|also|plus|btw)\b)")
_JOINERS = frozenset("and but so because though although also plus btw".split())
_SHORTEST_PART = 3  # words; fewer turn up by chance
_DECLINES = re.compile(
    r"\b(?:nothing (?:on|about|in)|no (?:\w+ )?(?:record|information|memory|mention|details?)|unsure|not sure|never"
    r"|not (?:\w+ )?(?:know|have|recall|remember|see|find|say|said|told|tell|mention\w*|specif\w+|share\w*|provided))\b"
)
_ENOUGH_KEY_WORDS = 0.5


def _words(text: str) -> list[str]:
    return words(_INSERTED_DATE.sub("", " ".join(text.split())))


class Haystack:
    """Compares words in order. Case, spacing, punctuation and inserted dates make no difference."""

    def __init__(self, text: str) -> None:
        self._text, self._words = text, f" {' '.join(_words(text))} "

    def holds(self, text: str) -> bool:
        """All of it, though its sentences and clauses may be listed apart."""
        return all(map(self._holds_sentence, sentences(text)))

    def _has(self, run: list[str]) -> bool:
        return not run or f" {' '.join(run)} " in self._words

    def _holds_sentence(self, sentence: str) -> bool:
        if self._has(_words(sentence)):
            return True
        clauses = [*map(_words, _CLAUSE_END.split(sentence))]
        said = [word for clause in clauses for word in clause]
        reached = [0]  # the places up to which the sentence is held
        for end in accumulate(map(len, clauses)):
            parts = (said[start:end] for start in reached)
            parts = (part[1:] if part and part[0] in _JOINERS else part for part in parts)
            if any(len(part) >= _SHORTEST_PART and self._has(part) for part in parts):
                reached.append(end)
        return reached[-1] == len(said)

    def holds_total(self, total: float) -> bool:
        """On a line that calls it one, since a prompt is full of other numbers."""
        return any(has_number(line, total) for line in self._text.splitlines() if _SUMS_UP.search(line))


def numbers_in(text: str) -> list[float]:
    return [float(found.replace(",", "")) for found in _NUMBER.findall(_ID.sub("", text))]


def has_number(text: str, number: float) -> bool:
    """Other than in a date or a time."""
    return any(abs(found - number) < 0.005 for found in numbers_in(_DATE.sub("", text)))


def declines(reply: str) -> bool:
    """Whether it says that it does not know."""
    return bool(_DECLINES.search(" ".join(words(reply))))


def key_word_share(reply: str, answer: str, question: str) -> float:
    """The share of the answer's words and numbers that the reply has, without those that the question gives away."""
    numbers, asked = set(numbers_in(answer)), set(query_terms(question))
    terms = {term for term in query_terms(answer) if not term[0].isdigit()}
    if terms - asked or numbers:
        terms -= asked
    found = len(terms.intersection(query_terms(reply))) + len(numbers.intersection(numbers_in(reply)))
    return found / len(terms | numbers) if terms or numbers else float(Haystack(reply).holds(answer))


def gives_answer(reply: str, answer: str, question: str) -> bool:
    """It has half of the key words, and the answer's first number."""
    has_first_number = set(numbers_in(answer)[:1]).issubset(numbers_in(reply))
    return has_first_number and key_word_share(reply, answer, question) >= _ENOUGH_KEY_WORDS
