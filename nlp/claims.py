"""Compares a claim with a stored sentence, and detects the negations and changed values that fuzzy matching misses.

"Sam has no pets" and "Sam has 2 pets" are each nearly the same string as "Sam has 3 pets", and the opposite in sense.
"""

import re
from dataclasses import dataclass
from typing import Self

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from nlp.english import MONTHS, NUMBERS, WEEKDAYS
from nlp.terms import query_terms, words

_NEGATIONS = frozenset(
    """
    no not never none nobody nothing neither nor without cannot cant dont doesnt didnt isnt wasnt arent werent hasnt
    havent wont stopped quit
    """.split()
)
_CLAUSE_END = re.compile(r"[;:()!?—]|[,.]\s|\b(?:but|although|though|however|because|whereas|while|and|so)\b", re.I)
_NOT_NEGATION = re.compile(
    r"\bnot (?:only|just)\b|\bno (?:doubt|wonder)\b|\bcan(?:'|’|no)?t wait\b|\bno\. ?(?=\d)", re.I
)
_NAMED_VALUES = frozenset([*MONTHS, *WEEKDAYS])
_BEFORE_A_MONTH = frozenset("in of since until by from last next early late".split())
_ENDS = frozenset(["from", "to", "until"])
_TYPO_RATIO = 84  # the rapidfuzz ratio above which two words count as one


@dataclass(frozen=True)
class Statement:
    affirmed: frozenset[str]
    denied: frozenset[str]
    values: frozenset[tuple[str, str]]  # each number, month or weekday, with what it belongs to

    @property
    def terms(self) -> frozenset[str]:
        return self.affirmed | self.denied

    @classmethod
    def read(cls, text: str) -> Self:
        affirmed, denied, values = set[str](), set[str](), set()
        for clause in _CLAUSE_END.split(re.sub(r"(?<=\d):(?=\d)", ".", _NOT_NEGATION.sub(" ", text))):
            tokens, is_denied = _tokens(clause), False
            for place, word in enumerate(tokens):
                if word in _NEGATIONS:
                    is_denied = True
                elif value := _value(tokens, place):
                    values.add((value, _owner(tokens, place)))
                    (denied if is_denied else affirmed).add(value)
                elif word not in ("longer", "anymore"):
                    (denied if is_denied else affirmed).update(query_terms(word))
            if is_denied and not denied:  # "... but Sam doesn't"
                denied, affirmed = set(query_terms(clause)), affirmed - set(query_terms(clause))
        return cls(frozenset(affirmed), frozenset(denied), frozenset(values))


@dataclass(frozen=True)
class Comparison:
    overlap: float  # the share of the claim that the sentence covers, from 0 to 1
    conflict: str | None  # "a negation" or "a different number or date"

    @property
    def consistency(self) -> float:
        return 0.1 * (1 - self.overlap) if self.conflict else self.overlap


def _tokens(clause: str) -> list[str]:
    """Its words, with "twenty-five" as one number and "unable" as two words."""
    tokens: list[str] = []
    for word in words(clause):
        if tokens and NUMBERS.get(tokens[-1], 0) >= 20 and 0 < NUMBERS.get(word, 0) < 10:
            tokens[-1] = str(NUMBERS[tokens[-1]] + NUMBERS[word])
        else:
            tokens += ["not", "able"] if word == "unable" else [word]
    return tokens


def _owner(tokens: list[str], place: int) -> str:
    """What a value belongs to: the cats in "two cats", Sam in "Sam is 30", the start in "from 10 to 20"."""
    end = [word for word in tokens[:place][-1:] if word in _ENDS]
    unit = query_terms(" ".join(tokens[place + 1 : place + 2]))
    return " ".join([*end, *unit] or query_terms(" ".join(tokens[:place]))[-1:])


def _value(tokens: list[str], place: int) -> str | None:
    word, before, after = tokens[place], "".join(tokens[:place][-1:]), "".join(tokens[place + 1 : place + 2])
    if word == "may" and not (before in _BEFORE_A_MONTH or before[:1].isdigit() or after[:1].isdigit()):
        return None
    if word in NUMBERS:
        return str(NUMBERS[word])
    if word[0].isdigit():
        return re.sub(r"(?<=\d)(?:st|nd|rd|th)$|,|\.0+$", "", word)
    return word if word in _NAMED_VALUES else None


def _counterpart(term: str, terms: frozenset[str]) -> str | None:
    if term in terms:
        return term
    if len(term) <= 4 or not term.isalpha():  # a code with one digit changed is another code
        return None
    alike = process.extract(term, sorted(terms), scorer=fuzz.ratio, score_cutoff=_TYPO_RATIO)
    # One typo, or two in a long word: Austria is not a misspelt Australia.
    return next((other for other, *_ in alike if OSA.distance(term, other) <= 1 + (len(term) > 10)), None)


def _values_differ(claim: Statement, stored: Statement) -> bool:
    claimed, known = ({value for value, _ in each.values} for each in (claim, stored))
    unmatched = (value.isalpha() == other.isalpha() for value in claimed - known for other in known - claimed)
    # "Two cats and three dogs" has the same numbers as "three cats and two dogs".
    swapped = (
        owner and owner == other_owner and value.isalpha() == other.isalpha()
        for value, owner in claim.values - stored.values
        for other, other_owner in stored.values - claim.values
    )
    return any(unmatched) or any(swapped)


def compare(claim: str, sentence: str, claimed: Statement | None = None) -> Comparison:
    """Pass `claimed` to avoid parsing the same claim again."""
    left, right = claimed or Statement.read(claim), Statement.read(sentence)
    values = {value for value, _ in left.values}
    subject = left.terms - values or left.terms
    if not subject:
        return Comparison(fuzz.ratio(claim.lower(), sentence.lower()) / 100, None)
    pairs = {term: other for term in left.terms if (other := _counterpart(term, right.terms))}
    # Squared, because the one word that differs is usually the point: the bike is green, not red.
    overlap = (len(subject & pairs.keys()) / len(subject)) ** 2
    only_denied = (left.denied - left.affirmed, right.denied - right.affirmed)
    flipped = any((term in only_denied[0]) != (other in only_denied[1]) for term, other in pairs.items())
    # "The bike is not red" and "the bike isn't red" deny the same thing, wherever the "not" stands.
    agreed = any(term in left.denied and other in right.denied for term, other in pairs.items())
    if overlap > 0.4 and flipped and not agreed:
        return Comparison(overlap, "a negation")
    if overlap > 0.4 and _values_differ(left, right):
        return Comparison(overlap, "a different number or date")
    return Comparison(overlap * (0.5 if values - pairs.keys() else 1), None)
