"""Says which candidates match a message at all. The fitted models only rank them, and something always ranks first."""

import numpy as np
from numpy.typing import NDArray

from memories.models import Statement
from nlp.traits import Trait
from routing.context.candidates import Candidates
from routing.context.needs import Need
from routing.grammar.clauses import has_question_mark
from routing.grammar.searches import is_search

# In standard deviations.
_FAINT_MATCH, _WEAK_MATCH, FAIR_MATCH, _CLEAR_MATCH, GOOD_MATCH, _SAME_SUBJECT = 0.8, 1.5, 2.0, 2.6, 3.0, 7.0
_CLOSE_ANSWER, _CLOSE_TASK = 4.0, 6.0
_SOME_WORDS, _MOST_WORDS = 0.15, 0.7  # of a message's terms, weighted by rarity
_ANSWERABLE, _SURELY_GENERAL = 0.7, 0.9


def on_that_very_thing(candidates: Candidates) -> NDArray[np.bool_]:
    """Memories that tell of just what the message names, however general it sounds."""
    relevance = candidates.ranking.relevance
    closeness, coverage = np.maximum(relevance.closeness, relevance.statement_closeness), relevance.coverage()
    has_its_words = (coverage >= _MOST_WORDS) & (closeness >= FAIR_MATCH)
    if candidates.needs.probabilities[Need.GENERAL] >= _SURELY_GENERAL:  # then a shared subject is not enough
        return has_its_words & (relevance.tells > 0)
    return (has_its_words | ((closeness >= _SAME_SUBJECT) & (coverage > 0))) & (relevance.tells > 0)


def is_answered_by_memory(candidates: Candidates) -> bool:
    """Such as "What is the fence made of?", or just "fence". Neither tells anything new."""
    rows, text = on_that_very_thing(candidates), candidates.question.text
    is_only_its_words = is_search(text) and (candidates.ranking.relevance.coverage()[rows] > 0.99).any()
    return bool(rows.any() and (has_question_mark(text) or is_only_its_words))


def was_answered_before(candidates: Candidates) -> bool:
    """Search is sure of an answer to a question or to keywords, and it has some of their words."""
    text, relevance = candidates.question.text, candidates.ranking.relevance
    is_sure = candidates.result.confidence.answerable >= _ANSWERABLE and relevance.coverage().max() >= _MOST_WORDS
    return is_sure and (is_search(text) or has_question_mark(text) or candidates.question.asks_assistant)


def may_answer(candidates: Candidates) -> NDArray[np.bool_]:
    """For a question: anything near, with the messages around it."""
    relevance = candidates.ranking.relevance
    closeness = np.maximum(relevance.closeness, candidates.closeness)
    is_near = (closeness >= _WEAK_MATCH) | (relevance.coverage() > 0) | (relevance.in_period > 0)
    is_beside = sum(relevance.beside(is_near.astype(float), step, 0) for step in (-2, -1, 1, 2)) > 0
    return is_near | is_beside | (relevance.is_talk > 0)


def may_bear(candidates: Candidates, need: Need) -> NDArray[np.bool_]:
    """For a message that asks for no memory: none, unless one is really close."""
    relevance = candidates.ranking.relevance
    closeness = relevance.statement_closeness * (1 - relevance.is_assistant / 2)
    kinds = [each.kind if each else "" for each in candidates.best_statements]
    is_lasting = np.isin(kinds, [Statement.Kind.PREFERENCE, Statement.Kind.ATTRIBUTE])
    is_close = (closeness >= np.where(is_lasting, _FAINT_MATCH, FAIR_MATCH)) & (closeness.max() >= _CLEAR_MATCH)
    is_apt_taste = (closeness >= _WEAK_MATCH) & (candidates.closeness >= GOOD_MATCH) & (need == Need.ADVICE)
    return is_close | is_apt_taste | ((relevance.coverage() > 0.3) & (closeness >= _WEAK_MATCH))


def bears_on_a_task(candidates: Candidates, *, is_asked: bool) -> NDArray[np.bool_]:
    """In one project everything is somewhat alike, so a match must share a word too, or be very close."""
    relevance = candidates.ranking.relevance
    closeness, coverage = np.maximum(relevance.closeness, relevance.statement_closeness), relevance.coverage()
    with_a_word, alone = (FAIR_MATCH, _CLOSE_ANSWER) if is_asked else (GOOD_MATCH, _CLOSE_TASK)
    needed = np.select([coverage >= _SOME_WORDS, coverage > 0], [FAIR_MATCH, with_a_word], alone)
    is_a_rule = relevance.has(Trait.INSTRUCTION) * (1 - relevance.is_assistant) > 0  # "always use pnpm"
    return closeness >= np.where(is_a_rule, _FAINT_MATCH, needed)


def tells_of_its_subject(candidates: Candidates) -> NDArray[np.bool_]:
    """For a request: what the user told of the person or thing that it is about."""
    relevance = candidates.ranking.relevance
    closeness = np.maximum(relevance.statement_closeness, candidates.likeness) + relevance.statement_closeness
    return (closeness / 2 >= _WEAK_MATCH) & (relevance.tells > 0)


def is_on_the_subject(candidates: Candidates) -> bool:
    """A model is given weak matches too, since it knows that a trawler is a boat. But some match must be fair."""
    relevance = candidates.ranking.relevance
    closest = max(relevance.closeness.max(), relevance.statement_closeness.max())
    return closest >= FAIR_MATCH or any(hit.is_related for hit in candidates.result.hits)
