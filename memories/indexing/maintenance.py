"""Keeps vectors, statements and their indexes in step with the configured encoder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from django.db import connection, transaction
from django.db.models import Func, IntegerField, Q, QuerySet
from procrastinate.contrib.django import app

from inference.encoder import current_encoder, encoder_name, vector_literal
from inference.runtime import Floats
from memories.changes import note_changes
from memories.indexing import entries, hnsw
from memories.indexing.entries import UNEMBEDDED
from memories.models import Memory, Passage, Statement
from memories.statements import extraction, index


@dataclass(frozen=True)
class Vectors:
    encoder: str  # may no longer be the current encoder when they are stored
    passages: Mapping[int, Floats]
    statements: Mapping[int, Floats]  # for those that another encoder embedded
    parsed: Mapping[int, tuple[Memory, Sequence[Statement]]]  # new statements, by their memory's first passage


def stale_passages() -> QuerySet[Passage]:
    return Passage.objects.exclude(encoder=encoder_name())


def pending_passages() -> QuerySet[Passage]:
    """The stale ones, and those that were stored before statements were."""
    return Passage.objects.filter(~Q(encoder=encoder_name()) | Q(ordinal=0, is_parsed=False))


def schedule_maintenance(*, is_importing: bool = False) -> int:
    """Queue whatever is due. Returns the number of passages that another encoder embedded.

    Those that were never embedded are left to their import, if there is one.
    """
    stale = stale_passages().exclude(encoder=UNEMBEDDED).count()
    if stale or (not is_importing and pending_passages().exists()):
        app.configure_task("memories.reembed").defer()
    else:
        request_build_if_due()
    return stale


def request_build_if_due() -> None:
    if not hnsw.is_up_to_date(encoder_name()):
        hnsw.request_build()


def reembed(batch: int = 64) -> Iterator[int]:
    """People's own words first, newest first. Yields each batch's size once it is committed, so it can be resumed."""
    for pending in (pending_passages().exclude(memory__role="assistant"), pending_passages()):
        earlier = pending
        while found := list(earlier.order_by("-pk").values_list("pk", flat=True)[:batch]):
            vectors = make_vectors(pending_passages().filter(pk__in=found))
            note_changes(store_vectors(vectors))
            earlier = pending.filter(pk__lt=found[-1])
            yield len(found)


def make_vectors(passages: QuerySet[Passage]) -> Vectors:
    """A memory's statements are read, or embedded again, together with its first passage."""
    encoder, rows = current_encoder(), list(passages.defer("vector"))
    memories = Memory.objects.defer("metadata").in_bulk({row.memory_id for row in rows})
    rows = [row for row in rows if row.memory_id in memories]
    stale = [row for row in rows if row.encoder != encoder.name]
    unparsed = [row for row in rows if row.ordinal == 0 and not row.is_parsed]
    unread = [memories[row.memory_id] for row in unparsed]
    clauses = list(zip(unread, entries.clauses_to_read(unread), strict=True))
    embedded = entries.embed(encoder, [*clauses, *((memories[row.memory_id], [(row.start, row.end)]) for row in stale)])
    parsed = {
        row.pk: (memory, extraction.extract(memory, own, encoder.name, vectors))
        for row, (memory, own), vectors in zip(unparsed, clauses, embedded, strict=False)
    }
    holders = [row.memory_id for row in stale if row.ordinal == 0 and row.is_parsed]
    known = list(Statement.objects.filter(memory__in=holders).select_related("memory").defer("vector"))
    return Vectors(
        encoder.name,
        {row.pk: vectors[0] for row, vectors in zip(stale, embedded[len(clauses) :], strict=True)},
        dict(zip((each.pk for each in known), entries.embed_statements(encoder, known), strict=True)),
        parsed,
    )


@transaction.atomic
def store_vectors(vectors: Vectors) -> list[Memory]:
    """Returns the memories whose statements are new. An edit makes new rows, so vectors of the old text find none."""
    rows = Passage.objects.filter(pk__in=[*vectors.passages, *vectors.parsed])
    entries.lock_workspaces(rows.values_list("workspace_id", flat=True).distinct())
    with connection.cursor() as cursor:
        for table, own in (("memories_passage", vectors.passages), ("memories_statement", vectors.statements)):
            cursor.execute(
                f"UPDATE {table} SET encoder = %s, vector = new.vector::halfvec "
                "FROM unnest(%s::bigint[], %s::text[]) AS new (id, vector) "
                f"WHERE {table}.id = new.id AND {table}.id = ANY(%s::bigint[])",
                [vectors.encoder, list(own), [*map(vector_literal, own.values())], list(own)],
            )
    unparsed = rows.filter(pk__in=list(vectors.parsed), is_parsed=False)
    found = []
    for pk, workspace_id in unparsed.values_list("pk", "workspace_id"):
        found.append(vectors.parsed[pk])
        found[-1][0].workspace_id = workspace_id  # it may have been moved meanwhile
    index.add(found)
    unparsed.update(is_parsed=True)
    return [memory for memory, _ in found]


def build_indexes() -> None:
    size = Func("vector", function="vector_dims", output_field=IntegerField())
    dimensions = Passage.objects.filter(encoder=encoder_name()).values_list(size, flat=True).first()
    hnsw.build_indexes(encoder_name(), dimensions or 0)
