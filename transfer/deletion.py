"""Deletes the stored files of imported canvases."""

from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import among
from memories.deletion.plans import Edits
from nlp.terms import query_terms
from transfer.models import Canvas
from transfer.readers import canvas


class CanvasHandler(DeletionHandler):
    def delete(self, memory_ids: list[int]) -> None:
        Canvas.objects.filter(memory__in=among(memory_ids)).delete()

    def on_edit(self, edits: Edits) -> None:
        """Deletes a file that still has words which its page has lost."""
        kept = Canvas.objects.filter(memory__in=edits.losing).values_list("pk", "source")
        stale = [pk for pk, source in kept if edits.lost[pk] & set(query_terms(canvas.text_of(source) or source))]
        Canvas.objects.filter(pk__in=stale).delete()
