"""The one way to write a memory. It calls no language model, and commits a memory together with its index entries."""

import json
from collections.abc import Collection, Container, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.utils import timezone

from accounts import move_checks
from accounts.access import Grant, Scope, scope_of, writable_workspace
from accounts.models import User
from inference.encoder import Encoder, current_encoder
from memories import versions, wiki_hooks
from memories.changes.detect import undo_detection
from memories.changes.edits import links_before_edit
from memories.deletion.edits import forget_old_wordings
from memories.indexing import backlog, entries, pending
from memories.models import Memory, MemoryType, Pending
from memories.profile.selectors import has_core_fact, is_anchor
from memories.selectors import get_memory
from memories.statements import exclusions
from memories.wiki_hooks import Origin, Write

_INDEXED_FIELDS = {"content", "speaker", "metadata", "workspace", "timestamp", "type"}
_AT_ONCE, _CHARS_AT_ONCE = 32, 16_000  # of a chat's messages; embedding that much takes a few tenths of a second
_BATCH = 500
_SHOW = """
    UPDATE memories_memory m SET indexed = true, length = new.length, traits = new.traits
    FROM unnest(%s::bigint[], %s::int[], %s::int[]) AS new (id, length, traits) WHERE m.id = new.id
"""


@dataclass(frozen=True)
class Draft:
    content: str
    type: str = MemoryType.NOTE
    workspace: str | None = None
    timestamp: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    external_id: str | None = None
    role: str | None = None
    speaker: str | None = None
    anchor: bool | None = None  # None: detected from the text
    sources: tuple[Memory, ...] = ()  # what it was derived from

    def as_memory(self, now: datetime) -> Memory:
        return Memory(
            content=self.content,
            type=self.type,
            timestamp=self.timestamp or now,
            metadata=self.metadata,
            external_id=self.external_id,
            role=self.role,
            speaker=self.speaker,
            anchor=bool(self.anchor),
            pinned=bool(self.anchor),
            unpinned=self.anchor is False,
        )


def place(memory: Memory, grant: Grant) -> None:
    memory.workspace_id, memory.owner_id = grant.workspace_id, grant.owner_id


def detect_anchor(prepared: entries.Entries, draft: Draft, writer: User) -> None:
    """Call after `place`, which sets the owner."""
    if draft.anchor is None and prepared.memory.owner_id == writer.pk:
        prepared.memory.anchor = is_anchor(prepared.memory, prepared.statements)


def insert(prepared: Sequence[entries.Entries], *, find_changes: bool = True) -> None:
    """The caller holds the workspaces' locks. With `find_changes`, the next read looks for changed facts."""
    Memory.objects.bulk_create([each.memory for each in prepared], batch_size=1000)
    entries.add(prepared)
    if find_changes:
        pending.add_changes(each.memory for each in prepared)


def _encoder_for(memories: Sequence[Memory]) -> Encoder | None:
    """None for pages in the wiki's own transaction, which holds the lock. They are embedded once it has ended."""
    are_pages = all(memory.type == MemoryType.PAGE for memory in memories)
    return None if are_pages and pending.is_in_transaction() else current_encoder()


def _queue(written: Sequence[entries.Entries]) -> list[Pending]:
    pages = [row for each in written if each.vectors is None for row in pending.add_page(each)]
    return pages or pending.add_changes(each.memory for each in written if each.statements)


def finish_writes(queued: Sequence[Pending], memories: Sequence[Memory]) -> None:
    """Looks for changed facts, once the lock is free. A memory may turn out to be outdated itself."""
    if queued:
        backlog.finish(queued)
        stored = Memory.objects.filter(pk__in=[memory.pk for memory in memories])
        successors = dict(stored.values_list("pk", "superseded_by"))
        for memory in memories:
            memory.superseded_by_id = successors.get(memory.pk)


def add_memories(
    *,
    user: User,
    drafts: Sequence[Draft],
    encoder: Encoder | None = None,
    origin: Origin = Origin.PERSON,
    waits: bool = True,
) -> list[Memory]:
    """All or nothing. A known external id gives the stored memory if the text is the same, and else a new version.

    Unless it `waits`, what they outdate is found after it returns, and at the latest before the next read.
    """
    now = timezone.now()
    unsaved = [draft.as_memory(now) for draft in drafts]
    for memory in unsaved:
        wiki_hooks.describe(Write(memory))
    prepared = wiki_hooks.with_titles(entries.prepare(unsaved, encoder or _encoder_for(unsaved)))
    with transaction.atomic():
        names = sorted({draft.workspace for draft in drafts}, key=lambda name: (name or "").lower())
        grants = {name: writable_workspace(user, name) for name in names}
        workspace_ids = [grant.workspace_id for grant in grants.values()]
        entries.lock_workspaces(workspace_ids)
        for draft, each in zip(drafts, prepared, strict=True):
            place(each.memory, grants[draft.workspace])
            detect_anchor(each, draft, user)
        memories, replaced = versions.match_external_ids(unsaved)
        fresh = [each for each, memory in zip(prepared, memories, strict=True) if memory is each.memory]
        insert(fresh, find_changes=False)
        versions.link_versions(replaced)
        queued = _queue(fresh)
        if of_pages := [Write(each.memory) for each in fresh if each.memory.type == MemoryType.PAGE]:
            wiki_hooks.keep(of_pages, origin, scope_of(user))
        known = {
            memory: draft for draft, memory, own in zip(drafts, memories, unsaved, strict=True) if memory is not own
        }
        for memory, draft in known.items():
            _bring_up_to_date(memory, draft, user, origin)
        for draft, memory in zip(drafts, memories, strict=True):
            if draft.sources:
                memory.sources.add(*draft.sources)
        waits = waits or any(_is_backdated(each) for each in memories if each.timestamp != now)
        for workspace_id in () if waits else {row.workspace_id for row in queued}:
            pending.leave_recent(workspace_id)
    if waits:
        finish_writes(queued, memories)
    return memories


def _bring_up_to_date(memory: Memory, draft: Draft, user: User, origin: Origin) -> None:
    """For a draft that makes no new memory. Its metadata and its choice of anchor must not be lost."""
    if memory.type == MemoryType.PAGE:  # its versions are in the wiki's history
        changes = {"content": draft.content, "metadata": memory.metadata | draft.metadata}
        if changes != {"content": memory.content, "metadata": memory.metadata}:
            update_memory(scope=scope_of(user), memory=memory, changes=changes, origin=origin, forgets=False)
    # Compared as JSON, since Python takes 1 for True.
    elif draft.metadata and json.dumps(draft.metadata, sort_keys=True) != json.dumps(memory.metadata, sort_keys=True):
        before, memory.metadata = copy(memory), draft.metadata
        memory.save(update_fields=["metadata"])
        entries.relabel(before, memory)
    is_chosen = memory.pinned if draft.anchor else memory.unpinned
    if draft.anchor is not None and not is_chosen and not memory.superseded_by_id:
        memory.anchor, memory.pinned, memory.unpinned = draft.anchor, draft.anchor, not draft.anchor
        memory.save(update_fields=["anchor", "pinned", "unpinned"])


def _is_backdated(memory: Memory) -> bool:
    """Then it may be outdated already, which the reply to its write must say."""
    later = Memory.objects.filter(owner=memory.owner_id, workspace=memory.workspace_id, timestamp__gt=memory.timestamp)
    return later.exists()


def index_messages(memory_ids: Sequence[int], *, anchors_among: Container[int | None] = ()) -> None:
    """Makes messages that were only in a transcript searchable. Those already indexed, or gone, are passed over.

    The newest are indexed in full. A long paste or history is found by keyword at once, and left to the worker.
    """
    waiting = Memory.objects.filter(pk__in=memory_ids, indexed=False).order_by("-pk")
    at_once, later, room = list[int](), list[int](), _CHARS_AT_ONCE
    for pk, length in waiting.values_list("pk", "length"):
        fits = length <= room and len(at_once) < _AT_ONCE
        (at_once if fits else later).append(pk)
        room -= length * fits
    for start in range(0, len(later), _BATCH):
        _index_messages(later[start : start + _BATCH], None, anchors_among)
        pending.request_worker()
    backlog.finish(_index_messages(at_once, current_encoder(), anchors_among))


def _index_messages(ids: Sequence[int], encoder: Encoder | None, anchors_among: Container[int | None]) -> list[Pending]:
    waiting, queued = Memory.objects.filter(pk__in=ids, indexed=False), []
    while prepared := entries.prepare(list(waiting.all()), encoder):
        with transaction.atomic():
            entries.lock_workspaces(each.memory.workspace_id for each in prepared)
            unchanged = {memory.pk: _indexed(memory) for memory in waiting.all()}
            ready = [each for each in prepared if unchanged.get(each.memory.pk) == _indexed(each.memory)]
            asked = [each for each in ready if each.memory.pk in anchors_among and not each.memory.unpinned]
            anchors = [each.memory.pk for each in asked if is_anchor(each.memory, each.statements)]
            Memory.objects.filter(pk__in=anchors).update(anchor=True)
            shown = [(each.memory.pk, each.memory.length, each.memory.traits) for each in ready]
            with connection.cursor() as cursor:
                cursor.execute(_SHOW, [[row[column] for row in shown] for column in range(3)])
            entries.add(ready)
            if encoder:
                queued += _queue(ready)
            else:
                pending.add_vectors(ready, changes_among=unchanged, anchors_among=anchors_among)
        if len(ready) == len(unchanged):
            break
    return queued


def _indexed(memory: Memory) -> list[Any]:
    return [memory.serializable_value(name) for name in _INDEXED_FIELDS]


def _statement(memory: Memory) -> list[Any]:
    """The fields on which change detection depends."""
    return [memory.content, memory.speaker, memory.role, memory.type, memory.timestamp, memory.workspace_id]


def update_memory(
    *,
    scope: Scope,
    memory: Memory,
    changes: dict[str, Any],
    origin: Origin = Origin.PERSON,
    embed: bool = True,
    forgets: bool = True,
    spared: Collection[int] = (),
) -> Memory:
    """Change the given fields of a Draft, and index the memory again if it needs that.

    If `embed` is false, the caller makes the vectors later. If `forgets` is true, the removed words are forgotten,
    except in the `spared` memories. Otherwise the old text is kept: as an earlier version, or in a page's history.
    """
    scope.require_write(memory.workspace_id)
    home, changes, write = memory.workspace_id, dict(changes), Write(memory, copy(memory))
    owner_id = memory.owner_id
    must_reindex = bool(_INDEXED_FIELDS & changes.keys())
    destination = changes.pop("workspace", None)
    if memory.conversation_id and changes.get("type", memory.type) != memory.type:
        raise ValidationError({"type": "A message in a conversation keeps its type."})
    seen = _indexed(memory)
    if "anchor" in changes:
        changes["pinned"], changes["unpinned"] = changes["anchor"], not changes["anchor"]
    is_reworded = changes.get("content", memory.content) != memory.content
    is_corrected = is_reworded or changes.get("timestamp", memory.timestamp) != memory.timestamp
    keeps_text = is_reworded and not forgets and memory.indexed and memory.type not in versions.UNVERSIONED
    earlier = versions.earlier_version(memory) if keeps_text and origin == Origin.PERSON else None
    # Older rows have no `unpinned`. There, a core fact that is not an anchor shows the same choice.
    is_declined = is_reworded and (memory.unpinned or (not memory.anchor and has_core_fact(memory)))
    for name, value in changes.items():
        setattr(memory, name, value)
    wiki_hooks.describe(write)
    must_reindex = (must_reindex or wiki_hooks.concerns(write)) and memory.indexed
    derived = ["workspace", "owner", "length", "traits", "metadata"] if must_reindex else []
    kept = entries.prepare([earlier], current_encoder()) if earlier else []
    encoder = _encoder_for([memory]) if embed and must_reindex else None
    prepared = wiki_hooks.with_titles(entries.prepare([memory], encoder)) if must_reindex else []
    if is_reworded and "anchor" not in changes and not memory.pinned and memory.owner_id == scope.user.pk:
        is_found = any(is_anchor(memory, each.statements) for each in prepared) if embed else memory.anchor
        memory.anchor, memory.unpinned = is_found and not is_declined, is_declined
        derived += ["anchor", "unpinned"]
    with transaction.atomic():
        if destination:
            place(memory, move_checks.destination(scope, home, destination, what="the memory", confirm=True))
            if memory.conversation_id and memory.workspace_id != home:
                raise ValidationError({"workspace": "A message stays in its conversation's workspace."})
            if memory.owner_id != owner_id:  # an anchor describes its owner, so it must not carry over to another
                memory.anchor, memory.pinned, memory.unpinned = False, False, True
                derived += ["anchor", "pinned", "unpinned"]
        entries.lock_workspaces([home, memory.workspace_id])
        current = get_memory(scope, memory.public_id)
        if is_saved := _indexed(current) == seen:
            held = links_before_edit(current, memory)
            exclusions.follow_edit(current, memory.content)
            lost = forget_old_wordings({current: memory.content}, is_kept=not forgets, spared=spared)
            memory.save(update_fields=[*changes, *derived])
            if kept:
                insert(kept, find_changes=False)
            if is_corrected and origin == Origin.PERSON and memory.type not in versions.UNVERSIONED:
                versions.record_correction(current, earlier)
            if must_reindex:
                entries.remove([memory.pk])
                entries.add(prepared)
            replaced = undo_detection(memory, current, held) if _statement(memory) != _statement(current) else []
            # Its statements are new, and so must their marks be.
            queued = (_queue(prepared) if embed else []) + pending.add_changes(replaced)
            wiki_hooks.keep([replace(write, lost=frozenset(lost.get(memory.pk, ())))], origin, scope)
            if memory.workspace_id != home:
                wiki_hooks.moved.send(None, origins={memory.pk: home}, destination=memory.workspace_id)
        else:
            transaction.set_rollback(True)
    if is_saved:
        finish_writes(queued, [memory])
        return memory
    # Someone else changed it while this text was being embedded.
    changes |= {"workspace": destination} if destination else {}
    return update_memory(
        scope=scope, memory=current, changes=changes, origin=origin, embed=embed, forgets=forgets, spared=spared
    )
