"""Keeps vectors and their indexes in step with the configured encoder."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db import connection
from django.db.models import Func, IntegerField, QuerySet
from procrastinate.contrib.django import app

from inference.encoder import current_encoder, encoder_name, vector_literal
from memories.indexing import hnsw
from memories.indexing.entries import UNEMBEDDED, passage_text
from memories.models import Memory, Passage


@dataclass(frozen=True)
class Vectors:
    encoder: str  # may no longer be the current encoder when they are stored
    passages: list[int]
    literals: list[str]  # as pgvector reads them


def stale_passages() -> QuerySet[Passage]:
    return Passage.objects.exclude(encoder=encoder_name())


def schedule_maintenance(*, is_importing: bool = False) -> int:
    """Queue whatever is due. Returns the number of passages that another encoder embedded.

    Those that were never embedded are left to their import, if there is one.
    """
    stale = stale_passages().exclude(encoder=UNEMBEDDED).count()
    if stale or (not is_importing and stale_passages().exists()):
        app.configure_task("memories.reembed").defer()
    else:
        request_build_if_due()
    return stale


def request_build_if_due() -> None:
    if not hnsw.is_up_to_date(encoder_name()):
        hnsw.request_build()


def reembed(batch: int = 64) -> Iterator[int]:
    """Yields the size of each batch once it is committed, so an interrupted run loses nothing."""
    last = 0
    while found := list(stale_passages().filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:batch]):
        store_vectors(make_vectors(stale_passages().filter(pk__in=found)))
        last = found[-1]
        yield len(found)


def make_vectors(passages: QuerySet[Passage]) -> Vectors:
    places = list(passages.values_list("pk", "memory_id", "start", "end"))
    holders = Memory.objects.filter(pk__in={place[1] for place in places}).values_list("pk", "speaker", "content")
    said = {pk: (speaker, content) for pk, speaker, content in holders}
    texts = {pk: passage_text(said[m][0], said[m][1][start:end]) for pk, m, start, end in places if m in said}
    # Batches of similar length are encoded faster.
    order = sorted(texts, key=lambda pk: -len(texts[pk]))
    encoder = current_encoder()
    vectors = encoder.encode_passages([texts[pk] for pk in order])
    return Vectors(encoder.name, order, [*map(vector_literal, vectors)])


def store_vectors(vectors: Vectors) -> None:
    """An edit makes new passages, so a vector of the old text finds no row."""
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE memories_passage SET encoder = %s, vector = new.vector::halfvec "
            "FROM unnest(%s::bigint[], %s::text[]) AS new (id, vector) "
            "WHERE memories_passage.id = new.id AND memories_passage.id = ANY(%s::bigint[])",
            [vectors.encoder, vectors.passages, vectors.literals, vectors.passages],
        )


def build_indexes() -> None:
    size = Func("vector", function="vector_dims", output_field=IntegerField())
    dimensions = Passage.objects.filter(encoder=encoder_name()).values_list(size, flat=True).first()
    hnsw.build_indexes(encoder_name(), dimensions or 0)
