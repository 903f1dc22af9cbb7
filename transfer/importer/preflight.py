"""Checks before an import: who else could read it, and how much of it retention would delete."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from accounts.access import Scope, scope_of
from accounts.models import Workspace
from memories.models import Conversation
from transfer.archive import records
from transfer.archive.reader import Archive
from transfer.importer import matching
from transfer.models import Import
from transfer.readers import Chat, NeedsAnswer, Note, Source

# For each memory: the workspace that its file names, and its time (None if retention does not apply).
Arrival = tuple[str | None, datetime | None]


@dataclass(frozen=True)
class Destination:
    name: str
    retention_days: int | None
    readers: tuple[str, ...] = ()  # besides the user

    @property
    def notice_of_readers(self) -> str:
        return f"What is imported into “{self.name}” can be read by {', '.join(self.readers)}." if self.readers else ""

    @property
    def notice(self) -> str:
        """Shown before a file is chosen."""
        kept = f"“{self.name}” keeps memories for {self.retention_days:,} days." if self.retention_days else ""
        return f"{self.notice_of_readers} {kept}".strip()


def destinations(scope: Scope) -> dict[str, Destination]:
    """The workspaces that the user may import into, by the names that the user knows them by."""
    names = {grant.workspace_id: grant.name for grant in scope.grants if grant.can_write}
    workspaces = Workspace.objects.filter(pk__in=names).select_related("owner").prefetch_related("shares__user")
    return {
        names[each.pk]: Destination(names[each.pk], each.retention_days, _readers(each, scope)) for each in workspaces
    }


def _readers(workspace: Workspace, scope: Scope) -> tuple[str, ...]:
    if workspace.owner_id != scope.user.pk:  # a guest is not told who the other guests are
        return (f"{workspace.owner.username} and everyone that it is shared with",)
    return tuple(sorted(share.user.username for share in workspace.shares.all()))


def _of_source(job: Import, source: Source) -> Iterator[Arrival]:
    # Unless a workspace is named, a conversation continues in the workspace where it is stored.
    own = Conversation.objects.filter(Q(workspace__retention_days__gt=0) | Q(workspace__shares__gt=0), owner=job.user)
    rows = own.exclude(external_id=None).values_list("external_id", "workspace__name", "next_position")
    stored = {} if job.workspace else {external_id: (name, size) for external_id, name, size in rows}
    for item in matching.items(job, source):
        if isinstance(item, Chat):
            name, size = (item.workspace, 0) if item.workspace else stored.get(item.external_id, (None, 0))
            yield from ((name, None if each.anchor else each.timestamp) for each in item.messages[size:])
        elif isinstance(item, Note):
            yield item.draft.workspace, None if item.draft.anchor else item.draft.timestamp


def check_source(job: Import, source: Source) -> list[str]:
    """Gives notices for the summary. Raises NeedsAnswer if the user must agree first."""
    arrivals = (((name or "").replace("/", "-").strip(), time) for name, time in _of_source(job, source))
    return _check(job, arrivals, None)


def check_archive(job: Import, archive: Archive) -> list[str]:
    """A workspace that the export creates takes its retention from the export."""
    kept = {
        each["name"]: each["retention_days"] for each in archive.records(records.WORKSPACES, records.WorkspaceRecord)
    }
    memories = archive.records(records.MEMORIES, records.MemoryRecord)
    arrivals = ((each["workspace"], None if each["pinned"] else each["timestamp"]) for each in memories)
    brings_retention = not job.workspace and any(kept.values())
    return _check(job, arrivals, kept.get if brings_retention else None)


def _check(job: Import, arrivals: Iterable[Arrival], retention_of_new: Callable[[str], int | None] | None) -> list[str]:
    scope, now = scope_of(job.user), timezone.now()
    known = destinations(scope)
    if not (retention_of_new or any(each.readers or each.retention_days for each in known.values())):
        return []

    def resolve(name: str) -> Destination:
        grant = scope.find(name)
        found = known.get(grant.name) if grant else None
        return found or Destination(name, retention_of_new(name) if retention_of_new else None)

    reached: dict[str, Destination] = {}
    expired: Counter[Destination] = Counter()
    for named, time in arrivals:
        name = job.workspace or named or scope.default_name
        destination = reached[name] = reached.get(name) or resolve(name)
        if time and destination.retention_days and time < now - timedelta(days=destination.retention_days):
            expired[destination] += 1
    deletions = [
        f"“{each.name}” keeps memories for {each.retention_days:,} days, so {count:,} of these "
        f"{'is' if count == 1 else 'are'} due for deletion, and will soon be forgotten."
        for each, count in expired.items()
    ]
    shared = [each for each in dict.fromkeys(reached.values()) if each.readers]
    notices = [*deletions, *(each.notice_of_readers for each in shared)]
    is_shared_by_file = not job.workspace and any(each.name.lower() != scope.default_name for each in shared)
    if (deletions or is_shared_by_file) and not job.is_confirmed and not job.position:
        raise NeedsAnswer("confirm", f"{' '.join(notices)} Import it anyway?")
    return notices
