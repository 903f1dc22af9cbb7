"""Deletes a workspace by forgetting all that is in it."""

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.access import scope_of
from accounts.models import User, Workspace
from accounts.sharing import require_owner
from kos.workspaces.selectors import contents_of
from memories.deletion import forgetting
from memories.indexing import entries, hnsw
from memories.models import IndexSize


@transaction.atomic
def delete_workspace(*, user: User, workspace: Workspace, confirm: str = "") -> None:
    """Unless it is empty, `confirm` must be its name."""
    require_owner(user, workspace, "delete it")
    entries.lock_workspaces([workspace.pk])
    contents = contents_of([workspace.pk])[workspace.pk]
    if contents and confirm.strip().lower() != workspace.name.strip().lower():
        problem = f"“{workspace.name}” holds {contents}. Give its name to confirm. Nothing was deleted."
        raise ValidationError({"confirm": ValidationError(problem, "confirmation_required")})
    if IndexSize.objects.filter(workspace=workspace, passages__gte=hnsw.LARGE).exists():
        hnsw.request_build()  # which drops the index of a workspace that is gone
    forgetting.forget_all(scope=scope_of(user), memories=workspace.memories.all())
    # Threads and images are written without the lock. This makes their writers wait, and then fail instead of this.
    Workspace.objects.select_for_update().get(pk=workspace.pk).delete()
