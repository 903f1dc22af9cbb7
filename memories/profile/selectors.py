"""The facts that are current, with the anchors among them, and the short profile that every prompt gets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, reduce
from operator import or_

import numpy as np
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from accounts.access import Scope
from core.db import fetch, instance
from core.querysets import given_id, given_ids, sql_of
from inference.tokens import estimate_tokens, truncate_middle
from memories.models import Memory, Passage, Statement
from memories.profile.clauses import IS_SAID, only_asks
from memories.profile.succession import LINKS, heirs_of, rivals_of, with_links
from memories.statements.exclusions import IS_EXCLUDED
from memories.statements.extraction import Kind
from memories.statements.tagger import CORE
from nlp.clauses import is_request
from nlp.english import STOP_WORDS
from nlp.people import HOUSEHOLD
from nlp.terms import words

SHORT_TOKENS = 200  # for detected facts, beside the pinned memories
_LABEL_TOKENS = 3  # what listing a fact adds to its text
_RAMBLING = 30  # tokens
_BARE_CORRECTION = 4  # words
_MAX_FACTS = 600  # current ones and anchors first, then the newest
_MAX_WHOLE = 200
_MAX_WHOLE_CHARS = 1200
_MIN_WEIGHT = 0.7
_LASTING = (Kind.PREFERENCE, Kind.ATTRIBUTE, Kind.RELATION)
_IS_CORE = reduce(or_, (Q(kind=kind, topic=topic) for kind, topic in CORE))
# Facts of a topic in each round of the short profile, and the most that it takes. An older home or job is likelier
# to be a change that was missed than a second one.
_PER_ROUND = {"health": 4, "family": 2, "instruction": 2}
_AT_MOST = {"name": 3, "work": 2, "home": 2}
_COLUMNS = [field.attname for field in Statement._meta.concrete_fields if field.name != "vector"]
_PRONOUNS = frozenset("he she hes shes his her they theyre it its".split())


@dataclass(frozen=True)
class Fact:
    memory: Memory
    text: str  # verbatim
    kind: str  # empty for a whole memory that has no lasting statement
    topic: str
    subject: str
    since: datetime
    statement_id: int | None  # None for a whole memory: a pinned one, or an anchor whose statements are not read yet
    beside: tuple["Fact", ...] = ()  # given with it: later words that may replace it, or what it corrects


def is_anchor(memory: Memory, statements: Iterable[Statement]) -> bool:
    """For a memory written by its workspace's owner. If it has a speaker, "I" may be someone else."""
    return not memory.speaker and any((each.kind, each.topic) in CORE for each in statements)


def with_core_facts(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    """Those for which `is_anchor` holds, going by their stored statements."""
    has_one = Exists(Statement.objects.filter(_IS_CORE, memory=OuterRef("pk")))
    return memories.filter(has_one, Q(speaker=None) | Q(speaker=""))


def has_core_fact(memory: Memory) -> bool:
    return with_core_facts(Memory.objects.filter(pk=memory.pk)).exists()


def profile_of(scope: Scope, *, anchors_only: bool = False) -> list[Fact]:
    """Newest first, without repeats. Only from the user's own workspaces, since a shared one describes its owner.

    `anchors_only` leaves out what `short_profile` would not take, such as tastes and friends.
    """
    own = [grant for grant in scope.grants if grant.owner_id == scope.user.pk]
    given = {
        "user": scope.user.pk,
        "own": np.array([grant.workspace_id for grant in own]),
        "private": np.array([grant.workspace_id for grant in own if not grant.is_shared]),
    }
    told = [*map(_statement, fetch(_statements_sql(anchors_only), given))]
    heirs = heirs_of(scope, told)
    current = {each.pk: each for each in told if not (each.replaced_by_id or only_asks(each))}
    statements = list((current | {pk: heir.statement for pk, heir in heirs.items()}).values())
    beside: dict[int, tuple[Fact, ...]] = {pk: (_part(rival),) for pk, rival in rivals_of(scope, statements).items()}
    for pk, heir in heirs.items():
        if pk not in current and len(heir.statement.text.split()) <= _BARE_CORRECTION:  # "sorry, 41"
            beside[pk] = (*beside.get(pk, ()), _part(heir.before))
    firsts = {each.memory_id: each for each in reversed(statements)}
    anchors = (instance(Memory, row) for row in fetch(_whole_anchors_sql(), given))
    whole = [_whole(memory, firsts.get(memory.pk)) for memory in anchors]
    parts = [replace(_part(each), beside=beside.get(each.pk, ())) for each in statements if not each.memory.pinned]
    parts.sort(key=_time, reverse=True)
    return sorted(_without_repeats(whole, parts), key=_time, reverse=True)


def _time(fact: Fact) -> tuple[datetime, int]:
    return fact.memory.timestamp, fact.memory.pk


@cache
def _statements_sql(anchors_only: bool) -> str:
    wanted = Q(memory__anchor=True) & _IS_CORE
    if not anchors_only:
        # Only an anchor is known to be the owner's words. In a shared workspace, another memory may be a guest's.
        is_own = Q(workspace__in=given_ids("private")) & IS_SAID & Q(memory__speaker=None, memory__unpinned=False)
        wanted |= Q(kind__in=_LASTING, weight__gte=_MIN_WEIGHT) & ~_IS_CORE & (Q(memory__anchor=True) | is_own)
    own = Statement.objects.filter(workspace__in=given_ids("own"), memory__owner=given_id("user"))
    told = with_links(own.filter(wanted, ~IS_EXCLUDED)).order_by(
        F("replaced_by").desc(nulls_first=True), "-memory__anchor", "-memory__timestamp", "-memory_id", "start"
    )
    of_memory = (f"memory__{field.attname}" for field in Memory._meta.concrete_fields)
    return sql_of(told.values_list(*_COLUMNS, *LINKS, *of_memory)[:_MAX_FACTS])


def _statement(row: tuple) -> Statement:
    links, memory = len(_COLUMNS), len(_COLUMNS) + len(LINKS)
    statement = Statement.from_db(DEFAULT_DB_ALIAS, _COLUMNS, row[:links])
    vars(statement).update(zip(LINKS, row[links:memory], strict=True))
    statement.memory = instance(Memory, row[memory:])
    return statement


@cache
def _whole_anchors_sql() -> str:
    """A pinned memory stays even when it is superseded, and is then shown as outdated."""
    is_unread = Exists(Passage.objects.filter(memory=OuterRef("pk"), ordinal=0, is_parsed=False))
    anchors = Memory.objects.filter(anchor=True, owner=given_id("user"), workspace__in=given_ids("own"))
    whole = anchors.filter(Q(pinned=True) | Q(is_unread, superseded_by=None))
    return sql_of(whole.order_by("-pinned", "-timestamp", "-pk")[:_MAX_WHOLE])


def _whole(memory: Memory, first: Statement | None) -> Fact:
    text = truncate_middle(memory.content, _MAX_WHOLE_CHARS // 2, " […] ").strip()
    kind, topic, subject = (first.kind, first.topic, first.subject) if first else ("", "", "")
    return Fact(memory, text, kind, topic, subject, memory.timestamp, None)


def _part(statement: Statement) -> Fact:
    memory = statement.memory
    memory.superseded_by_id = statement.replaced_by_id  # it is marked as outdated only if this part of it is
    return Fact(
        memory, statement.text, statement.kind, statement.topic, statement.subject, statement.held_at, statement.pk
    )


def _without_repeats(whole: Sequence[Fact], parts: Sequence[Fact]) -> Iterator[Fact]:
    """A statement is a repeat if a newer one on its topic has all its words."""
    texts: set[tuple[str, ...]] = set()
    said: dict[tuple[str, str, str], list[set[str]]] = defaultdict(list)
    for fact in (*whole, *parts):
        text = tuple(words(fact.text))
        terms, newer = set(text) - STOP_WORDS, said[fact.kind, fact.topic, fact.subject]
        if text in texts or (fact.statement_id and terms and any(terms <= each for each in newer)):
            continue
        texts.add(text)
        newer.append(terms)
        yield fact


def short_profile(facts: Sequence[Fact], tokens: int) -> list[Fact]:
    """Pinned memories, then the core topics in turns, within `tokens` in all. Newest first."""
    pinned = [fact for fact in facts if fact.memory.pinned]
    unread = [fact for fact in facts if fact.statement_id is None and not fact.memory.pinned]
    kept = _fitting(pinned, tokens)
    kept += _fitting(_by_importance(facts), min(SHORT_TOKENS, tokens - sum(map(_cost, kept))))
    kept += _fitting(unread, tokens - sum(map(_cost, kept)))  # any of them may be an allergy
    chosen = set(map(id, kept))
    given = (each for fact in facts if id(fact) in chosen for each in (fact, *fact.beside))
    return sorted({(each.memory.pk, each.text): each for each in given}.values(), key=_time, reverse=True)


def _cost(fact: Fact) -> int:
    return estimate_tokens(fact.text) + _LABEL_TOKENS + sum(map(_cost, fact.beside))


def _fitting(facts: Iterable[Fact], tokens: int) -> list[Fact]:
    kept = []
    for fact in facts:
        if _cost(fact) <= tokens:
            kept.append(fact)
            tokens -= _cost(fact)
    return kept


def _by_importance(facts: Sequence[Fact]) -> list[Fact]:
    core = [fact for fact in facts if fact.statement_id and (fact.kind, fact.topic) in CORE and _stands_alone(fact)]
    taken: Counter[str] = Counter()
    ranked = []
    for fact in sorted(core, key=_urgency):
        place = taken[fact.topic]
        taken[fact.topic] += 1
        if place < _AT_MOST.get(fact.topic, len(core)):
            ranked.append((place // _PER_ROUND.get(fact.topic, 1), CORE.index((fact.kind, fact.topic)), fact))
    return [fact for *_, fact in sorted(ranked, key=lambda each: each[:2])]


def _stands_alone(fact: Fact) -> bool:
    """A question or a quotation may hint at a fact, but does not read as one."""
    if fact.topic != "health" and fact.text.startswith(('"', "“")):
        return False
    if fact.topic not in ("health", "instruction") and is_request(fact.text):
        return False
    return fact.topic != "family" or next(iter(words(fact.text)), "") not in _PRONOUNS


def _urgency(fact: Fact) -> int:
    """Lowest first. An old allergy goes before a new complaint, a child before a cousin, and a fact before a story."""
    if fact.topic not in ("health", "family"):
        return 0
    if any(word.startswith(("allerg", "alerg", "anaphyla")) for word in words(fact.text)):
        return 0
    is_distant = fact.topic == "family" and HOUSEHOLD.isdisjoint(fact.subject.split())
    return 1 + is_distant + (_cost(fact) > _RAMBLING)
