"""Asks the worker for an import's jobs, and asks again for those that were lost."""

from typing import Any

from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from transfer.importing import catching_up, uploads
from transfer.importing.claims import Work, claim
from transfer.models import TAKING_IN, Import, Status


def _request(task: str, **arguments: Any) -> None:
    if not ProcrastinateJob.objects.filter(task_name=task, status="todo", args=arguments).exists():
        app.configure_task(task).defer(**arguments)


def request_storing(job: Import) -> None:
    _request("transfer.store", pk=job.pk)


def request_catching_up() -> None:
    if catching_up.waiting_imports().exists():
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
    uploads.remove_leftovers()
    request_catching_up()
