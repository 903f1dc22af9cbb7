"""Stores, renames and deletes files."""

import hashlib
from collections.abc import Collection, Sequence
from enum import StrEnum

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.access import Scope
from accounts.models import Workspace
from core.db import fetch
from kos.wiki.files import naming
from kos.wiki.models import MAX_PATH_LENGTH, Attachment, Page
from memories.deletion import forgetting, tombstones
from memories.deletion.leaks import among
from memories.models import Mark, Memory
from nlp.links import MARKDOWN_SUFFIX
from transfer.readers import limits

# Django would put the bytes into the statement as text, which takes many times their size in memory.
_WRITE = """
    UPDATE wiki_attachment SET content = %(content)b, size = %(size)s, sha256 = %(sha256)s, updated_at = now()
    WHERE id = %(id)s RETURNING id
"""


class Outcome(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    FORGOTTEN = "forgotten"  # it was forgotten here, and stays out


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def check_file(path: str, size: int) -> None:
    """Call it before reading the file."""
    if size > limits.ATTACHMENT_BYTES:
        raise ValidationError(
            f"{path}: It is larger than {limits.in_words(limits.ATTACHMENT_BYTES)}, so it is not kept."
        )
    if not 0 < len(naming.clean_path(path)) <= MAX_PATH_LENGTH:
        raise ValidationError(f"{path}: A file's path must have 1 to {MAX_PATH_LENGTH} characters, so it is not kept.")


def _tombstone(path: str, sha256: str) -> str:
    return tombstones.keyed_hash("file", path.rpartition("/")[2], sha256)


def is_exported_alike(page_path: str, text: str, path: str, content: bytes) -> bool:
    """Whether the page alone gives this file back. It does not with other line ends, encodings or odd names."""
    return (f"{page_path}.md", text.encode()) == (path, content)


@transaction.atomic
def put_file(
    *,
    scope: Scope,
    workspace_id: int,
    path: str,
    content: bytes,
    memory_ids: Sequence[int] = (),
    with_forgotten: bool = False,
) -> Outcome:
    """Adds the file, or replaces the one at its path. It is deleted with any of the memories that hold its text."""
    check_file(path, len(content))
    forgetting.lock_for_writing(scope, [workspace_id])
    path, sha256 = naming.clean_path(path), digest_of(content)
    here = Attachment.objects.filter(workspace=workspace_id, path=path)
    if Memory.objects.filter(pk__in=among(memory_ids)).count() < len(set(memory_ids)):
        return Outcome.FORGOTTEN
    page = Page.objects.filter(pk=memory_ids[0]).select_related("memory").first() if memory_ids else None
    if page and is_exported_alike(page.path, page.content, path, content):
        here.delete()
        return Outcome.UNCHANGED
    file = here.first()
    if file and file.sha256 == sha256:
        file.memories.add(*memory_ids)
        return Outcome.UNCHANGED
    owner_id = Workspace.objects.values_list("owner", flat=True).get(pk=workspace_id)
    if not with_forgotten and tombstones.marked([owner_id], [_tombstone(path, sha256)]):
        return Outcome.FORGOTTEN
    outcome = Outcome.UPDATED if file else Outcome.ADDED
    file = file or Attachment.objects.create(workspace_id=workspace_id, path=path, names=naming.names_of(path), size=0)
    fetch(_WRITE, {"id": file.pk, "content": content, "size": len(content), "sha256": sha256})
    file.memories.set(memory_ids)
    return outcome


@transaction.atomic
def rename_file(*, scope: Scope, file: Attachment, path: str) -> None:
    """It keeps its address. Links to it are not rewritten."""
    check_file(path, file.size)
    forgetting.lock_for_writing(scope, [file.workspace_id])
    path = naming.clean_path(path)
    if Attachment.objects.filter(workspace=file.workspace_id, path=path).exclude(pk=file.pk).exists():
        raise ValidationError(f"{path}: The workspace already has a file at that path.")
    file.path, file.names = path, naming.names_of(path)
    Attachment.objects.filter(pk=file.pk).update(path=file.path, names=file.names)


def forget_files(files: QuerySet[Attachment]) -> None:
    """Leaves tombstones, so that an import does not bring them back. The caller has checked access."""
    rows = files.values_list("workspace__owner", "path", "sha256")
    left = [Mark(owner_id=owner_id, digest=_tombstone(path, sha256)) for owner_id, path, sha256 in rows]
    Mark.objects.bulk_create(left, ignore_conflicts=True)
    files.delete()


@transaction.atomic
def delete_file(*, scope: Scope, file: Attachment, forgets: bool = True) -> None:
    """Only the file. Pages and notes that hold its text stay."""
    forgetting.lock_for_writing(scope, [file.workspace_id])
    row = Attachment.objects.filter(pk=file.pk, workspace=file.workspace_id)
    if forgets:
        forget_files(row)
    else:
        row.delete()


def drop_originals(page_ids: Collection[int]) -> None:
    """An edited page is exported from its text, so its Markdown file is out of date."""
    if page_ids:
        is_markdown = Q(path__iregex=MARKDOWN_SUFFIX.pattern)
        Attachment.objects.filter(is_markdown, memories__in=among(page_ids)).delete()
