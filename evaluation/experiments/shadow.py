"""The shadow stage. The worker asks real questions again under both arms, so no request waits or sees any of it."""

import logging
import statistics
import time
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max

from accounts.models import User
from curation.relations import visible_traces
from evaluation.experiments.assignment import with_flags
from evaluation.experiments.models import Experiment, ShadowSearch, Stage
from evaluation.labels import selectors
from inference import metering
from routing.models import Trace
from routing.policy import served_policy

logger = logging.getLogger(__name__)

MAX_SEARCHES = 2000  # of one experiment
_SECONDS = 15  # per minute; if that is too little, the newest questions serve as a sample
_KEPT = 5
_DIFFERING = 20


def _search(experiment: Experiment, trace: Trace) -> None:
    from evaluation import runner  # imports the whole pipeline, which start-up skips

    query, served = runner.Query.from_trace(trace), with_flags(served_policy())
    first, second = (query.context(arm.variant.applied_to(served)) for arm in experiment.pair)
    with metering.measure(metering.Purpose.EVALUATION):
        control, treatment = runner.ask_both(query, first, second)
    search = ShadowSearch(
        experiment=experiment,
        trace=trace,
        control=runner.ids_of(control.given)[:_KEPT],
        treatment=runner.ids_of(treatment.given)[:_KEPT],
        control_level=control.answer.level,
        treatment_level=treatment.answer.level,
        control_ms=control.ms,
        treatment_ms=treatment.ms,
    )
    with transaction.atomic():  # skip a trace that was cleared meanwhile
        if Trace.objects.select_for_update().filter(pk=trace.pk).exclude(query="").values("pk"):
            ShadowSearch.objects.bulk_create([search], ignore_conflicts=True)


def shadow() -> None:
    experiment = Experiment.objects.filter(stage=Stage.SHADOW).first()
    if experiment is None:
        return
    done, began = experiment.shadow_searches, experiment.history.latest("pk").at
    new = Trace.objects.filter(created_at__gte=began, pk__gt=done.aggregate(last=Max("trace"))["last"] or 0)
    waiting = selectors.askable(new).select_related("user").defer("candidates").order_by("-pk")
    deadline = time.monotonic() + _SECONDS
    for trace in waiting[: max(MAX_SEARCHES - done.count(), 0)]:
        try:
            _search(experiment, trace)
        except Exception:
            logger.exception("Trace %s could not be searched in shadow.", trace.pk)
        if time.monotonic() > deadline:
            break


@dataclass(frozen=True)
class Shadow:
    searches: int
    labelled: int
    differing: float  # the share whose memories or their order differ
    rows: list[tuple[str, str, str]]  # a measure, the control's and the treatment's
    examples: list[int]  # traces that differ, of those that the reader may see


def summary(experiment: Experiment, reader: User) -> Shadow | None:
    searches = list(experiment.shadow_searches.order_by("-trace"))
    if not searches:
        return None
    judgements = selectors.judgements_of([each.trace_id for each in searches])
    right = {pk: {memory for memory, each in said.items() if each.relevant} for pk, said in judgements.items()}
    labelled = [each for each in searches if right.get(each.trace_id)]

    def figures(arm: str) -> list[str]:
        holds = [not right[each.trace_id].isdisjoint(getattr(each, arm)) for each in labelled]
        return [
            f"{statistics.mean(bool(getattr(each, arm)) for each in searches):.1%}",
            f"{statistics.mean(getattr(each, f'{arm}_level') == 3 for each in searches):.1%}",
            f"{statistics.median(getattr(each, f'{arm}_ms') for each in searches):,.0f} ms",
            f"{statistics.mean(holds):.1%}" if holds else "no labels",
        ]

    names = ("Draws on memory", "Reaches level 3", "Median time, without writing", "Has a memory labelled relevant")
    differing = [each.trace_id for each in searches if each.control != each.treatment]
    examples = visible_traces(reader).filter(pk__in=differing).order_by("-pk").values_list("pk", flat=True)
    rows = list(zip(names, figures("control"), figures("treatment"), strict=True))
    return Shadow(len(searches), len(labelled), len(differing) / len(searches), rows, list(examples[:_DIFFERING]))
