"""Files follow the pages that use them, and the memories that hold their text, to another workspace."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import F, Subquery

from kos.wiki.files import naming, selectors
from kos.wiki.models import Attachment, Page
from memories.deletion.leaks import among
from memories.deletion.plans import quoted

_Text = Attachment.memories.through


def _used_before(origins: Mapping[int, int]) -> set[Attachment]:
    texts = selectors.texts_of(Page.objects.filter(pk__in=among(origins)))
    return selectors.files_used((Page(workspace_id=origins[page.pk], path=page.path), text) for page, text in texts)


def _copy(file: Attachment, workspace_id: int) -> Attachment:
    same = {name: getattr(file, name) for name in ("path", "names", "size", "sha256", "updated_at")}
    content = Subquery(Attachment.objects.filter(pk=file.pk).values("content"))
    return Attachment.objects.create(workspace_id=workspace_id, content=content, **same)


def on_moved(*, origins: Mapping[int, int], destination: int, **signal: Any) -> None:
    """A file that is also needed where it was is copied."""
    origins = {pk: place for pk, place in origins.items() if place != destination}
    if not Attachment.objects.filter(workspace__in=set(origins.values())).exists():
        return
    rows = _Text.objects.filter(memory__in=among(origins)).values_list("attachment", "attachment__workspace", "memory")
    own = set(Attachment.objects.filter(pk__in=among(pk for pk, place, memory in rows if origins[memory] == place)))
    used = _used_before(origins)
    texts = _Text.objects.filter(attachment__in=among(file.pk for file in own | used))
    texts_left = set(texts.filter(memory__workspace=F("attachment__workspace")).values_list("attachment", flat=True))
    needed = selectors.still_used(own | used)
    there = {file.path: file for file in Attachment.objects.filter(workspace=destination)}
    for file in sorted(own | used, key=lambda file: file.pk):
        name, stays = quoted(file.path), file in needed or file.pk in texts_left
        if file in own and file.pk in texts_left:  # in either place, it would show what those readers may not read
            raise ValidationError(
                f"This is part of the file {name}. Move all of its memories, or delete it under Wiki, Files."
            )
        twin = there.get(file.path)
        if twin and twin.sha256 != file.sha256:
            if file in used:
                raise ValidationError(f"That workspace has a different file at {name}, so nothing was moved.")
            file.path, twin = naming.unique_path(file.path, there), None
            file.names = naming.names_of(file.path)
        if twin or stays:
            there[file.path] = twin or _copy(file, destination)
            there[file.path].memories.add(*file.memories.values_list("pk", flat=True))
            if not stays:
                file.delete()
        else:
            Attachment.objects.filter(pk=file.pk).update(workspace=destination, path=file.path, names=file.names)
            there[file.path] = file
