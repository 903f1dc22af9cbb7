"""Requests and model calls: how many at each level, how fast, and their cost in tokens and money."""

from dataclasses import dataclass
from decimal import Decimal

from django.core.exceptions import PermissionDenied

from accounts.models import User
from evaluation.dashboard import aggregates
from evaluation.dashboard.aggregates import Speed, Sums
from evaluation.dashboard.filters import Filters
from evaluation.dashboard.models import Prices
from evaluation.dashboard.panels import Cell, Chart, Panel, count, duration, share, text
from inference.models import ModelCall
from routing.traces import oldest_kept

LEVELS = {1: "Level 1 · SQL", 2: "Level 2 · search", 3: "Level 3 · model"}
_SPENT = """
    SELECT width_bucket(created_at, %(starts)s), purpose, count(*), count(*) FILTER (WHERE outcome = 'failed'),
           sum(prompt_tokens), sum(completion_tokens),
           coalesce(sum(prompt_tokens + completion_tokens) FILTER (WHERE is_estimate), 0)
    FROM inference_modelcall WHERE (%(user)s::bigint IS NULL OR user_id = %(user)s)
    AND created_at >= %(since)s AND created_at < %(until)s GROUP BY 1, 2
"""


@dataclass(frozen=True)
class Spent:
    calls: int = 0
    failed: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated_tokens: int = 0  # of those, the ones that no server reported

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(*(one + two for one, two in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def money(self, prices: Prices) -> Cell:
        return _money(prices, prices.of(self.prompt_tokens, self.completion_tokens))


@dataclass(frozen=True)
class Spending:
    steps: list[Spent]
    purposes: dict[str, Spent]

    @property
    def total(self) -> Spent:
        return sum(self.steps, Spent())


@dataclass(frozen=True)
class Traffic:
    steps: list[dict[int, Sums]]
    levels: dict[int, Sums]
    total: Sums
    speeds: dict[int, Speed]
    spending: Spending

    @property
    def fast_share(self) -> float | None:
        return self.speeds[0].fast / self.speeds[0].requests if self.speeds else None

    @property
    def saved_share(self) -> float | None:
        """Level 3 without its model uses no tokens, but saves none either: it counts at the mean estimate."""
        cheap = self.total.requests - self.levels[3].requests
        unserved = (self.levels[3].degraded + self.levels[3].failed) * self.total.tokens_saved / cheap if cheap else 0
        whole = self.total.tokens_saved + self.spending.total.tokens + unserved
        return self.total.tokens_saved / whole if whole and self.total.requests else None


def traffic_of(filters: Filters) -> Traffic:
    steps = aggregates.over_time(filters)
    levels = {level: sum((step[level] for step in steps), Sums()) for level in LEVELS}
    total = sum(levels.values(), Sums())
    return Traffic(steps, levels, total, aggregates.speeds(filters, total.requests), spending_of(filters))


def requests_over_time(filters: Filters, traffic: Traffic) -> Panel:
    rows = [
        [text(step.label), *(count(sums[level].requests, filters.traces_url(step, level=level)) for level in LEVELS)]
        for step, sums in zip(filters.period.steps, traffic.steps, strict=True)
    ]
    return Panel(
        "requests",
        "Requests by level",
        [filters.period.unit, *LEVELS.values()],
        rows if traffic.total.requests else [],
        Chart("columns", {level: f"level-{level}" for level in LEVELS}, stacked=True),
        note="Each request is answered at the cheapest level that answers it well.",
        when_empty="No requests in this period. Ask something in chat or through the API, and it shows here at once.",
        shows_table=False,
        links={"All traces": filters.traces_url()},
    )


def levels(filters: Filters, traffic: Traffic) -> Panel:
    def row(level: int, speed: Speed) -> list[Cell]:
        own = {"level": level} if level else {}
        return [
            text(LEVELS.get(level, "All")),
            count(speed.requests, filters.traces_url(None, **own)),
            share(speed.requests, traffic.speeds[0].requests),
            *(duration(ms, filters.traces_url(None, least_ms=int(ms), **own)) for ms in (speed.p50, speed.p95)),
            count(traffic.levels.get(level, traffic.total).degraded, filters.traces_url(None, only="degraded", **own)),
            count(traffic.levels.get(level, traffic.total).failed, filters.traces_url(None, only="failed", **own)),
        ]

    is_exact = traffic.total.requests <= aggregates.EXACT_UP_TO
    return Panel(
        "levels",
        "Share and speed by level",
        ["Level", "Requests", "Share", "p50", "p95", "Degraded", "Failed"],
        [row(level, traffic.speeds[level]) for level in (*LEVELS, 0) if level in traffic.speeds],
        Chart("bars", {3: "accent", 4: "accent-soft"}, "ms", logarithmic=True),
        note="Until the answer is complete, on a logarithmic scale."
        + ("" if is_exact else " Percentiles are within 5%."),
    )


def tokens_over_time(filters: Filters, traffic: Traffic, prices: Prices) -> Panel:
    rows = [
        [
            text(step.label),
            count(spent.tokens, filters.traces_url(step, only="spent")),
            count(sums.tokens_saved, filters.traces_url(step, only="saved")),
            spent.money(prices),
            money_saved(prices, sums.tokens_saved),
            count(spent.estimated_tokens),
        ]
        for step, by_level, spent in zip(filters.period.steps, traffic.steps, traffic.spending.steps, strict=True)
        for sums in [sum(by_level.values(), Sums())]
    ]
    columns = ["Tokens used", "Tokens saved (estimate)"]
    columns += [f"{name} (estimate, {prices.currency})" for name in ("Spent", "Saved")]
    return Panel(
        "tokens",
        "Tokens used and saved",
        [filters.period.unit, *columns, "Of those used, estimated"],
        rows if traffic.total.requests or traffic.spending.purposes else [],
        Chart("columns", {1: "level-3", 2: "accent"}, stacked=True),
        note="Used counts every model call, also those with no trace. "
        "Saved is an estimate: what level 3 would have used for the requests that levels 1 and 2 answered.",
        shows_table=False,
    )


def spending_of(filters: Filters) -> Spending:
    steps = [Spent() for _ in filters.period.steps]
    purposes: dict[str, Spent] = {}
    for step, purpose, *sums in filters.query(_SPENT):
        steps[step - 1] += Spent(*sums)
        purposes[purpose] = purposes.get(purpose, Spent()) + Spent(*sums)
    return Spending(steps, purposes)


def _money(prices: Prices, amount: float) -> Cell:
    return Cell(amount, f"{amount:,.{4 if 0 < amount < 0.01 else 2}f} {prices.currency}")


def money_saved(prices: Prices, tokens: int) -> Cell:
    out = tokens * prices.output_percent / 100
    return _money(prices, prices.of(tokens - out, out))


def by_purpose(filters: Filters, spending: Spending, prices: Prices) -> Panel:
    def row(name: str, spent: Spent) -> list[Cell]:
        figures = (spent.calls, spent.failed, spent.prompt_tokens, spent.completion_tokens, spent.estimated_tokens)
        return [text(name), *map(count, figures), spent.money(prices)]

    named = [(each.label, spending.purposes[each]) for each in ModelCall.Purpose if each in spending.purposes]
    note = "Every request to a model server, with each retry. Tokens are estimated where the server reported none."
    if filters.owner:
        note += " Private and no-memory chat names no user, so it counts only in everyone's figures."
    columns = ["For", "Calls", "Failed", "Tokens in", "Tokens out", "Of those, estimated"]
    return Panel(
        "calls",
        "Model calls",
        [*columns, f"Spent (estimate, {prices.currency})"],
        [row(*each) for each in (*named, ("Every call", spending.total))] if named else [],
        note=note,
        when_empty="No model was called in this period.",
    )


def delete_old_calls() -> None:
    """Calls are kept as long as traces, so that tokens used and tokens saved cover the same days."""
    ModelCall.objects.filter(created_at__lt=oldest_kept()).delete()


def current_prices() -> Prices:
    """The saved prices, or else an unsaved row of example prices."""
    return Prices.objects.first() or Prices()


def set_prices(*, user: User, **values: str | int | Decimal) -> None:
    if not user.is_staff:
        raise PermissionDenied("Only staff may change the prices.")
    Prices.objects.update_or_create(pk=1, defaults=values)
