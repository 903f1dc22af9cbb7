"""Deletes the stored files of imported canvases."""

from memories.deletion.handlers import DeletionHandler
from memories.models import Memory
from nlp.terms import query_terms
from transfer.models import Canvas
from transfer.readers import canvas


class CanvasHandler(DeletionHandler):
    def delete(self, memory_ids: list[int]) -> None:
        Canvas.objects.filter(memory__in=memory_ids).delete()

    def on_edit(self, memory: Memory, lost: set[str]) -> None:
        """Deletes the file if it still has words that the page has lost."""
        kept = Canvas.objects.filter(memory=memory).first() if lost else None
        if kept and not lost.isdisjoint(query_terms(canvas.text_of(kept.source) or kept.source)):
            kept.delete()
