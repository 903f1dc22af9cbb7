"""Relevance judgements, as SQL over curators' labels and users' feedback. There is no copy to update or delete."""

from dataclasses import dataclass
from datetime import datetime

from django.db import connection

from accounts.models import User

CURATOR, ASKER, THUMBS = 0, 1, 2  # where a judgement comes from; the lowest prevails

# Only the asker's own feedback: someone else in a shared conversation may not see what the asker did.
_FEEDBACK = "chat_feedback f JOIN chat_turn turn ON turn.reply_id = f.message_id AND turn.user_id = f.user_id"
_MARKS = f"""
    SELECT trace_id, memory_id, relevant, {CURATOR} AS origin FROM labels_label
    UNION ALL SELECT turn.trace_id, m.memory_id, true, {ASKER}
    FROM {_FEEDBACK} JOIN chat_feedback_relevant m ON m.feedback_id = f.id
    UNION ALL SELECT turn.trace_id, m.memory_id, false, {ASKER}
    FROM {_FEEDBACK} JOIN chat_feedback_irrelevant m ON m.feedback_id = f.id
"""
# A thumb up marks all of an answer's sources relevant, unless the asker marked some. A thumb down may be about
# the wording, so it only puts the question before a curator.
_THUMBS = f"""
    SELECT turn.trace_id, (source ->> 0)::bigint, true, {THUMBS}
    FROM {_FEEDBACK}, jsonb_array_elements(turn.sources) AS source
    WHERE f.helpful AND turn.route IN ('recall', 'synthesize')
      AND NOT EXISTS (SELECT FROM chat_feedback_relevant WHERE feedback_id = f.id)
"""
_PREVAILING = """
    SELECT DISTINCT ON (trace_id, memory_id) * FROM ({}) AS said
    WHERE trace_id IS NOT NULL ORDER BY trace_id, memory_id, origin
"""

# Rows of trace_id, memory_id, relevant, origin.
MARKED = _PREVAILING.format(_MARKS)
JUDGED = _PREVAILING.format(f"{_MARKS} UNION ALL {_THUMBS}")

# How good each marked request's sources were. Thumbs are left out, because they would always give a perfect score.
# Where nothing was marked relevant, one answer is taken to exist, so that such a miss counts against the ceiling too.
SERVED = f"""
    SELECT t.id AS trace_id, t.user_id, t.arm, t.created_at,
           count(*) FILTER (WHERE place <= 5) / 5.0::float AS precision,
           least(greatest(count(*) FILTER (WHERE relevant), 1), 5) / 5.0::float AS ceiling,
           coalesce(1.0::float / min(place), 0) AS reciprocal_rank,
           coalesce(sum(1 / ln(place + 1)) FILTER (WHERE place <= 10), 0) AS gain,
           count(*) FILTER (WHERE relevant) AS answers
    FROM ({MARKED}) AS marked
    JOIN routing_trace t ON t.id = marked.trace_id AND t.query <> '',
    LATERAL (SELECT CASE WHEN relevant THEN array_position(t.sources, memory_id) END AS place) AS found
    GROUP BY t.id
"""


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
    """The quality of the sources that one user, or everyone, really got. `until` is exclusive."""
    with connection.cursor() as cursor:
        cursor.execute(_QUALITY, {"user": user.pk if user else None, "since": since, "until": until})
        trace_ids, precision, ceiling, share, mrr, ndcg = cursor.fetchone()
    if not trace_ids:
        return LiveQuality({}, [])
    metrics = {"precision@5": precision, "precision@5_ceiling": ceiling, "precision@5_of_ceiling": share}
    return LiveQuality(metrics | {"mrr": mrr, "ndcg@10": ndcg}, trace_ids)
