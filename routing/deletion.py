"""Takes forgotten memories out of traces."""

from django.db.models import QuerySet

from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import id_array
from memories.ids import memory_pk
from routing import contributions
from routing.models import Trace

FORGOTTEN = "Cleared, because a memory that it touched was forgotten."
_ANSWERED = 0.5  # the confidence from which the first source is taken to be what the question was about
_BATCH = 500


def clear(traces: QuerySet[Trace]) -> None:
    """A question can reveal what it was about, so its text is cleared. Counts and timings stay."""
    traces.update(query="", reason=FORGOTTEN, candidates=[], contributions=None, sources=[], memories=[])


def _drop_rows(trace: Trace, gone: set[int]) -> None:
    places = [place for place, each in enumerate(trace.candidates) if memory_pk(each["id"]) in gone]
    trace.candidates = [each for each in trace.candidates if memory_pk(each["id"]) not in gone]
    if trace.contributions and places:
        trace.contributions = contributions.without(bytes(trace.contributions), places)
    trace.sources = [pk for pk in trace.sources if pk not in gone]
    trace.memories = [pk for pk in trace.memories if pk not in gone]


class TraceHandler(DeletionHandler):
    def delete(self, memory_ids: list[int]) -> None:
        """Clears a trace that one of the memories answered. A trace that only ranked one loses that candidate."""
        touched, gone = Trace.objects.filter(memories__overlap=id_array(memory_ids)), set(memory_ids)
        clear(touched.filter(sources__0_1__overlap=id_array(memory_ids), confidence__gte=_ANSWERED))
        changed = ["candidates", "contributions", "sources", "memories"]
        while batch := list(touched.only(*changed)[:_BATCH]):
            for trace in batch:
                _drop_rows(trace, gone)
            Trace.objects.bulk_update(batch, changed)
