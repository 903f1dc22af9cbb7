"""Starts imports: an upload for the worker, or a path for this process."""

import hashlib
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max

from accounts.access import writable_workspace
from accounts.confinement import bound_workspace_id, confined_to
from accounts.models import User
from core.cleaning import clean_text
from core.crypto import keyed_hash
from memories.indexing.backlog import step
from memories.models import Memory
from transfer.importer import backlog, queue, runner, speakers, uploads
from transfer.importer.locks import Work, claim
from transfer.models import FIRST_PASS_STATUSES, Import, Status
from transfer.readers import NeedsAnswer, Unreadable


def _new(
    user: User, workspace: str | None, with_forgotten: bool, date_order: str, confirm: bool, me: Sequence[str] | None
) -> Import:
    workspace = workspace or confined_to(user)
    if workspace:
        with transaction.atomic():  # check access now, but create the workspace only with its first memory
            writable_workspace(user, workspace)
            transaction.set_rollback(True)
    newest = Memory.objects.aggregate(newest=Max("pk"))["newest"] or 0
    return Import(
        user=user,
        workspace=workspace or "",
        with_forgotten=with_forgotten,
        date_order=date_order,
        is_confirmed=confirm,
        me=speakers.digests(me),
        bound_workspace_id=bound_workspace_id(user),
        newest_before=newest,
    )


@transaction.atomic
def import_upload(
    *,
    user: User,
    file: IO[bytes],
    name: str,
    workspace: str | None = None,
    with_forgotten: bool = False,
    date_order: str = "",
    confirm: bool = False,
    me: Sequence[str] | None = None,
) -> Import:
    job = _new(user, workspace, with_forgotten, date_order, confirm, me)
    job.is_upload, job.name = True, clean_text(name)[-255:]
    job.save()
    uploads.keep(job, file)
    queue.queue_first_pass(job)
    return job


@transaction.atomic
def answer_question(
    *, job: Import, date_order: str = "", confirm: bool = False, me: Sequence[str] | None = None
) -> None:
    """Continue with the uploaded file. Repeating the same answer has no effect."""
    job.refresh_from_db(from_queryset=Import.objects.select_for_update())
    is_new_answer = date_order not in ("", job.date_order) or (confirm and not job.is_confirmed)
    names = job.me if me is None else speakers.digests(me)
    if job.status != Status.WAITING or job.question is None:
        if is_new_answer or names != job.me:
            raise ValidationError("This import is not waiting for an answer.")
        return
    job.date_order, job.is_confirmed = date_order or job.date_order, confirm or job.is_confirmed
    if not {"date_order": job.date_order, "confirm": job.is_confirmed, "me": me is not None}[job.question["field"]]:
        raise ValidationError({job.question["field"]: "Is needed to go on. To give up, cancel the import."})
    job.status, job.question, job.me = Status.QUEUED, None, names
    job.save(update_fields=["date_order", "is_confirmed", "me", "status", "question"])
    queue.queue_first_pass(job)


def _fingerprint(path: Path) -> str:
    """An import resumes by position, so the input must be identical."""
    if path.is_dir():
        files = sorted(
            (str(each), each.stat().st_size, each.stat().st_mtime) for each in path.rglob("*") if each.is_file()
        )
        return keyed_hash(files)
    with path.open("rb") as file:
        return keyed_hash(path.suffix, hashlib.file_digest(file, "sha256").hexdigest())


def import_path(
    *,
    user: User,
    path: Path,
    workspace: str | None = None,
    with_forgotten: bool = False,
    date_order: str = "",
    confirm: bool = False,
    me: Sequence[str] | None = None,
    on_change: Callable[[Import], None] | None = None,
) -> Import:
    """Returns once all is embedded, resuming an unfinished import of the same input. Raises Unreadable if it fails."""
    job = _new(user, workspace, with_forgotten, date_order, confirm, me)
    job.is_upload, job.fingerprint = False, _fingerprint(path)
    if job.me is not None:  # another answer is another import
        job.fingerprint = keyed_hash(job.fingerprint, job.me)
    same = Import.objects.filter(
        user=user,
        fingerprint=job.fingerprint,
        workspace=job.workspace,
        with_forgotten=with_forgotten,
        date_order=date_order,
    )
    with ExitStack() as claimed:
        with transaction.atomic():  # so that the sweep never sees it unclaimed
            job = same.select_for_update().first() or job
            if job.pk is None or job.status == Status.INTERRUPTED:
                job.status, job.is_confirmed = Status.QUEUED, confirm or job.is_confirmed
                job.save()
            if not claimed.enter_context(claim(Work.STORING, job.pk)):
                raise Unreadable("Another command is importing this already. Wait for it to end.")
        try:
            runner.run_first_pass(job, path, on_change)
        finally:
            Import.objects.filter(pk=job.pk, status__in=FIRST_PASS_STATUSES).update(
                status=Status.INTERRUPTED, seconds_left=None
            )
    job.refresh_from_db()
    while job.status == Status.EMBEDDING:
        if not step(backlog.queue_of(job)) and backlog.queue_of(job).exists():
            time.sleep(0.5)  # the worker is embedding it
        backlog.finish_embedded()
        job.refresh_from_db()
        if on_change:
            on_change(job)
    if job.status == Status.WAITING and job.question:  # a command has no upload to keep, and is simply run again
        job.delete()
        raise NeedsAnswer(job.question["field"], job.question["message"], job.question.get("choices", ()))
    if job.status != Status.DONE:
        if not job.format:
            job.delete()  # it never began, so there is nothing to list
        raise Unreadable(job.error or "The import was cancelled.")
    return job
