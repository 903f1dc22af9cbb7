"""Gathers the memories worth ranking, with all that the signals need to know about them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import compress

import numpy as np
from django.db.models import Q
from django.utils.functional import cached_property
from numpy.typing import NDArray

from accounts.access import Scope
from core.db import Ids, fetch
from inference.encoder import QueryVector, current_encoder, load_encoder
from inference.runtime import Floats
from memories.models import MemoryType
from memories.retrieval import bm25, vectors
from memories.retrieval.bm25 import Matches
from memories.retrieval.question import Question
from memories.retrieval.stopwatch import Stopwatch
from memories.retrieval.vectors import Scan
from memories.selectors import Filters, field_conditions, newest_ids, visible_memories
from nlp.dates import Period
from nlp.traits import Trait

REACH = 2  # how many messages before and after a candidate are its neighbours
SEARCHED_TYPES = tuple(kind for kind in MemoryType.values if kind != MemoryType.SUMMARY)
YEARS_MEANT = 10  # how far back a date without a year is looked for
_STEPS = np.array([*range(-REACH, 0), *range(1, REACH + 1)])
_FUSION = 10  # reciprocal rank fusion's constant (Cormack et al., 2009)
_HEADER = 2  # half floats' worth of bytes, before the values of a `halfvec`
_INSTANT = timedelta.resolution
_MAX_IN_PERIOD = 2000  # the newest; the other sources of candidates cover the rest
_MAX_INSTRUCTIONS = 200  # of a workspace's newest, compared by their vectors
_MAX_COMPARED = 500  # of a period's memories, compared by vector: keyword matches first, then the newest

_ROWS = f"""
    WITH wanted AS (
        SELECT unnest(%(seeds)s::bigint[]) AS id
        UNION
        SELECT neighbour.id FROM unnest(%(widened)s::bigint[]) AS widened,
        LATERAL (SELECT conversation_id, position FROM memories_memory WHERE id = widened OFFSET 0) AS seed, LATERAL (
            SELECT id FROM memories_memory WHERE conversation_id = seed.conversation_id
            AND position BETWEEN seed.position - {REACH} AND seed.position + {REACH} OFFSET 0
        ) AS neighbour
        UNION
        (SELECT instruction.id FROM unnest(%(workspaces)s::bigint[]) AS workspace, LATERAL (
            SELECT id FROM memories_memory WHERE workspace_id = workspace AND traits & {Trait.INSTRUCTION.value} > 0
            AND (role = 'user' OR role IS NULL) AND speaker IS NULL ORDER BY id DESC LIMIT {_MAX_INSTRUCTIONS}
        ) AS instruction, LATERAL (
            SELECT vector FROM memories_passage WHERE memory_id = instruction.id AND encoder = %(encoder)s LIMIT 1
        ) AS p ORDER BY vector <#> (SELECT %(vector)s::halfvec) LIMIT %(instructions)s::int)
    )
    SELECT m.id, coalesce(m.conversation_id, 0), coalesce(m.position, 0), date_part('epoch', m.timestamp),
           m.length, m.traits, coalesce(best.ordinal, 0), -best.distance,
           (SELECT -min(vector <#> (SELECT %(vector)s::halfvec)) FROM memories_statement
            WHERE memory_id = m.id AND encoder = %(encoder)s),
           CASE WHEN best.distance IS NOT NULL THEN halfvec_send(best.vector) END, m.role, m.speaker
    FROM wanted, LATERAL (SELECT * FROM memories_memory WHERE id = wanted.id OFFSET 0) AS m
    LEFT JOIN LATERAL (
        SELECT ordinal, vector,
            CASE WHEN encoder = %(encoder)s THEN vector <#> (SELECT %(vector)s::halfvec) END AS distance
        FROM memories_passage WHERE memory_id = m.id ORDER BY distance LIMIT 1
    ) AS best ON true
    WHERE m.workspace_id = ANY(%(workspaces)s::bigint[])
    AND m.type = ANY(%(types)s::text[]) AND m.indexed ORDER BY m.id
"""


@dataclass(frozen=True)
class Sources:
    """How many candidates to take from where, for a given number of results."""

    keyword: int = 0
    semantic: int = 0
    statements: int = 0  # memories, by their nearest statement
    lasting: int = 0  # the same, of tastes, attributes and relations only
    widened: int = 0  # how many of the best, over all sources, bring their neighbours along
    dated: int = 0  # from inside the period that the question names
    instructions: int = 0  # the nearest standing instructions, which seldom share a word with the request
    side_terms: bool = False  # whether to read the postings of the question's framing words too


@dataclass(frozen=True)
class Pool:
    """The candidates as columns, in order of id."""

    question: Question
    vector: QueryVector
    now: datetime
    matches: Matches
    ids: Ids
    conversation: Ids  # 0 outside a conversation
    position: Ids
    seconds: Floats
    length: Ids
    traits: Ids
    nearest_passage: Ids
    cosine: Floats  # NaN where the current encoder has not embedded it yet
    statement_cosine: Floats  # of its nearest statement; NaN if it has none
    packed_vectors: Sequence[bytes | None]  # of the nearest passages, as PostgreSQL sends them
    roles: Sequence[str | None]
    speakers: Sequence[str | None]

    def __len__(self) -> int:
        return len(self.ids)

    def rows_of(self, memory_ids: Ids) -> tuple[Ids, NDArray[np.bool_]]:
        """The rows of the given memories that are in the pool, and a mask of which ones are."""
        rows = np.minimum(np.searchsorted(self.ids, memory_ids), len(self) - 1)
        present = self.ids[rows] == memory_ids
        return rows[present], present

    def keyword_scores(self, matches: Matches) -> tuple[Floats, Ids]:
        """Each candidate's BM25 score, and the passage that earned it."""
        memories, passages, scores = matches.best_passages()
        rows, present = self.rows_of(memories)
        own_scores, own_passages = np.zeros(len(self)), self.nearest_passage.copy()
        own_scores[rows], own_passages[rows] = scores[present], passages[present]
        return own_scores, own_passages

    def vectors(self, rows: Ids) -> Floats:
        """Of each row's nearest passage. Zeros where the current encoder has not embedded it yet."""
        blank = bytes(2 * (_HEADER + len(self.vector.values)))
        packed = b"".join([self.packed_vectors[row] or blank for row in rows.tolist()])
        return np.frombuffer(packed, ">f2").reshape(len(rows), -1)[:, _HEADER:].astype(np.float32)

    @cached_property
    def neighbours(self) -> dict[int, Ids]:
        """For each step within REACH, the row of the message that far away, or -1."""
        places = self.conversation << 32 | self.position
        order, wanted = places.argsort(), places + _STEPS[:, None]
        rows = order[np.minimum(places[order].searchsorted(wanted), len(self) - 1)]
        found = np.where((places[rows] == wanted) & (self.conversation > 0), rows, -1)
        return dict(zip(_STEPS.tolist(), found, strict=True))


def occurrences(period: Period) -> list[tuple[datetime, datetime]]:
    return [period.years_earlier(years) for years in range(YEARS_MEANT if period.yearless else 1)]


def allowed_ids(scope: Scope, types: Sequence[str], filters: Filters | None) -> Ids | None:
    """The ids that pass the filters, or None for all. Sources choose among them, so a limit is still filled."""
    filters = filters or Filters()
    conditions = field_conditions(filters) & (~Q(pk__in=filters.without) if filters.without else Q())
    if types == SEARCHED_TYPES and not conditions:
        return None
    memories = visible_memories(scope).filter(conditions, type__in=types, indexed=True)
    return np.array(memories.values_list("pk", flat=True), np.int64)


def _ids_in_period(scope: Scope, period: Period, types: Sequence[str], allowed: Ids | None) -> Ids:
    """Newest first."""
    ids = newest_ids(scope, types, [(start, end - _INSTANT) for start, end in occurrences(period)], _MAX_IN_PERIOD)
    ids = ids if allowed is None else ids[np.isin(ids, allowed)]
    return ids[np.sort(np.unique(ids, return_index=True)[1])]  # periods longer than a year overlap


def gather(
    scope: Scope,
    question: Question,
    vector: QueryVector | None,
    *,
    sources: Sources,
    types: Sequence[str],
    now: datetime,
    stopwatch: Stopwatch,
    allowed: Ids | None = None,
) -> Pool | None:
    """None if there is no candidate. `vector` is the question's, if it is already embedded."""
    with stopwatch.stage("keyword"):
        side_terms = question.side_terms if sources.side_terms or not question.terms else ()
        matches = bm25.match(scope, [*question.terms, *side_terms], first=len(question.terms))
        if not matches.sizes.total:
            return None
        subject = matches.of(question.terms) if question.terms else matches
        ranked, compared = [bm25.top_among(subject, sources.keyword, allowed, sources.keyword)], []
        if sources.dated and question.period and len(dated := _ids_in_period(scope, question.period, types, allowed)):
            by_words = bm25.top_among(subject, max(_MAX_COMPARED // 2, sources.dated), dated, sources.dated)
            compared = [*dict.fromkeys([*by_words.tolist(), *dated.tolist()])][:_MAX_COMPARED]
            ranked.append(by_words[: sources.dated])
            if question.is_only_a_period:
                ranked.append(dated[: sources.dated])
    with stopwatch.stage("encode"):
        if (reworded := question.as_said_by(matches.speakers)) or vector is None:
            encoder = load_encoder(vector.encoder) if vector else current_encoder()
            vector = encoder.encode_query(reworded or question.text)
    with stopwatch.stage("vector"):
        scans = [
            Scan(sources.semantic, vectors.PASSAGES, allowed),
            Scan(sources.statements, vectors.STATEMENTS, allowed),
            Scan(sources.lasting, vectors.LASTING, allowed),
            Scan(sources.dated if compared else 0, vectors.PASSAGES, np.array(compared)),
        ]
        ranked += vectors.nearest_of_each(matches.sizes, vector, [scan for scan in scans if scan.count])
    with stopwatch.stage("candidates"):
        seeds, query = _fused(ranked), (question, vector, now, matches)
        return _pool(scope, *query, types, allowed, seeds, seeds[: sources.widened], sources.instructions)


def _fused(rankings: Sequence[Ids]) -> Ids:
    """Every memory once, those first that stand high in several rankings."""
    scores: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for place, pk in enumerate(ranking.tolist(), _FUSION + 1):
            scores[pk] -= 1 / place
    return np.array(sorted(scores, key=scores.__getitem__), np.int64)


def with_more(scope: Scope, pool: Pool, memory_ids: Sequence[int], types: Sequence[str], allowed: Ids | None) -> Pool:
    seeds = np.concatenate([pool.ids, memory_ids])
    same = (pool.question, pool.vector, pool.now, pool.matches)
    return _pool(scope, *same, types, allowed, seeds, seeds[:0]) or pool


def _pool(
    scope: Scope,
    question: Question,
    vector: QueryVector,
    now: datetime,
    matches: Matches,
    types: Sequence[str],
    allowed: Ids | None,
    seeds: Ids,
    widened: Ids,
    instructions: int = 0,
) -> Pool | None:
    parameters = {"seeds": seeds, "widened": widened, "instructions": instructions, "types": [*map(str, types)]}
    parameters |= {"workspaces": np.array(scope.workspace_ids), "encoder": vector.encoder, "vector": vector.literal}
    rows = fetch(_ROWS, parameters, binary=True)
    if allowed is not None:  # neighbours, instructions and other versions come along unfiltered
        rows = list(compress(rows, np.isin([row[0] for row in rows], allowed)))
    if not rows:
        return None
    ids, conversation, position, seconds, length, traits, passage, *rest = zip(*rows, strict=True)
    cosine, statement_cosine, packed_vectors, roles, speakers = rest
    return Pool(
        question,
        vector,
        now,
        bm25.completed(matches, np.array(ids)),
        ids=np.array(ids),
        conversation=np.array(conversation),
        position=np.array(position),
        seconds=np.array(seconds),
        length=np.array(length),
        traits=np.array(traits),
        nearest_passage=np.array(passage),
        cosine=np.array(cosine, dtype=float),
        statement_cosine=np.array(statement_cosine, dtype=float),
        packed_vectors=packed_vectors,
        roles=roles,
        speakers=speakers,
    )
