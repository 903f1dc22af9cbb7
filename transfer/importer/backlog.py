"""The second pass, newest first: vectors, statements, anchors and changed facts."""

import time
from contextlib import suppress

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from inference.encoder import current_encoder
from memories.changes import note_changes, note_links
from memories.indexing import entries, maintenance
from memories.models import Memory
from memories.profile.selectors import with_core_facts
from transfer.importer.locks import Work, claim
from transfer.importer.progress import announce
from transfer.models import FIRST_PASS_STATUSES, Backlog, Import, Status

_SLICE_SECONDS = 2
_INDEX_CHECK_EVERY = 5000  # passages


def waiting_imports() -> QuerySet[Import]:
    """Least work left first, so that a small file does not wait for someone's whole history."""
    has_work = Q(status=Status.EMBEDDING) | Exists(Backlog.objects.filter(job=OuterRef("pk")))
    return (
        Import.objects.filter(has_work).exclude(status__in=FIRST_PASS_STATUSES).order_by(F("passages") - F("embedded"))
    )


def process_all_backlogs() -> None:
    while any(process_backlog(job) for job in waiting_imports()):
        pass


def process_backlog(job: Import) -> bool:
    """Work on the import's backlog for a few seconds. False if another process is doing so."""
    current_encoder()  # load it first, so that loading does not count in the time estimate
    with (
        claim(Work.EMBEDDING, job.pk) as is_ours,
        suppress(Import.DoesNotExist),
    ):  # the account may be deleted meanwhile
        deadline = time.monotonic() + _SLICE_SECONDS
        while is_ours and time.monotonic() < deadline:
            step = job.backlog.order_by("-newest", "pk").first()
            if step is None:
                _finish(job)
                break
            _process_step(job, step)
    return is_ours


def _process_step(job: Import, step: Backlog) -> None:
    began = time.monotonic()
    vectors = maintenance.make_vectors(maintenance.pending_passages().filter(memory__in=step.memories))
    memories = Memory.objects.filter(pk__in=step.memories)
    said = memories.filter(pk__in=step.statements)
    with transaction.atomic():
        entries.lock_workspaces(memories.values_list("workspace_id", flat=True).distinct())
        parsed = maintenance.store_vectors(vectors)
        with_core_facts(said.filter(owner=job.user_id, anchor=False, unpinned=False)).update(anchor=True)
    note_changes(list(said))
    note_links([each for each in parsed if each.pk not in step.statements])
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
