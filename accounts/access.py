"""The access check. Stored data lives in workspaces, and every query takes a `Scope` built here."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Value
from django.db.models.functions import Lower
from django.dispatch import Signal
from django.http import Http404
from django.utils import timezone

from accounts.confinement import READ_ONLY, bound_workspace_id, confined_to, is_bound, is_same_workspace, require_within
from accounts.models import User, Workspace
from core.db import fetch

DEFAULT_WORKSPACE = "default"

# What remains to be indexed is read with the grants, which saves every request a round trip.
_PENDING = """
    coalesce((SELECT min(stage) = 0 FROM memories_pending WHERE workspace_id = w.id), false),
    coalesce((SELECT max(stage) > 0 FROM memories_pending WHERE workspace_id = w.id), false)
"""
_GRANTS_SQL = f"""
    SELECT id, owner_id, name, true, EXISTS (SELECT FROM accounts_share WHERE workspace_id = w.id), {_PENDING}
    FROM accounts_workspace w WHERE owner_id = %(user)s
    UNION ALL
    SELECT w.id, w.owner_id, u.username || '/' || w.name, s.can_write, true, {_PENDING}
    FROM accounts_share s
    JOIN accounts_workspace w ON w.id = s.workspace_id
    JOIN accounts_user u ON u.id = w.owner_id
    WHERE s.user_id = %(user)s AND w.owner_id <> %(user)s
"""

before_reading = Signal()  # with the `workspace_ids` that have unfinished writes


@dataclass(frozen=True)
class Grant:
    workspace_id: int
    owner_id: int
    name: str  # as this user calls it: `name`, or `owner/name` for someone else's
    can_write: bool
    is_shared: bool = False  # someone besides this user can read it
    has_unfinished_writes: bool = field(default=False, compare=False)
    is_indexing: bool = field(default=False, compare=False)  # some of its memories are found only by keyword so far


@dataclass(frozen=True)
class Scope:
    """The workspaces that one request of one user covers."""

    user: User
    grants: tuple[Grant, ...]
    read_at: datetime = field(default_factory=timezone.now, compare=False)
    # The user's `default`, when a header confines the scope to another workspace. Only for `Audience.profile`.
    profile_grant: Grant | None = field(default=None, compare=False)

    @property
    def default_name(self) -> str:
        """The workspace that new data goes to when the request names none."""
        return confined_to(self.user) or DEFAULT_WORKSPACE

    @property
    def workspace_ids(self) -> list[int]:
        return [grant.workspace_id for grant in self.grants]

    @property
    def owner_ids(self) -> list[int]:
        return sorted({grant.owner_id for grant in self.grants})

    @property
    def is_indexing(self) -> bool:
        return any(grant.is_indexing for grant in self.grants)

    @property
    def names(self) -> dict[int, str]:
        return {grant.workspace_id: grant.name for grant in self.grants}

    @property
    def names_with_profile(self) -> dict[int, str]:
        """For labelling a turn's sources, which may include facts from the profile."""
        return self.names | {grant.workspace_id: grant.name for grant in filter(None, [self.profile_grant])}

    def find(self, name: str) -> Grant | None:
        return next((grant for grant in self.grants if is_same_workspace(self.user, name, grant.name)), None)

    def within(self, name: str | None) -> Self:
        """Narrows to one workspace. A workspace of the user's own that does not exist yet gives an empty scope."""
        if name is None:
            return self
        require_within(self.user, name)
        grant = self.find(name)
        if grant is None and "/" in name.removeprefix(f"{self.user.username}/"):
            raise Http404("There is no such workspace. A slash names someone else's, as owner/name.")
        return replace(self, grants=(grant,) if grant else ())

    def own_unless_named(self, name: str | None) -> Self:
        """The scope for a change, which covers someone else's workspace only if the request names it."""
        name = name or confined_to(self.user)
        own = tuple(grant for grant in self.grants if grant.owner_id == self.user.pk)
        return self.within(name) if name else replace(self, grants=own)

    def can_write(self, workspace_id: int) -> bool:
        return any(grant.can_write and grant.workspace_id == workspace_id for grant in self.grants)

    def require_write(self, workspace_id: int) -> None:
        if not self.can_write(workspace_id):
            shared = "This workspace is shared with you only to read."
            raise PermissionDenied(READ_ONLY if self.user.is_read_only else shared)


def scope_of(user: User) -> Scope:
    """Every workspace that the user may read, or the one that the request is confined to."""
    scope = scope_for_adding(user)
    readable = filter(None, [*scope.grants, scope.profile_grant])
    if unfinished := [grant.workspace_id for grant in readable if grant.has_unfinished_writes]:
        before_reading.send(None, workspace_ids=unfinished)
    return scope


def scope_for_adding(user: User) -> Scope:
    """The same, without waiting until the facts that earlier writes changed are known."""
    whole = Scope(user, tuple(Grant(*row) for row in fetch(_GRANTS_SQL, {"user": user.pk})))
    if user.is_read_only:
        whole = replace(whole, grants=tuple(replace(grant, can_write=False) for grant in whole.grants))
    if bound_id := bound_workspace_id(user):
        return replace(whole, grants=tuple(grant for grant in whole.grants if grant.workspace_id == bound_id))
    if name := confined_to(user):
        return replace(whole.within(name), profile_grant=whole.find(DEFAULT_WORKSPACE))
    return whole


def refresh_scope(scope: Scope) -> Scope:
    """Drops revoked shares and adds the workspaces that the user has created since. It adds no other access."""
    fresh, kept = scope_of(scope.user), set(scope.workspace_ids)
    if unseen := set(fresh.workspace_ids) - kept:
        made = Workspace.objects.filter(pk__in=unseen, owner=scope.user, created_at__gte=scope.read_at)
        kept.update(made.values_list("pk", flat=True))
    return replace(scope, grants=tuple(grant for grant in fresh.grants if grant.workspace_id in kept))


def writable_workspace(user: User, name: str | None) -> Grant:
    """The named workspace, if the user may write to it. Their own is created on first use."""
    if user.is_read_only:
        raise PermissionDenied(READ_ONLY)
    name = name or confined_to(user) or DEFAULT_WORKSPACE
    scope = scope_for_adding(user).within(name)
    if not scope.grants and is_bound(user):
        raise Http404("The workspace that this key is bound to was renamed or deleted just now.")
    if not scope.grants:
        workspace = Workspace(owner=user, name=name.removeprefix(f"{user.username}/"))
        try:
            workspace.clean_fields(exclude=["owner"])
        except ValidationError as error:
            raise ValidationError({"workspace": error.error_dict["name"]}) from None
        Workspace.objects.bulk_create([workspace], ignore_conflicts=True)  # another request may be creating it too
        stored = Workspace.objects.filter(owner=user).annotate(key=Lower("name")).get(key=Lower(Value(workspace.name)))
        return Grant(stored.pk, user.pk, stored.name, can_write=True)
    scope.require_write(scope.grants[0].workspace_id)
    return scope.grants[0]


def admin_scope(user: User) -> Scope:
    """Every workspace for staff who have `memories.read_others`, and the ordinary scope for other staff."""
    if not user.has_perm("memories.read_others"):
        return scope_of(user)
    writable = {grant.workspace_id for grant in scope_of(user).grants if grant.can_write}
    curator = user.has_perm("memories.change_memory")
    everything = Workspace.objects.select_related("owner")
    return Scope(user, tuple(Grant(w.pk, w.owner_id, str(w), curator or w.pk in writable) for w in everything))
