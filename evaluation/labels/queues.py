"""The lists of questions that the admin offers for labelling."""

from dataclasses import dataclass

from django.db.models import QuerySet

from accounts.models import User
from curation.relations import visible_traces
from evaluation.labels import selectors
from routing.models import Trace

TITLES = {"unlabelled": "To label", "disliked": "Thumbs down", "labelled": "Labelled"}
_PAGE = 50


@dataclass(frozen=True)
class Listed:
    trace: Trace
    relevant: int
    irrelevant: int


def named(name: str | None) -> str:
    return name if name and name in TITLES else "unlabelled"


def _traces(reader: User, queue: str) -> QuerySet[Trace]:
    traces = selectors.askable(visible_traces(reader)).order_by("-pk")
    if queue == "disliked":
        return selectors.disliked(traces)
    if queue == "labelled":
        return selectors.labelled(traces)
    wanted_memory = traces.exclude(route__in=("direct", "tool"), sources=[])
    return wanted_memory.exclude(pk__in=selectors.labelled(Trace.objects.all()))


def page_of(reader: User, queue: str, before: int = 0) -> tuple[list[Listed], int | None]:
    """Newest first, and the `before` of the next page."""
    traces = _traces(reader, queue).select_related("user").defer("candidates")
    found = list((traces.filter(pk__lt=before) if before else traces)[: _PAGE + 1])
    judgements = selectors.judgements_of([trace.pk for trace in found])
    said = ((trace, [each.relevant for each in judgements[trace.pk].values()]) for trace in found[:_PAGE])
    listed = [Listed(trace, own.count(True), own.count(False)) for trace, own in said]
    return listed, listed[-1].trace.pk if len(found) > _PAGE else None


def after(reader: User, queue: str, trace: Trace) -> Trace | None:
    return _traces(reader, queue).filter(pk__lt=trace.pk).first()
