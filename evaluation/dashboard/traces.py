"""The traces behind a figure. They hold people's questions, so the admin's permissions and audit log apply."""

from collections.abc import Callable, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404

from accounts.models import User
from chat.models import Feedback, Rating, Turn
from curation.relations import visible_traces
from evaluation.dashboard.aggregates import FAST_MS
from evaluation.dashboard.filters import Filters
from evaluation.labels.judgements import live_quality
from routing.models import Trace

MAX_EXPORTED = 10_000
_FIGURES = (
    "route operation level domain steps confidence degraded failed latency_ms tokens_used tokens_estimated tokens_saved"
).split()


def _with_thumb(*helpful: bool) -> Q:
    return Q(pk__in=Feedback.objects.filter(helpful__in=helpful).values("trace"))


def _rated(filters: Filters) -> Q:
    rated = Rating.objects.exclude(rating=None, goal_met=None)
    return Q(Exists(rated.filter(user=OuterRef("user"), trace__conversation=OuterRef("conversation"))))


def _marked(filters: Filters) -> Q:
    return Q(pk__in=live_quality(filters.owner, filters.period.since, filters.period.until).trace_ids)


KINDS: dict[str, tuple[str, Callable[[Filters], Q]]] = {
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


def reads_others(user: User) -> bool:
    return user.is_staff and user.has_perm("memories.read_others")


def readable_traces(user: User) -> QuerySet[Trace]:
    return visible_traces(user) if user.is_staff else Trace.objects.filter(user=user)


def get_trace(user: User, pk: int) -> Trace:
    if (trace := readable_traces(user).select_related("user").filter(pk=pk).first()) is None:
        raise Http404("There is no such trace.")
    return trace


def find_traces(filters: Filters, criteria: Q) -> QuerySet[Trace]:
    """Newest first."""
    wanted = criteria & filters.condition
    found = readable_traces(filters.viewer).filter(wanted).only("user", "created_at", "query", "reason", *_FIGURES)
    return found.prefetch_related("user").order_by("-created_at", "-pk")


def thumbs_on(traces: Sequence[Trace]) -> dict[int, bool | None]:
    return dict(Feedback.objects.filter(trace__in=traces).values_list("trace", "helpful"))


def failure_of(trace: Trace) -> str:
    """The error that its caller got, for as long as the chat keeps it."""
    return Turn.objects.filter(trace=trace).values_list("notice", flat=True).first() or "" if trace.failed else ""


def as_rows(filters: Filters, traces: Sequence[Trace]) -> list[Sequence[object]]:
    rows = (
        [
            trace.pk,
            trace.created_at.astimezone(filters.period.zone).isoformat(timespec="seconds"),
            trace.user.username,
            trace.query,
            *(getattr(trace, name) for name in _FIGURES),
        ]
        for trace in traces
    )
    return [["id", "time", "user", "question", *_FIGURES[:-1], "tokens_saved_estimate"], *rows]
