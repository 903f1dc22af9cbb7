"""The amounts that someone told, one entry for each, with their corrections applied.

The detector of changes takes one more coffee for a change of the last, so it alters no amount here. Only the wording of
a later amount does, or an edit, or a decision in review.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta, tzinfo

import numpy as np
from django.db.models import Exists, F, OuterRef, Q

from accounts.access import Scope
from inference.encoder import QueryVector
from memories.amounts.entries import SHORT, Entry, entries_of, in_unit_of
from memories.amounts.roles import Role
from memories.changes import links
from memories.models import Memory, Statement
from memories.retrieval import statements
from memories.selectors import visible_memories
from nlp.dates import EARLIEST
from nlp.traits import Trait

MAX_AMOUNTS = 2000  # statements; the newest are read
_MAX_GOALS, _MAX_UNTAGGED = 50, 300
_REACH = 4  # positions in a conversation: the speaker's next two turns
_CORRECTED_WITHIN, _FRESH = timedelta(days=31), timedelta(days=7)
_RECENT = 200  # earlier entries that a correction may be about
_MAY_CORRECT = 0.3  # the probability of that role from which an earlier amount is in doubt
_SLIP = 0.35  # a corrected amount is mostly off by less than this share
_CALLED_OFF = re.compile(
    r"\b(?:(?:scratch|ignore|cancel|scrap) that|never ?mind|didn\W?t (?:\w+ ){1,4}(?:in the end|after all))\b", re.I
)
_AGAIN = re.compile(r"\b(?:another|more|extra|again|also|too|as well|plus|and)\b", re.IGNORECASE)


def read(
    scope: Scope,
    vector: QueryVector,
    period: tuple[datetime, datetime],
    related: Collection[int],
    speakers: Collection[str],
    nouns: Collection[str],
    zone: tzinfo | None,
) -> tuple[list[Entry], bool]:
    """Oldest first, with whether there were too many to read. They include goals, and some from around the period.

    `related` are memories that a search found, and `nouns` the units that are asked about.
    """
    # An amount may be corrected, or told as "last week", after the period has ended.
    wider = period[0] - _CORRECTED_WITHIN, period[1] + _CORRECTED_WITHIN
    found = statements.newest(scope, vector, wider, MAX_AMOUNTS, [Statement.Kind.AMOUNT], with_amounts=True)
    goals = statements.newest(scope, vector, (EARLIEST, period[1]), _MAX_GOALS, [Statement.Kind.AMOUNT], topic="goal")
    memories = _memories(scope, {each.memory_id for each in (*found, *goals)}, related, wider)
    memories = [each for each in memories if (each.speaker or "") in speakers]
    matches = statements.of_memories(scope, vector, np.array([each.pk for each in memories], np.int64))
    own = {each: _standing(each, entries_of(each, matches.get(each.pk, []), nouns, zone)) for each in memories}
    return _settled(own), len(found) == MAX_AMOUNTS and found[-1].held_at >= period[0]


def _memories(
    scope: Scope, tagged: Collection[int], related: Collection[int], period: tuple[datetime, datetime]
) -> list[Memory]:
    """The tagger misses an amount as terse as "xray 195", so short messages are read too, if they may hold one."""
    visible = visible_memories(scope).filter(indexed=True).exclude(role="assistant")
    short = visible.filter(length__lte=SHORT)
    numbered = short.alias(numbers=F("traits").bitand(Trait.NUMBERS.value)).filter(numbers__gt=0)
    newest = numbered.filter(timestamp__range=period).order_by("-timestamp").values_list("pk", flat=True)
    found = visible.in_bulk({*tagged, *newest[:_MAX_UNTAGGED]}) | short.in_bulk(related)
    just_before = Memory.objects.filter(
        Q(position__lt=OuterRef("position"), position__gte=OuterRef("position") - _REACH),
        conversation=OuterRef("conversation"),
        pk__in=list(found),
    )
    chats = {each.conversation_id for each in found.values()} - {None}
    found |= short.filter(Exists(just_before), conversation__in=chats).in_bulk()
    return sorted(found.values(), key=lambda each: (each.timestamp, each.position or 0, each.pk))


def _standing(memory: Memory, entries: list[Entry]) -> list[Entry]:
    """Without those that the user replaced, by an edit or in review."""
    if not (entries and memory.superseded_by) or links.is_detected(memory, memory.superseded_by):
        return entries
    current = [each for each in entries if not (each.match and each.match.is_outdated)]
    return current if len(current) < len(entries) else []


def _settled(own: Mapping[Memory, Sequence[Entry]]) -> list[Entry]:
    entries: list[Entry] = []
    latest: dict[tuple[int | None, str | None], tuple[Memory, list[Entry]]] = {}  # of each speaker in each chat
    by_speaker: dict[str | None, list[Entry]] = defaultdict(list)
    for memory, told in own.items():
        before, last = latest.get((memory.conversation_id, memory.speaker), (memory, []))
        if memory.conversation_id is None or (memory.position or 0) - (before.position or 0) > _REACH:
            last = []
        taken: list[Entry] = []
        for entry in told:
            previous = [each for each in taken[-1:] or last if entry.fits(each)]
            target = _take_in(entry, previous, by_speaker[memory.speaker][-_RECENT:])
            if target is entry:
                entries.append(entry)
            if target.role != Role.NONE:
                taken.append(target)
                by_speaker[memory.speaker] += [entry] * (target is entry)
        if taken:
            latest[memory.conversation_id, memory.speaker] = memory, taken
        elif _CALLED_OFF.search(memory.content):
            for entry in last:
                entry.doubts.append(memory)
    return entries


def _take_in(entry: Entry, previous: Sequence[Entry], earlier: Sequence[Entry]) -> Entry:
    """Returns the entry that it corrects or repeats, or else itself. `previous` were told just before."""
    is_bare = not entry.terms and not _AGAIN.search(entry.text)
    if entry.denies or entry.roles[Role.CORRECTION] >= _MAY_CORRECT:
        meant, is_sure = _corrected(entry, previous, earlier)
        if is_sure:
            old = meant[0]
            old.was, old.amount = old.was or old.amount, in_unit_of(entry, old)
            old.corrections.append(entry)
            old.terms |= entry.terms
            return old
        for each in meant:
            each.doubts.append(entry.memory)
        if not meant:  # what it corrects was never told, or is gone
            entry.roles |= {Role.DONE: entry.roles[Role.DONE] + entry.roles[Role.CORRECTION], Role.CORRECTION: 0}
    elif entry.role == Role.REFUND:
        paid = [each for each in earlier if each.amount.value == entry.amount.value and each.role == Role.DONE]
        entry.goes_with = max(reversed(paid), key=lambda each: len(each.terms & entry.terms), default=None)
    elif previous and not entry.terms and entry.role != Role.NONE:
        entry.goes_with = last = previous[-1]
        entry.amount, entry.terms = in_unit_of(entry, last), set(last.terms)
        if is_bare and entry.amount == last.amount and entry.held_at.date() == last.held_at.date():  # "paid the 70"
            last.roles = max(last.roles, entry.roles, key=lambda roles: roles[Role.DONE])
            return last
        if is_bare and entry.text.strip(" .!$£€").replace(".", "").isdigit():  # one more, or a correction?
            last.doubts.append(entry.memory)
    return entry


def _corrected(entry: Entry, previous: Sequence[Entry], earlier: Sequence[Entry]) -> tuple[Sequence[Entry], bool]:
    """The entries that it may correct, and whether it surely corrects the first."""
    said, is_plain = entry.memory.timestamp, entry.role == Role.CORRECTION
    alike = [each for each in reversed(earlier) if entry.fits(each) and each.role != Role.OTHERS]
    alike.sort(key=lambda each: -len(each.terms & entry.terms))
    recent = [each for each in alike if said - each.memory.timestamp <= _CORRECTED_WITHIN]
    if entry.denies:
        denied = [each for each in alike if each.amount.value == entry.denies.value]
        if denied := [each for each in denied if each in recent or each.terms & entry.terms]:
            return denied[:1], True
        if not is_plain:
            return [], False
    if entry.held_at < said:  # "yesterday's lunch was 12"
        recent = [each for each in recent if each.held_at.date() == entry.held_at.date()]
    if previous and not entry.terms:
        return previous, is_plain and len(previous) == 1
    if named := [each for each in recent if each.terms & entry.terms]:
        return named[:1], is_plain
    # It is told in other words: "two teeth out, 640", and then "the dental was 690".
    fresh = [each for each in recent if said - each.memory.timestamp <= _FRESH]
    near = [e for e in fresh if abs(e.amount.value - entry.amount.value) <= float(e.amount.value) * _SLIP]
    return near[:3] or previous, is_plain and len(near) == 1
