"""Labels' part in forgetting."""

from evaluation.labels.models import Label
from memories.deletion.leaks import among
from memories.models import Memory
from routing import deletion as traces
from routing.models import Trace


def erase(memory_ids: list[int]) -> None:
    """A question gives away its answer, so it goes with the last of those. A memory's own labels go by cascade."""
    answers = Label.objects.filter(relevant=True)
    answered = Trace.objects.filter(pk__in=answers.filter(memory__in=among(memory_ids)).values("trace"))
    traces.clear(answered.exclude(pk__in=answers.exclude(memory__in=among(memory_ids)).values("trace")))
    Label.objects.filter(trace__query="").delete()


def revise(_memory: Memory, _lost: set[str]) -> None:
    Label.objects.filter(trace__query="").delete()
