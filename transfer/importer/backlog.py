"""The slow pass, newest first: vectors, anchors, and facts that replace others."""

import time
from contextlib import suppress

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from inference.encoder import current_encoder
from memories.anchors import is_anchor
from memories.changes import note_changes
from memories.indexing import entries, maintenance
from memories.models import Memory
from transfer.importer.locks import Work, claim
from transfer.importer.progress import announce
from transfer.models import TAKING_IN, Backlog, Import, Status

_SECONDS_A_TURN = 2
_INDEX_CHECK_EVERY = 5000  # passages


def waiting_imports() -> QuerySet[Import]:
    """The nearest to its end first, so that one small file does not wait for someone's whole history."""
    has_work = Q(status=Status.EMBEDDING) | Exists(Backlog.objects.filter(job=OuterRef("pk")))
    return Import.objects.filter(has_work).exclude(status__in=TAKING_IN).order_by(F("passages") - F("embedded"))


def catch_up_with_all() -> None:
    while any(take_a_turn(job) for job in waiting_imports()):
        pass


def take_a_turn(job: Import) -> bool:
    """Works on the import's backlog for a moment. False if another process is doing so."""
    current_encoder()  # loaded now, or the time left would count its loading
    with claim(Work.EMBEDDING, job.pk) as is_ours, suppress(Import.DoesNotExist):  # its account may go meanwhile
        deadline = time.monotonic() + _SECONDS_A_TURN
        while is_ours and time.monotonic() < deadline:
            step = job.backlog.order_by("-newest", "pk").first()
            if step is None:
                _finish(job)
                break
            _work_off(job, step)
    return is_ours


def _work_off(job: Import, step: Backlog) -> None:
    began = time.monotonic()
    vectors = maintenance.make_vectors(maintenance.stale_passages().filter(memory__in=step.memories))
    memories = Memory.objects.filter(pk__in=step.memories)
    statements = list(memories.filter(pk__in=step.statements))
    anchors = [each for each in statements if each.owner_id == job.user_id and not each.anchor and is_anchor(each)]
    with transaction.atomic():
        entries.lock_workspaces(memories.values_list("workspace_id", flat=True).distinct())
        maintenance.store_vectors(vectors)
        for memory in anchors:
            memories.filter(pk=memory.pk, content=memory.content, unpinned=False).update(anchor=True)
    note_changes(statements)
    with transaction.atomic():
        job.refresh_from_db(from_queryset=Import.objects.select_for_update())
        step.delete()
        job.embedded += step.passages
        job.embedding_seconds += time.monotonic() - began
        if job.status == Status.EMBEDDING:
            job.progress = job.embedded / job.passages
            job.seconds_left = job.embedding_seconds / job.embedded * (job.passages - job.embedded)
        job.save(update_fields=["embedded", "embedding_seconds", "progress", "seconds_left"])
        announce(job)
    if job.embedded % _INDEX_CHECK_EVERY < step.passages or job.embedded == job.passages:
        maintenance.request_build_if_due()


def _finish(job: Import) -> None:
    ended = {"progress": 1, "seconds_left": None, "fingerprint": "", "finished_at": timezone.now()}
    Import.objects.filter(pk=job.pk, status=Status.EMBEDDING).update(status=Status.DONE, **ended)
    announce(job)
