"""Finds the few statements worth comparing with new ones, at a cost that does not grow with the store."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

import numpy as np
from django.db.models.functions import Left
from psycopg import sql

from core.db import fetch
from inference.runtime import Floats
from memories.indexing import hnsw
from memories.models import IndexSize, Memory, Statement
from memories.statements.selectors import unpack_vector

SINGLE_TOPICS = ("home", "work", "name")  # a person has about one of each, and tells of a new one in any words
_NEAREST = 24
_WINDOW = 4000  # statements scanned on either side in time, where there is no HNSW index
_MANY = 8  # new statements, from which it is faster to load those vectors than to scan them for each
_OF_TOPIC = 4
_ROWS, _ROW = 200, 240  # notes read to recognise a template, and characters of each
_TURNS = 4  # messages, replies included, within which one may correct another without naming it
_SOON = timedelta(minutes=10)  # and the same outside a conversation

# The text that an edit replaced was a mistake, and says nothing about other memories.
_STATEMENTS = """
    SELECT s.id, s.memory_id, s.start, s."end", s.kind, s.topic, s.replaced_by_id, s.encoder, halfvec_send(s.vector)
    FROM unnest(%(ids)s::bigint[]) AS wanted,
    LATERAL (SELECT * FROM memories_statement WHERE {column} = wanted OFFSET 0) AS s
    WHERE s.workspace_id = %(workspace)s::bigint
    AND NOT EXISTS (SELECT FROM memories_correction WHERE earlier_id = s.memory_id OFFSET 0) ORDER BY s.id
"""
_OWN = """
    own AS MATERIALIZED (
        SELECT s.*, m.timestamp, m.conversation_id, m.position FROM unnest(%(ids)s::bigint[]) AS wanted,
        LATERAL (SELECT * FROM memories_statement WHERE id = wanted OFFSET 0) AS s,
        LATERAL (SELECT * FROM memories_memory WHERE id = s.memory_id OFFSET 0) AS m
    )
"""
# What was outdated already when the new statement was made cannot be outdated by it.
_HELD = """
    s.memory_id <> own.memory_id AND (
        s.replaced_by_id IS NULL OR (SELECT timestamp FROM memories_memory WHERE id = s.replaced_by_id) >= own.timestamp
    )
"""
_IN_WINDOW = "SELECT id, memory_id, replaced_by_id, vector FROM memories_statement WHERE workspace_id = {workspace}"
_AROUND = f"""
    WITH {_OWN}, around AS MATERIALIZED (
        ({_IN_WINDOW} AND encoder = {{encoder}} AND held_at <= (SELECT max(timestamp) FROM own)
        ORDER BY held_at DESC LIMIT {_WINDOW})
        UNION ALL ({_IN_WINDOW} AND encoder = {{encoder}} AND held_at > (SELECT max(timestamp) FROM own)
        ORDER BY held_at LIMIT {_WINDOW})
    )
"""
_VECTORS = f"""
    {_AROUND} SELECT id, memory_id, coalesce(
        (SELECT date_part('epoch', timestamp) FROM memories_memory WHERE id = replaced_by_id), 'infinity'
    ), halfvec_send(vector) FROM around ORDER BY id DESC
"""
_EXACT = f"""
    {_AROUND} SELECT own.id, near.id FROM own, LATERAL (
        SELECT id FROM around s WHERE {_HELD} ORDER BY s.vector <#> own.vector, id DESC LIMIT {_NEAREST}
    ) AS near
"""
# The index serves only this form; see `retrieval.vectors`.
_APPROXIMATE = f"""
    WITH {_OWN} SELECT own.id, near.id FROM own, LATERAL (
        SELECT id FROM memories_statement s WHERE workspace_id = {{workspace}} AND encoder = {{encoder}} AND {_HELD}
        AND (SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true)) IS NOT NULL
        ORDER BY s.vector::halfvec({{dimensions}}) <#> own.vector::halfvec({{dimensions}}) LIMIT {_NEAREST}
    ) AS near
"""
_SAME_TOPIC = f"""
    SELECT id, false FROM memories_statement s WHERE own.topic = ANY(%(topics)s::text[])
    AND workspace_id = own.workspace_id AND kind = own.kind AND topic = own.topic AND {_HELD}
"""
_RELATED = f"""
    WITH {_OWN} SELECT own.id, other.* FROM own, LATERAL (
        ({_SAME_TOPIC} AND held_at <= own.timestamp ORDER BY held_at DESC LIMIT {_OF_TOPIC})
        UNION ALL ({_SAME_TOPIC} AND held_at > own.timestamp ORDER BY held_at LIMIT {_OF_TOPIC})
        UNION ALL SELECT s.id, true FROM (
            SELECT id FROM memories_memory WHERE conversation_id = own.conversation_id
            AND position BETWEEN own.position - {_TURNS} AND own.position + {_TURNS}
            UNION SELECT own.memory_id - 1
            UNION (
                SELECT memory_id FROM memories_statement WHERE workspace_id = own.workspace_id
                AND held_at < own.timestamp AND held_at > own.timestamp - %(soon)s::interval
                ORDER BY held_at DESC LIMIT 1
            )
        ) AS m, LATERAL (SELECT * FROM memories_statement WHERE memory_id = m.id OFFSET 0) AS s WHERE {_HELD}
    ) AS other
"""
_MEMORY_FIELDS = "workspace speaker content timestamp superseded_by external_id conversation position metadata".split()


@dataclass(frozen=True, eq=False)
class Told:
    """A statement, with what comparing it needs."""

    pk: int
    memory: Memory
    start: int
    end: int
    kind: str
    topic: str
    replaced_by_id: int | None
    encoder: str
    vector: Floats

    @property
    def text(self) -> str:
        return self.memory.content[self.start : self.end]

    @property
    def is_logged(self) -> bool:
        return (self.kind, self.topic) == (Statement.Kind.AMOUNT, "logged")


@dataclass(frozen=True)
class Candidate:
    older: Told
    newer: Told
    follows: bool  # the newer was said right after


def when(memory: Memory) -> tuple[datetime, int]:
    return memory.timestamp, memory.pk


def statements_of(workspace_id: int, memory_ids: Collection[int]) -> list[Told]:
    return _load(workspace_id, "memory_id", memory_ids)


def _load(workspace_id: int, column: str, ids: Collection[int], known: Iterable[Told] = ()) -> list[Told]:
    parameters = {"ids": list(ids), "workspace": workspace_id}
    rows = fetch(_STATEMENTS.format(column=column), parameters, binary=True) if ids else []
    memories = {each.memory.pk: each.memory for each in known}
    memories |= Memory.objects.only(*_MEMORY_FIELDS).in_bulk({row[1] for row in rows} - memories.keys())
    return [
        Told(pk, memories[memory_id], start, end, kind, topic, replaced_by, encoder, unpack_vector(vector))
        for pk, memory_id, start, end, kind, topic, replaced_by, encoder, vector in rows
    ]


def find_candidates(workspace_id: int, own: list[Told]) -> list[Candidate]:
    """Pairs by one speaker, in which at least one statement is of `own`. The caller holds the lock."""
    parameters = {"ids": [each.pk for each in own], "topics": list(SINGLE_TOPICS), "soon": _SOON}
    is_neighbour = dict.fromkeys(_nearest(workspace_id, own), False)
    for one, other, is_near in fetch(_RELATED, parameters):
        is_neighbour[one, other] = is_near or is_neighbour.get((one, other), False)
    told = {each.pk: each for each in own}
    missing = {other for _, other in is_neighbour} - told.keys()
    told |= {each.pk: each for each in _load(workspace_id, "id", missing, own)}
    found: dict[tuple[int, int], Candidate] = {}
    for (one, other), is_near in sorted(is_neighbour.items(), key=lambda each: each[1]):
        if other in told:
            older, newer = sorted((told[one], told[other]), key=lambda each: when(each.memory))
            if _are_comparable(older.memory, newer.memory) and older.text.lower() != newer.text.lower():
                found[older.pk, newer.pk] = Candidate(older, newer, is_near and follows(older.memory, newer.memory))
    return _without_series(workspace_id, found.values())


def _without_series(workspace_id: int, candidates: Iterable[Candidate]) -> list[Candidate]:
    """Three or more notes of one template that are saved together are rows of a table, not versions of a fact."""

    @cache
    def saved_at(timestamp: datetime) -> list[str]:
        notes = Memory.objects.filter(workspace_id=workspace_id, timestamp=timestamp).order_by()
        return list(notes.values_list(Left("content", _ROW), flat=True)[:_ROWS])

    @cache
    def is_row(memory: Memory) -> bool:
        return sum(_are_twins(memory.content, other) for other in saved_at(memory.timestamp)) > 2

    def is_series(older: Memory, newer: Memory) -> bool:
        is_batch = older.timestamp == newer.timestamp and not newer.conversation_id
        return is_batch and _are_twins(older.content, newer.content) and is_row(newer)

    return [
        each
        for each in candidates
        if each.newer.topic in SINGLE_TOPICS or not is_series(each.older.memory, each.newer.memory)
    ]


def _are_twins(one: str, other: str) -> bool:
    ours, theirs = one[:_ROW].split(), other[:_ROW].split()
    return len(ours) == len(theirs) and 2 * sum(map(str.__ne__, ours, theirs)) <= len(ours)


def _are_comparable(older: Memory, newer: Memory) -> bool:
    """About me writes notes for list items and ended facts, and links them itself."""
    is_managed = any(each.metadata.get("profile") in ("list", "ended") for each in (older, newer))
    return not is_managed and (older.speaker or "") == (newer.speaker or "")


def follows(older: Memory, newer: Memory) -> bool:
    if older.conversation_id == newer.conversation_id and older.position is not None and newer.position is not None:
        return 0 < newer.position - older.position <= _TURNS
    return timedelta() < newer.timestamp - older.timestamp <= _SOON  # rows saved together do not correct each other


def _nearest(workspace_id: int, own: list[Told]) -> list[tuple[int, int]]:
    encoder, dimensions = own[-1].encoder, len(own[-1].vector)
    own = [each for each in own if each.encoder == encoder]
    template = _APPROXIMATE if _has_index(workspace_id) else _VECTORS if len(own) >= _MANY else _EXACT
    statement = template.format(
        workspace=int(workspace_id), encoder=sql.quote(encoder).replace("%", "%%"), dimensions=dimensions
    )
    rows = fetch(statement, {"ids": [each.pk for each in own]}, binary=True)
    return list(_nearest_among(own, rows)) if template is _VECTORS and rows else rows


def _nearest_among(own: list[Told], rows: list[tuple]) -> Iterator[tuple[int, int]]:
    ids, memory_ids, held_until = (np.array([row[column] for row in rows]) for column in range(3))
    vectors = np.array([unpack_vector(row[3]) for row in rows])
    for told in own:
        held = np.flatnonzero((memory_ids != told.memory.pk) & (held_until >= told.memory.timestamp.timestamp()))
        nearest = held[np.argsort(-(vectors @ told.vector)[held], kind="stable")[:_NEAREST]]
        yield from ((told.pk, pk) for pk in ids[nearest].tolist())


def _has_index(workspace_id: int) -> bool:
    """A large workspace has none while it is being imported."""
    if not IndexSize.objects.filter(pk=workspace_id, passages__gte=hnsw.LARGE).exists():
        return False
    prefix = f"statement_hnsw_{workspace_id}_"
    return any(is_valid and name.startswith(prefix) for name, is_valid in hnsw.existing().items())
