"""How likely a later statement is to answer a question instead of the best hit: a logistic model, used in search.

Nothing is marked or hidden on its word, so it may act on much less than `judging` does. After adding a clue, run
`evaluate_changes --fit-search`.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from memories.changes import question_intent
from memories.changes.classifier import verdicts
from memories.changes.features import about_others, same_owner
from nlp.facts import Fact, patterns, read_facts, subjects_of
from nlp.facts.parser import Terms, terms_in
from nlp.facts.vocabulary import MANY_OBJECTS, PEOPLE, SINGLE
from nlp.identity.vocabulary import any_of
from nlp.terms import words

WEIGHTS = Path(__file__).with_name("overtaking.json")
LIKELY = 0.4
_MAX_LENGTH = 2000  # characters of a question
_YES_OR_NO = re.compile(r"\W*(?:do|does|am|is|are|have|has|can)\b", re.IGNORECASE)
_WHEN = re.compile(r"\W*(?:when|what (?:time|day|date))\b", re.IGNORECASE)

# Too loose to supersede by, but here they only have to tip a balance.
_TURNS = any_of(r"""
    since no_more any_?more at_last finally first_(?:day|week|month|time|session|shift) last_(?:day|payment|shift)
    (?:am|is|are|so|all)_(?:over|out|off|back|done|gone) back_(?:home|to|on|at) without bye goodbye died in_place_of
    from_(?:this|next|here|today|tomorrow) after_(?:the|that|years|\w+_years) effective came_(?:through|off)
    (?:packed|cashed|handed|traded|settled|stood|ripped|taken|took|gave|given|paid)(?:_\w+){0,3}?_(?:in|out|off|up|down)
    went_(?:with|for|live) the_old my_old had_to passed approved arrived cancel\w* chang\w+ switch\w* swap\w*
    re(?:new|cover|tir|sign|gister|build|org|schedul)\w* divorce\w* new now these_days
""")


@dataclass(frozen=True)
class Contest:
    """The best hit and a later one. Closeness and likeness are cosines, as z-scores."""

    question: str
    older: str
    newer: str
    behind: float  # in the ranker's log-odds
    older_closeness: float  # to the question
    newer_closeness: float
    likeness: float  # to each other
    covered: float  # the share of the question's IDF that the newer holds
    missed: float  # and that only the older holds
    echoed: int  # how many terms they share that the question lacks

    @property
    def nearness(self) -> float:
        """A rough order, to choose which few are read."""
        return self.newer_closeness + self.likeness / 2 - self.behind / 10 + 2 * min(self.echoed, 2) + 2 * self.covered


@cache
def served_weights() -> dict[str, float]:
    return json.loads(WEIGHTS.read_text())


def _terms(text: str) -> Terms:
    return terms_in(words(text[:_MAX_LENGTH]))


def _says(shape: str, text: str) -> bool:
    return bool(patterns.compiled(shape).search(text))


def _values(facts: Sequence[Fact], *kinds: str) -> Terms:
    return frozenset(
        term for fact in facts for kind, terms in fact.values.items() if kind in kinds or not kinds for term in terms
    )


def clues(contest: Contest, ours: Sequence[Fact] | None = None) -> dict[str, float]:
    """`ours` are the facts of the older, if they are already read."""
    question, older, newer = (_terms(text) for text in (contest.question, contest.older, contest.newer))
    ours, theirs = read_facts(contest.older) if ours is None else ours, read_facts(contest.newer)
    both = [(old, new) for old in ours for new in theirs]
    line = " ".join(words(contest.newer))
    missed = (question & older) - newer
    judged = verdicts(ours, theirs, least=0)
    changes = any(new.changes for new in theirs)
    ends = any(new.ended or new.ended_attributes for new in theirs)
    cued = any(new.is_cued for new in theirs)
    has_turn, is_unasserted = cued or _says(_TURNS, line), _says(patterns.UNASSERTED, line)
    is_yes_or_no = bool(_YES_OR_NO.match(contest.question))
    old_kinds, new_kinds = ({kind for fact in facts for kind in fact.values} for facts in (ours, theirs))
    old_subjects = frozenset().union(*(old.subject for old in ours))
    over = frozenset().union(*(new.ended | new.denied for new in theirs))
    found = {
        "bias": True,
        "behind": min(contest.behind, 15) / 4,
        "closeness": min(contest.newer_closeness, 8) / 2,
        "closeness_lost": (contest.older_closeness - contest.newer_closeness) / 2,
        "likeness": min(contest.likeness, 10) / 2,
        "unlike": max(5 - contest.likeness, 0) / 2,
        "far": max(2.5 - contest.newer_closeness, 0),
        "covered": contest.covered,
        "missed": contest.missed,
        "misses_any": bool(missed),
        "misses_name": bool(missed & _values(ours)),
        "misses_person": bool(missed & PEOPLE),
        "misses_subject": bool(missed & old_subjects),
        "misses_half": bool(missed and question & older & newer),
        "misses_plainly": bool(missed) and not cued,
        "misses_yes_or_no": bool(missed) and is_yes_or_no,
        "yes_or_no": is_yes_or_no,
        "echoes_answer": bool((older & newer) - question),
        "echoes_value": bool(_values(ours) & newer - question),
        "keeps_all": older - question <= newer and not (over or changes),
        "echoed": min(contest.echoed, 2),
        "echoes": bool(older & newer),
        "adrift": not (older & newer or question & newer or subjects_of(question | older) & subjects_of(newer)),
        "only_speaker": not old_subjects and any(not new.subject for new in theirs),
        "older_closeness": min(contest.older_closeness, 4) / 2,
        "akin": bool(subjects_of(question | older) & subjects_of(newer)),
        "same_kind": bool(subjects_of(older - newer) & subjects_of(newer - older)),
        "judged": judged[0].chance if judged else 0,
        "has_ground": bool(judged),
        "states_nothing": not theirs,
        "older_states_nothing": not ours,
        "older_is_episode": bool(ours) and not any(old.is_standing for old in ours),
        "older_is_cued": any(old.is_cued for old in ours),
        "older_is_long": math.log(1 + len(older) / 4),
        "newer_is_long": math.log(1 + len(newer) / 4),
        "changes": changes,
        "ends": ends,
        "ends_it": bool(over & (older | question)),
        "ends_else": bool(over) and over.isdisjoint(older | question),
        "hints": any(new.hints for new in theirs),
        "cued": cued,
        "turn_word": has_turn,
        "past": any(new.is_past for new in theirs),
        "adds": any(new.adds for new in theirs),
        "passing": any(new.is_passing for new in theirs),
        "today": any(new.is_of_today for new in theirs),
        "long_ago": any(new.is_long_ago for new in theirs),
        "unasserted": is_unasserted,
        "only_supposes": is_unasserted and not cued,
        "aside_word": _says(patterns.PASSING, line) or _says(patterns.LONG_AGO, line),
        "turns_on_it": has_turn and bool((older & newer) - question),
        "turns_elsewhere": has_turn and bool(missed) and not (older & newer) - question,
        "asks": "?" in contest.newer,
        "about_others": bool(both) and all(about_others(*each) for each in both),
        "other_person": bool(newer & PEOPLE - older - question),
        "same_owner": any(same_owner(*each) for each in both),
        "other_subject": bool(theirs) and all(new.subject - older - question for new in theirs),
        "sibling_subject": any(old.subject & new.subject and new.subject - older - question for old, new in both),
        "same_attribute": any(old.attributes.keys() & {*new.attributes, *new.ended_attributes} for old, new in both),
        "has_attribute": any(old.attributes for old in ours),
        "same_verb": any(old.verb == new.verb != "be" for old, new in both),
        "single": bool(SINGLE & (question | older)),
        "many": bool(MANY_OBJECTS & older & newer) and not cued,
        "other_amount": bool(old_kinds & new_kinds - {"name"}) and bool(_values(theirs) - older),
        "other_name": bool(_values(ours, "name") - newer and _values(theirs, "name") - older),
        "no_amount": bool(old_kinds - {"name"}) and not (new_kinds - {"name"} or over),
        "no_name": bool(_values(ours, "name") - question) and "name" not in new_kinds and not over,
        "no_time": bool(_WHEN.match(contest.question)) and not (over or new_kinds - {"name"}),
        "asks_now": question_intent.asks_about_now(contest.question),
    }
    return {name: float(value) for name, value in found.items()}


def _quotes_the_older(contest: Contest) -> bool:
    """Whoever types out all of a memory is looking for that one, unless they ask whether it holds."""
    return not _YES_OR_NO.match(contest.question) and _terms(contest.older) <= _terms(contest.question)


def winner(contests: Mapping[int, Contest], weights: Mapping[str, float] | None = None) -> int | None:
    """The key of the later statement that should go first, if any should. All are against the same older one."""
    first = next(iter(contests.values()), None)
    if first is None or _quotes_the_older(first):
        return None
    weights = weights or served_weights()
    ours = read_facts(first.older)
    odds = {
        key: sum(weights.get(name, 0) * value for name, value in clues(contest, ours).items())
        for key, contest in contests.items()
    }
    key = max(odds, key=odds.__getitem__)
    best, is_likely = contests[key], odds[key] >= math.log(LIKELY / (1 - LIKELY))
    return key if is_likely and question_intent.wants_the_newer(best.question, best.older, best.newer, False) else None
