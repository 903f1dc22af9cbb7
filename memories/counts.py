"""Counts memories by topic from the indexes alone, which is faster than `find_memories`."""

from datetime import UTC, datetime
from functools import partial, reduce

import numpy as np
from django.db.models import Q
from numpy.typing import NDArray

from accounts.access import Scope
from core.db import Ids, fetch, fetch_ids, unpack_ids
from memories.models import Memory, MemoryType
from memories.selectors import LISTED_TYPES, Filters, alternatives, listed_memories, newest_ids
from nlp.terms import query_terms, tag_term

# For every count that a user sees: no pages, no summaries, and no messages that are only in a transcript.
COUNTED = Q(type__in=LISTED_TYPES, indexed=True)
FEW = 400  # matches, which are quicker to read than to look for in an index
_FIRST, _LAST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)

_HOLDERS = """
    SELECT (
        SELECT array_send(array_agg(memory_id)) FROM memories_posting
        WHERE workspace_id = ANY(%(workspaces)s::bigint[]) AND term = wanted.term
    ) FROM unnest(%(terms)s::text[]) WITH ORDINALITY AS wanted (term, place) ORDER BY place
"""
_AMONG = """
    SELECT array_send(array_agg(id ORDER BY timestamp DESC, id DESC)) FROM unnest(%(ids)s::bigint[]) AS wanted,
    LATERAL (SELECT id, type, timestamp FROM memories_memory WHERE id = wanted OFFSET 0) AS m
    WHERE type = ANY(%(types)s::text[]) AND timestamp BETWEEN %(since)s::timestamptz AND %(until)s::timestamptz
"""
# The types are written out, so that the planner knows how rare they are.
_OF_TYPES = "SELECT array_send(array_agg(id)) FROM memories_memory WHERE owner_id = ANY(%(owners)s) AND type IN ({})"


def can_count(scope: Scope, filters: Filters) -> bool:
    """False for a topic of stop words, which are not indexed, and for a topic that names a workspace."""
    topics = alternatives(filters.topic or "")
    is_indexed = not (filters.q or filters.needs_a_memory)
    return is_indexed and all(query_terms(topic) and not scope.find(topic) for topic in topics)


def count_on_topic(scope: Scope, filters: Filters, examples: int) -> tuple[int, list[Memory]]:
    """How many there are, and the newest few."""
    matching = _matching(scope, filters.topic or "")
    types = [str(kind) for kind in ([filters.type] if filters.type else LISTED_TYPES)]
    since, until = filters.date_from or _FIRST, filters.date_to or _LAST
    if len(matching) <= FEW:
        found = fetch_ids(_AMONG, {"ids": matching, "types": types, "since": since, "until": until})
        return len(found), _loaded(scope, found[:examples], types)

    def newest(most: int | None) -> tuple[Ids, bool]:
        """The matches among the newest `most` memories, and whether no older memory exists."""
        ids = newest_ids(scope, types, [(since, until)], most)
        return ids[_are_among(ids, matching)], most is None or len(ids) < most

    if filters.date_from or filters.date_to or MemoryType.MESSAGE not in types:
        found, _ = newest(None)
        return len(found), _loaded(scope, found[:examples], types)
    # Most memories are messages, so it is quicker to leave out the others.
    others = ", ".join(f"'{kind}'" for kind in MemoryType.values if kind not in types)
    left_out = fetch_ids(_OF_TYPES.format(others), {"owners": np.array(scope.owner_ids)})
    for most in (FEW, 10 * FEW, None):
        found, is_all = newest(most)
        if len(found) >= examples or is_all:
            break
    return len(matching) - int(_are_among(left_out, matching).sum()), _loaded(scope, found[:examples], types)


def _matching(scope: Scope, topic: str) -> Ids:
    """Of any type, in order of id."""
    topics = [query_terms(each) for each in alternatives(topic)]
    spellings = [spelling for terms in topics for term in terms for spelling in (term, tag_term(term))]
    rows = fetch(_HOLDERS, {"workspaces": np.array(scope.workspace_ids), "terms": spellings}, binary=True)
    holders = {spelling: unpack_ids(packed) for spelling, (packed,) in zip(spellings, rows, strict=True)}

    def holding_all(terms: list[str]) -> Ids:
        each = (_union([holders[term], holders[tag_term(term)]]) for term in terms)
        return reduce(partial(np.intersect1d, assume_unique=True), each)

    return reduce(lambda ours, theirs: _union([ours, theirs]), map(holding_all, topics))


def _union(lists: list[Ids]) -> Ids:
    """Several times quicker than `np.unique`, since each list is in order already."""
    ids = np.sort(np.concatenate(lists), kind="stable")
    return ids[np.diff(ids, prepend=-1) > 0]


def _are_among(ids: Ids, ordered: Ids) -> NDArray[np.bool_]:
    """`np.isin` would hash all of `ordered` first, which takes longer than reading it from the database."""
    return np.searchsorted(ordered, ids, "right") > np.searchsorted(ordered, ids)


def _loaded(scope: Scope, ids: Ids, types: list[str]) -> list[Memory]:
    return listed_memories(scope, ids.tolist(), types) if len(ids) else []
