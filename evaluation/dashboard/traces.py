"""The traces behind a figure. They hold people's questions, so the admin's rule and its log apply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404

from accounts.models import User
from chat.models import Feedback, Rating, Turn
from curation.relations import visible_traces
from evaluation.dashboard.aggregates import FAST_MS
from evaluation.dashboard.feedback import NO_DOMAIN, STEPS
from evaluation.dashboard.periods import Lens
from evaluation.labels.quality import live_quality
from routing.models import Trace

MOST_EXPORTED = 10_000
_FIGURES = (
    "route operation level domain steps confidence degraded failed latency_ms tokens_used tokens_estimated tokens_saved"
).split()


def _with_thumb(*helpful: bool) -> Q:
    return Q(pk__in=Feedback.objects.filter(helpful__in=helpful).values("trace"))


def _rated(lens: Lens) -> Q:
    rated = Rating.objects.exclude(rating=None, goal_met=None)
    return Q(Exists(rated.filter(user=OuterRef("user"), trace__conversation=OuterRef("conversation"))))


def _marked(lens: Lens) -> Q:
    return Q(pk__in=live_quality(lens.owner, lens.period.since, lens.period.until).trace_ids)


KINDS: dict[str, tuple[str, Callable[[Lens], Q]]] = {
    "fast": (f"Under {FAST_MS} ms", lambda _: Q(latency_ms__lt=FAST_MS, failed=False)),
    "degraded": ("Degraded", lambda _: Q(degraded=True)),
    "failed": ("Failed", lambda _: Q(failed=True)),
    "spent": ("Used tokens", lambda _: Q(tokens_used__gt=0)),
    "saved": ("Saved tokens", lambda _: Q(tokens_saved__gt=0)),
    "thumbs": ("With a thumb", lambda _: _with_thumb(True, False)),
    "down": ("Thumbs down", lambda _: _with_thumb(False)),
    "rated": ("In a rated conversation", _rated),
    "marked": ("With marked sources", _marked),
}


@dataclass(frozen=True)
class Criteria:
    level: int | None = None
    domain: str = ""
    steps: str = ""
    least_ms: int | None = None
    only: str = ""


def reads_others(user: User) -> bool:
    return user.is_staff and user.has_perm("memories.read_others")


def readable_traces(user: User) -> QuerySet[Trace]:
    return visible_traces(user) if user.is_staff else Trace.objects.filter(user=user)


def get_trace(user: User, pk: int) -> Trace:
    if (trace := readable_traces(user).select_related("user").filter(pk=pk).first()) is None:
        raise Http404("There is no such trace.")
    return trace


def find_traces(lens: Lens, criteria: Criteria) -> QuerySet[Trace]:
    """Newest first."""
    wanted = Q(created_at__gte=lens.period.since, created_at__lt=lens.period.until)
    if lens.owner:
        wanted &= Q(user=lens.owner)
    if criteria.level:
        wanted &= Q(level=criteria.level)
    if criteria.domain:
        wanted &= Q(domain="" if criteria.domain == NO_DOMAIN else criteria.domain)
    if criteria.steps:
        wanted &= Q(steps__range=STEPS[criteria.steps])
    if criteria.least_ms:
        wanted &= Q(latency_ms__gte=criteria.least_ms)
    if criteria.only:
        wanted &= KINDS[criteria.only][1](lens)
    found = readable_traces(lens.viewer).filter(wanted).only("user", "created_at", "query", "reason", *_FIGURES)
    return found.prefetch_related("user").order_by("-created_at", "-pk")


def thumbs_on(traces: Sequence[Trace]) -> dict[int, bool | None]:
    return dict(Feedback.objects.filter(trace__in=traces).values_list("trace", "helpful"))


def failure_of(trace: Trace) -> str:
    """The error that its caller got, for as long as the chat keeps it."""
    return Turn.objects.filter(trace=trace).values_list("notice", flat=True).first() or "" if trace.failed else ""


def as_rows(lens: Lens, traces: Sequence[Trace]) -> list[Sequence[object]]:
    rows = (
        [
            trace.pk,
            trace.created_at.astimezone(lens.period.zone).isoformat(timespec="seconds"),
            trace.user.username,
            trace.query,
            *(getattr(trace, name) for name in _FIGURES),
        ]
        for trace in traces
    )
    return [["id", "time", "user", "question", *_FIGURES[:-1], "tokens_saved_estimate"], *rows]
