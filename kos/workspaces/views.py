"""The sharing page."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts import sharing
from accounts.access import DEFAULT_WORKSPACE, Scope
from accounts.decorators import scoped_page
from accounts.models import User
from core.errors import error_text
from kos.wiki.privacy import share_history_with
from kos.work.views import UNKNOWN_ACTION, posted_fields
from kos.workspaces import deletion, selectors
from memories.deletion.forgetting import BACKUPS
from memories.selectors import title_of


def _change(user: User, posted: dict[str, str]) -> str:
    """Performs the posted action, and returns a message about it."""
    if posted.get("do") == "create":
        return f"Created “{sharing.create_workspace(user=user, name=posted.get('name', '')).name}”."
    workspace, guest = sharing.get_workspace(user, posted.get("workspace", "")), posted.get("user", "")
    match posted.get("do"):
        case "rename":
            sharing.rename_workspace(user=user, workspace=workspace, name=posted.get("name", ""))
            return f"Renamed it to “{workspace.name}”."
        case "share":
            can_write = posted.get("access") == "write"
            share, _ = sharing.share(user=user, workspace=workspace, guest=guest, can_write=can_write)
            if posted.get("history"):
                share_history_with(workspace_id=workspace.pk, user_id=share.user_id)
            return f"{share.user} can now {'read and write' if can_write else 'read'} “{workspace.name}”."
        case "revoke":
            sharing.revoke(user=user, workspace=workspace, guest=guest)
            return f"{guest} can no longer see “{workspace.name}”."
        case "leave":
            sharing.revoke(user=user, workspace=workspace, guest=user.username)
            return f"You left “{workspace}”."
        case "delete":
            deletion.delete_workspace(user=user, workspace=workspace, confirm=posted.get("confirm", ""))
            return f"Deleted “{workspace.name}”. {BACKUPS}"
    raise ValidationError(UNKNOWN_ACTION)


def _ask_before_sharing(request: HttpRequest, user: User, posted: dict[str, str]) -> HttpResponse | None:
    """A confirmation page, if the request would give a workspace a new reader and the user has not agreed yet."""
    if posted.get("do") != "share" or posted.get("sure"):
        return None
    workspace = sharing.get_workspace(user, posted.get("workspace", ""))
    sharing.require_owner(user, workspace, "share it")
    guest = User.objects.filter(username=posted.get("user", "").strip(), is_active=True).exclude(pk=user.pk).first()
    if guest is None or workspace.shares.filter(user=guest).exists():
        return None
    exposure = selectors.exposure_of(workspace)
    context = {
        "workspace": workspace,
        "id": sharing.workspace_id(workspace.pk),
        "is_default": workspace.name.lower() == DEFAULT_WORKSPACE,
        "guest": guest,
        "can_write": posted.get("access") == "write",
        "exposure": exposure,
        "quoting": [(chat.public_id, title_of(chat)) for chat in exposure.quoting],
    }
    return render(request, "workspaces/confirm_share.html", context)


@scoped_page
def workspaces(request: HttpRequest, scope: Scope) -> HttpResponse:
    if request.method == "POST":
        posted = posted_fields(request)
        if question := _ask_before_sharing(request, scope.user, posted):
            return question
        try:
            messages.info(request, _change(scope.user, posted))
        except ValidationError as error:
            messages.error(request, error_text(error))
        return redirect("workspaces")
    every = selectors.overviews(scope.user, selectors.sorted_grants(scope))
    own, theirs = [each for each in every if each.is_own], [each for each in every if not each.is_own]
    context = {"own": own, "theirs": theirs, "backups": BACKUPS}
    return render(request, "workspaces/workspaces.html", context)
