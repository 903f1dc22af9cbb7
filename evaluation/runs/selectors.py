from dataclasses import dataclass
from urllib.parse import quote

from django.db.models import QuerySet

from evaluation.models import Run
from evaluation.runs.headline import headline_run
from evaluation.targets import TARGETS, Target


@dataclass(frozen=True)
class Standing:
    """A target, and the newest figure for it. With no run, it has not been measured."""

    name: str
    target: Target
    run: Run | None

    @property
    def value(self) -> float | None:
        return self.run.metrics[self.name] if self.run else None

    @property
    def interval(self) -> list[float] | None:
        return self.run.intervals.get(self.name) if self.run else None

    @property
    def sample(self) -> int:
        return self.run.sample_of(self.name) if self.run else 0

    @property
    def url(self) -> str:
        """Of its questions, the worst first. A run from before they were recorded has only its own page."""
        if self.run is None:
            return ""
        return f"{self.run.questions_url}&metric={quote(self.name)}" if self.run.digest else self.run.url


def finished_runs(kind: str) -> QuerySet[Run]:
    """Newest first. Only these have figures."""
    return Run.objects.filter(kind=kind, status=Run.Status.DONE).order_by("-pk")


def active_runs() -> QuerySet[Run]:
    return Run.objects.filter(status__in=Run.ACTIVE).order_by("pk")


def standings() -> dict[str, Standing]:
    """For each target that runs measure. The figures of one kind all come from one run."""
    offline = {name: target for name, target in TARGETS.items() if target.source in Run.Kind.values}
    latest = {kind: headline_run(kind) for kind in {target.source for target in offline.values()}}
    return {
        name: Standing(name, target, run if run and run.metrics.get(name) is not None else None)
        for name, target in offline.items()
        for run in [latest[target.source]]
    }
