"""The amounts that someone told, one entry for each, with their corrections applied."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
from django.db.models import Exists, OuterRef, Q

from accounts.access import Scope
from inference.encoder import QueryVector
from memories.changes import links
from memories.changes.models import DOUBTFUL
from memories.changes.selectors import Later, later_versions
from memories.models import Memory, Statement
from memories.retrieval import statements
from memories.retrieval.statements import Match
from memories.selectors import visible_memories
from memories.statements.extraction import clauses_of, held_at
from nlp import amount_roles
from nlp.amount_roles import Role, subject_terms
from nlp.amounts import MONEY, Amount, family, is_measure
from nlp.clauses import is_request
from nlp.terms import query_terms

Kind = Statement.Kind

_SHORT = 240  # characters; a longer message is read only where it has statements
_REACH = 4  # positions in a conversation: the speaker's next two turns
_RECENT = 200  # earlier entries that a correction may be about


@dataclass(eq=False)
class Entry:
    memory: Memory
    match: Match | None  # None if the tagger saw no statement there
    text: str
    amount: Amount
    role: Role
    held_at: datetime
    terms: set[str]
    was: Amount | None = None  # before it was corrected
    corrections: list[Memory] = field(default_factory=list)
    doubts: list[Memory] = field(default_factory=list)  # later messages that may correct it
    is_withdrawn: bool = False

    @property
    def closeness(self) -> float:
        return self.match.closeness if self.match else 0.0


def read(
    scope: Scope,
    vector: QueryVector,
    told: Collection[int],
    related: Collection[int],
    speakers: Collection[str],
    nouns: Collection[str],
    now: datetime,
) -> list[Entry]:
    """Oldest first. `told` are memories known to give amounts, and `related` may give some. `now` gives the zone."""
    visible = visible_memories(scope).filter(indexed=True).exclude(role="assistant")
    short = visible.filter(length__lte=_SHORT)
    memories = visible.in_bulk(told)
    untold = short.filter(pk__in=related).exclude(pk__in=told)
    memories |= {each.pk: each for each in untold if amount_roles.read_amounts(each.content, nouns)}
    told = list(memories)
    just_before = Memory.objects.filter(
        Q(position__lt=OuterRef("position"), position__gte=OuterRef("position") - 3 * _REACH),
        conversation=OuterRef("conversation"),
        pk__in=told,
    )
    chats = {each.conversation_id for each in memories.values()} - {None}
    memories |= short.filter(Exists(just_before), conversation__in=chats).in_bulk()
    later = later_versions(scope, told)
    memories |= visible.in_bulk({each.newer_id for each in later} - memories.keys())
    memories = {pk: each for pk, each in memories.items() if (each.speaker or "") in speakers}
    matches = statements.of_memories(scope, vector, np.array(list(memories), np.int64))

    entries: list[Entry] = []
    own: dict[int, list[Entry]] = {}
    previous: dict[tuple[int | None, str | None], tuple[Memory, bool]] = {}  # and whether nothing was said since
    for memory in sorted(memories.values(), key=lambda each: (each.timestamp, each.position or 0, each.pk)):
        before, is_next = previous.get((memory.conversation_id, memory.speaker), (None, False))
        last = own[before.pk] if before and _follows(memory, before) else []
        own[memory.pk] = []
        for entry in _entries(memory, matches.get(memory.pk, []), nouns, now):
            target = _take_in(entry, own[memory.pk][-1:] or last, entries[-_RECENT:], is_next or bool(own[memory.pk]))
            own[memory.pk].append(target)
            entries += [entry] * (target is entry)
        if not own[memory.pk] and amount_roles.calls_off(memory.content):
            for entry in last:
                entry.doubts.append(memory)
        if latest := memory if own[memory.pk] else before:
            previous[memory.conversation_id, memory.speaker] = latest, latest is memory
    return _with_changes(entries, later, memories)


def _follows(memory: Memory, before: Memory) -> bool:
    is_in_chat = memory.conversation_id is not None and memory.conversation_id == before.conversation_id
    return is_in_chat and (memory.position or 0) - (before.position or 0) <= _REACH


def _entries(memory: Memory, matches: Sequence[Match], nouns: Collection[str], now: datetime) -> Iterator[Entry]:
    is_short = len(memory.content) <= _SHORT
    spans: dict[tuple[int, int], Match | None] = {(each.start, each.end): each for each in matches}
    for start, end in clauses_of(memory) if is_short else ():
        if not any(each.start < end and start < each.end for each in matches):
            spans[start, end] = None
    found = [
        (reading, match, memory.content[start:end])
        for (start, end), match in sorted(spans.items(), key=lambda each: each[0])
        if not (match and match.kind == Kind.SECRET)
        for reading in amount_roles.read_amounts(memory.content[start:end], nouns)
    ]
    for reading, match, clause in found:
        # With one amount in a message, the subject may stand in any of its sentences.
        rivals = [clause == other for each, _, other in found if each.text != reading.text]
        about = reading.text if any(rivals) else clause if rivals or not is_short else memory.content
        terms = set(query_terms(f"{about} {match.other_words if match else ''}"))
        when = match.held_at if match else held_at(clause, memory.timestamp.astimezone(now.tzinfo))
        yield Entry(memory, match, reading.text, reading.amount, _role(reading, match, clause), when, terms)


def _role(reading: amount_roles.Reading, match: Match | None, clause: str) -> Role:
    """The wording decides where it can, and the tagger where it cannot."""
    role, is_logged = reading.role, bool(match and match.topic == "logged")
    is_given_up = " but " in clause and not amount_roles.names_a_goal(clause)  # "meant to do 50 but did 10"
    if match and match.topic == "goal" and not is_given_up:
        return Role.UNCLEAR if role == Role.DONE and not amount_roles.names_a_goal(clause) else Role.GOAL
    if is_request(clause.rstrip("?")) and not is_logged:
        return Role.UNREAL
    if role not in (Role.DONE, Role.PLAIN):
        return role
    has_happened = role == Role.DONE or bool(match and (match.kind == Kind.EVENT or match.topic == "done"))
    return Role.DONE if is_logged or (has_happened and reading.amount.unit and "?" not in clause) else Role.PLAIN


def _fits(new: Amount, old: Amount) -> bool:
    return not (new.unit and old.unit) or family(new.unit) == family(old.unit)


def _correct(old: Entry, new: Entry) -> None:
    unit = old.amount.unit if new.amount.unit in ("", MONEY) else new.amount.unit
    old.was, old.amount = old.was or old.amount, Amount(new.amount.value, unit)
    old.corrections.append(new.memory)


def _take_in(entry: Entry, last: Sequence[Entry], earlier: Sequence[Entry], is_next: bool) -> Entry:
    """Returns the entry that it corrects, or else itself. `last` are those that were told just before."""
    memory, about = entry.memory, subject_terms(entry.text)
    if last and last[-1].amount.unit == "km" and not entry.amount.unit and entry.amount.value >= 1000:
        entry.amount = Amount(entry.amount.value / 1000, "km")  # "make that 8k"
    if last and last[-1].memory == memory and not about:  # "fuel £30, 21 litres"
        entry.terms |= last[-1].terms
    last = [each for each in last if _fits(entry.amount, each.amount)]
    is_first = not (last and last[-1].memory == memory)
    said = memory.content if is_first and len(memory.content) <= _SHORT else entry.text
    if amount_roles.corrects(said) and entry.role != Role.REFUND:
        alike = [each for each in earlier if _fits(entry.amount, each.amount) and each.memory.speaker == memory.speaker]
        named = [each for each in alike if about & each.terms and each.memory != memory]
        denied = amount_roles.denied_number(said)
        sure = [each for each in (*named, *last) if float(each.amount.value) == denied][-1:]
        sure = sure or [each for each in last if about <= each.terms and not _is_another_day(entry, each)]
        if len(sure) == 1 and (is_next or about or denied):
            _correct(sure[0], entry)
            return sure[0]
        likeliest = sorted(named, key=lambda each: len(about & each.terms))[-1:]
        for each in sure or likeliest or (last if entry.role == Role.PLAIN else []):
            each.doubts.append(memory)
            entry.role = Role.UNCLEAR if sure or each in last else entry.role
    elif last and (
        not about or ((not is_first or amount_roles.adds(said)) and _is_more_of(last[-1], entry))
    ):  # "another 20"
        entry.terms |= last[-1].terms
        unit = last[-1].amount.unit if entry.amount.unit in ("", MONEY) else entry.amount.unit
        goes_on = amount_roles.adds(said) or not is_first or bool(entry.amount.unit)
        entry.amount = replace(entry.amount, unit=unit)
        if entry.role == Role.PLAIN and goes_on:
            entry.role = last[-1].role
        elif not goes_on and entry.role in (Role.PLAIN, Role.DONE):  # a bare number: one more, or a correction?
            entry.role = Role.UNCLEAR
            last[-1].doubts.append(memory)
    return entry


def _is_more_of(first: Entry, second: Entry) -> bool:
    """As in "worked 4 hours and 3 hours after lunch". With money, the second is mostly another purchase."""
    is_alike = is_measure(first.amount.unit) and second.amount.unit in (first.amount.unit, "")
    return is_alike and bool(re.match(r"(?:and |another |about )*\d\S* (?!(?:\w+ )?(?:of |\w+ing\b))", second.text))


def _is_another_day(new: Entry, old: Entry) -> bool:
    return new.held_at < new.memory.timestamp and new.held_at.date() != old.held_at.date()


def _was_replaced_by_hand(older: Memory, newer: Memory) -> bool:
    return older.superseded_by_id == newer.pk and not links.is_detected(older, newer)


def _may_correct(newer: Memory, new: Sequence[Entry], old: Entry, probability: float) -> bool:
    signs = probability >= DOUBTFUL, _follows(newer, old.memory), amount_roles.corrects(newer.content)
    if not new:
        return signs[0] or (signs[1] and signs[2])
    return signs[2] or (signs[0] and signs[1] and subject_terms(new[0].text) <= old.terms)


def _with_changes(entries: list[Entry], later: Sequence[Later], memories: Mapping[int, Memory]) -> list[Entry]:
    """Adds what the detector of changes, or the user in review, has linked."""
    own, absorbed, kept = defaultdict(list), set(), set[Entry]()
    for entry in entries:
        own[entry.memory.pk].append(entry)
    applied = {memory.pk for entry in entries for memory in entry.corrections}
    for link in later:
        if (newer := memories.get(link.newer_id)) is None or link.newer_id in applied:
            kept.update(own[link.older_id] if newer else ())
            continue
        if sum(newer in each.doubts for each in own[link.older_id]) > 1:  # it does not say which amount it corrects
            continue
        for old in own[link.older_id]:
            if link.outdated and not (old.match and old.match.id in link.outdated):
                continue
            new = [each for each in own[newer.pk] if _fits(each.amount, old.amount) and each not in absorbed]
            new.sort(key=lambda each: -len(each.terms & old.terms))
            if new and (new[0].role == Role.REFUND or amount_roles.adds(new[0].text)):
                kept.add(old)
                continue
            # One more of a kind often looks like a change to the detector.
            is_another = bool(new) and new[0].role != Role.PLAIN and not amount_roles.corrects(newer.content)
            if link.is_sure and new and old.role != Role.DONE:
                old.is_withdrawn = True
                new[0].terms |= old.terms
            elif link.is_sure and new and (not is_another or _was_replaced_by_hand(old.memory, newer)):
                _correct(old, new[0])
                old.terms |= new[0].terms
                absorbed.add(new[0])
            elif link.is_sure and not new:
                old.is_withdrawn = True
                old.corrections.append(newer)
            elif link.is_sure or _may_correct(newer, new, old, link.probability):
                old.doubts.append(newer)
    for entry in entries:
        entry.doubts = [each for each in dict.fromkeys(entry.doubts) if each not in entry.corrections]
        is_outdated = entry.match.is_outdated if entry.match else bool(entry.memory.superseded_by_id)
        entry.is_withdrawn |= is_outdated and not (entry.was or entry.doubts or entry in kept)
    return [each for each in entries if each not in absorbed]
