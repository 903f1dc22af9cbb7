"""The ToolCall log: recording calls, claiming or declining those that wait, and clearing them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.access import scope_of
from accounts.confinement import is_bound
from accounts.models import User
from kos.tools import catalog
from kos.tools.models import ToolCall
from kos.tools.registry import RegisteredTool
from kos.tools.types import Arguments, Call, Caller, Outcome
from memories.deletion.offers import LIFETIME
from memories.models import Memory

Status = ToolCall.Status
_MAX_TEXT_LENGTH = 1000  # characters of an error, and of each text among the arguments
_MAX_ITEMS = 50


@dataclass(frozen=True)
class FinishedCall:
    outcome: Outcome
    tool: RegisteredTool | None = None
    arguments: Any = None  # None unless they were valid
    wrote: bool = False  # or may have written
    timed_out: bool = False


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key[:_MAX_TEXT_LENGTH]: _shortened(item) for key, item in list(value.items())[:_MAX_ITEMS]}
    if isinstance(value, list | tuple):
        return [_shortened(item) for item in value[:_MAX_ITEMS]]
    return f"{value[:_MAX_TEXT_LENGTH]}…" if isinstance(value, str) and len(value) > _MAX_TEXT_LENGTH else value


def display_arguments(row: ToolCall) -> dict[str, Any]:
    """The arguments for display. They are shortened here because a call that had to wait stores them whole."""
    return _shortened(row.arguments)


def _row(caller: Caller, finished: FinishedCall) -> ToolCall:
    outcome, named = finished.outcome, caller.audience.workspace
    grant = caller.scope.find(named) if named else None
    is_waiting, arguments = outcome.status == Status.WAITING, dict(finished.arguments or {})
    if finished.tool and not (finished.tool.spec.logs_arguments or is_waiting):
        arguments = {}
    touched = {hit.memory.pk for hit in (*caller.in_view, *outcome.result.sources)}
    known = finished.tool.row if finished.tool else catalog.current.get().tools.get(outcome.call.name)
    return ToolCall(
        pk=outcome.id,
        tool_id=known.pk if known else None,
        # The name of a tool that does not exist could be any text, so only the error has it.
        name=known.name if known else "",
        service=outcome.service,
        user=caller.scope.user,
        status=outcome.status,
        cached=outcome.cached,
        timed_out=finished.timed_out,
        latency_ms=outcome.latency_ms,
        in_chat=caller.question is not None,
        wrote_at=timezone.now() if finished.wrote else None,
        over_mcp=caller.over_mcp,
        by_bound_key=is_bound(caller.scope.user),
        workspace_id=grant.workspace_id if grant else None,
        arguments=arguments if is_waiting else _shortened(arguments),
        preview=outcome.result.text if is_waiting and caller.over_mcp else "",
        error=outcome.result.text[:_MAX_TEXT_LENGTH] if outcome.status == Status.FAILED else "",
        memories=sorted(touched | ({caller.question} if caller.question else set())),
    )


def _existing(memory_ids: set[int]) -> set[int]:
    return set(Memory.objects.filter(pk__in=memory_ids).values_list("pk", flat=True)) if memory_ids else set()


def record(caller: Caller, finished: Sequence[FinishedCall]) -> list[Outcome]:
    """Logs the calls in one insert. A confirmed call has its row already, and calls in a private chat get none."""
    if not caller.may_write:
        return [each.outcome for each in finished]
    rows = [_row(caller, each) for each in finished]
    waited = [row for row in rows if row.pk]
    is_own_transaction = not connection.in_atomic_block
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        if is_own_transaction:  # as with traces, a read should not wait for the disk
            cursor.execute("SET LOCAL synchronous_commit = off")
        ToolCall.objects.bulk_create([row for row in rows if not row.pk])
        for row in waited:
            stored = ToolCall.objects.select_for_update().filter(pk=row.pk).values_list("memories", flat=True).first()
            row.memories = sorted({*row.memories, *(stored or ())})
        ToolCall.objects.bulk_update(waited, ["status", "error", "timed_out", "latency_ms", "wrote_at", "memories"])
    touched = {pk for row in rows for pk in row.memories}
    if gone := touched - _existing(touched):  # forgotten while the call ran, when there was no row to clear
        clear(ToolCall.objects.filter(pk__in=[row.pk for row in rows], memories__overlap=list(gone)))
    return [replace(each.outcome, id=row.pk) for each, row in zip(finished, rows, strict=True)]


def of_user(user: User) -> QuerySet[ToolCall]:
    """A bound key does not see the user's other calls in its workspace, which may be about the plan or the profile."""
    rows = ToolCall.objects.filter(user=user)
    if user.confinement:
        rows = rows.filter(workspace__in=scope_of(user).workspace_ids)
    return rows.filter(by_bound_key=True) if is_bound(user) else rows


def waiting(user: User) -> QuerySet[ToolCall]:
    return of_user(user).filter(status=Status.WAITING, created_at__gte=timezone.now() - LIFETIME)


@transaction.atomic
def claim(*, user: User, ids: Sequence[int], choices: Arguments) -> dict[int, Call]:
    """Each call is claimed once. It counts as failed until its outcome is recorded, so a crash cannot run it twice."""
    rows = list(waiting(user).filter(pk__in=ids).order_by("pk").select_for_update())
    claimed = ToolCall.objects.filter(pk__in=[row.pk for row in rows])
    claimed.update(status=Status.FAILED, error="It was interrupted.", preview="")
    return {row.pk: Call(row.name, {**row.arguments, **choices}) for row in rows}


def decline(user: User, ids: Sequence[int]) -> None:
    waiting(user).filter(pk__in=ids).update(status=Status.DECLINED, preview="")


def clear(rows: QuerySet[ToolCall]) -> None:
    rows.filter(status=Status.WAITING).update(status=Status.DECLINED)
    rows.update(arguments={}, error="", preview="", memories=[])


def delete_old() -> None:
    now = timezone.now()
    ToolCall.objects.filter(created_at__lt=now - timedelta(days=settings.RECOLLECT_TRACE_DAYS)).delete()
    expired = ToolCall.objects.filter(status=Status.WAITING, created_at__lt=now - LIFETIME)
    expired.update(status=Status.DECLINED, preview="")
