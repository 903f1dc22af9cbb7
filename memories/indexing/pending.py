"""Queues what remains to be done for a stored memory. `backlog` does it."""

from collections.abc import Collection, Container, Iterable

from django.db import connection
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from core.db import fetch
from memories.documents import is_first_hand
from memories.indexing.entries import Entries
from memories.models import Memory, Pending

Stage = Pending.Stage

MOST_RECENT = 32  # memories or passages; a read finishes these first, so they must take only a moment
_BURST = 8  # recent writes, from which the worker is woken rather than leaving them all to the next read
_TRIM = f"""
    WITH recent AS (
        SELECT id FROM memories_pending WHERE workspace_id = %(workspace)s::bigint AND stage = {Stage.RECENT}
    ), trimmed AS (
        UPDATE memories_pending SET stage = {Stage.STATEMENTS}
        WHERE id = ANY(ARRAY(SELECT id FROM recent ORDER BY id DESC OFFSET {MOST_RECENT}))
    ) SELECT count(*) FROM recent
"""


def add_changes(memories: Iterable[Memory]) -> list[Pending]:
    """For memories whose statements are stored, and have yet to be compared with others."""
    spoken = list(filter(is_first_hand, memories))
    stage = Stage.RECENT if len(spoken) <= MOST_RECENT else Stage.STATEMENTS
    return Pending.objects.bulk_create(_row(memory, stage, 1, finds_changes=True) for memory in spoken)


def leave_recent(workspace_id: int) -> None:
    """For a write that does not finish its rows. In a burst, the oldest are left to the worker alone."""
    if fetch(_TRIM, {"workspace": workspace_id})[0][0] == _BURST:
        request_worker()


def add_vectors(
    written: Collection[Entries],
    *,
    source: int = 0,
    changes_among: Container[int | None] = (),
    anchors_among: Container[int | None] = (),
) -> list[Pending]:
    """For memories that were indexed without an encoder. `source` is their import."""
    return Pending.objects.bulk_create(
        _row(
            each.memory,
            Stage.OWN_WORDS if is_first_hand(each.memory) else Stage.REST,
            len(each.spans),
            source=source,
            finds_changes=each.memory.pk in changes_among,
            finds_anchor=each.memory.pk in anchors_among,
        )
        for each in written
    )


def add_page(written: Entries) -> list[Pending]:
    """For a page that was saved under its workspace's lock, and so without vectors."""
    is_short = len(written.spans) <= MOST_RECENT
    row = _row(written.memory, Stage.RECENT if is_short else Stage.REST, len(written.spans))
    row.save()
    if not is_short:
        request_worker()
    return [row] if is_short else []


def _row(memory: Memory, stage: int, passages: int, **fields: int) -> Pending:
    place = {"owner_id": memory.owner_id, "workspace_id": memory.workspace_id}
    return Pending(memory_id=memory.pk, **place, stage=stage, said_at=memory.timestamp, passages=passages, **fields)


def request_worker() -> None:
    """A sweep makes up for a request that is lost."""
    if not ProcrastinateJob.objects.filter(task_name="memories.catch_up", status="todo").exists():
        app.configure_task("memories.catch_up").defer()


def is_in_transaction() -> bool:
    """Then the caller may hold a workspace's lock. As for Django's `durable`, a test's own transaction is none."""
    return not all(getattr(block, "_from_testcase", False) for block in connection.atomic_blocks)
