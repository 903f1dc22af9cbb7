"""Keeps vectors and their indexes in step with the configured encoder."""

from collections.abc import Iterator

from django.conf import settings
from django.db import connection
from django.db.models import F, Func, IntegerField, QuerySet
from django.db.models.functions import Substr
from procrastinate.contrib.django import app

from inference.encoder import current_encoder
from memories.indexing import hnsw
from memories.indexing.entries import passage_text, vector_literal
from memories.models import Passage


def stale_passages() -> QuerySet[Passage]:
    return Passage.objects.exclude(encoder=settings.RECOLLECT_ENCODER)


def schedule_upkeep() -> int:
    """Queue whatever is due. Returns the number of passages that another encoder embedded."""
    if stale := stale_passages().count():
        app.configure_task("memories.reembed").defer()
    elif not hnsw.is_up_to_date(settings.RECOLLECT_ENCODER):
        hnsw.request_build()
    return stale


def reembed(batch: int = 64) -> Iterator[int]:
    """Yields the size of each batch once it is committed, so an interrupted run loses nothing."""
    encoder = current_encoder()
    text = Substr("memory__content", F("start") + 1, F("end") - F("start"))
    last = 0
    while rows := list(
        stale_passages().filter(pk__gt=last).order_by("pk").values_list("pk", "memory__speaker", text)[:batch]
    ):
        vectors = encoder.encode_passages([passage_text(speaker, passage) for _, speaker, passage in rows])
        with connection.cursor() as cursor:
            cursor.execute(
                "UPDATE memories_passage SET encoder = %s, vector = new.vector::halfvec "
                "FROM unnest(%s::bigint[], %s::text[]) AS new (id, vector) WHERE memories_passage.id = new.id",
                [encoder.name, [row[0] for row in rows], [vector_literal(vector) for vector in vectors]],
            )
        last = rows[-1][0]
        yield len(rows)


def build_indexes() -> None:
    size = Func("vector", function="vector_dims", output_field=IntegerField())
    dimensions = Passage.objects.filter(encoder=settings.RECOLLECT_ENCODER).values_list(size, flat=True).first()
    hnsw.build_indexes(settings.RECOLLECT_ENCODER, dimensions or 0)
