"""Keeps vectors and their indexes in step with the configured encoder."""

from collections.abc import Iterator

from django.conf import settings
from django.db import connection
from django.db.models import Func, IntegerField, QuerySet
from procrastinate.contrib.django import app

from inference.encoder import current_encoder
from memories.indexing import hnsw
from memories.indexing.entries import UNEMBEDDED, passage_text, vector_literal
from memories.models import Memory, Passage


def stale_passages() -> QuerySet[Passage]:
    return Passage.objects.exclude(encoder=settings.RECOLLECT_ENCODER)


def schedule_upkeep(*, is_importing: bool = False) -> int:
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
    if not hnsw.is_up_to_date(settings.RECOLLECT_ENCODER):
        hnsw.request_build()


def reembed(batch: int = 64) -> Iterator[int]:
    """Yields the size of each batch once it is committed, so an interrupted run loses nothing."""
    last = 0
    while found := list(stale_passages().filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:batch]):
        store_vectors(make_vectors(stale_passages().filter(pk__in=found)))
        last = found[-1]
        yield len(found)


def make_vectors(passages: QuerySet[Passage]) -> dict[int, str]:
    """By passage, as pgvector reads them."""
    places = list(passages.values_list("pk", "memory_id", "start", "end"))
    holders = Memory.objects.filter(pk__in={place[1] for place in places}).values_list("pk", "speaker", "content")
    said = {pk: (speaker, content) for pk, speaker, content in holders}
    texts = {pk: passage_text(said[m][0], said[m][1][start:end]) for pk, m, start, end in places if m in said}
    # Threads finish a group together when its texts are of one length.
    order = sorted(texts, key=lambda pk: -len(texts[pk]))
    vectors = current_encoder().encode_passages([texts[pk] for pk in order])
    return dict(zip(order, map(vector_literal, vectors), strict=True))


def store_vectors(vectors: dict[int, str]) -> None:
    """An edit makes new passages, so a vector of the old text finds no row."""
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE memories_passage SET encoder = %s, vector = new.vector::halfvec "
            "FROM unnest(%s::bigint[], %s::text[]) AS new (id, vector) "
            "WHERE memories_passage.id = new.id AND memories_passage.id = ANY(%s::bigint[])",
            [settings.RECOLLECT_ENCODER, [*vectors], [*vectors.values()], [*vectors]],
        )


def build_indexes() -> None:
    size = Func("vector", function="vector_dims", output_field=IntegerField())
    dimensions = Passage.objects.filter(encoder=settings.RECOLLECT_ENCODER).values_list(size, flat=True).first()
    hnsw.build_indexes(settings.RECOLLECT_ENCODER, dimensions or 0)
