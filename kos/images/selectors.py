import re
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.http import Http404

from accounts.access import Scope
from kos.images.models import Image

ID = re.compile(r"img_[0-9a-f]{12}")


def visible_images(scope: Scope) -> QuerySet[Any]:
    """Newest first. Each has `place`, the id of its workspace."""
    there = Q(workspace__in=scope.workspace_ids) | Q(question__workspace__in=scope.workspace_ids)
    return Image.objects.filter(there).annotate(place=Coalesce("workspace", "question__workspace")).order_by("-pk")


def get_image(scope: Scope, public_id: str) -> Any:
    copies = list(visible_images(scope).filter(public_id=public_id)) if ID.fullmatch(public_id) else []
    if not copies:
        raise Http404("There is no such image.")
    return max(copies, key=lambda image: image.made_by_id == scope.user.pk)


def latest_image(scope: Scope) -> Image | None:
    return visible_images(scope).filter(made_by=scope.user).order_by("-created_at").first()
