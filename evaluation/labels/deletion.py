"""Deletes the labels of cleared questions. A memory's own labels are deleted by cascade."""

from evaluation.labels.models import Label
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import among
from memories.deletion.plans import Edits
from routing import deletion as traces
from routing.models import Trace


class LabelHandler(DeletionHandler):
    def delete(self, memory_ids: list[int]) -> None:
        """A question reveals its answer, so it is cleared with the last memory that is labelled relevant to it."""
        answers = Label.objects.filter(relevant=True)
        answered = Trace.objects.filter(pk__in=answers.filter(memory__in=among(memory_ids)).values("trace"))
        traces.clear(answered.exclude(pk__in=answers.exclude(memory__in=among(memory_ids)).values("trace")))
        Label.objects.filter(trace__query="").delete()

    def on_edit(self, edits: Edits) -> None:
        Label.objects.filter(trace__query="").delete()
