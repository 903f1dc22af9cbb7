"""Creates, renames and shares workspaces. Grants are read on every request, so a change applies at once."""

from dataclasses import replace

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, transaction
from django.http import Http404

from accounts.access import scope_of
from accounts.confinement import require_within
from accounts.models import Share, User, Workspace
from core.ids import pk_of, public_id


def workspace_id(pk: int) -> str:
    return public_id("ws", pk)


def get_workspace(user: User, name: str) -> Workspace:
    """A workspace that the user may read, by its id or its name."""
    scope, pk = scope_of(user), pk_of("ws", name)
    grant = next((each for each in scope.grants if each.workspace_id == pk), None) or scope.find(name)
    if grant and (workspace := Workspace.objects.select_related("owner").filter(pk=grant.workspace_id).first()):
        return workspace
    raise Http404("There is no such workspace.")


def require_owner(user: User, workspace: Workspace, action: str) -> None:
    if workspace.owner_id != user.pk:
        raise PermissionDenied(f"Only a workspace's owner can {action}.")


def _save_as(workspace: Workspace, name: str) -> Workspace:
    workspace.name = " ".join(name.split())
    workspace.clean_fields(exclude=["owner"])
    try:
        with transaction.atomic():
            workspace.save(update_fields=["name"] if workspace.pk else None)
    except IntegrityError:
        problem = ValidationError(f"You already have a workspace called “{workspace.name}”.", "name_taken")
        raise ValidationError({"name": problem}) from None
    return workspace


def create_workspace(*, user: User, name: str) -> Workspace:
    require_within(user, " ".join(name.split()))
    return _save_as(Workspace(owner=user), name)


def rename_workspace(*, user: User, workspace: Workspace, name: str) -> Workspace:
    require_owner(user, workspace, "rename it")
    _save_as(workspace, name)
    if user.confinement:  # the rest of the request must still find it
        user.confinement = replace(user.confinement, name=workspace.name)
    return workspace


def share(*, user: User, workspace: Workspace, guest: str, can_write: bool) -> tuple[Share, bool]:
    """Creates the share or changes its access. Also returns whether it is new."""
    require_owner(user, workspace, "share it")
    found = User.objects.filter(username=guest.strip(), is_active=True).first()
    if found is None:
        raise ValidationError({"user": f"Nobody here has the username “{guest[:150]}”. Capitals matter."})
    if found == user:
        raise ValidationError({"user": "This workspace is already yours."})
    return Share.objects.update_or_create(workspace=workspace, user=found, defaults={"can_write": can_write})


def revoke(*, user: User, workspace: Workspace, guest: str) -> None:
    """The owner may remove any guest, and a guest may leave."""
    if guest != user.username:
        require_owner(user, workspace, "end someone else's access")
    elif workspace.owner_id == user.pk:
        raise ValidationError("You cannot leave a workspace of your own, but you can delete it.")
    if not workspace.shares.filter(user__username=guest).delete()[0]:
        raise Http404("This workspace is not shared with that user.")
