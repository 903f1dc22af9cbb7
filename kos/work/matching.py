"""Validates the user's text, and finds an item or a thread from a few of its words."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from django.core.exceptions import ValidationError
from rapidfuzz.distance import OSA

from core.cleaning import clean_text
from nlp.terms import fold, query_terms

_T = TypeVar("_T")
_GENERIC_TERMS = frozenset(query_terms("item task thread entry one thing todo reminder errand appointment appt"))
ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
POSITION = re.compile(
    rf"(?:the )?(?:(?P<word>{'|'.join(ORDINALS)}|last) (?:item|task|one)|(?:item|task|number) #?(?P<number>[1-9]\d?))",
    re.IGNORECASE | re.ASCII,
)


def clean_field(field: str, text: str, max_length: int, *, allow_blank: bool = False, one_line: bool = True) -> str:
    text = " ".join(clean_text(text).split()) if one_line else clean_text(text).replace("\r\n", "\n").strip()
    if not (text or allow_blank):
        raise ValidationError({field: "Must not be empty."})
    if len(text) > max_length:
        raise ValidationError({field: f"Must be at most {max_length:,} characters, not {len(text):,}."})
    return text


def key(text: str) -> str:
    """A normalized form for comparing texts: "The Dentist." and "dentist" have the same key."""
    return re.sub(r"^(?:the|my) ", "", " ".join(fold(text).split())).rstrip(".!") or text


def _is_fuzzy_match(wanted: str, term: str) -> bool:
    """Matches a prefix, or one typo. Numbers must match exactly."""
    if not wanted.isalpha() or len(wanted) < 4:
        return wanted == term
    return term.startswith(wanted) or (len(wanted) > 4 and OSA.distance(wanted, term, score_cutoff=1) <= 1)


def best_matches(words: str, rows: Sequence[_T], text_of: Callable[[_T], str]) -> list[_T]:
    """The rows that pass the strictest test that any row passes. Several mean that the words are ambiguous."""
    if same := [row for row in rows if key(text_of(row)) == key(words)]:
        return same
    said = set(query_terms(words))
    wanted = said - _GENERIC_TERMS or said
    if not wanted:
        return []
    held = [(row, set(query_terms(text_of(row)))) for row in rows]
    tests: tuple[Callable[[set[str]], bool], ...] = (
        lambda terms: terms in (said, wanted),
        lambda terms: wanted <= terms,
        lambda terms: all(any(_is_fuzzy_match(word, term) for term in terms) for word in wanted),
        lambda terms: terms <= wanted and 2 * len(terms) >= len(wanted),
    )
    return next((found for test in tests if (found := [row for row, terms in held if test(terms)])), [])


def holding_all(words: str, rows: Sequence[_T], text_of: Callable[[_T], str]) -> list[_T]:
    """The best matches among the rows that account for every word. For words that may not be about a row at all."""
    wanted = set(query_terms(words)) - _GENERIC_TERMS
    held = [(row, query_terms(text_of(row))) for row in rows] if wanted else []
    whole = [row for row, terms in held if all(any(_is_fuzzy_match(word, term) for term in terms) for word in wanted)]
    return best_matches(words, whole, text_of)


def at_position(words: str, rows: Sequence[_T]) -> list[_T]:
    """The row that "the second item" or "task 2" means, if there is one."""
    if not (found := POSITION.fullmatch(words)):
        return []
    word = (found["word"] or "").lower()
    index = -1 if word == "last" else ORDINALS.index(word) if word else int(found["number"]) - 1
    return list(rows[index:][:1])


def named_in(message: str, rows: Sequence[_T], text_of: Callable[[_T], str]) -> _T | None:
    """The row whose whole name is in the message. The longest name wins, and a tie gives None."""
    said = set(query_terms(message[:5000]))
    sizes = [(len(terms), row) for row in rows if (terms := set(query_terms(text_of(row)))) and terms <= said]
    longest = [row for size, row in sizes if size == max(size for size, _ in sizes)]
    return longest[0] if len(longest) == 1 else None
