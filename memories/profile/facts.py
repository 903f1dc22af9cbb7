"""The user's current facts, each with all the times that it was said and the statements that it replaced."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import Q

from accounts.access import Scope
from memories.profile.clauses import (
    NOTE_KEY,
    Clause,
    clause_of,
    newest_first,
    only_asks,
    own_statements,
    told_statements,
)
from memories.profile.selectors import profile_of
from memories.profile.succession import MAX_STEPS, heirs_of, rivals_of, with_links
from memories.statements.extraction import CORE, Kind
from memories.statements.selectors import visible_statements
from nlp.terms import query_terms, words

MAX_PER_TOPIC = 200  # the newest
MIN_WEIGHT = 0.7
_TOPICS = (*CORE, (Kind.PREFERENCE, "taste"), (Kind.ATTRIBUTE, "other"))
_MAX_EARLIER = 2000
_NEGATIONS = frozenset("not no never dont cant doesnt isnt".split())


@dataclass(frozen=True)
class Entry:
    """One thing that is known."""

    said: Sequence[Clause]  # newest first
    earlier: Sequence[Clause] = ()  # what it replaced, newest first
    is_in_doubt: bool = False  # something later may have replaced it, and awaits the user's review
    rival: Clause | None = None  # those later words, if they are the user's own

    @property
    def latest(self) -> Clause:
        return self.said[0]

    @property
    def since(self) -> datetime:
        return min(each.since for each in self.said)

    @property
    def is_said_once(self) -> bool:
        return len(self.said) == 1

    @property
    def is_outdated(self) -> bool:
        """Only a pinned memory is listed after it has been superseded."""
        return self.latest.memory.pinned and self.latest.is_whole and self.latest.memory.superseded_by_id is not None


def facts_of(scope: Scope) -> list[Clause]:
    """The lasting statements about the user and their family, and pinned memories whole. Newest first."""
    whole = [
        Clause(fact.memory, 0, len(fact.memory.content), fact.since, fact.kind, fact.topic, fact.subject)
        for fact in profile_of(scope, anchors_only=True)
        if fact.statement_id is None
    ]
    # Whatever can be in every prompt is listed, however doubtful.
    statements = own_statements(scope).filter(memory__pinned=False).exclude(memory__metadata__has_key=NOTE_KEY)
    topics = [
        Q(kind=kind, topic=topic, weight__gte=0 if (kind, topic) in CORE else MIN_WEIGHT) for kind, topic in _TOPICS
    ]
    parts = {
        each.pk: each for topic in topics for each in statements.filter(topic)[:MAX_PER_TOPIC] if not only_asks(each)
    }
    replaced = told_statements(scope).filter(reduce(or_, topics)).exclude(replaced_by=None)
    heirs = heirs_of(scope, with_links(replaced)[:_MAX_EARLIER])
    parts |= {pk: heir.statement for pk, heir in heirs.items() if not heir.statement.memory.pinned}
    return newest_first([*whole, *map(clause_of, parts.values())])


def without_repeats(clauses: Iterable[Clause]) -> list[Entry]:
    """For clauses that come newest first. One is a repeat if a newer one on its topic has all its words."""
    groups: list[list[Clause]] = []
    newer: dict[tuple[str, str, bool], list[tuple[set[str], list[Clause]]]] = defaultdict(list)
    for clause in clauses:
        terms = set(query_terms(clause.text[:2000]))
        alike = newer[clause.kind, clause.topic, _NEGATIONS.isdisjoint(words(clause.text[:2000]))]
        may_join = terms and not clause.memory.pinned
        if group := next((group for own, group in alike if terms <= own), None) if may_join else None:
            group.append(clause)
        else:
            groups.append([clause])
            alike.append((terms, groups[-1]))
    return [Entry(group) for group in groups]


def with_history(scope: Scope, entries: Sequence[Entry]) -> list[Entry]:
    """One query for each step back, whatever the number of entries."""
    earlier: list[list[Clause]] = [[] for _ in entries]
    front = [(at, clause) for at, entry in enumerate(entries) for clause in entry.said]
    seen = {(at, clause.id) for at, clause in front}
    replaced = visible_statements(scope).exclude(kind=Kind.SECRET).order_by("-held_at")
    for _ in range(MAX_STEPS):
        by_memory = defaultdict(list)
        for at, clause in front:
            by_memory[clause.memory.pk].append((at, clause))
        step, front = replaced.filter(replaced_by__in=list(by_memory)), []
        for statement in with_links(step)[:_MAX_EARLIER]:
            older, rivals = clause_of(statement), by_memory[statement.replaced_by_id or 0]
            successor = _successor(older, getattr(statement, "newer_start", None), [clause for _, clause in rivals])
            for at, clause in rivals:
                if successor and clause.id == successor.id and (at, older.id) not in seen:
                    seen.add((at, older.id))
                    earlier[at].append(older)
                    front.append((at, older))
    latest = visible_statements(scope).filter(memory__in=[entry.latest.memory.pk for entry in entries])
    doubted = list(with_links(latest).filter(Q(is_in_doubt=True)))
    found = {pk: clause_of(each) for pk, each in rivals_of(scope, doubted).items()}
    later = {(each.memory_id, each.start): found.get(each.pk) for each in doubted}
    places = [(entry.latest.memory.pk, entry.latest.start) for entry in entries]
    return [
        Entry(entry.said, newest_first(own), place in later, later.get(place))
        for entry, own, place in zip(entries, earlier, places, strict=True)
    ]


def _successor(older: Clause, newer_start: int | None, clauses: Sequence[Clause]) -> Clause | None:
    """Which of one memory's clauses replaced it. A link between whole memories, such as an edit's, does not say."""
    if older.text in clauses[0].memory.content:  # an edit left this part as it was
        return None
    if newer_start is not None:
        return next((each for each in clauses if each.start <= newer_start < each.end), None)
    terms = set(query_terms(older.text))

    def likeness(clause: Clause) -> tuple[int, bool, bool]:
        is_on_topic = (clause.kind, clause.topic) == (older.kind, older.topic)
        return len(terms.intersection(query_terms(clause.text[:2000]))), is_on_topic, clause.is_whole

    best = max(clauses, key=likeness)
    return best if any(likeness(best)) else None
