"""What askers thought of the period's answers: overall, by domain, and by the steps that a workflow took."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from evaluation.dashboard import aggregates
from evaluation.dashboard.filters import Filters
from evaluation.dashboard.panels import Cell, Chart, Panel, count, number, share, text
from evaluation.dashboard.runs import questions_url
from evaluation.models import Run

STEPS = {"0": (0, 0), "1": (1, 1), "2": (2, 2), "3": (3, 3), "4-5": (4, 5), "6+": (6, 32_767)}
NO_DOMAIN = "(none)"  # not a valid domain name

_THUMBS = """
    SELECT t.steps, t.domain, count(*), count(*) FILTER (WHERE f.helpful)
    FROM chat_feedback f JOIN routing_trace t ON t.id = f.trace_id
    WHERE (%(user)s::bigint IS NULL OR f.user_id = %(user)s) AND f.helpful IS NOT NULL
    AND t.created_at >= %(since)s AND t.created_at < %(until)s GROUP BY 1, 2
"""
_RATINGS = """
    SELECT name, most, count(*), sum(points)
    FROM chat_rating r JOIN routing_trace t ON t.id = r.trace_id, LATERAL (
        VALUES ('rating', r.rating, r.rating_at), ('conversation_success', r.goal_met::int, r.goal_met_at)
    ) AS vote (name, points, given_at), LATERAL (
        SELECT max(steps) FROM routing_trace WHERE conversation = t.conversation AND user_id = t.user_id AND id <= t.id
    ) AS longest (most)
    WHERE (%(user)s::bigint IS NULL OR r.user_id = %(user)s) AND points IS NOT NULL
    AND given_at >= %(since)s AND given_at < %(until)s GROUP BY 1, 2
"""


@dataclass(frozen=True)
class Votes:
    number: int
    points: int
    steps: int = 0
    domain: str = ""

    @property
    def mean(self) -> float | None:
        return self.points / self.number if self.number else None


def _total(votes: Iterable[Votes]) -> Votes:
    votes = list(votes)
    return Votes(sum(each.number for each in votes), sum(each.points for each in votes))


@dataclass(frozen=True)
class FeedbackSummary:
    votes: dict[str, list[Votes]]  # by the keys of `evaluation.targets`

    def of(self, name: str, keep: Callable[[Votes], bool] = lambda _: True) -> Votes:
        return _total(filter(keep, self.votes[name]))

    def with_steps(self, name: str, least: int, most: int) -> Votes:
        return self.of(name, lambda each: least <= each.steps <= most)


def feedback_of(filters: Filters) -> FeedbackSummary:
    thumbs = [Votes(given, up, steps, domain) for steps, domain, given, up in filters.query(_THUMBS)]
    votes: dict[str, list[Votes]] = {"thumbs": thumbs, "rating": [], "conversation_success": []}
    for name, steps, given, points in filters.query(_RATINGS):
        votes[name].append(Votes(given, points, steps))
    return FeedbackSummary(votes)


def by_steps(filters: Filters, feedback: FeedbackSummary) -> Panel:
    def row(name: str) -> list[Cell]:
        thumbs, rating, success = (feedback.with_steps(each, *STEPS[name]) for each in feedback.votes)
        with_thumbs, rated = (filters.traces_url(only=only, steps=name) for only in ("thumbs", "rated"))
        return [
            text(name),
            share(thumbs.points, thumbs.number, with_thumbs),
            count(thumbs.number),
            share(success.points, success.number, rated),
            count(success.number),
            number(rating.mean, ".1f", rated),
            count(rating.number),
        ]

    has_any = any(feedback.of(name).number for name in feedback.votes)
    return Panel(
        "steps",
        "Satisfaction by steps in a workflow",
        ["Steps", "Thumbs up", "Thumbs", "Got it done", "Answers", "Rating", "Ratings"],
        [row(name) for name in STEPS] if has_any else [],
        Chart("columns", {1: "accent", 3: "level-2"}, "%"),
        note="A step is a tool call or a delegation. A conversation counts under its longest workflow.",
        when_empty="Not measured. In chat, give replies a thumb, or rate a conversation.",
    )


def by_domain(filters: Filters, feedback: FeedbackSummary, run: Run | None) -> Panel:
    """`run` is the routing run whose choice of domains is shown beside their use."""
    used = {name or NO_DOMAIN: sums.requests for name, sums in aggregates.by_domain(filters).items()}
    confusion = run.confusions.get("domain", {}) if run else {}
    chosen = {
        NO_DOMAIN if name == "none" else name: share(
            row.get(name, 0), sum(row.values()), questions_url(filters, run, "domain_accuracy")
        )
        for name, row in confusion.items()
    }

    def row(name: str) -> list[Cell]:
        thumbs = feedback.of("thumbs", lambda each: (each.domain or NO_DOMAIN) == name)
        cells = [
            text("no specialist" if name == NO_DOMAIN else name),
            count(used.get(name, 0), filters.traces_url(domain=name)),
            share(used.get(name, 0), sum(used.values())),
            share(thumbs.points, thumbs.number, filters.traces_url(domain=name, only="thumbs")),
            count(thumbs.number),
        ]
        return [*cells, chosen.get(name, number(None))] if filters.viewer.is_staff else cells

    columns = ["Domain", "Requests", "Share", "Thumbs up", "Thumbs"]
    series, note = {2: "level-2", 3: "accent"}, "The specialist that answered, and what askers thought of it."
    if filters.viewer.is_staff:
        columns, series = [*columns, "Routed right"], series | {5: "amber"}
        note += f" Routed right is from the run on {run.dataset}." if run and chosen else ""
        note += "" if chosen else " Routed right is not measured: it takes a routing run, such as the starter run's."
    names = sorted({*used, *chosen}, key=lambda name: (-used.get(name, 0), name))
    chart = Chart("columns", series, "%", rows=8)
    return Panel("domains", "Use and accuracy by domain", columns, [row(name) for name in names], chart, note)
