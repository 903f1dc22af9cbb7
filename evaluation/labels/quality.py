"""How good the sources were that users really got, where someone marked them."""

from dataclasses import dataclass
from datetime import datetime

from django.db import connection

from accounts.models import User
from evaluation.labels.judgements import SERVED

_QUALITY = f"""
    SELECT array_agg(trace_id ORDER BY trace_id DESC), avg(precision), avg(ceiling), sum(precision) / sum(ceiling),
           avg(reciprocal_rank),
           avg(gain / (SELECT sum(1 / ln(place + 1)) FROM generate_series(1, least(greatest(answers, 1), 10)) place))
    FROM ({SERVED}) AS served
    WHERE (%(user)s::bigint IS NULL OR user_id = %(user)s)
      AND created_at >= coalesce(%(since)s::timestamptz, '-infinity')
      AND created_at < coalesce(%(until)s::timestamptz, 'infinity')
"""


@dataclass(frozen=True)
class LiveQuality:
    metrics: dict[str, float]  # by the keys of `evaluation.targets`, and `precision@5_ceiling`; empty with no label
    trace_ids: list[int]  # newest first

    @property
    def questions(self) -> int:
        return len(self.trace_ids)


def live_quality(user: User | None, since: datetime | None = None, until: datetime | None = None) -> LiveQuality:
    """Of one user's requests, or everyone's. `until` is exclusive."""
    with connection.cursor() as cursor:
        cursor.execute(_QUALITY, {"user": user.pk if user else None, "since": since, "until": until})
        trace_ids, precision, ceiling, share, mrr, ndcg = cursor.fetchone()
    if not trace_ids:
        return LiveQuality({}, [])
    metrics = {"precision@5": precision, "precision@5_ceiling": ceiling, "precision@5_of_ceiling": share}
    return LiveQuality(metrics | {"mrr": mrr, "ndcg@10": ndcg}, trace_ids)
