"""Two runs on the same set, question by question."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.urls import reverse

from evaluation import statistics
from evaluation.models import Run
from evaluation.runs.results import UNBOUNDED
from evaluation.runs.selectors import finished_runs
from evaluation.statistics import Paired


@dataclass(frozen=True)
class Comparison:
    baseline: Run
    candidate: Run
    metrics: dict[str, Paired]
    scores: dict[str, dict[int, tuple[float, float]]]  # by metric, then by the question's number

    @property
    def url(self) -> str:
        return f"{reverse('admin:evaluation_run_compare', args=[self.candidate.pk])}?with={self.baseline.pk}"

    @property
    def basis(self) -> str:
        groups = max(each.groups for each in self.metrics.values())
        if groups:
            return f"Intervals (95%) and p allow for the questions coming from {groups} histories."
        least = statistics.LEAST_GROUPS
        return f"Intervals (95%) and p take the questions as independent: there are fewer than {least} histories."


def comparable_with(run: Run) -> QuerySet[Run]:
    """One from before questions were recorded has no digest, and nothing to pair."""
    same = finished_runs(run.kind).filter(digest=run.digest).exclude(pk=run.pk)
    return same if run.digest and run.status == Run.Status.DONE else same.none()


def compare(baseline: Run, candidate: Run, names: list[str] | None = None) -> Comparison:
    """On the named metrics or else on all, each over the questions that have it in both."""
    if not comparable_with(baseline).filter(pk=candidate.pk).exists():
        raise ValidationError("Only two finished runs of one kind, on the same set, can be compared.")
    after = dict(candidate.scored.values_list("number", "metrics"))
    before = baseline.scored.order_by("number").values_list("number", "history", "metrics")
    scores: dict[str, dict[int, tuple[float, float]]] = {}
    history_of = {}
    for number, history, metrics in before:
        history_of[number] = history
        for name in metrics.keys() & after.get(number, {}).keys():
            # A run's share of the ceiling is no mean of its questions' shares. Its test is that of precision@5.
            if name != "precision@5_of_ceiling" and (names is None or name in names):
                scores.setdefault(name, {})[number] = metrics[name], after[number][name]
    tested = {}
    for name in sorted(scores):
        first, second = zip(*scores[name].values(), strict=True)
        histories = [history_of[number] for number in scores[name]]
        tested[name] = statistics.paired(first, second, histories, are_shares=name not in UNBOUNDED)
    return Comparison(baseline, candidate, tested, scores)
