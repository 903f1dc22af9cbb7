from django.db.models import QuerySet

from evaluation.models import Run


def finished_runs(kind: str) -> QuerySet[Run]:
    """Newest first. Only these have figures."""
    return Run.objects.filter(kind=kind, status=Run.Status.DONE).order_by("-pk")


def active_runs() -> QuerySet[Run]:
    return Run.objects.filter(status__in=Run.ACTIVE).order_by("pk")
