"""Imports Recollect's own export. To resume, it starts again and skips what is already stored."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Min
from rest_framework import serializers

from accounts.access import scope_of
from core.bulk import save_all
from memories.changes import note_links
from memories.changes.links import chain
from memories.models import Conversation, Memory
from transfer.archive import corrections, records, sections
from transfer.archive.batches import Restorer
from transfer.archive.reader import Archive
from transfer.archive.records import Record
from transfer.archive.survey import Survey, cited_by, survey
from transfer.importer.locks import Work, claim
from transfer.importer.progress import Progress, Tally
from transfer.models import Status

_BATCH = 400
_BATCH_CHARACTERS = 400_000
_T = TypeVar("_T")


def restore(archive: Archive, progress: Progress) -> None:
    job = progress.job
    named = scope_of(job.user).find(job.workspace) if job.workspace else None
    if named and named.owner_id != job.user_id:
        raise PermissionDenied(
            "An export of Recollect's holds someone's identity, so it goes only into your own workspaces."
        )
    while True:
        with claim(Work.RESTORING, job.user_id) as is_ours:  # two concurrent restores would duplicate each other's rows
            if is_ours:
                _restore(archive, survey(archive, progress), progress)
                return
        progress.report(0)
        time.sleep(0.5)


def _in_batches(values: Iterable[_T]) -> Iterator[list[_T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, _BATCH)):
        yield batch


def _independent_batches(memories: Iterable[Record]) -> Iterator[list[Record]]:
    batch: dict[int, Record] = {}
    characters = 0
    for memory in memories:
        is_full = len(batch) >= _BATCH or characters >= _BATCH_CHARACTERS
        if is_full or any(pk in batch for pk in cited_by(memory)):
            yield list(batch.values())
            batch, characters = {}, 0
        batch[memory["id"]] = memory
        characters += len(memory["content"])
    if batch:
        yield list(batch.values())


def _restore(archive: Archive, found: Survey, progress: Progress) -> None:
    job = progress.job
    known = sum(pk <= job.newest_before for pk in found.links.memories.values())
    progress.begin(Status.STORING, format=records.FORMAT, already_stored=known, forgotten=0)
    with transaction.atomic():
        restorer = Restorer(job, found)
    found.links.workspaces.update({name: grant.workspace_id for name, grant in restorer.grants.items()})
    done, total = 0, len(found.plain) + len(found.citing)
    for lines in filter(None, (found.plain, found.citing)):
        for batch in _independent_batches(archive.records(records.MEMORIES, records.MemoryRecord, lines.__contains__)):
            tally, done = Tally(), done + len(batch)
            with transaction.atomic():
                restorer.add(batch, tally)
                progress.record(tally, done / total)
            progress.committed()

    def finish(step: Callable[[Restorer, Any, Tally], None], values: Iterable) -> None:
        for batch in _in_batches(values):
            with transaction.atomic():
                step(restorer, batch, tally := Tally())
                progress.record(tally, 1)

    finish(_add_empty, (each for each in found.conversations.values() if each["id"] not in found.openings))
    finish(_complete, (each for each in found.conversations.values() if each["id"] in found.openings))
    finish(_edit, found.edits.items())
    finish(_supersede, found.superseded.items())
    for section in sections.registered.values():
        if section.file in archive.sizes:
            for batch in _in_batches(archive.records(section.file, section.shape)):
                with transaction.atomic():
                    shape = section.shape()
                    restorer.lock(*(_ids(shape, batch, kind) for kind in (records.MemoryId, records.ConversationId)))
                    section.restore(found.links, batch)
    unknown = archive.sizes.keys() - {records.WORKSPACES, records.CONVERSATIONS, records.MEMORIES, *sections.registered}
    progress.record(Tally(warnings=[f"{name[:100]}: this Recollect does not read it" for name in sorted(unknown)]), 1)


def _ids(shape: serializers.Field, values: Sequence[Any], kind: type[records.Id]) -> list[int]:
    """Every id of that kind in the values, found by walking the serializer's fields."""
    if isinstance(shape, serializers.Serializer):
        # An older export lacks the fields that were added since.
        columns = ((field, [each[name] for each in values if name in each]) for name, field in shape.fields.items())
        return [pk for field, column in columns for pk in _ids(field, column, kind)]
    if isinstance(shape, serializers.ListField | serializers.ListSerializer) and shape.child:
        return _ids(shape.child, [item for each in values for item in each], kind)
    return list(values) if isinstance(shape, kind) else []


def _add_empty(restorer: Restorer, batch: Sequence[Record], tally: Tally) -> None:
    """Conversations that had no messages in the export either."""
    restorer.lock()
    stored = restorer.job.user.conversations.filter(created_at__in=[each["created_at"] for each in batch])
    known = {(each.created_at, each.external_id): each.pk for each in stored}
    for record in batch:
        if pk := known.get((record["created_at"], record["external_id"])):
            restorer.links.conversations[record["id"]] = pk
            continue
        before = tally.counts["conversations"]
        (conversation,) = restorer.conversations([record["id"]], tally).values()
        if tally.counts["conversations"] > before:
            Conversation.objects.filter(pk=conversation.pk).update(title=record["title"])


def _complete(restorer: Restorer, batch: Sequence[Record], tally: Tally) -> None:
    """Titles and summaries, for the conversations that this import made."""
    links = restorer.links
    restorer.lock([each["summary"] for each in batch], [each["id"] for each in batch])
    by_pk = {links.conversations[each["id"]]: each for each in batch if each["id"] in links.conversations}
    made = Conversation.objects.filter(pk__in=by_pk).annotate(oldest=Min("messages"))
    conversations = list(made.filter(oldest__gt=restorer.job.newest_before))
    summaries = links.all_of(each["summary"] for each in batch)
    used = set(Conversation.objects.filter(summary__in=summaries).values_list("summary", flat=True))
    for conversation in conversations:
        record = by_pk[conversation.pk]
        if not conversation.title and record["id"] not in restorer.incomplete:  # it might name what was forgotten
            conversation.title = record["title"]
        summary = links.memory(record["summary"])
        if conversation.summary_id is None and summary not in used and (summary or not record["summary"]):
            conversation.summary_id, conversation.summarized_to = summary, record["summarized_to"]
            used.update([summary] if summary else [])
    Conversation.objects.bulk_update(conversations, ["title", "summary", "summarized_to"])


def _edit(restorer: Restorer, batch: Sequence[tuple[int, str]], tally: Tally) -> None:
    restorer.lock([exported for exported, _ in batch])
    for exported, content in batch:
        if (pk := restorer.links.memory(exported)) and corrections.apply_edit(restorer.job.user, pk, content):
            tally.warnings.append("Some memories had been edited since. Their texts from here are earlier versions.")


def _supersede(restorer: Restorer, batch: Sequence[tuple[int, int]], tally: Tally) -> None:
    """A link between two memories that were already stored is left as the user set it here."""
    onward = {exported: chain(exported, restorer.found.superseded) for exported, _ in batch}
    restorer.lock({pk for versions in onward.values() for pk in versions})
    successors = {}
    for exported, versions in onward.items():
        older, later = restorer.links.memory(exported), restorer.links.all_of(versions[1:])  # some may be left out
        if older and later and restorer.links.is_new(older, later[0]):
            successors[older] = later[0]
    current = Memory.objects.filter(pk__in=successors, superseded_by=None).values_list("pk", flat=True)
    save_all([Memory(pk=pk, superseded_by_id=successors[pk]) for pk in current], "superseded_by")
    note_links(Memory.objects.filter(pk__in=restorer.links.all_of(onward)))
