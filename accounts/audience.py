"""The one rule for what a request may read and where it may write, from who can see its result."""

from dataclasses import dataclass, replace

from accounts.access import DEFAULT_WORKSPACE, Grant, Scope, read_again
from accounts.confinement import confine, confined_to, is_bound


@dataclass(frozen=True)
class Audience:
    scope: Scope  # what the request may read
    profile: Scope  # where facts about the user may come from
    shared: Grant | None = None  # the workspace in which other people can read the result
    workspace: str | None = None  # the only one that the request may use, if there is such a limit

    @property
    def is_private(self) -> bool:
        """Only then may the request read what belongs to no workspace: the plan and the focus."""
        return self.shared is None and not is_bound(self.scope.user)

    @property
    def is_told_the_plan(self) -> bool:
        """Without asking for it. A request that names a workspace gets the plan and the focus only if it asks."""
        return self.is_private and (self.workspace or DEFAULT_WORKSPACE).lower() == DEFAULT_WORKSPACE

    def gains_readers(self, target: Grant) -> bool:
        """Whether a write to that workspace would reach someone who cannot see the request. It needs the user's yes."""
        return target.is_shared and not (self.shared and self.shared.workspace_id == target.workspace_id)

    def read_again(self) -> "Audience":
        """With the current shares. Its user is confined too, so code that makes a scope of its own gets no more."""
        return replace(self, scope=read_again(replace(self.scope, user=confine(self.scope.user, self.workspace))))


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
    """For REST and MCP, which store no reply. A program that names a shared workspace works there, as a chat does."""
    named = named or confined_to(scope.user)
    return audience_of(scope, named=named, stored_in=named)
