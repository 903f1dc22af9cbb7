"""Follows an import's second pass, which `memories.indexing.backlog` makes: vectors, statements and changed facts."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Sum
from django.utils import timezone

from memories.models import Pending
from transfer.importer.progress import announce
from transfer.models import Import, Status

# The relative time that a passage takes at each stage.
_COSTS = {Pending.Stage.OWN_WORDS.value: 1, Pending.Stage.STATEMENTS.value: 5, Pending.Stage.REST.value: 1}


def queue_of(job: Import) -> QuerySet[Pending]:
    return Pending.objects.filter(source=job.pk)


def _time_left(stages: Iterable[tuple[int, int]]) -> int:
    later = _COSTS[Pending.Stage.STATEMENTS]
    return sum(passages * (_COSTS[stage] + later * (stage == Pending.Stage.OWN_WORDS)) for stage, passages in stages)


@transaction.atomic
def record_step(*, source: int, rows: Sequence[Pending], embedded: int, seconds: float, **_: Any) -> None:
    if (job := Import.objects.select_for_update().filter(pk=source).first()) is None:
        return
    job.embedded = min(job.embedded + embedded, job.passages)
    if job.status == Status.EMBEDDING:
        stage = rows[0].stage
        done = _COSTS[stage] * (sum(row.passages for row in rows) if stage == Pending.Stage.STATEMENTS else embedded)
        left = _time_left(queue_of(job).values_list("stage").annotate(Sum("passages")))
        job.progress += (1 - job.progress) * done / max(done + left, 1)
        job.embedding_seconds += seconds
        job.seconds_left = job.embedding_seconds * (1 / job.progress - 1) if job.progress else None
    job.save(update_fields=["embedded", "embedding_seconds", "progress", "seconds_left"])
    announce(job)
    finish_embedded()


def finish_embedded() -> None:
    """Ends the imports that have nothing left to index."""
    for job in Import.objects.filter(~Exists(Pending.objects.filter(source=OuterRef("pk"))), status=Status.EMBEDDING):
        ended = {"progress": 1, "seconds_left": None, "fingerprint": "", "finished_at": timezone.now()}
        unfinished = Import.objects.filter(pk=job.pk, status=Status.EMBEDDING)
        unfinished.update(status=Status.DONE, embedded=job.passages, **ended)
        announce(job)
