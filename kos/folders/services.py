"""Renames and removes what is stored of a file. Call both in a transaction, with the workspaces' locks."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from django.db.models import Q, QuerySet

from accounts.access import Scope
from core.bulk import save_all
from kos.folders.models import SyncedFile, key_of
from kos.wiki import attributes
from kos.wiki.files import naming
from kos.wiki.files.services import rename_file
from kos.wiki.models import MAX_PATH_LENGTH, Attachment, Page, Revision
from memories.deletion import forgetting
from memories.deletion.leaks import among
from memories.documents import DOCUMENT_PREFIX
from memories.models import Correction, Memory, MemoryType
from memories.page_edits import edit_pages
from memories.wiki_hooks import Origin
from transfer.readers.drafts import as_id

_PART = re.compile(r"#\d+$")
_BY_HAND = (Origin.PERSON, Origin.MODEL)


def writable(scope: Scope, memory_ids: Collection[int]) -> QuerySet[Memory]:
    workspace_ids = [grant.workspace_id for grant in scope.grants if grant.can_write]
    return Memory.objects.filter(pk__in=among(memory_ids), workspace__in=workspace_ids)


def attachments(workspace_id: int, names: Iterable[str]) -> dict[str, Attachment]:
    paths = {naming.clean_path(name): name for name in names}
    return {paths[each.path]: each for each in Attachment.objects.filter(workspace=workspace_id, path__in=paths)}


def stored_names(workspace_id: int, rows: Sequence[SyncedFile]) -> dict[str, str]:
    """By key, the names of those files that something is stored of."""
    memories = Memory.objects.filter(pk__in=among(pk for row in rows for pk in row.memory_ids))
    sources = dict(memories.values_list("pk", "metadata__source"))
    paths = dict(Page.objects.filter(pk__in=among(sources)).values_list("pk", "path"))
    names = [*filter(None, sources.values()), *(f"{path}.md" for path in paths.values())]
    names += Attachment.objects.filter(workspace=workspace_id).values_list("path", flat=True)
    # An import of the folder's zip has put the zip's own folder first, and a zip in the folder its files last.
    parts = (str(name).split("/") for name in names)
    cuts = ("/".join(cut) for each in parts for at in range(len(each)) for cut in (each[at:], each[:at]))
    wanted = {row.key for row in rows}
    return {key: name for name in set(cuts) if (key := key_of(name)) in wanted}


def _with_versions(scope: Scope, groups: Sequence[Sequence[int]]) -> list[list[Memory]]:
    """Each group's memories. A note's earlier versions have its external id."""
    found = {each.pk: each for each in writable(scope, [pk for group in groups for pk in group])}
    notes = [each for each in found.values() if each.type == MemoryType.NOTE and each.external_id]
    versions = defaultdict(list)
    for each in Memory.objects.filter(
        workspace__in={each.workspace_id for each in notes},
        external_id__in={each.external_id for each in notes},
        type=MemoryType.NOTE,
    ):
        versions[each.workspace_id, each.external_id].append(each)
    own = ([found[pk] for pk in group if pk in found] for group in groups)
    return [
        [one for each in group for one in versions.get((each.workspace_id, each.external_id), [each])] for group in own
    ]


def rename(scope: Scope, workspace_id: int, moves: Sequence[tuple[str, str, Sequence[int]]]) -> None:
    """Each move has the old name, the new name and the file's memories. A title that was set here stays."""
    files = attachments(workspace_id, (name for old, new, _ in moves for name in (old, new)))
    for old, new, _ in moves:
        if old in files and new not in files and len(new) <= MAX_PATH_LENGTH:
            rename_file(scope=scope, file=files[old], path=new)
    edits, notes = {}, []
    for (old, new, _), memories in zip(moves, _with_versions(scope, [ids for *_, ids in moves]), strict=True):
        for memory in memories:
            was, title = str(memory.metadata.get("source", old)), memory.metadata.get("title")
            name = new + was.removeprefix(old) if was.startswith(f"{old}/") else new  # it may be in a zip
            if memory.type == MemoryType.PAGE:
                if title == attributes.title_from(memory.content, was):
                    title = attributes.title_from(memory.content, name)
                metadata = memory.metadata | {"source": name, "title": title}
                external_id = as_id(DOCUMENT_PREFIX + name)
                edits[memory] = {"content": memory.content, "metadata": metadata, "external_id": external_id}
            else:
                part = _PART.search(memory.external_id or "")
                memory.external_id = as_id(DOCUMENT_PREFIX + name + (part[0] if part else ""))
                title = PurePosixPath(name).stem if title == PurePosixPath(was).stem else title
                memory.metadata = memory.metadata | {"source": name, "title": title}
                notes.append(memory)
    save_all(notes, "external_id", "metadata")
    edited = list(Page.objects.filter(pk__in=among(each.pk for each in edits)).exclude(origin=Origin.IMPORT))
    edit_pages(scope=scope, edits=edits, origin=Origin.IMPORT)
    save_all(edited, "origin", "editor")  # or the next change to the file would pass for the only one


def remove(scope: Scope, workspace_id: int, files: Sequence[tuple[str, Sequence[int]]]) -> list[Memory | None]:
    """Removes each file's memories, but keeps all of a file's if one was edited here, and gives that one.

    This is not forgetting: the file brings them back if it returns, and whatever was written from them stays.
    """
    memories = _with_versions(scope, [ids for _, ids in files])
    ids = among(each.pk for group in memories for each in group)
    edited = {
        *Page.objects.filter(pk__in=ids, origin__in=_BY_HAND).values_list("pk", flat=True),
        *Revision.objects.filter(page__in=ids, origin__in=_BY_HAND).values_list("page", flat=True),
        *Correction.objects.filter(memory__in=ids).values_list("memory", flat=True),
    }
    kept = [next((each for each in group if each.pk in edited or each.pinned), None) for group in memories]
    going = [each.pk for group, one in zip(memories, kept, strict=True) if one is None for each in group]
    forgetting.discard(going, spared=~Q(type=MemoryType.SUMMARY))
    gone = attachments(workspace_id, (name for (name, _), one in zip(files, kept, strict=True) if one is None))
    Attachment.objects.filter(pk__in=among(each.pk for each in gone.values())).delete()
    return kept
