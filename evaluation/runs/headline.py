"""Which labelled set the dashboard's headline and targets are read from."""

from django.core.exceptions import PermissionDenied
from django.db.models import Max, Min, QuerySet

from accounts.models import User
from evaluation.datasets import STARTER
from evaluation.models import HeadlineSet, Run
from evaluation.targets import LEAST_FOR_VERDICT

ON_SETS = (Run.Kind.RETRIEVAL, Run.Kind.ANSWERS)


def served_runs(*kinds: str) -> QuerySet[Run]:
    """Finished runs of what is served, and not of a baseline, newest first. Of answers, those that a judge scored."""
    runs = Run.objects.filter(kind__in=kinds, status=Run.Status.DONE, strategy="default")
    return runs.exclude(kind=Run.Kind.ANSWERS, judge="").order_by("-pk")


def headline_run(kind: str) -> Run | None:
    """The newest on the set that staff chose.

    Until they choose, that is the starter set, or else the first set of a fair size that was scored. So scoring
    another set does not change the headline.
    """
    runs = served_runs(kind)
    if kind in ON_SETS and (chosen := chosen_set()):
        return runs.filter(dataset=chosen.dataset, digest=chosen.digest).first()
    large = runs.filter(questions__gte=LEAST_FOR_VERDICT)
    runs = large if large.exists() else runs
    if kind not in ON_SETS:
        return runs.first()
    names = list(runs.values("dataset").annotate(first=Min("pk")).order_by("first").values_list("dataset", flat=True))
    return runs.filter(dataset=STARTER.name if STARTER.name in names else names[0]).first() if names else None


def chosen_set() -> HeadlineSet | None:
    """None too once all its runs have been deleted."""
    chosen = HeadlineSet.objects.first()
    has_runs = chosen and served_runs(*ON_SETS).filter(dataset=chosen.dataset, digest=chosen.digest).exists()
    return chosen if has_runs else None


def choices() -> QuerySet[Run]:
    """The newest run on each set."""
    newest = served_runs(*ON_SETS).order_by().values("dataset", "digest").annotate(last=Max("pk")).values("last")
    return Run.objects.filter(pk__in=newest).order_by("dataset", "-pk")


def choose(*, user: User, run: Run | None) -> None:
    """That run's set, or with None the default."""
    if not user.is_staff:
        raise PermissionDenied("Only staff may choose the headline's set.")
    if run is None:
        HeadlineSet.objects.all().delete()
    else:
        HeadlineSet.objects.update_or_create(pk=1, defaults={"dataset": run.dataset, "digest": run.digest})
