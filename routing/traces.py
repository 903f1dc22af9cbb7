"""Records how each request was answered."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections
from django.db.models import Exists
from django.utils import timezone
from prometheus_client import Counter

from core.db import fetch
from inference import metering
from memories.ids import memory_id
from memories.retrieval.pipeline import Ranking
from routing import contributions, prompts
from routing.models import Trace
from routing.types import Answer, Context

_CANDIDATES_KEPT = 20
_QUERY_KEPT = 2000  # characters
_BATCH = 5000
_ORDERS = ("remember", "forget", "clarify")
_MAX_DAYS = 36_500
_reasons_to_keep: list[Exists] = []
_answers = Counter("recollect_answers", "Answers of the protocol and of chat.", ["level", "degraded"])

_FIELDS = [field for field in Trace._meta.concrete_fields if not field.primary_key]
_INSERT = f"""
    INSERT INTO routing_trace ({", ".join(field.attname for field in _FIELDS)})
    VALUES ({", ".join(f"%({field.attname})s" for field in _FIELDS)}) RETURNING id
"""
_INSERT_ASYNC_COMMIT = f"{_INSERT}, set_config('synchronous_commit', 'off', true)"


def keep_where(reason: Exists) -> None:
    """Keeps matching traces past their retention, for an app whose rows need them. Forgetting still applies."""
    _reasons_to_keep.append(reason)


def _candidates(ranking: Ranking | None) -> dict[int, dict[str, str | float | None]]:
    if ranking is None:
        return {}
    pool, rows = ranking.relevance.pool, ranking.order[:_CANDIDATES_KEPT]
    columns = (pool.ids, ranking.scores, ranking.relevance.bm25, pool.cosine)
    return {
        pk: {
            "id": memory_id(pk),
            "score": round(score, 4),
            "bm25": round(bm25, 3),
            "cosine": None if math.isnan(cosine) else round(cosine, 3),
        }
        for pk, score, bm25, cosine in zip(*(column[rows].tolist() for column in columns), strict=True)
    }


def _tokens_saved(context: Context, query: str, answer: Answer) -> int:
    """Only an answer that level 3 would otherwise have written saves any. An order never needs a model."""
    is_order = answer.operation in _ORDERS or (answer.operation == "chat" and answer.route == "tool")
    if answer.level == 3 or is_order:
        return 0
    return prompts.estimated_cost(context, query, answer.considered or answer.sources)


def record(
    context: Context,
    query: str,
    answer: Answer,
    touched: Sequence[int] = (),
    *,
    conversation: int | None = None,
    failed: bool = False,
) -> Trace:
    """`touched` are further memories with which the query must be forgotten."""
    _answers.labels(answer.level, "true" if answer.degraded else "false").inc()
    candidates = _candidates(answer.ranking)
    sources = [hit.memory.pk for hit in answer.sources]
    trace = Trace(
        user=context.scope.user,
        query=query[:_QUERY_KEPT],
        route=answer.route,
        operation=answer.operation,
        level=answer.level,
        reason=f"{answer.explanation} It ended in an error.".strip() if failed else answer.explanation,
        confidence=round(answer.confidence, 4),
        degraded=answer.degraded and not failed,
        failed=failed,
        candidates=list(candidates.values()),
        contributions=contributions.pack(answer.ranking) if answer.ranking else None,
        sources=sources,
        memories=sorted({*sources, *candidates, *touched, *(hit.memory.pk for hit in answer.considered)}),
        stages=context.stopwatch.stages,
        latency_ms=round(context.stopwatch.elapsed_ms, 1),
        tokens_used=answer.tokens_used,
        tokens_estimated=metering.current().is_estimate,
        tokens_saved=0 if failed else _tokens_saved(context, query, answer),
        domain=answer.domain,
        steps=answer.steps,
        arm=context.policy.arm,
        conversation=conversation,
    )
    try:
        _save(trace)
    except OperationalError:  # as on a full disk; the answer matters more than its trace
        if connection.in_atomic_block:
            raise
    return trace


def _save(trace: Trace) -> None:
    """Commits without waiting for the disk. A crash may lose the latest traces, but no read waits for a flush."""
    database, values = connections[DEFAULT_DB_ALIAS], {}
    for field in _FIELDS:
        value, is_ids = field.pre_save(trace, True), isinstance(field, ArrayField)
        values[field.attname] = np.array(value) if is_ids else field.get_db_prep_save(value, database)
    [(trace.pk, *_)] = fetch(_INSERT if database.in_atomic_block else _INSERT_ASYNC_COMMIT, values)
    trace._state.adding, trace._state.db = False, database.alias


def oldest_kept() -> datetime:
    return timezone.now() - timedelta(days=min(settings.RECOLLECT_TRACE_DAYS, _MAX_DAYS))


def delete_old() -> None:
    """In batches, so that no request waits long on their rows."""
    unwanted = Trace.objects.filter(*(~reason for reason in _reasons_to_keep))
    old = unwanted.filter(created_at__lt=oldest_kept()).order_by("created_at")
    while batch := list(old.values_list("pk", flat=True)[:_BATCH]):
        Trace.objects.filter(pk__in=batch).only("pk").delete()
