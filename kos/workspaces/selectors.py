"""What a workspace holds, and who may see it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Exists, OuterRef, QuerySet

from accounts.access import DEFAULT_WORKSPACE, Grant, Scope
from accounts.models import Share, User, Workspace
from accounts.sharing import workspace_id
from kos.wiki.models import Attachment
from kos.work.models import Thread
from memories.counts import COUNTED
from memories.models import Conversation, Memory, MemoryType
from memories.selectors import with_first_words


@dataclass(frozen=True)
class Contents:
    memories: int  # notes and messages
    conversations: int
    pages: int
    threads: int
    files: int

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        singular = {name: name.removesuffix("s") for name in vars(self)} | {"memories": "memory"}
        parts = [f"{count:,} {name if count > 1 else singular[name]}" for name, count in vars(self).items() if count]
        return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "nothing in it yet"


@dataclass(frozen=True)
class Overview:
    id: str
    name: str  # as this user calls it
    owner: str
    is_own: bool
    can_write: bool
    created_at: datetime
    contents: Contents
    shares: Sequence[Share]  # a guest sees only their own

    @property
    def is_default(self) -> bool:
        return self.name.lower() == DEFAULT_WORKSPACE

    @property
    def access(self) -> str:
        return "owner" if self.is_own else "write" if self.can_write else "read"


def _counts(rows: QuerySet, pks: Sequence[int]) -> dict[int, int]:
    return dict(rows.filter(workspace__in=pks).order_by().values_list("workspace").annotate(Count("pk")))


def contents_of(pks: Sequence[int]) -> dict[int, Contents]:
    kinds = (
        Memory.objects.filter(COUNTED),
        Conversation.objects.filter(Exists(Memory.objects.filter(conversation=OuterRef("pk")))),
        Memory.objects.filter(type=MemoryType.PAGE),
        Thread.objects.all(),
        Attachment.objects.all(),
    )
    counts = [_counts(rows, pks) for rows in kinds]
    return {pk: Contents(*(each.get(pk, 0) for each in counts)) for pk in pks}


@dataclass(frozen=True)
class Exposure:
    """What a new guest of a workspace would read."""

    contents: Contents
    notes: int
    quoting: Sequence[Conversation]  # chats whose replies used memories of another workspace


def exposure_of(workspace: Workspace) -> Exposure:
    chats = Conversation.objects.filter(workspace=workspace)
    given = [(pk, ids) for pk, ids in chats.values_list("pk", "turns__given") if ids]
    used = Memory.objects.filter(pk__in={each for _, ids in given for each in ids})
    outside = set(used.exclude(workspace=workspace).values_list("pk", flat=True))
    quoting = chats.filter(pk__in={pk for pk, ids in given if not outside.isdisjoint(ids)}).order_by("-updated_at")
    notes = Memory.objects.filter(COUNTED, workspace=workspace, conversation=None).count()
    return Exposure(contents_of([workspace.pk])[workspace.pk], notes, list(with_first_words(quoting)))


def sorted_grants(scope: Scope) -> list[Grant]:
    """The user's own workspaces first, then by name."""
    return sorted(scope.grants, key=lambda grant: (grant.owner_id != scope.user.pk, grant.name.lower()))


def overviews(user: User, grants: Sequence[Grant]) -> list[Overview]:
    pks = [grant.workspace_id for grant in grants]
    rows, contents = Workspace.objects.select_related("owner").in_bulk(pks), contents_of(pks)
    shares = defaultdict(list)
    for share in Share.objects.filter(workspace__in=rows).select_related("user").order_by("user__username"):
        if user.pk in (share.user_id, rows[share.workspace_id].owner_id):
            shares[share.workspace_id].append(share)
    return [
        Overview(
            id=workspace_id(row.pk),
            name=grant.name,
            owner=row.owner.username,
            is_own=row.owner_id == user.pk,
            can_write=grant.can_write,
            created_at=row.created_at,
            contents=contents[row.pk],
            shares=shares[row.pk],
        )
        for grant in grants
        if (row := rows.get(grant.workspace_id))
    ]
