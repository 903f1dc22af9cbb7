"""Memories of the type `page` belong to the wiki. It registers here, and is told of every write to one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.dispatch import Signal

from accounts.access import Scope
from memories.indexing.entries import Entries, count_terms
from memories.models import Memory, MemoryType

_TITLE_WEIGHT = 3  # a word of the title counts as that many of the text

# Sent under the workspaces' locks, with `origins` (each memory's old workspace) and `destination`.
moved = Signal()


class Origin(models.TextChoices):
    PERSON = "person", "edited"
    MODEL = "model", "written by the assistant"
    IMPORT = "import", "imported"
    RENAME = "rename", "links updated after a rename"


@dataclass(frozen=True)
class Write:
    memory: Memory
    before: Memory | None = None  # if its text or metadata may have changed
    lost: frozenset[str] = frozenset()  # terms that the edit forgets, so that no history may keep them


MetadataHook = Callable[[Write], dict[str, Any]]
WriteHook = Callable[[Sequence[Write], Origin, Scope | None], None]
_metadata_hooks: list[MetadataHook] = []
_write_hooks: list[WriteHook] = []


def register(get_metadata: MetadataHook, on_write: WriteHook) -> None:
    """`get_metadata` runs before a page is indexed. `on_write` runs in the write's transaction."""
    _metadata_hooks.append(get_metadata)
    _write_hooks.append(on_write)


def concerns(write: Write) -> bool:
    return any(each and each.type == MemoryType.PAGE for each in (write.memory, write.before))


def describe(write: Write) -> None:
    for get_metadata in _metadata_hooks if concerns(write) else ():
        write.memory.metadata = get_metadata(write)


def keep(writes: Sequence[Write], origin: Origin, scope: Scope | None = None) -> None:
    """The caller holds the workspaces' locks. `scope` is the writer's."""
    if of_pages := list(filter(concerns, writes)):
        for on_write in _write_hooks:
            on_write(of_pages, origin, scope)


def with_titles(prepared: list[Entries]) -> list[Entries]:
    """A page is found by its title and aliases too, which count as words of its first passage."""
    for each in prepared:
        if each.memory.type == MemoryType.PAGE:
            names = [each.memory.metadata.get("title", ""), *each.memory.metadata.get("aliases", ())]
            each.terms[0].update(dict.fromkeys(count_terms(" ".join(names)), _TITLE_WEIGHT))
    return prepared
