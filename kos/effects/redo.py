"""Restores what a regenerate undid, if that regenerate fails and the earlier reply is shown again.

The copies that this needs are only in the turn's memory, so no stored row holds the words that were taken out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import models, transaction

from accounts.access import Scope, refresh_scope
from inference.encoder import current_encoder
from kos.effects import journal
from kos.effects.models import Effect, Kind, State
from kos.effects.undo import undo_turn
from kos.tools.models import ToolCall
from kos.wiki import selectors, services
from kos.wiki.undo import KINDS as PAGE_KINDS
from kos.work import plans
from kos.work.models import Item, Note, SavedRequest, Session, Thread
from memories import wiki_hooks
from memories.indexing import entries
from memories.models import Mark, Memory, MemoryType
from memories.services import insert
from memories.wiki_hooks import Origin, Write

Key = tuple[type[models.Model], int]

# In the order in which foreign keys allow them to be saved.
_MODELS: dict[str, Any] = {
    Kind.THREAD: Thread,
    Kind.NOTE: Note,
    Kind.ITEM: Item,
    Kind.FOCUS: Session,
    Kind.REQUEST: SavedRequest,
} | dict.fromkeys((Kind.MEMORY, *PAGE_KINDS), Memory)
_VOLATILE = {"updated_at", "domain"}  # the failed turn itself may change these


@dataclass(frozen=True)
class Undone:
    sentences: Sequence[str] = ()
    effects: Sequence[Effect] = ()  # as they were before
    before: Sequence[tuple[Key, Any]] = ()  # each row that they changed, or None
    after: Sequence[object] = ()  # the same rows' values once undone
    sources: Sequence[Any] = ()  # the links between the memories among them and others
    tombstones: int = 0  # their count, to tell whether anything has been forgotten since


def _load(key: Key) -> Any:
    model, pk = key
    return (Item.objects.select_related("plan") if model is Item else model._default_manager).filter(pk=pk).first()


def _values(key: Key) -> object:
    row = _load(key)
    if row is None or isinstance(row, Memory):
        return row and journal.memory_fingerprint(row)
    return [getattr(row, field.attname) for field in row._meta.concrete_fields if field.name not in _VOLATILE]


def _tombstone_count(scope: Scope) -> int:
    return Mark.objects.filter(owner__in=scope.owner_ids).count()


@transaction.atomic
def undo_reversibly(*, scope: Scope, question_ids: Sequence[int]) -> Undone:
    """Runs `undo_turn` for each message, and returns what `redo` needs."""
    effects = list(journal.effects_of(question_ids).filter(state=State.DONE))
    keys = dict.fromkeys(
        (model, each.target) for kind, model in _MODELS.items() for each in effects if each.kind == kind
    )
    before, memory_ids = [(key, _load(key)) for key in keys], [pk for model, pk in keys if model is Memory]
    either_end = models.Q(from_memory__in=memory_ids) | models.Q(to_memory__in=memory_ids)
    sources = list(Memory.sources.through.objects.filter(either_end).exclude(from_memory__type=MemoryType.SUMMARY))
    sentences = dict.fromkeys(text for pk in question_ids for text in undo_turn(scope=scope, question_id=pk))
    return Undone(
        list(sentences), effects, before, list(map(_values, keys)), sources, _tombstone_count(scope) if effects else 0
    )


def _workspace_of(row: Any) -> int | None:
    if isinstance(row, Note):
        return Thread.objects.filter(pk=row.thread_id).values_list("workspace", flat=True).first()
    return getattr(row, "workspace_id", None)


def _restore_memory(scope: Scope, memory: Memory, is_stored: bool) -> None:
    if is_stored:  # only a page's text is ever undone in place
        page = selectors.get_page(scope, memory.public_id)
        services.edit_page(scope=scope, page=page, content=memory.content, origin=Origin.MODEL)
        return
    memory.superseded_by = None
    insert(wiki_hooks.with_titles(entries.prepare([memory], current_encoder())))
    wiki_hooks.keep([Write(memory)], Origin.MODEL, scope)


def _restore(scope: Scope, key: Key, row: Any, is_stored: bool) -> None:
    if row is None:
        key[0]._default_manager.filter(pk=key[1]).delete()
    elif isinstance(row, Memory):
        _restore_memory(scope, row, is_stored)
    else:
        if isinstance(row, Item):
            row.plan = plans.plan_for(scope.user, row.plan.date)
        row.save()


def _is_unchanged(scope: Scope, undone: Undone) -> bool:
    """Whether nothing was changed, deleted or forgotten since the undo."""
    questions = [each.question_id for each in undone.effects]
    needed = {pk for link in undone.sources for pk in (link.from_memory_id, link.to_memory_id)}
    needed |= {*questions, *(pk for _, row in undone.before for pk in getattr(row, "given", ()))}
    needed -= {pk for (model, pk), _ in undone.before if model is Memory}
    threads = {pk for _, row in undone.before if (pk := getattr(row, "thread_id", None))}
    threads -= {pk for (model, pk), _ in undone.before if model is Thread}
    return (
        _tombstone_count(scope) == undone.tombstones
        and Memory.objects.filter(pk__in=needed).count() == len(needed)
        and Thread.objects.filter(pk__in=threads).count() == len(threads)
        and not journal.effects_of(questions).filter(state=State.DONE).exists()
        and [_values(key) for key, _ in undone.before] == list(undone.after)
    )


@transaction.atomic
def redo(*, scope: Scope, undone: Undone) -> bool:
    """All or nothing. Returns whether things are again as the earlier version left them."""
    if not undone.effects:
        return not undone.sentences
    scope = refresh_scope(scope)
    workspace_ids = {pk for _, row in undone.before if (pk := _workspace_of(row))}
    entries.lock_workspaces(workspace_ids)
    plans.lock_plans(scope.user)
    if not (all(map(scope.can_write, workspace_ids)) and _is_unchanged(scope, undone)):
        return False
    changed = Effect.objects.filter(pk__in=[each.pk for each in undone.effects], state=State.UNDONE)
    keys = {(_MODELS[kind], target) for kind, target in changed.values_list("kind", "target")}
    for (key, row), values in zip(undone.before, undone.after, strict=True):
        if key in keys:
            _restore(scope, key, row, is_stored=values is not None)
    Memory.sources.through.objects.bulk_create(undone.sources, ignore_conflicts=True)
    Effect.objects.bulk_update(undone.effects, ["state", "old_text"])
    waiting = ToolCall.objects.filter(
        pk__in=[each.call for each in undone.effects if each.call], status=ToolCall.Status.WAITING
    )
    waiting.update(status=ToolCall.Status.DONE)
    return True
