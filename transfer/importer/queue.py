"""Asks the worker for an import's jobs, and asks again for those that were lost."""

from datetime import timedelta
from typing import Any

from django.utils import timezone
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from transfer.importer import backlog, runner, uploads
from transfer.importer.locks import Work, claim
from transfer.models import TAKING_IN, Import, Status

_LONGEST_WAIT = timedelta(days=1)  # until then its upload is kept, where forgetting cannot reach


def _request(task: str, **arguments: Any) -> None:
    if not ProcrastinateJob.objects.filter(task_name=task, status="todo", args=arguments).exists():
        app.configure_task(task).defer(**arguments)


def request_storing(job: Import) -> None:
    _request("transfer.store", pk=job.pk)


def request_catching_up() -> None:
    if backlog.waiting_imports().exists():
        _request("transfer.catch_up")


def sweep() -> None:
    """Resumes what a process left unfinished when it died."""
    for job in Import.objects.filter(status__in=TAKING_IN):
        with claim(Work.STORING, job.pk) as is_abandoned:
            if is_abandoned and not job.is_upload:
                unfinished = Import.objects.filter(pk=job.pk, status__in=TAKING_IN)
                unfinished.update(status=Status.INTERRUPTED, seconds_left=None)
        if is_abandoned and job.is_upload:
            request_storing(job)
    for job in Import.objects.filter(status=Status.WAITING, asked_at__lt=timezone.now() - _LONGEST_WAIT):
        runner.end(job, Status.CANCELLED, "Its question was not answered within a day. Import the file again.")
    uploads.remove_leftovers()
    request_catching_up()
