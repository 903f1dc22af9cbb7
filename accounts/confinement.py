"""Confines a request to one workspace: the one that its header names, or that its key is bound to.

The confinement is an attribute of the request's user object, so every `scope_of(user)` in the request obeys it.
"""

from copy import copy

from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404

from accounts.models import Confinement, User

HEADER = "X-Recollect-Workspace"
_LONGEST_NAME = 251

# A bound key is refused on any route that is not listed here, so a new route is closed to it until someone decides.
_BOUND_KEY_ROUTES = (
    "/api/v0.2/chat",
    "/api/v1/advice",
    "/api/v1/chat",
    "/v1/chat/",
    "/v1/conversations",
    "/v1/feedback",
    "/v1/forget",
    "/v1/images",
    "/v1/imports",
    "/v1/kos/context",
    "/v1/memories",
    "/v1/memory/",
    "/v1/pages",
    "/v1/route",
    "/v1/threads",
    "/v1/tools",
)
_BOUND_KEY_READS = ("/api/v1/auth/me", "/api/v1/models", "/v1/domains", "/v1/models", "/v1/workspaces")
_WHOLE_ACCOUNT = {("GET", "/v1/export"), ("DELETE", "/v1/account"), ("DELETE", "/v1/tools/calls")}


def confined_to(user: User) -> str | None:
    """The name of the workspace that this user's request may not leave."""
    return user.confinement.name if user.confinement else None


def bound_workspace_id(user: User) -> int | None:
    return user.confinement.bound_id if user.confinement else None


def is_bound(user: User) -> bool:
    """Whether this user was just authenticated by a key that is bound to a workspace."""
    return bound_workspace_id(user) is not None


def is_same_workspace(user: User, name: str, other: str) -> bool:
    """User names differ by case; workspace names do not."""
    (owner, _, bare), (other_owner, _, other_bare) = (
        each.removeprefix(f"{user.username}/").rpartition("/") for each in (name, other)
    )
    return owner == other_owner and bare.lower() == other_bare.lower()


def require_within(user: User, name: str) -> None:
    """The error is the same whether or not that workspace exists."""
    if user.confinement and not is_same_workspace(user, name, user.confinement.name):
        subject = "This key is bound" if is_bound(user) else "This request is confined"
        raise Http404(f"{subject} to the workspace “{user.confinement.name}”, and cannot use another.")


def confine(user: User, name: str | None, bound_id: int | None = None) -> User:
    """A copy of the user that reaches only the named workspace. A confinement is never widened or moved."""
    if not name:
        return user
    if len(name) > _LONGEST_NAME:
        raise ValidationError({"workspace": f"Must be at most {_LONGEST_NAME} characters."})
    require_within(user, name)
    if user.confinement:
        return user
    confined = copy(user)
    confined.confinement = Confinement(name, bound_id)
    return confined


def check_route(user: User, method: str, path: str) -> None:
    """Refuses the routes that a scope cannot narrow, because they work on what is in no workspace."""
    method = "GET" if method == "HEAD" else method
    is_whole_account = (method, path) in _WHOLE_ACCOUNT
    is_listed = path.startswith(_BOUND_KEY_ROUTES) or (method == "GET" and path.startswith(_BOUND_KEY_READS))
    if is_bound(user) and (is_whole_account or not is_listed):
        raise PermissionDenied(
            f"This key is bound to the workspace “{confined_to(user)}”. This route needs a key for the whole account."
        )
    if user.confinement and is_whole_account:
        raise ValidationError(f"This route covers the whole account. Send it without the header {HEADER}.")
