"""The sharing page."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts import sharing
from accounts.access import Scope
from accounts.models import User
from kos.work.pages import UNKNOWN, page
from kos.work.wording import problem_in
from kos.workspaces import deleting, selectors
from memories.forgetting import BACKUPS


def _change(user: User, posted: dict[str, str]) -> str:
    """Returns what was done."""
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
            return f"{share.user} can now {'read and write' if can_write else 'read'} “{workspace.name}”."
        case "revoke":
            sharing.revoke(user=user, workspace=workspace, guest=guest)
            return f"{guest} can no longer see “{workspace.name}”."
        case "leave":
            sharing.revoke(user=user, workspace=workspace, guest=user.username)
            return f"You left “{workspace}”."
        case "delete":
            deleting.delete_workspace(user=user, workspace=workspace, confirm=posted.get("confirm", ""))
            return f"Deleted “{workspace.name}”. {BACKUPS}"
    raise ValidationError(UNKNOWN)


@page
def workspaces(request: HttpRequest, scope: Scope, posted: dict[str, str]) -> HttpResponse:
    if request.method == "POST":
        try:
            messages.info(request, _change(scope.user, posted))
        except ValidationError as error:
            messages.error(request, problem_in(error))
        return redirect("workspaces")
    every = selectors.overviews(scope.user, selectors.in_order(scope))
    own, theirs = [each for each in every if each.is_own], [each for each in every if not each.is_own]
    context = {"tab": "workspaces", "own": own, "theirs": theirs, "backups": BACKUPS}
    return render(request, "workspaces/workspaces.html", context)
