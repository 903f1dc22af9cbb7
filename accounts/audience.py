"""The one rule for what a request may read and where it may write, from who can see its result."""

from dataclasses import dataclass, replace

from accounts.access import DEFAULT_WORKSPACE, Grant, Scope, read_again


@dataclass(frozen=True)
class Audience:
    scope: Scope  # what the request may read
    profile: Scope  # where facts about the user may come from
    shared: Grant | None = None  # the workspace in which other people can read the result

    @property
    def is_private(self) -> bool:
        """Only then may the request read what belongs to no workspace: the plan and the focus."""
        return self.shared is None

    def gains_readers(self, target: Grant) -> bool:
        """Whether a write to that workspace would reach someone who cannot see the request. It needs the user's yes."""
        return target.is_shared and not (self.shared and self.shared.workspace_id == target.workspace_id)

    def read_again(self) -> "Audience":
        return replace(self, scope=read_again(self.scope))


def audience_of(scope: Scope, *, named: str | None = None, stored_in: str | None = None) -> Audience:
    """`named` is the workspace that the request names, and `stored_in` the one that will keep its result."""
    home = scope.find(stored_in) if stored_in else None
    if home and home.is_shared:
        only_there = scope.within(home.name)
        return Audience(only_there, only_there, home)
    readable = scope.within(named)
    if named is None:
        return Audience(readable, readable)
    return Audience(readable, replace(scope, grants=(*{*readable.grants, *scope.within(DEFAULT_WORKSPACE).grants},)))
