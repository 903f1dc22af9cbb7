"""Runs an import's first pass, and records its failure or its question."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import InterfaceError, OperationalError, transaction
from django.http import Http404
from django.utils import timezone

from accounts.confinement import confine
from core import disk, jobs
from core.cleaning import clean_text
from transfer.archive.reader import Archive, open_archive
from transfer.archive.restore import restore
from transfer.importer import matching, preflight, reimport, speakers, uploads
from transfer.importer.batches import store
from transfer.importer.progress import Cancelled, Progress, Tally, announce
from transfer.models import FIRST_PASS_STATUSES, DateOrder, Import, Status
from transfer.readers import NeedsAnswer, Skipped, Source, Unreadable, open_source

logger = logging.getLogger(__name__)

_MAX_ATTEMPTS = 5


def run_first_pass(job: Import, path: Path | None = None, on_change: Callable[[Import], None] | None = None) -> None:
    """Import `path`, or else the upload. The caller holds the import's claim. The result is in `job.status`."""

    def resume() -> None:
        job.refresh_from_db()  # a batch that was rolled back has left its counts in `job`
        _run_first_pass(Progress(job, on_change), path)

    try:
        with suppress(Cancelled, Import.DoesNotExist):  # it is deleted with its account
            jobs.until_undisturbed(resume)
    except (OperationalError, InterfaceError) as error:
        if disk.is_full_error(error):
            _reset_attempts(job)
        raise  # it resumes once the database is back
    except NeedsAnswer as asked:
        with suppress(Cancelled):
            question: dict[str, Any] = {"field": asked.field, "message": " ".join(clean_text(str(asked)).split())}
            question |= {"choices": asked.choices} if asked.choices else {}
            Progress(job).begin(Status.WAITING, question=question, asked_at=timezone.now(), attempts=0)
    except ValidationError as error:
        end(job, Status.FAILED, " ".join(error.messages))
    except (Unreadable, Http404, PermissionDenied) as error:
        if job.is_upload and (cause := error.__cause__) and disk.is_full_error(cause) and disk.home_is_full():
            _reset_attempts(job)
            raise cause from None
        end(job, Status.FAILED, str(error))
    except OSError as error:
        if not disk.is_full_error(error):
            end(job, Status.FAILED, f"The file could not be read: {error.strerror or type(error).__name__}.")
        elif disk.home_is_full():  # even without this import's own files, which are gone by now
            _reset_attempts(job)
            raise
        elif job.is_upload and job.attempts >= _MAX_ATTEMPTS:
            end(job, Status.FAILED, "The worker's disk has too little room for this file.")
        else:
            raise
    except Exception:
        logger.exception("%s failed", job)
        end(job, Status.FAILED, "Something went wrong. The log has the cause.")


def _reset_attempts(job: Import) -> None:
    """An accepted upload waits for disk space, so these attempts do not count."""
    with suppress(OperationalError):
        Import.objects.filter(pk=job.pk).update(attempts=0)


def _run_first_pass(progress: Progress, path: Path | None) -> None:
    job = progress.job
    if job.bound_workspace_id:
        job.user = confine(job.user, job.workspace, job.bound_workspace_id)
    if job.is_upload and job.attempts >= _MAX_ATTEMPTS:
        raise Unreadable("The worker keeps stopping on this file, perhaps for lack of memory. Try a smaller one.")
    progress.begin(Status.READING, attempts=job.attempts + 1)
    with uploads.scratch_folder(job) as scratch:
        name = path.name if path else job.name
        path = path or uploads.fetch(job, scratch)
        with open_archive(path) as archive:
            if archive:
                _restore(archive, progress)
        if not archive:
            day_first = job.date_order == DateOrder.DAY_FIRST if job.date_order else None
            with open_source(
                path, name=name, zone=job.user.zone, day_first=day_first, scratch=scratch, on_progress=progress.report
            ) as source:
                store_source(source, progress)
                _require_success(job, source)
    with transaction.atomic():
        progress.begin(Status.EMBEDDING, job.embedded / max(job.passages, 1), name="")
        job.chunks.all().delete()


def _restore(archive: Archive, progress: Progress) -> None:
    if progress.job.bound_workspace_id:  # an export also holds plans, and other things that are in no workspace
        raise Unreadable(
            "A key that is bound to a workspace cannot import an export of Recollect's. "
            "Use a key for the whole account."
        )
    notices = preflight.check_archive(progress.job, archive)
    restore(archive, progress)
    progress.record(Tally(warnings=notices), 1)


def store_source(source: Source, progress: Progress) -> list[str]:
    """Returns the notices about where it goes."""
    job = progress.job
    speakers.check(job, source)
    if notices := preflight.check_source(job, source):
        progress.record(Tally(warnings=notices), 1, position=job.position)
    reimport.reconcile(source, progress)
    matching.correct_speakers(source, progress)
    store(source, progress)
    progress.save(left_out=dict(source.left_out), ignored=source.left_out.total())
    return notices


def _require_success(job: Import, source: Source) -> None:
    """An import that stored nothing fails, unless all its records were already stored or forgotten."""
    if job.conversations or job.messages or job.notes or job.pages or job.files:
        return
    if job.unreadable:
        first = next((each for each in source.items() if isinstance(each, Skipped) and each.is_problem), None)
        cause = f" {first.where}: {first.reason}" if first else ""
        raise Unreadable(f"Nothing new was imported, and {job.unreadable:,} could not be read.{cause}")
    if job.ignored and not (job.already_stored or job.forgotten):
        ((reason, _),) = source.left_out.most_common(1)
        raise Unreadable(f"Nothing was imported, and {job.ignored:,} left out. The most frequent reason: {reason}")


@transaction.atomic
def end(job: Import, status: Status, error: str = "") -> None:
    """What was stored stays, and is still embedded. An import that has finished its first pass is not changed."""
    Import.objects.filter(pk=job.pk, status__in=[*FIRST_PASS_STATUSES, Status.WAITING, Status.INTERRUPTED]).update(
        status=status,
        error=" ".join(clean_text(error).split()),
        name="",
        question=None,
        fingerprint="",
        seconds_left=None,
        finished_at=timezone.now(),
    )
    job.chunks.all().delete()
    announce(job)
