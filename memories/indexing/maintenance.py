"""Keeps vectors, statements and their indexes in step with the configured encoder."""

from django.db import connection
from django.db.models import Func, IntegerField, QuerySet

from inference.encoder import encoder_name
from memories.indexing import hnsw, pending
from memories.indexing.entries import UNEMBEDDED
from memories.indexing.pending import Stage
from memories.models import Passage, Pending

# Whatever another encoder embedded, none did, or was stored before statements were.
_QUEUE = f"""
    INSERT INTO memories_pending
        (memory_id, owner_id, workspace_id, source, stage, said_at, passages, finds_changes, finds_anchor)
    SELECT m.id, m.owner_id, m.workspace_id, 0,
        CASE WHEN coalesce(m.role, 'user') = 'user' AND m.type IN ('message', 'note')
        THEN {Stage.OWN_WORDS} ELSE {Stage.REST} END,
        m.timestamp, due.passages, due.is_unread, false
    FROM memories_memory m JOIN (
        SELECT memory_id, count(*) AS passages, bool_or(ordinal = 0 AND NOT is_parsed) AS is_unread
        FROM memories_passage WHERE encoder <> %s OR (ordinal = 0 AND NOT is_parsed) GROUP BY memory_id
    ) AS due ON due.memory_id = m.id
    WHERE NOT EXISTS (SELECT FROM memories_pending WHERE memory_id = m.id)
    FOR KEY SHARE OF m SKIP LOCKED
"""


def stale_passages() -> QuerySet[Passage]:
    return Passage.objects.exclude(encoder=encoder_name())


def queue_stale() -> None:
    # A recent write is taken to have its vectors, which is untrue if the encoder has changed since.
    recent = Pending.objects.filter(stage=Stage.RECENT, memory__in=stale_passages().values("memory"))
    recent.update(stage=Stage.STATEMENTS)
    with connection.cursor() as cursor:
        cursor.execute(_QUEUE, [encoder_name()])


def schedule_maintenance() -> int:
    """Queue whatever is due. Returns the number of passages that another encoder embedded."""
    queue_stale()
    if Pending.objects.exists():
        pending.request_worker()
    else:
        request_build_if_due()
    return stale_passages().exclude(encoder=UNEMBEDDED).count()


def request_build_if_due() -> None:
    if not hnsw.is_up_to_date(encoder_name()):
        hnsw.request_build()


def build_indexes() -> None:
    size = Func("vector", function="vector_dims", output_field=IntegerField())
    dimensions = Passage.objects.filter(encoder=encoder_name()).values_list(size, flat=True).first()
    hnsw.build_indexes(encoder_name(), dimensions or 0)
