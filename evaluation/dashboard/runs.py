"""What staff see of runs, hypotheses and experiments. None of it depends on the period."""

from urllib.parse import quote

from django.core.exceptions import PermissionDenied
from django.urls import reverse

from accounts.models import User
from evaluation import hypotheses
from evaluation.dashboard.filters import Filters
from evaluation.dashboard.panels import Cell, Chart, Panel, count, moment, number, share, text
from evaluation.experiments import analysis
from evaluation.experiments.models import Experiment
from evaluation.hypotheses import Verdict
from evaluation.models import Run
from evaluation.runs import services
from evaluation.runs.selectors import finished_runs
from evaluation.targets import TARGETS

_COMPARED = {
    "recall@5": "Recall@5",
    "mrr": "MRR",
    "ndcg@10": "NDCG@10",
    "precision@5_of_ceiling": "P@5 of ceiling",
    "precision@5": "Precision@5",
}
_COLOURS = {"default": "accent", "thorough": "level-3", "keyword": "level-2", "semantic": "amber", "classic": "rose"}
_MAX_EXPERIMENTS = 5


def may_open_runs(user: User) -> bool:
    return any(map(user.has_perm, ("evaluation.view_run", "evaluation.change_run")))


def questions_url(filters: Filters, run: Run | None, metric: str) -> str:
    """A set may hold private text, so only users who may view runs get the link."""
    if run is None or not may_open_runs(filters.viewer):
        return ""
    return f"{run.questions_url}&metric={quote(metric)}" if run.digest else run.url  # an old run kept no questions


def start_starter_runs(*, user: User) -> list[Run]:
    if not user.is_staff:
        raise PermissionDenied("Only staff may start a run.")
    return services.queue_starter_runs()


def verdicts() -> list[Verdict]:
    return [*hypotheses.from_runs(), hypotheses.satisfaction()]


def strategies(filters: Filters, served: Run | None) -> Panel:
    """`served` beside the newest run of each other strategy on the same set."""
    runs = []
    if served:
        alike = finished_runs(served.kind).filter(
            dataset=served.dataset, digest=served.digest, cross_validated=served.cross_validated
        )
        newest = {run.strategy: run for run in alike.order_by("strategy", "-pk").distinct("strategy")}
        runs = [newest[name] for name in _COLOURS if name in newest]
    rows = [
        [
            text(label),
            *(number(run.metrics.get(name), ".2f", questions_url(filters, run, name)) for run in runs),
            number(TARGETS[name].goal, ".2f"),
        ]
        for name, label in _COMPARED.items()
    ]
    colours = dict(enumerate([*(_COLOURS[run.strategy] for run in runs), "target"], 1))
    return Panel(
        "strategies",
        "Search strategies against the targets",
        ["Measure", *(run.strategy.capitalize() for run in runs), "Target"],
        rows if runs else [],
        Chart("columns", colours),
        note=f"The newest run of each on {served.dataset}. Default is what users get." if served else "",
        when_empty="Not measured. The starter run compares hybrid, keyword and semantic search.",
        shows_table=False,
    )


def _outcome(row: analysis.Row) -> list[Cell]:
    """Both arms, their difference and the ends of its interval."""
    found, show = row.difference, row.outcome.show
    means = [arm.mean if arm.units else None for arm in (row.control, row.treatment)]
    apart = (found.value, found.low, found.high) if found else (None, None, None)
    return [*(Cell(each, show(each)) for each in means), *(Cell(each, show(each, "+")) for each in apart)]


def experiments(filters: Filters) -> Panel:
    may_open = any(filters.viewer.has_perm(f"experiments.{verb}_experiment") for verb in ("view", "change"))
    listing = reverse("admin:experiments_experiment_changelist") if may_open else ""
    rows = [
        [
            text(each.name, listing and reverse("admin:experiments_experiment_change", args=[each.pk])),
            text(each.get_stage_display()),
            text(report.primary.label),
            *_outcome(report.primary),
            count(sum(report.conversations)),
            share(report.progress, 1),
            text(report.conclusion),
            moment(report.counted_at.astimezone(filters.period.zone)),
        ]
        for each in Experiment.objects.prefetch_related("arms", "history").order_by("-pk")[:_MAX_EXPERIMENTS]
        for report in [analysis.report(each)]
    ]
    columns = ["Experiment", "Stage", "Outcome", "Control", "Treatment", "Difference", "From", "To", "Conversations"]
    return Panel(
        "experiments",
        "Experiments",
        [*columns, "Of the sample needed", "Conclusion", "Counted"],
        rows,
        note="The newest five, each over its whole time. "
        "From and To are the difference's 95% interval, which is valid however often you look.",
        when_empty="None yet. An experiment compares two policies on live requests; it is set up in the admin.",
        links={"All experiments": listing} if listing else {},
    )


def last_failure() -> Run | None:
    """The newest run, if it failed."""
    newest = Run.objects.order_by("pk").last()
    return newest if newest and newest.status == Run.Status.FAILED else None
