"""Search: read the question, gather candidates, rank them, perhaps rerank, and cut."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from accounts.access import Scope
from core.db import Ids, columns, fetch, instance
from inference.encoder import QueryVector
from inference.reranker import relevance_logits
from inference.runtime import Floats
from memories.indexing import backlog
from memories.indexing.entries import passage_text
from memories.models import Memory
from memories.retrieval import confidence, dialogue_features, second_stage, signals, versions
from memories.retrieval.candidates import SEARCHED_TYPES, Pool, allowed_ids, gather, with_more
from memories.retrieval.confidence import SHORTLIST, Confidence
from memories.retrieval.question import read_question
from memories.retrieval.ranker import Ranker, served_ranker, softmax
from memories.retrieval.relevance import Relevance
from memories.retrieval.stopwatch import Stopwatch
from memories.retrieval.strategies import STRATEGIES
from memories.selectors import Filters

_SecondStageTables = tuple[Floats | None, Floats | None]  # second-stage features of dialogue, and of the rest

_RELATED = 3.0  # closeness from which a memory is on the subject, though it shares no word with the query
_MIN_VERSIONED, _MAX_VERSIONED = 10, 30  # of the best, how many have their other versions looked up
_JUDGED_FIRST = 5
# Reranking time grows with the characters read, and the last passages seldom reach the top.
_MAX_RERANK_CHARS, _LONG_QUESTION, _MIN_RERANKED = 5500, 400, 5
_RECENT_MARGIN = 3.0  # in the ranker's log-odds: within a factor of 20 of the best
_RECENT_BOOST = 3.0

_LOAD = f"""
    SELECT {columns(Memory, "m")}, p.start, p."end"
    FROM unnest(%(ids)s::bigint[], %(ordinals)s::int[]) AS wanted (id, ordinal),
    LATERAL (SELECT * FROM memories_memory WHERE id = wanted.id OFFSET 0) AS m,
    LATERAL (SELECT * FROM memories_passage WHERE memory_id = m.id AND ordinal = wanted.ordinal OFFSET 0) AS p
    WHERE m.workspace_id = ANY(%(workspaces)s::bigint[])
"""


@dataclass(frozen=True)
class Search:
    text: str
    limit: int = 10
    strategy: str = "default"
    prefer_recent: bool = False
    types: Sequence[str] = SEARCHED_TYPES
    vector: QueryVector | None = None  # if the text is already embedded
    now: datetime | None = None
    ranker: Ranker | None = None  # other than the served one
    filters: Filters | None = None  # their dates and metadata; `types` says which types
    is_wide: bool = False  # the caller wants more of the candidates than the hits, as a prompt does
    is_for_advice: bool = False  # so what lasts is wanted, rather than what happened


@dataclass(frozen=True)
class Hit:
    memory: Memory
    excerpt: str  # the passage that matched; the whole text, if that is short
    score: float | None = None
    similarity: float | None = None
    is_related: bool = True  # false if it is only the best of poor matches


@dataclass(frozen=True)
class Ranking:
    """The pool with its scores, for traces and for fitting."""

    relevance: Relevance
    signals: Floats
    order: Ids  # rows of the pool, best first
    scores: Floats
    logits: dict[int, float]  # the cross-encoder's, by row
    ranker: Ranker | None = None  # none where a plain formula ordered them
    ordering: Floats = field(default_factory=lambda: np.zeros(0))  # the scores before the softmax
    boost: Floats = field(default_factory=lambda: np.zeros(0))  # what `prefer_recent` added to those
    talk: Floats | None = None  # second-stage features, if that stage ran
    rest: Floats | None = None

    def scored_by(self, ranker: Ranker) -> Floats:
        """Without the cross-encoder."""
        return ranker.score(self.signals, self.talk, self.rest)


@dataclass(frozen=True)
class Result:
    hits: list[Hit] = field(default_factory=list)
    confidence: Confidence = field(default_factory=Confidence)
    ranking: Ranking | None = None
    related: int = 0  # how many candidates are on the subject, also beyond the limit


def search(scope: Scope, query: Search, stopwatch: Stopwatch | None = None) -> Result:
    stopwatch = stopwatch or Stopwatch()
    strategy, ranker = STRATEGIES[query.strategy], query.ranker or served_ranker()
    now = (query.now or timezone.now()).astimezone(scope.user.zone)
    with stopwatch.stage("question"):
        question = read_question(query.text, now)
    sources = strategy.sources(query.limit)
    if query.is_for_advice and sources.statements:
        sources = replace(sources, keyword=20, semantic=20, statements=30, lasting=60, widened=8)
    elif query.is_wide and sources.statements:
        sources = replace(sources, keyword=50, semantic=50, statements=60, widened=40)
    allowed = allowed_ids(scope, query.types, query.filters)
    pool = gather(
        scope, question, query.vector, sources=sources, types=query.types, allowed=allowed, now=now, stopwatch=stopwatch
    )
    if pool is None:
        return Result()

    with stopwatch.stage("rank"):
        by_period = question.is_only_a_period and strategy.formula is None
        by_ranker = strategy.formula is None and not by_period
        relevance, measured, tables = _measure(pool, ranker, rescore=by_ranker)
        fitted = ranker.score(measured, *tables)
        if by_period:  # the words are only framing, so what falls in the period comes first, newest first
            fitted = np.where(relevance.in_period > 0, fitted.max() + 10, fitted)
        preferred = []
        if by_ranker:
            best = _best_first(fitted, relevance)[: min(max(query.limit, _MIN_VERSIONED), _MAX_VERSIONED)]
            if scope.is_indexing:  # so that what was just written is known to replace what it does
                backlog.finish_among(pool.ids[best[:_JUDGED_FIRST]].tolist())
            preferred = versions.preferences(scope, relevance, fitted, best)
        if missing := {each.first for each in preferred}.difference(pool.ids.tolist()):
            pool = with_more(scope, pool, sorted(missing), query.types, allowed)
            relevance, measured, tables = _measure(pool, ranker, rescore=by_ranker)
            fitted = ranker.score(measured, *tables)
    logits: dict[int, float] = {}
    if strategy.reranked and not by_period:
        with stopwatch.stage("rerank"):
            logits = _rerank(scope, relevance, _best_first(fitted, relevance)[: strategy.reranked])
            fitted = add_logits(fitted, logits, ranker.rerank)

    boost = _recency_boost(fitted, pool.seconds) if query.prefer_recent else np.zeros(len(pool))
    # A plain formula has no scale of its own, so it takes the boost as a factor.
    ordering: Floats = fitted + boost if strategy.formula is None else strategy.formula(relevance) * (1 + boost / 10)
    # Versions are one answer, as sure as the best match among them.
    matched_best = _best_first(ordering, relevance)[:SHORTLIST]
    ordering, leaders = versions.apply(preferred, pool, ordering)
    probabilities = versions.pooled(softmax(fitted), leaders)
    order = _best_first(ordering, relevance)
    scores = softmax(ordering) if strategy.formula is None else ordering
    features = confidence.features(relevance, matched_best, probabilities, logits)
    certainty = Confidence(float(relevance.in_period.any()), 1) if by_period else confidence.estimate(ranker, features)
    with stopwatch.stage("load"):
        related = relevance.in_period > 0 if by_period else _is_related(relevance, order[0], certainty)
        related[leaders[related]] = True
        hits = [
            Hit(memory, excerpt, float(scores[row]), _known(pool.cosine[row]), bool(related[row]))
            for row, (memory, excerpt) in load_passages(scope, relevance, order[: query.limit]).items()
        ]
    ordered_by = None if strategy.formula else ranker
    ranking = Ranking(relevance, measured, order, scores, logits, ordered_by, ordering, boost, *tables)
    return Result(hits, certainty, ranking, int(related.sum()))


def _measure(pool: Pool, ranker: Ranker, *, rescore: bool) -> tuple[Relevance, Floats, _SecondStageTables]:
    relevance = Relevance(pool)
    measured = signals.measure(relevance)
    if not rescore:
        return relevance, measured, (None, None)
    first = relevance, measured, ranker.score(measured)
    return relevance, measured, (dialogue_features.measure(*first), second_stage.measure_rest(*first))


def add_logits(fitted: Floats, logits: dict[int, float], weight: float) -> Floats:
    """A candidate that was not reranked gets the lowest logit of those that were."""
    added = np.full(len(fitted), min(logits.values(), default=0.0))
    added[list(logits)] = list(logits.values())
    return fitted + weight * added


def _recency_boost(fitted: Floats, seconds: Floats) -> Floats:
    """Favours the newer of the close matches. It uses order rather than age, so it works at any time scale."""
    plausible = fitted >= fitted.max() - _RECENT_MARGIN
    moments, place = np.unique(seconds[plausible], return_inverse=True)
    boosts = np.zeros(len(fitted))
    boosts[plausible] = _RECENT_BOOST * place / max(len(moments) - 1, 1)
    return boosts


def _is_related(relevance: Relevance, best: int, certainty: Confidence) -> NDArray[np.bool_]:
    related = (relevance.coverage() > 0.2) | (relevance.closeness >= _RELATED)
    related[best] |= certainty.answerable > 0.5
    return related


def _known(cosine: float) -> float | None:
    return None if np.isnan(cosine) else min(float(cosine), 1.0)


def _best_first(scores: Floats, relevance: Relevance) -> Ids:
    return np.lexsort((-relevance.pool.ids, -relevance.pool.seconds, -scores))


def _rerank(scope: Scope, relevance: Relevance, rows: Ids) -> dict[int, float]:
    loaded = load_passages(scope, relevance, rows)
    passages = [passage_text(memory.speaker, excerpt) for memory, excerpt in loaded.values()]
    question = relevance.question.text
    so_far = np.cumsum([min(len(question), _LONG_QUESTION) + len(passage) for passage in passages])
    read = passages[: max(int((so_far <= _MAX_RERANK_CHARS).sum()), _MIN_RERANKED)]
    return dict(zip(loaded, relevance_logits(question, read).tolist(), strict=False))


def load_passages(scope: Scope, relevance: Relevance, rows: Ids) -> dict[int, tuple[Memory, str]]:
    """Each row's memory and its best passage, in the order given. One that was just deleted is left out."""
    pool = relevance.pool
    passages = np.where(relevance.coverage() >= 0.5, relevance.keyword_passage, pool.nearest_passage)
    wanted = {"ids": pool.ids[rows], "ordinals": passages[rows], "workspaces": np.array(scope.workspace_ids)}
    found = [(instance(Memory, row), slice(*row[-2:])) for row in fetch(_LOAD, wanted)]
    loaded = {memory.pk: (memory, memory.content[span].strip()) for memory, span in found}
    return {row: loaded[pool.ids[row]] for row in rows.tolist() if pool.ids[row] in loaded}
