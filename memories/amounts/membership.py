"""How likely each amount is to be on the subject that a question asks about.

Words alone miss that a latte is coffee, and meaning alone takes lunch for coffee. So both count.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from accounts.access import Scope
from core.db import fetch
from inference.encoder import QueryVector
from memories.amounts.entries import Entry, subject_words
from memories.amounts.roles import Role
from nlp.english import IRREGULAR

_HABIT = 3  # amounts with one label, from which it is something that the user logs
# Log-odds, from a logistic fit to labelled sums. Closeness is in standard deviations.
_BIAS, _NAMED, _LOGGED, _ON_ANOTHER = -1.7, 3.2, 1.25, -1.4
_CLOSENESS, _MOST_CLOSENESS, _BEHIND_THE_CLOSEST = 0.5, 6, -0.66
_COSINES = """
    SELECT memory_id, max(-(vector <#> (SELECT %(vector)s::halfvec))) FROM memories_passage
    WHERE memory_id = ANY(%(ids)s::bigint[]) AND workspace_id = ANY(%(workspaces)s::bigint[]) AND encoder = %(encoder)s
    GROUP BY memory_id
"""


def labels(entries: Sequence[Entry]) -> dict[Entry, str]:
    """For each, the word beside it that most of them share, such as "coffee". Empty if it shares none."""
    beside = {each: subject_words(each.beside, each.amount.unit) for each in entries}
    nouns = [
        [(term, word) for term, word in own.items() if not word.endswith(("ed", "ing")) and word not in IRREGULAR]
        for own in beside.values()
    ]
    counts, spelling = Counter(term for own in nouns for term, _ in own), dict(pair for own in nouns for pair in own)
    best = (max((term for term, _ in reversed(own)), key=counts.__getitem__, default="") for own in nouns)
    return {each: spelling[term] if counts[term] > 1 else "" for each, term in zip(entries, best, strict=True)}


def _closeness(scope: Scope, vector: QueryVector, entries: Sequence[Entry]) -> dict[Entry, float]:
    """Of each one's whole message."""
    parameters = {"ids": [each.memory.pk for each in entries], "workspaces": scope.workspace_ids}
    rows = fetch(_COSINES, parameters | {"vector": vector.literal, "encoder": vector.encoder})
    found = {pk: (cosine - vector.background_mean) / vector.background_spread for pk, cosine in rows}
    return {each: found.get(each.memory.pk, 0.0) for each in entries}


def _on_another_subject(subject: Sequence[str], entries: Sequence[Entry]) -> set[Entry]:
    """Lunches, for someone who logs both lunch and coffee; and cat food, where dog food is asked about."""
    label = labels(entries)
    habits, unnamed = Counter(filter(None, label.values())), [e for e in entries if e.terms.isdisjoint(subject)]
    is_logged = len(entries) - len(unnamed) >= _HABIT
    found = {each for each in unnamed if is_logged and habits[label[each]] >= _HABIT}
    pairs = {each: set(pairwise(subject_words(each.text, ""))) for each in entries}
    for kind, noun in {*pairwise(subject)}.intersection(pair for own in pairs.values() for pair in own):
        found |= {each for each in entries if kind not in each.terms and any(b == noun for _, b in pairs[each])}
    return found


def probabilities(
    scope: Scope, vector: QueryVector, subject: Sequence[str], entries: Sequence[Entry]
) -> dict[Entry, float]:
    """`subject` are the subject's terms, and `vector` is of its words alone. The entries are oldest first."""
    if not (subject and entries):
        return dict.fromkeys(entries, 1.0)
    message, on_another = _closeness(scope, vector, entries), _on_another_subject(subject, entries)
    # The clause of a record, "Amount: £60", is as close to one subject as to another.
    clause = {each: each.match.closeness if each.match and not each.record else message[each] for each in entries}
    closest = max((own for each, own in clause.items() if each.role != Role.GOAL), default=0)
    found: dict[Entry, float] = {}
    for each in entries:
        said = each.terms.union(subject_words(each.memory.content[slice(*each.part)], ""))
        odds = _BIAS + (_ON_ANOTHER if each in on_another else _NAMED * (not said.isdisjoint(subject)))
        odds += _CLOSENESS * min(message[each], _MOST_CLOSENESS) + _BEHIND_THE_CLOSEST * (closest - clause[each])
        odds += _LOGGED * bool(each.match and each.match.topic == "logged")
        found[each] = found[each.goes_with] if each.goes_with in found else 0.5 + math.tanh(odds / 2) / 2
    return found
