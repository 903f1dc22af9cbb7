"""Decides which of two versions a question asks for. A memory may hold other facts than the one that changed."""

import re
from collections.abc import Sequence
from itertools import product

from memories.changes.classifier import verdicts
from memories.changes.features import same_owner
from nlp.facts import Fact, read_facts, subjects_of
from nlp.facts.parser import Terms, terms_in
from nlp.facts.vocabulary import MANY_OBJECTS
from nlp.terms import words

_MAX_CHARS = 2000  # characters of a question, or of the rest of a memory
_PRESENT = re.compile(r"\b(?:now|still|current(?:ly)?|latest|these days|any ?more|nowadays)\b", re.IGNORECASE)
_WHEN = re.compile(r"\W*(?:when|what (?:time|day|date))\b", re.IGNORECASE)
_FIRST = re.compile(r"\b(?:original(?:ly)?|at first|initial(?:ly)?|to begin with)\b", re.IGNORECASE)
_BEFORE = re.compile(r"\b(?:before|prior to|until)\b(.*)", re.IGNORECASE)


def _terms(text: str) -> Terms:
    return terms_in(words(text[:_MAX_CHARS]))


def _match(question: Terms, text: Terms) -> float:
    return len(question & text) + len(subjects_of(question) & subjects_of(text)) / 2


def is_about_change(question: str, found: str, other: str) -> bool:
    """Whether the question is about what two versions have in common, rather than about the rest of the one found."""
    ours, theirs = read_facts(found), read_facts(other)
    changed = [fact for fact in ours if verdicts([fact], theirs) or verdicts(theirs, [fact])]
    if not changed:  # a person linked them, so only a plainly better match counts
        asked = _terms(question)
        return len(ours) < 2 or _match(asked, _terms(found)) < _match(asked, _terms(other)) + 2
    rest = found
    for fact in changed:
        rest = rest.replace(fact.text, " ")
    asked = _terms(question)
    about_it = _match(asked, frozenset().union(*(fact.mentioned for fact in changed)))
    return max(about_it, _match(asked, _terms(other))) >= _match(asked, _terms(rest))


def wants_the_newer(question: str, older: str, newer: str, asks_past: bool) -> bool:
    """False for "When did I move to Northby?" or just "Northby", which name the older version."""
    if (asks_past or len(question.split()) <= 2) and not asks_about_now(question):
        old_values = {term for fact in read_facts(older) for value in fact.values.values() for term in value}
        old_values.update(term for fact in read_facts(older) for value in fact.attributes.values() for term in value)
        current = {term for fact in read_facts(newer) for term in fact.terms}
        if not _terms(question).isdisjoint(old_values - current):
            return False
    return is_about_change(question, older, newer)


def may_answer_instead(question: str, older: str, newer: str) -> bool:
    """Whether a newer memory could be the answer, although it is not known to replace the older."""
    missed = (_terms(question) & _terms(older)) - _terms(newer)
    for old, new in product(read_facts(older), read_facts(newer)):
        is_over = bool(new.ended or new.denied or new.ended_attributes)
        is_aside = new.adds or new.is_long_ago or (new.is_passing and not new.changes)
        # "Kim's number" is not my number, and I am not Pablo.
        is_another = bool(old.subject & new.subject and new.subject - old.mentioned and not _same_attribute(old, new))
        is_another = is_another or (
            old.verb != "be" and bool(old.subject) and old.subject <= missed and not new.subject
        )
        gives_no_time = _WHEN.match(question) and not (is_over or new.values.keys() - {"name"})
        is_plain = not (new.is_cued or is_over or _same_attribute(old, new))
        is_one_more = is_plain and (missed or not MANY_OBJECTS.isdisjoint(old.terms & new.terms))
        if not (is_aside or is_another or gives_no_time or is_one_more):
            return True
    return False


def _same_attribute(old: Fact, new: Fact) -> bool:
    return same_owner(old, new) and not old.attributes.keys().isdisjoint(new.attributes)


def asks_about_now(question: str) -> bool:
    return bool(_PRESENT.search(question))


def wants_the_first(question: str) -> bool:
    return bool(_FIRST.search(question))


def named_as_later(question: str, versions: Sequence[str]) -> int | None:
    """For "Where did I live before Southby?", the index of the version that names Southby."""
    after = _BEFORE.search(question)
    named = _terms(after[1]) if after else frozenset()
    held = [len(named & frozenset().union(*(fact.terms for fact in read_facts(text)))) for text in versions[-20:]]
    return len(versions) - len(held) + held.index(max(held)) if max(held) > min(held) else None
