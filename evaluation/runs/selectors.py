"""Reads runs: the ones behind the dashboard's headline and targets, and comparisons of two runs."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db.models import Max, Min, QuerySet
from django.urls import reverse

from evaluation import metrics, statistics
from evaluation.datasets import STARTER
from evaluation.metrics import Scores
from evaluation.models import HeadlineSet, Run
from evaluation.statistics import Paired
from evaluation.targets import MIN_SAMPLE, TARGETS

_ON_SETS = (Run.Kind.RETRIEVAL, Run.Kind.ANSWERS)


def finished_runs(kind: str) -> QuerySet[Run]:
    """Newest first. Only these have figures."""
    return Run.objects.filter(kind=kind, status=Run.Status.DONE).order_by("-pk")


def active_runs() -> QuerySet[Run]:
    return Run.objects.filter(status__in=Run.ACTIVE).order_by("pk")


def runs_by_target() -> dict[str, Run | None]:
    """For each target that runs measure, the headline run of its kind, or None if that did not measure it."""
    latest = {kind: headline_run(kind) for kind in {target.source for target in TARGETS.values()} & {*Run.Kind.values}}
    runs = {name: latest[target.source] for name, target in TARGETS.items() if target.source in latest}
    return {name: run if run and run.metrics.get(name) is not None else None for name, run in runs.items()}


def _served_runs(*kinds: str) -> QuerySet[Run]:
    """Finished runs of what is served, and not of a baseline, newest first. Of answers, those that a judge scored."""
    runs = Run.objects.filter(kind__in=kinds, status=Run.Status.DONE, strategy="default")
    return runs.exclude(kind=Run.Kind.ANSWERS, judge="").order_by("-pk")


def headline_run(kind: str) -> Run | None:
    """The newest run on the set that staff chose.

    Until they choose, that is the starter set, or else the first set of a fair size that was scored. So scoring
    another set does not change the headline.
    """
    runs = _served_runs(kind)
    if kind in _ON_SETS and (chosen := chosen_set()):
        return runs.filter(dataset=chosen.dataset, digest=chosen.digest).first()
    large = runs.filter(questions__gte=MIN_SAMPLE)
    runs = large if large.exists() else runs
    if kind not in _ON_SETS:
        return runs.first()
    names = list(runs.values("dataset").annotate(first=Min("pk")).order_by("first").values_list("dataset", flat=True))
    return runs.filter(dataset=STARTER.name if STARTER.name in names else names[0]).first() if names else None


def chosen_set() -> HeadlineSet | None:
    """None if staff chose none, or if all its runs have been deleted."""
    chosen = HeadlineSet.objects.first()
    has_runs = chosen and _served_runs(*_ON_SETS).filter(dataset=chosen.dataset, digest=chosen.digest).exists()
    return chosen if has_runs else None


def headline_choices() -> QuerySet[Run]:
    """The newest run on each set."""
    newest = _served_runs(*_ON_SETS).order_by().values("dataset", "digest").annotate(last=Max("pk")).values("last")
    return Run.objects.filter(pk__in=newest).order_by("dataset", "-pk")


@dataclass(frozen=True)
class Comparison:
    baseline: Run
    candidate: Run
    metrics: dict[str, Paired]
    scores: list[tuple[int, Scores, Scores]]  # each question's number, baseline scores and candidate scores

    @property
    def url(self) -> str:
        return f"{reverse('admin:evaluation_run_compare', args=[self.candidate.pk])}?with={self.baseline.pk}"

    @property
    def basis(self) -> str:
        groups = max(each.groups for each in self.metrics.values())
        if groups:
            return f"Intervals (95%) and p allow for the questions coming from {groups} histories."
        least = statistics.MIN_GROUPS
        return f"Intervals (95%) and p take the questions as independent: there are fewer than {least} histories."


def comparable_with(run: Run) -> QuerySet[Run]:
    """An old run that kept no questions has no digest, and cannot be compared."""
    same = finished_runs(run.kind).filter(digest=run.digest).exclude(pk=run.pk)
    return same if run.digest and run.status == Run.Status.DONE else same.none()


def compare(baseline: Run, candidate: Run, names: list[str] | None = None) -> Comparison:
    """On the named metrics, or else on all."""
    if not comparable_with(baseline).filter(pk=candidate.pk).exists():
        raise ValidationError("Only two finished runs of one kind, on the same set, can be compared.")
    by_number = dict(candidate.scored.values_list("number", "metrics"))
    rows = baseline.scored.order_by("number").only("run", "number", "history", "metrics")
    before, after = [row.metrics for row in rows], [by_number.get(row.number, {}) for row in rows]
    # A run's share of the ceiling is not the mean of its questions' shares, so the test of precision@5 stands for it.
    tested = {*(names or (name for each in before for name in each))} - {"precision@5_of_ceiling"}
    tests = metrics.compare(before, after, [row.history for row in rows], sorted(tested))
    return Comparison(baseline, candidate, tests, [*zip([row.number for row in rows], before, after, strict=True)])
