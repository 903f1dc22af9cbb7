"""Reconciles an import with what an earlier release stored of the same file, when it read less of each record.

A stored record gains its missing text in place, and a forgotten one gets a tombstone for its fuller text. The first
pass then skips both.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import MD5

from accounts.access import Scope, scope_of
from core.db import md5_hex
from memories.conversations import marked_among, opening_of
from memories.deletion import tombstones
from memories.documents import DOCUMENT_PREFIX
from memories.indexing import entries
from memories.models import Mark, Memory, MemoryType
from memories.services import Draft
from transfer.importer.progress import Progress, Tally
from transfer.readers import Chat, Item, Note, Source
from transfer.readers.types import Revised

_BATCH = 200
_COMPLETED = "Memories from an earlier import gained words or headings that it had dropped."
_REDATED = "Files that an earlier import had dated by its own day were given their dates."


@dataclass(frozen=True)
class _Record:
    draft: Draft
    mark: str  # the tombstone for its full text
    earlier_marks: frozenset[str]  # tombstones for its earlier text


def _is_document(draft: Draft) -> bool:
    return (draft.external_id or "").startswith(DOCUMENT_PREFIX)


def _as_stored(draft: Draft) -> Draft:
    return replace(draft, content=draft.earlier) if isinstance(draft, Revised) else draft


def _records(item: Item) -> Iterator[_Record]:
    if isinstance(item, Note) and isinstance(note := item.draft, Revised):
        earlier = frozenset([tombstones.mark_of(note.earlier, note.timestamp, "")])
        yield _Record(note, tombstones.mark_of(note.content, note.timestamp, ""), earlier)
    if not isinstance(item, Chat) or not (
        said := next((each for each in item.messages if not _is_document(each)), None)
    ):
        return
    place, old_place = (item.external_id or opening_of(each) for each in (item.messages[0], _as_stored(said)))
    for draft in item.messages:
        said = said if _is_document(draft) else draft  # a document goes with the message before it
        if isinstance(draft, Revised) or _is_document(draft):
            earlier = frozenset(
                tombstones.mark_of(_as_stored(said).content, at, old_place) for at in (said.timestamp, None)
            )
            yield _Record(draft, tombstones.mark_of(draft.content, draft.timestamp, place), earlier)


def _is_same(draft: Draft, memory: Memory) -> bool:
    if draft.external_id or memory.external_id:
        return draft.external_id == memory.external_id
    is_same_kind = (draft.metadata, draft.role) == (memory.metadata, memory.role)
    return is_same_kind and draft.timestamp in (None, memory.timestamp)


def _candidates(stored: QuerySet[Memory], drafts: Sequence[Draft]) -> dict[str, list[Memory]]:
    """Stored memories that have a draft's current or earlier text, keyed by that text."""
    if all(draft.external_id or draft.timestamp for draft in drafts):  # then an index can find them
        ids = [draft.external_id for draft in drafts if draft.external_id]
        times = [draft.timestamp for draft in drafts if not draft.external_id]
        stored = stored.filter(Q(external_id__in=ids) | Q(timestamp__in=times))
    digests = {md5_hex(each.content) for draft in drafts for each in (draft, _as_stored(draft))}
    found: dict[str, list[Memory]] = defaultdict(list)
    for memory in stored.exclude(type=MemoryType.PAGE).alias(digest=MD5("content")).filter(digest__in=digests):
        found[memory.content].append(memory)
    return found


def _reconcile(scope: Scope, stored: QuerySet[Memory], records: Sequence[_Record], tally: Tally) -> None:
    owner_ids = scope.owner_ids or [scope.user.pk]
    marked = marked_among(owner_ids, [each for record in records for each in record.earlier_marks])
    by_text, completed, forgotten = _candidates(stored, [record.draft for record in records]), [], []
    for record in records:
        draft, earlier = record.draft, _as_stored(record.draft).content
        if any(_is_same(draft, each) for each in by_text[draft.content]):
            continue
        if memory := next((each for each in by_text[earlier] if _is_same(draft, each)), None):
            by_text[earlier].remove(memory)
            memory.content = draft.content
            completed.append(memory)
        elif not marked.isdisjoint(record.earlier_marks):
            forgotten.append(Mark(owner_id=owner_ids[0], digest=record.mark))
    Mark.objects.bulk_create(forgotten, ignore_conflicts=True)
    if completed:
        # Not `update_memory`: this is no edit, so the shorter text must not count as forgotten or become a version.
        prepared = entries.prepare(completed, None)
        Memory.objects.bulk_update(completed, ["content", "length", "traits"])
        entries.remove([memory.pk for memory in completed])
        entries.add(prepared)
        tally.written += prepared
        # They are indexed again, but are not new.
        tally.counts.subtract("messages" if each.type == MemoryType.MESSAGE else "notes" for each in completed)
        tally.warnings.append(_COMPLETED)


def _redate(stored: QuerySet[Memory], items: Sequence[Item], tally: Tally) -> None:
    """Earlier releases gave a daily note the date of its import."""
    dates = {
        DOCUMENT_PREFIX + item.vault_path if item.vault_path else item.draft.external_id: item
        for item in items
        if isinstance(item, Note) and item.draft.timestamp and _is_document(item.draft)
    }
    margin = timedelta(minutes=1)
    undated = stored.filter(timestamp__range=(F("created_at") - margin, F("created_at") + margin))
    for memory in undated.filter(external_id__in=dates):
        file = dates[memory.external_id]
        if memory.content in (file.draft.content, file.file_text) and memory.timestamp != file.draft.timestamp:
            stored.filter(pk=memory.pk).update(timestamp=file.draft.timestamp)
            tally.warnings.append(_REDATED)


def reconcile(source: Source, progress: Progress) -> None:
    job = progress.job
    scope = scope_of(job.user).own_unless_named(job.workspace or None)
    stored = Memory.objects.filter(
        owner__in=scope.owner_ids, workspace__in=scope.workspace_ids, pk__lte=job.newest_before
    )
    if not (stored.exists() or Mark.objects.filter(owner_id__in=[job.user_id, *scope.owner_ids]).exists()):
        return
    items = source.items(job.position)
    while batch := list(islice(items, _BATCH)):
        records, tally = [record for item in batch for record in _records(item)], Tally()
        with transaction.atomic():
            if records:
                entries.lock_workspaces(scope.workspace_ids)
                _reconcile(scope, stored, records, tally)
            _redate(stored, batch, tally)
            if tally.warnings:
                progress.record(tally, 1, position=job.position)
