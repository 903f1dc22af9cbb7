"""Writes the terms and vectors by which thread notes and plan items are found."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from inference.encoder import current_encoder, encoder_name
from kos.work.models import Item, Note, SearchEntry
from nlp.terms import index_terms

_MAX_EMBEDDED = 2000  # characters; the rest of a long note is found by its words
_BATCH = 32


def index(rows: Sequence[Item | Note]) -> None:
    """For saved rows of one model. An automatic note only repeats what is stored elsewhere, so it is left out."""
    rows = [row for row in rows if not (isinstance(row, Note) and row.automatic)]
    if not rows:
        return
    encoder, field = current_encoder(), "note" if isinstance(rows[0], Note) else "item"
    vectors = encoder.encode_passages([row.text[:_MAX_EMBEDDED] for row in rows])
    entries = [
        SearchEntry(**{field: row}, terms=sorted(set(index_terms(row.text))), encoder=encoder.name, vector=vector)
        for row, vector in zip(rows, vectors, strict=True)
    ]
    SearchEntry.objects.bulk_create(
        entries, update_conflicts=True, unique_fields=[field], update_fields=["terms", "encoder", "vector"]
    )


@transaction.atomic
def _index_batch(rows: QuerySet) -> int:
    """The rows are locked, so that none is edited or deleted between being read and indexed."""
    batch = list(rows.order_by("-pk").select_for_update(of=["self"], skip_locked=True)[:_BATCH])
    index(batch)
    return len(batch)


def index_pending() -> None:
    """Indexes the rows that an earlier version stored, or that another encoder embedded."""
    for rows in (Note.objects.filter(automatic=False), Item.objects.all()):
        while _index_batch(rows.exclude(entry__encoder=encoder_name())):
            pass
