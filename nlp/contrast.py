"""Tells when two texts speak of different things of one kind. An encoder finds them nearly the same."""

from collections import defaultdict
from itertools import pairwise

from nlp.relations import VAGUE, relation_word, same_relation, tokens_of
from nlp.terms import query_terms

_OWN = frozenset({"my", "our"})


def _terms(word: str) -> list[str]:
    return query_terms(same_relation(relation_word(word)) or word)


def _qualifiers(tokens: list[str]) -> dict[str, set[str]]:
    """For each term, the words that stand just before it."""
    found = defaultdict(set)
    for before, word in pairwise(tokens):
        if before in _OWN or _terms(before):
            for term in _terms(word):
                found[term].add(before)
    return found


def _tokens(text: str) -> list[str]:
    """With a possessive as one word, however it was typed."""
    return tokens_of(text.lower().replace("'s", "s").replace("’s", "s"))


def _relations(tokens: list[str]) -> set[str]:
    return {same_relation(word) for word in map(relation_word, tokens) if word and word not in VAGUE}


def names_another(question: str, told: str) -> bool:
    """As "home insurance" does beside "car insurance", "my birthday" beside "mum's birthday", or "dad" beside "mum"."""
    asked, said = _tokens(question), _tokens(told)
    wanted, named = _relations(asked), _relations(said)
    if wanted and named and wanted.isdisjoint(named):
        return True
    asked_terms, said_terms = ({term for word in each for term in _terms(word)} for each in (asked, said))
    ours, theirs = _qualifiers(asked), _qualifiers(said)
    for head in ours.keys() & theirs.keys():
        if any(word in _OWN or asked_terms.intersection(_terms(word)) for word in theirs[head]):
            continue
        if ours[head] <= _OWN:
            if all(word.endswith("s") for word in theirs[head]):
                return True
        elif not any(said_terms.intersection(_terms(word)) for word in ours[head]):
            return True
    return False
