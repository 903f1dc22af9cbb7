"""Takes an import through its fast pass, and ends it if that cannot be done."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import InterfaceError, OperationalError, transaction
from django.http import Http404
from django.utils import timezone

from restapi import disk
from restapi.cleaning import clean_text
from transfer.archive.opening import open_archive
from transfer.archive.restoring import restore
from transfer.importing import uploads
from transfer.importing.progress import Cancelled, Progress, announce
from transfer.importing.storing import store
from transfer.models import TAKING_IN, Import, Status
from transfer.readers import Unreadable, open_source

logger = logging.getLogger(__name__)

_MOST_ATTEMPTS = 5


def take_in(job: Import, path: Path | None = None, on_change: Callable[[Import], None] | None = None) -> None:
    """Reads `path`, or else the upload. The caller holds the import's claim; its status then tells how it went."""
    try:
        with suppress(Cancelled):
            _take_in(Progress(job, on_change), path)
    except (OperationalError, InterfaceError) as error:
        if disk.is_the_cause(error):
            _hold_blameless(job)
        raise  # it resumes once the database is back
    except ValidationError as error:
        end(job, Status.FAILED, " ".join(error.messages))
    except (Unreadable, Http404, PermissionDenied) as error:
        if job.is_upload and (cause := error.__cause__) and disk.is_the_cause(cause) and disk.home_is_full():
            _hold_blameless(job)
            raise cause from None
        end(job, Status.FAILED, str(error))
    except OSError as error:
        if not disk.is_the_cause(error):
            end(job, Status.FAILED, f"The file could not be read: {error.strerror or type(error).__name__}.")
        elif disk.home_is_full():  # even without this import's own files, which are gone by now
            _hold_blameless(job)
            raise
        elif job.is_upload and job.attempts >= _MOST_ATTEMPTS:
            end(job, Status.FAILED, "The worker's disk has too little room for this file.")
        else:
            raise
    except Exception:
        logger.exception("%s failed", job)
        end(job, Status.FAILED, "Something went wrong. The log has the cause.")


def _hold_blameless(job: Import) -> None:
    """An upload that was accepted waits for room, however many attempts that takes."""
    with suppress(OperationalError):
        Import.objects.filter(pk=job.pk).update(attempts=0)


def _take_in(progress: Progress, path: Path | None) -> None:
    job = progress.job
    if job.is_upload and job.attempts >= _MOST_ATTEMPTS:
        raise Unreadable("The worker keeps stopping on this file, perhaps for lack of memory. Try a smaller one.")
    progress.begin(Status.READING, attempts=job.attempts + 1)
    with uploads.scratch_folder(job) as scratch:
        name = path.name if path else job.name
        path = path or uploads.fetch(job, scratch)
        with open_archive(path) as archive:
            if archive:
                restore(archive, progress)
        if not archive:
            with open_source(
                path, name=name, zone=job.user.zone, scratch=scratch, on_progress=progress.report
            ) as source:
                store(source, progress)
    with transaction.atomic():
        progress.begin(Status.EMBEDDING, job.embedded / max(job.passages, 1), name="")
        job.chunks.all().delete()


@transaction.atomic
def end(job: Import, status: Status, error: str = "") -> None:
    """What has been stored stays, and is still embedded. One that is past its fast pass is left as it is."""
    Import.objects.filter(pk=job.pk, status__in=[*TAKING_IN, Status.INTERRUPTED]).update(
        status=status,
        error=" ".join(clean_text(error).split()),
        name="",
        fingerprint="",
        seconds_left=None,
        finished_at=timezone.now(),
    )
    job.chunks.all().delete()
    announce(job)
