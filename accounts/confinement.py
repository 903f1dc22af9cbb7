"""Confines a request to one workspace: the one that its header names, or that its key is bound to.

The confinement is an attribute of the request's user object, so every `scope_of(user)` in the request obeys it. So is
`is_read_only`, under which every workspace is as one that was shared only to read.
"""

from copy import copy

from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404

from accounts.models import Confinement, User

WORKSPACE_HEADER = "X-Recollect-Workspace"
READ_ONLY = "This connection is read-only, so nothing was changed. To allow changes, the user must connect it again."
_MAX_NAME_LENGTH = 251

# An allowlist, so that a new route is closed to bound keys by default.
_BOUND_KEY_ROUTES = (
    "/api/v0.2/chat",
    "/api/v1/advice",
    "/api/v1/chat",
    "/api/v1/responses",
    "/v1/chat/",
    "/v1/context",
    "/v1/conversations",
    "/v1/feedback",
    "/v1/forget",
    "/v1/hooks/agent",
    "/v1/images",
    "/v1/imports",
    "/v1/kos/context",
    "/v1/memories",
    "/v1/memory/",
    "/v1/pages",
    "/v1/responses",
    "/v1/route",
    "/v1/threads",
    "/v1/tools",
)
_BOUND_KEY_READS = ("/api/v1/auth/me", "/api/v1/models", "/v1/domains", "/v1/models", "/v1/profile", "/v1/workspaces")
_WHOLE_ACCOUNT_ROUTES = {("GET", "/v1/export"), ("DELETE", "/v1/account"), ("DELETE", "/v1/tools/calls")}


def confined_to(user: User) -> str | None:
    """The name of the workspace that the request is confined to, if any."""
    return user.confinement.name if user.confinement else None


def bound_workspace_id(user: User) -> int | None:
    return user.confinement.bound_id if user.confinement else None


def is_bound(user: User) -> bool:
    """Whether the request's API key is bound to a workspace."""
    return bound_workspace_id(user) is not None


def is_same_workspace(user: User, name: str, other: str) -> bool:
    """Compares the owner's name case-sensitively, and the workspace's name case-insensitively."""
    (owner, _, bare), (other_owner, _, other_bare) = (
        each.removeprefix(f"{user.username}/").rpartition("/") for each in (name, other)
    )
    return owner == other_owner and bare.lower() == other_bare.lower()


def require_within(user: User, name: str) -> None:
    """Raises the same 404 for any other workspace, whether or not it exists."""
    if user.confinement and not is_same_workspace(user, name, user.confinement.name):
        subject = "This key is bound" if is_bound(user) else "This request is confined"
        raise Http404(f"{subject} to the workspace “{user.confinement.name}”, and cannot use another.")


def confine(user: User, name: str | None, bound_id: int | None = None) -> User:
    """A copy of the user that reaches only the named workspace. An existing confinement cannot be changed."""
    if not name:
        return user
    if len(name) > _MAX_NAME_LENGTH:
        raise ValidationError({"workspace": f"Must be at most {_MAX_NAME_LENGTH} characters."})
    require_within(user, name)
    if user.confinement:
        return user
    confined = copy(user)
    confined.confinement = Confinement(name, bound_id)
    return confined


def check_route(user: User, method: str, path: str) -> None:
    """Refuses the routes that a scope cannot narrow, because their data belongs to no workspace."""
    method = "GET" if method == "HEAD" else method
    is_whole_account = (method, path) in _WHOLE_ACCOUNT_ROUTES
    is_listed = path.startswith(_BOUND_KEY_ROUTES) or (method == "GET" and path.startswith(_BOUND_KEY_READS))
    if is_bound(user) and (is_whole_account or not is_listed):
        raise PermissionDenied(
            f"This key is bound to the workspace “{confined_to(user)}”. This route needs a key for the whole account."
        )
    if user.confinement and is_whole_account:
        raise ValidationError(f"This route covers the whole account. Send it without the header {WORKSPACE_HEADER}.")
