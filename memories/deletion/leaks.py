"""Tells whether a text that was written with a memory in view gives that memory away."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Self

from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from accounts.models import Share
from memories.models import Correction, Memory
from nlp.terms import query_terms, words

_SHORT_MEMORY_TERMS = 8  # in a memory this short, any one word may reveal it
_MIN_SHARED_TERMS = 3
_MANY = 200  # memories; more are not compared one by one
_MAX_PATTERN_WORDS = 500  # words; a longer pattern is slower than reading every text
_MAX_PATTERN_WORD_LENGTH = 16  # characters of each; PostgreSQL takes minutes to compile a pasted blob
_BATCH = 5000
_NAME_OR_NUMBER = re.compile(r"(?<=[\w,:] )[A-Z]\w+|\b\w*\d\w*")

# Replies and summaries only repeat what someone said.
_SAID_ELSEWHERE = """
    SELECT wanted FROM unnest(%(terms)s::text[]) AS wanted, LATERAL (
        SELECT FROM memories_posting p
        WHERE p.workspace_id = %(workspace)s AND p.term = wanted COLLATE "C"
        AND NOT p.memory_id <@ %(to_delete)s::int8multirange
        AND (SELECT role IS DISTINCT FROM 'assistant' AND type <> 'summary' FROM memories_memory WHERE id = p.memory_id)
        LIMIT 1
    ) AS held
"""
_SAID_IN = """
    SELECT wanted FROM unnest(%(terms)s::text[]) AS wanted, LATERAL (
        SELECT FROM memories_posting WHERE workspace_id = %(workspace)s AND term = wanted COLLATE "C"
        AND memory_id <@ %(to_delete)s::int8multirange LIMIT 1
    ) AS held
"""


def among(ids: Iterable[int]) -> RawSQL:
    """For `__in`, as one parameter. Django and the driver take far longer over a list than the database does."""
    return RawSQL("SELECT unnest(%s::bigint[])", id_array(ids).params)


def id_array(ids: Iterable[int]) -> RawSQL:
    """As `among`, for `__overlap`."""
    return RawSQL("%s::bigint[]", ["{" + ",".join(map(str, ids)) + "}"])


def readers_of(owner_ids: Sequence[int]) -> list[int]:
    """These users, and everyone with whom they share a workspace."""
    return [*owner_ids, *Share.objects.filter(workspace__owner__in=owner_ids).values_list("user", flat=True)]


class DeletionSet(list[int]):
    """The sorted ids of the memories to delete. Caches which terms also occur in memories that stay."""

    def __init__(self, memory_ids: Iterable[int], parts: Sequence[Memory] = ()) -> None:
        super().__init__(sorted(memory_ids))
        self.parts = parts  # copies of some of them, with just the clauses that are forgotten
        self._survives: dict[tuple[int, str], bool] = {}

    def batches(self) -> Iterator[list[int]]:
        return (self[start : start + _BATCH] for start in range(0, len(self), _BATCH))

    @cached_property
    def _ranges(self) -> str:
        runs = ([pk for _, pk in run] for _, run in groupby(enumerate(self), lambda pair: pair[1] - pair[0]))
        return "{" + ",".join(f"[{run[0]},{run[-1]}]" for run in runs) + "}"

    def _held(self, query: str, terms: Iterable[str], workspace_id: int) -> set[str]:
        with connection.cursor() as cursor:
            cursor.execute(query, {"terms": sorted(terms), "workspace": workspace_id, "to_delete": self._ranges})
            return {term for (term,) in cursor.fetchall()}

    def said_elsewhere(self, terms: set[str], workspace_id: int) -> set[str]:
        if unknown := {term for term in terms if (workspace_id, term) not in self._survives}:
            held = self._held(_SAID_ELSEWHERE, unknown, workspace_id)
            self._survives |= {(workspace_id, term): term in held for term in unknown}
        return {term for term in terms if self._survives[workspace_id, term]}

    def lost(
        self, dropped: Mapping[int, set[str]], workspace_id: int, staying: Iterable[str] = ()
    ) -> dict[int, set[str]]:
        """By memory, those of its `dropped` terms that are neither `staying` nor said elsewhere."""
        kept = set(staying)
        kept |= self.said_elsewhere(set().union(*dropped.values()) - kept, workspace_id)
        return {pk: terms - kept for pk, terms in dropped.items()}

    def said_only_here(self, terms: set[str], workspace_id: int) -> set[str]:
        held = self._held(_SAID_IN, terms, workspace_id)
        return held - self.said_elsewhere(held, workspace_id)


def _as_deletion_set(memory_ids: Sequence[int]) -> DeletionSet:
    return memory_ids if isinstance(memory_ids, DeletionSet) else DeletionSet(memory_ids)


@dataclass(frozen=True)
class _Wording:
    terms: frozenset[str]
    revealing: frozenset[str]  # terms that each reveal the memory on their own

    @classmethod
    def of(cls, memory: Memory) -> Self:
        terms = frozenset(query_terms(memory.content))
        return cls(terms, terms if len(terms) <= _SHORT_MEMORY_TERMS else names_in(memory.content))


def names_in(text: str) -> frozenset[str]:
    """The terms of the names and numbers in the text."""
    return frozenset(query_terms(" ".join(_NAME_OR_NUMBER.findall(text))))


def has_revealing_terms(text: str, lost: set[str]) -> bool:
    """As `revealing_texts`, when only the removed terms are known."""
    shared = lost.intersection(query_terms(text))
    return bool(shared) and (
        len(lost) <= _SHORT_MEMORY_TERMS or len(shared) >= _MIN_SHARED_TERMS or bool(shared & names_in(text))
    )


def revealing_texts(memory: Memory, texts: Mapping[int, frozenset[str]], to_delete: Sequence[int]) -> set[int]:
    """The keys of the texts, given as their terms, that repeat most of the memory, or words that only it had."""
    return revealing_any([memory], texts, to_delete)


def revealing_any(
    memories: Iterable[Memory],
    texts: Mapping[int, frozenset[str]],
    to_delete: Sequence[int],
    may_repeat: Callable[[Memory, int], bool] = lambda memory, key: True,
) -> set[int]:
    """`revealing_texts` for many memories, with one query for each workspace, and without comparing every pair."""
    holders: dict[str, list[int]] = defaultdict(list)
    for key, terms in texts.items():
        for term in terms:
            holders[term].append(key)
    found: set[int] = set()

    def holding_any(terms: Iterable[str], memory: Memory) -> list[int]:
        keys = {key for term in terms for key in holders.get(term, ())} - found
        return [key for key in keys if may_repeat(memory, key)]

    facts: dict[int, list[tuple[Memory, _Wording]]] = defaultdict(list)
    for memory in memories if texts else ():
        wording = _Wording.of(memory)
        most = max(len(wording.terms) / 2, 1)
        # A text with most of the terms has one of any half of them, so the rarer half finds it.
        rarer = sorted(wording.terms, key=lambda term: len(holders.get(term, ())))[: (len(wording.terms) + 1) // 2]
        found.update(key for key in holding_any(rarer, memory) if len(texts[key] & wording.terms) > most)
        if memory.role != "assistant":  # words that only a reply used are style, not facts
            facts[memory.workspace_id].append((memory, wording))
    undecided = set().union(*(terms for key, terms in texts.items() if key not in found))
    to_delete = _as_deletion_set(to_delete)
    for workspace_id, own in facts.items():
        shared = {term for _, wording in own for term in wording.terms & undecided}
        lost = shared - to_delete.said_elsewhere(shared, workspace_id)
        for memory, wording in own:
            terms = wording.terms & lost
            common = {key: texts[key] & terms for key in holding_any(terms, memory)}
            found.update(key for key, has in common.items() if has & wording.revealing or len(has) >= _MIN_SHARED_TERMS)
    return found


def with_other_wordings(memories: Sequence[Memory], to_delete: DeletionSet) -> list[Memory]:
    """Adds what else a reply may repeat, as copies: a memory's text from before an edit, or its forgotten part."""
    by_id = {memory.pk: memory for memory in memories}
    wordings = [*memories, *(part for part in to_delete.parts if part.pk in by_id)]
    edits = Correction.objects.filter(memory__in=among(by_id), earlier__isnull=False)
    for pk, content in edits.values_list("memory", "earlier__content") if by_id else ():
        wordings.append(earlier := copy(by_id[pk]))
        earlier.content = content
    return wordings


def _may_share_a_word(field: str, texts: Sequence[str]) -> Q:
    """A loose SQL prefilter: a stem's last letter may differ from the word's, and SQL does not fold accents."""
    stems = {term[: max(len(term) - 1, 3)] for text in texts for term in query_terms(text)}
    spelled = {word for text in texts for word in words(text) if query_terms(word)}
    sought = {each[:_MAX_PATTERN_WORD_LENGTH] for each in stems | spelled if each.isascii()}
    if len(sought) > _MAX_PATTERN_WORDS:
        return Q()
    return Q(**{f"{field}__iregex": "|".join([*map(re.escape, sorted(sought)), r"[^\x01-\x7f]|\d,\d"])})


def _terms_of(rows: QuerySet, field: str) -> dict[int, frozenset[str]]:
    return {pk: frozenset(query_terms(text[:2000])) for pk, text in rows.values_list("pk", field).iterator()}


def holding(rows: QuerySet, field: str, terms: set[str]) -> set[int]:
    """The ids of the rows whose text has any of these terms."""
    if not terms:
        return set()
    texts = rows.filter(_may_share_a_word(field, list(terms))).values_list("pk", field)
    return {pk for pk, text in texts.iterator() if not terms.isdisjoint(query_terms(text))}


def repeating(rows: QuerySet, field: str, texts: Iterable[str]) -> set[int]:
    """The ids of the rows whose text has all the terms of one of these."""
    wordings = [terms for text in texts if (terms := set(query_terms(text)))]
    likely = holding(rows, field, {max(terms, key=len) for terms in wordings})
    held = _terms_of(rows.filter(pk__in=among(likely)), field) if likely else {}
    return {pk for pk, terms in held.items() if any(wording <= terms for wording in wordings)}


def revealing(rows: QuerySet, field: str, memories: QuerySet[Memory], to_delete: Sequence[int]) -> set[int]:
    """The ids of the rows whose text gives one of these memories away, though nothing links the two."""
    to_delete = _as_deletion_set(to_delete)
    few = list(memories.defer("metadata")[: _MANY + 1]) if rows.exists() else []
    if not few:
        return set()
    if len(few) <= _MANY:
        texts = _terms_of(rows.filter(_may_share_a_word(field, [memory.content for memory in few])), field)
        return revealing_any(few, texts, to_delete)
    texts, lost = _terms_of(rows, field), set()
    for workspace_id in memories.order_by().values_list("workspace", flat=True).distinct():
        lost |= to_delete.said_only_here(set().union(*texts.values()), workspace_id)
    return {pk for pk, terms in texts.items() if terms & lost}
