"""Decides what a request may read and where it may write, from who can see its result."""

from dataclasses import dataclass, replace

from accounts.access import DEFAULT_WORKSPACE, Grant, Scope, refresh_scope
from accounts.confinement import confine, confined_to, is_bound


@dataclass(frozen=True)
class Audience:
    scope: Scope  # what the request may read
    profile: Scope  # where facts about the user may come from
    shared: Grant | None = None  # the workspace in which other people can read the result
    workspace: str | None = None  # the only workspace that the request may use, if it is limited to one

    @property
    def is_private(self) -> bool:
        """Whether the request may read the plan and the focus, which belong to no workspace."""
        return self.shared is None and not is_bound(self.scope.user)

    @property
    def may_see_plan(self) -> bool:
        """Whether the plan and the focus are supplied unasked. A request that names a workspace must ask for them."""
        return self.is_private and (self.workspace or DEFAULT_WORKSPACE).lower() == DEFAULT_WORKSPACE

    def gains_readers(self, target: Grant) -> bool:
        """Whether writing to `target` would reach someone who cannot see the request. The user must confirm that."""
        return target.is_shared and not (self.shared and self.shared.workspace_id == target.workspace_id)

    def read_again(self) -> "Audience":
        """Reloads the shares. It confines the user too, so that a later `scope_of(user)` gives no wider access."""
        return replace(self, scope=refresh_scope(replace(self.scope, user=confine(self.scope.user, self.workspace))))


def audience_of(scope: Scope, *, named: str | None = None, stored_in: str | None = None) -> Audience:
    """`named` is the workspace that the request names, and `stored_in` the one that will keep its result."""
    named = named or confined_to(scope.user)
    home = scope.find(stored_in) if stored_in else None
    if home and home.is_shared:
        only_there = scope.within(home.name)
        return Audience(only_there, only_there, home, home.name)
    readable = scope.within(named)
    if named is None:
        return Audience(readable, readable)
    default = scope.find(DEFAULT_WORKSPACE) or scope.profile_grant
    profile = replace(scope, grants=tuple(dict.fromkeys([*readable.grants, *filter(None, [default])])))
    return Audience(readable, profile, workspace=named)


def audience_of_program(scope: Scope, named: str | None = None) -> Audience:
    """For REST and MCP, which store no reply. Naming a shared workspace limits the request as it does a chat."""
    named = named or confined_to(scope.user)
    return audience_of(scope, named=named, stored_in=named)
