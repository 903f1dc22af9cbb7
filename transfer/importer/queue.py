"""Queues an import's jobs, and requeues those that were lost."""

from datetime import timedelta

from django.utils import timezone
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from transfer.importer import backlog, runner, uploads
from transfer.importer.locks import Work, claim
from transfer.models import FIRST_PASS_STATUSES, Import, Status

_MAX_WAIT = timedelta(days=1)  # short, since forgetting does not reach a stored upload


def queue_first_pass(job: Import) -> None:
    if not ProcrastinateJob.objects.filter(task_name="transfer.store", status="todo", args={"pk": job.pk}).exists():
        app.configure_task("transfer.store").defer(pk=job.pk)


def sweep() -> None:
    """Resumes what a process left unfinished when it died."""
    for job in Import.objects.filter(status__in=FIRST_PASS_STATUSES):
        with claim(Work.STORING, job.pk) as is_abandoned:
            if is_abandoned and not job.is_upload:
                unfinished = Import.objects.filter(pk=job.pk, status__in=FIRST_PASS_STATUSES)
                unfinished.update(status=Status.INTERRUPTED, seconds_left=None)
        if is_abandoned and job.is_upload:
            queue_first_pass(job)
    for job in Import.objects.filter(status=Status.WAITING, asked_at__lt=timezone.now() - _MAX_WAIT):
        runner.end(job, Status.CANCELLED, "Its question was not answered within a day. Import the file again.")
    uploads.remove_leftovers()
    backlog.finish_embedded()
