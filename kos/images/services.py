from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.http import Http404
from django.utils import timezone

from accounts.access import Scope, scope_of, writable_workspace
from accounts.models import User
from inference.images import ImageData
from kos.images.models import Image
from memories.indexing import entries
from memories.models import Memory


def workspace_for(*, user: User, question: int | None, workspace: str | None) -> int:
    """The workspace that an image would be in. Raises if the user may not write there."""
    if question is None:
        return writable_workspace(user, workspace).workspace_id
    found = Memory.objects.filter(pk=question).values_list("workspace", flat=True).first()
    if found is None:
        raise Http404("The message that asked for the image was deleted.")
    scope_of(user).require_write(found)
    return found


@transaction.atomic
def save_image(
    *,
    user: User,
    picture: ImageData,
    model: str = "",
    question: int | None = None,
    workspace: str | None = None,
    original: Image | None = None,
    given: Collection[int] = (),
) -> Image:
    entries.lock_workspaces(
        [workspace_for(user=user, question=question, workspace=workspace)]
    )  # forgetting takes this lock
    place = workspace_for(user=user, question=question, workspace=workspace)
    if original and not Image.objects.filter(pk=original.pk).exists():
        raise Http404("The image was deleted while it was being changed.")
    if Memory.objects.filter(pk__in=given).count() < len(given):
        raise Http404("A memory that the image drew on was forgotten while it was being made.")
    return Image.objects.create(
        question_id=question,
        workspace_id=None if question else place,
        original=original,
        given=sorted(given),
        made_by=user,
        model=model[:255],
        format=picture.format,
        content=picture.content,
        created_at=timezone.now(),
    )


def delete_image(*, scope: Scope, image: Any) -> None:
    """Its edits are deleted too. `image` comes from the selectors."""
    scope.require_write(image.place)
    image.delete()
