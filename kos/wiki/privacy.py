"""When a page gains readers, its earlier versions stay visible only to those who could read them before."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from django.db.models.expressions import RawSQL

from accounts.access import Scope
from accounts.models import Share, User, Workspace
from accounts.move_checks import readers_of
from kos.wiki.models import Page, Revision


def _restrict(user_ids: Collection[int], **which: Any) -> None:
    Revision.objects.filter(readers=None, **which).update(readers=sorted(user_ids))


def on_pages_moved(origins: Mapping[Page, int]) -> None:
    """`origins` has the workspace that each page came from."""
    readers = readers_of({*origins.values(), *(page.workspace_id for page in origins)})
    exposed = defaultdict(list)
    for page, origin in origins.items():
        if not readers[page.workspace_id] <= readers[origin]:
            exposed[origin].append(page.pk)
    for origin, page_ids in exposed.items():
        _restrict(readers[origin], page__in=page_ids)


def on_share_created(*, instance: Share, created: bool, **signal: Any) -> None:
    if created:
        readers = readers_of([instance.workspace_id])[instance.workspace_id]
        _restrict(readers - {instance.user_id}, page__workspace=instance.workspace_id)


def on_user_deleted(*, instance: User, **signal: Any) -> None:
    """Deletes the revisions that only the deleted user could read."""
    Revision.objects.filter(readers=[instance.pk]).delete()


def share_page_history(*, scope: Scope, page: Page) -> None:
    """Shows the versions that the user can read to everyone who can read the page."""
    scope.require_write(page.workspace_id)
    page.revisions.visible_to(scope.user).update(readers=None)


def share_history_with(*, workspace_id: int, user_id: int) -> None:
    """Shows one member the versions that the workspace's owner can read. The caller must check ownership."""
    owner_id = Workspace.objects.get(pk=workspace_id).owner_id
    hidden = Revision.objects.filter(page__workspace=workspace_id, readers__contains=[owner_id])
    hidden.exclude(readers__contains=[user_id]).update(readers=RawSQL("readers || %s::bigint", [user_id]))
