"""Reads what replaces, or may replace, a memory."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from accounts.access import Scope
from core.db import fetch
from memories.models import Pair

# A row is a link, or says which statements one is about. Past the first step, only sure links are followed.
_LINKS = f"""
    WITH RECURSIVE links (older, newer, is_sure, probability, outdated, replacing) AS (
        SELECT NULL::bigint, unnest(%(ids)s::bigint[]), true, 1::float8, NULL::bigint, NULL::bigint
        UNION SELECT m.id, link.* FROM links,
        LATERAL (SELECT id, workspace_id, superseded_by_id FROM memories_memory WHERE id = links.newer OFFSET 0) AS m,
        LATERAL (
            SELECT m.superseded_by_id, true, 1::float8, NULL::bigint, NULL::bigint WHERE m.superseded_by_id IS NOT NULL
            UNION ALL SELECT newer_id, state = '{Pair.State.CONFIRMED}', score, NULL, NULL FROM memories_pair
            WHERE older_id = m.id AND kind = '{Pair.Kind.CONTRADICTION}'
            AND (state = '{Pair.State.OPEN}' OR state = '{Pair.State.CONFIRMED}' AND m.superseded_by_id IS NOT NULL)
            UNION ALL SELECT replaced_by_id, true, 1, id, NULL FROM memories_statement
            WHERE memory_id = m.id AND replaced_by_id IS NOT NULL
            UNION ALL SELECT c.newer_id, s.replaced_by_id IS NOT NULL, c.probability, s.id,
                (SELECT id FROM memories_statement WHERE memory_id = c.newer_id AND start = c.newer_start)
            FROM memories_statement s, LATERAL (SELECT * FROM memories_change WHERE statement_id = s.id OFFSET 0) AS c
            WHERE s.memory_id = m.id AND (s.replaced_by_id = c.newer_id OR s.replaced_by_id IS NULL AND NOT EXISTS (
                SELECT FROM memories_pair WHERE state <> '{Pair.State.OPEN}'
                AND (older_id = m.id AND newer_id = c.newer_id OR older_id = c.newer_id AND newer_id = m.id) OFFSET 0
            ))
            OFFSET 0
        ) AS link (newer, is_sure, probability, outdated, replacing)
        WHERE m.workspace_id = ANY(%(scope)s::bigint[]) AND (link.is_sure OR links.older IS NULL)
        AND (SELECT workspace_id FROM memories_memory WHERE id = link.newer) = ANY(%(scope)s::bigint[])
    ) SELECT * FROM links WHERE older IS NOT NULL
"""


@dataclass(frozen=True)
class Later:
    """A later memory that replaces, or may replace, all or part of an older one."""

    older_id: int
    newer_id: int  # the current version
    is_sure: bool
    probability: float  # 1 if it is sure
    outdated: frozenset[int]  # ids of the older's statements. Empty: not known, so any of it
    replacing: frozenset[int]  # and of the newer's
    between: tuple[int, ...] = ()  # ids of the memories that held in between, oldest first


@dataclass
class _Link:
    is_sure: bool = False
    probability: float = 0
    outdated: set[int] = field(default_factory=set)
    replacing: set[int] = field(default_factory=set)

    def continues(self, before: "_Link") -> bool:
        is_known = before.replacing and self.outdated
        return self.is_sure and not (is_known and before.replacing.isdisjoint(self.outdated))


def later_versions(scope: Scope, memory_ids: Collection[int]) -> list[Later]:
    """In one query, the likeliest first. It includes pairs that are too unlikely for review, and no dismissed one."""
    links: dict[int, dict[int, _Link]] = defaultdict(lambda: defaultdict(_Link))
    rows = fetch(_LINKS, {"ids": list(memory_ids), "scope": scope.workspace_ids}) if memory_ids else []
    for older, newer, is_sure, probability, outdated, replacing in sorted(rows, key=lambda row: not row[2]):
        link = links[older][newer]
        if is_sure or not link.is_sure:
            link.is_sure, link.probability = is_sure, 1.0 if is_sure else max(link.probability, probability)
            link.outdated.update(filter(None, [outdated]))
            link.replacing.update(filter(None, [replacing]))
    found = [_followed(older, newer, links) for older in set(memory_ids) for newer in links.get(older, ())]
    kept = (each for each in found if each.newer_id != each.older_id)
    return sorted(kept, key=lambda each: (-each.probability, each.older_id, each.newer_id))


def _followed(older: int, newer: int, links: Mapping[int, Mapping[int, _Link]]) -> Later:
    """Goes on only while it is the same fact that changed again, since a memory may tell of several."""
    first = last = links[older][newer]
    path = {newer: None}
    while onward := [pk for pk, link in links.get(newer, {}).items() if pk not in path and link.continues(last)]:
        last, newer = links[newer][max(onward)], max(onward)
        path[newer] = None
    outdated, replacing = frozenset(first.outdated), frozenset(last.replacing)
    return Later(older, newer, first.is_sure, first.probability, outdated, replacing, tuple(path)[:-1])
