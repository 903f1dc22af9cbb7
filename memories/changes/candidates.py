"""Finds the few memories worth comparing with a new one, at a cost that does not grow with the store.

It reads only the latest postings of each term. Each fact also gets postings of its own, prefixed with "=" so that they
never match a word. Through these, "I live in" and "I moved to" find each other in either order.
"""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.db import connection

from memories.models import Memory
from nlp.facts import Fact, subjects_of

_LATEST = 24  # postings read for a term; a commoner term says little
_MAX_KEYS = 60  # of one memory
# Candidates for one memory, in a large write and in a single write. Doubled if the memory states a change.
_MIN_CANDIDATES, _MAX_CANDIDATES = 2, 8

_INSERT = """
    INSERT INTO memories_posting (memory_id, conversation_id, term, workspace_id, passage, frequency, length)
    SELECT *, %s, 0, 1, 1 FROM unnest(%s::bigint[], %s::bigint[], %s::text[]) ON CONFLICT DO NOTHING
"""
# Only the covering index gives this order, so disabling sorts forces the planner to use it.
_HOLDERS = f"""
    SELECT wanted, ARRAY(
        SELECT memory_id FROM memories_posting WHERE workspace_id = %s AND term >= wanted AND term <= wanted
        ORDER BY term DESC, memory_id DESC LIMIT {_LATEST}
    ) FROM unnest(%s::text[]) AS wanted
"""


def _key(speaker: str | None, *parts: str) -> str:
    return "=" + hashlib.blake2s(repr((speaker or "", parts)).encode(), digest_size=6).hexdigest()


def _keys(speaker: str | None, facts: Sequence[Fact]) -> tuple[dict[str, float], set[str]]:
    """The keys to look up, with their weights, and the keys to index for later memories."""
    wanted: dict[str, float] = {}
    indexed: set[str] = set()
    for fact in sorted(facts, key=lambda fact: not (fact.is_cued or fact.attributes)):
        if len(wanted) > _MAX_KEYS:
            break
        own = {_key(speaker, "subject", *sorted(fact.subject)): 3.0} if fact.subject else {}
        for name in (*fact.attributes, *fact.ended_attributes):
            own |= {_key(speaker, "attribute", name): 2.0, _key(speaker, "of", name, *sorted(fact.subject)): 8.0}
        wanted |= own
        indexed.update(own)
        tells_of_change = fact.is_cued or bool(fact.denied)
        for subject in subjects_of(fact.mentioned):
            wanted[_key(speaker, "change", subject)] = 1.0
            indexed.add(_key(speaker, "change" if tells_of_change else "about", subject))
            if tells_of_change:
                wanted[_key(speaker, "about", subject)] = 1.0
        for term in fact.mentioned:
            if tells_of_change or fact.values:
                wanted[term] = max(wanted.get(term, 0), 3.0 if term in fact.ended else 1.5 if fact.changes else 1.0)
            if tells_of_change:
                indexed.add(f"={term}")
            wanted[f"={term}"] = 1.0
    return wanted, indexed


def _insert_postings(workspace_id: int, keys: Mapping[Memory, tuple[dict[str, float], set[str]]]) -> None:
    if rows := [
        (memory.pk, memory.conversation_id or 0, key) for memory, (_, indexed) in keys.items() for key in indexed
    ]:
        with connection.cursor() as cursor:
            cursor.execute(_INSERT, [workspace_id, *map(list, zip(*rows, strict=True))])


def add_fact_postings(workspace_id: int, stated: Mapping[Memory, Sequence[Fact]]) -> None:
    _insert_postings(workspace_id, {memory: _keys(memory.speaker, facts) for memory, facts in stated.items()})


def find_candidates(workspace_id: int, stated: Mapping[Memory, Sequence[Fact]]) -> dict[Memory, list[int]]:
    """For each memory, the ids of the most similar ones, in this write or earlier. The caller holds the lock."""
    keys = {memory: _keys(memory.speaker, facts) for memory, facts in stated.items()}
    own = {memory.pk for memory in stated}
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_sort = off")
        cursor.execute(_HOLDERS, [workspace_id, sorted({key for wanted, _ in keys.values() for key in wanted})])
        holders = {key: [pk for pk in reversed(ids) if pk not in own] for key, ids in cursor.fetchall()}
        cursor.execute("SET LOCAL enable_sort = DEFAULT")
    _insert_postings(workspace_id, keys)
    most = max(_MAX_CANDIDATES // len(stated), _MIN_CANDIDATES)
    candidates = {}
    best: dict[int, float] = defaultdict(float)
    for memory in sorted(stated, key=lambda memory: (memory.timestamp, memory.pk)):
        wanted, indexed = keys[memory]
        similarity: dict[int, float] = defaultdict(float)
        for key, weight in wanted.items():
            latest = holders[key][-_LATEST:]
            share = weight / (len(latest) + 2)
            for pk in latest:
                similarity[pk] += share
        is_telling = any(fact.changes or fact.ended or fact.attributes for fact in stated[memory])
        closest = heapq.nlargest(most * (1 + is_telling), zip(similarity.values(), similarity, strict=True))
        candidates[memory] = [pk for _, pk in closest]
        for value, pk in closest:
            best[pk] = max(best[pk], value)
        for key in indexed.union(key for key in wanted if key[0] != "="):
            holders.setdefault(key, []).append(memory.pk)
    # Loading stored memories is the costly part, so a write loads a bounded number.
    read = own.union(
        heapq.nlargest(_MAX_CANDIDATES + len(stated) // 3, best.keys() - own, key=lambda pk: (best[pk], pk))
    )
    return {memory: [pk for pk in ids if pk in read] for memory, ids in candidates.items()}
