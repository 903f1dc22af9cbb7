"""Requests: how many at each level, how fast, and at what cost."""

from dataclasses import dataclass

from evaluation.dashboard import aggregates
from evaluation.dashboard.aggregates import Speed, Sums
from evaluation.dashboard.cost import Spending, money_saved, spending_of
from evaluation.dashboard.models import Prices
from evaluation.dashboard.panels import Cell, Chart, Panel, count, duration, share, words
from evaluation.dashboard.periods import Lens

LEVELS = {1: "Level 1 · SQL", 2: "Level 2 · search", 3: "Level 3 · model"}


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


def traffic_of(lens: Lens) -> Traffic:
    steps = aggregates.over_time(lens)
    levels = {level: sum((step[level] for step in steps), Sums()) for level in LEVELS}
    total = sum(levels.values(), Sums())
    return Traffic(steps, levels, total, aggregates.speeds(lens, total.requests), spending_of(lens))


def requests_over_time(lens: Lens, traffic: Traffic) -> Panel:
    rows = [
        [words(step.label), *(count(sums[level].requests, lens.traces(step, level=level)) for level in LEVELS)]
        for step, sums in zip(lens.period.steps, traffic.steps, strict=True)
    ]
    return Panel(
        "requests",
        "Requests by level",
        [lens.period.unit, *LEVELS.values()],
        rows if traffic.total.requests else [],
        Chart("columns", {level: f"level-{level}" for level in LEVELS}, stacked=True),
        note="Each request is answered at the cheapest level that answers it well.",
        when_empty="No requests in this period. Ask something in chat or through the API, and it shows here at once.",
        shows_table=False,
        links={"All traces": lens.traces()},
    )


def levels(lens: Lens, traffic: Traffic) -> Panel:
    def row(level: int, speed: Speed) -> list[Cell]:
        own = {"level": level} if level else {}
        return [
            words(LEVELS.get(level, "All")),
            count(speed.requests, lens.traces(None, **own)),
            share(speed.requests, traffic.speeds[0].requests),
            *(duration(ms, lens.traces(None, least_ms=int(ms), **own)) for ms in (speed.p50, speed.p95)),
            count(traffic.levels.get(level, traffic.total).degraded, lens.traces(None, only="degraded", **own)),
            count(traffic.levels.get(level, traffic.total).failed, lens.traces(None, only="failed", **own)),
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


def tokens_over_time(lens: Lens, traffic: Traffic, prices: Prices) -> Panel:
    rows = [
        [
            words(step.label),
            count(spent.tokens, lens.traces(step, only="spent")),
            count(sums.tokens_saved, lens.traces(step, only="saved")),
            spent.money(prices),
            money_saved(prices, sums.tokens_saved),
            count(spent.estimated_tokens),
        ]
        for step, by_level, spent in zip(lens.period.steps, traffic.steps, traffic.spending.steps, strict=True)
        for sums in [sum(by_level.values(), Sums())]
    ]
    columns = ["Tokens used", "Tokens saved (estimate)"]
    columns += [f"{name} (estimate, {prices.currency})" for name in ("Spent", "Saved")]
    return Panel(
        "tokens",
        "Tokens used and saved",
        [lens.period.unit, *columns, "Of those used, estimated"],
        rows if traffic.total.requests or traffic.spending.purposes else [],
        Chart("columns", {1: "level-3", 2: "accent"}, stacked=True),
        note="Used counts every model call, also those with no trace. "
        "Saved is an estimate: what level 3 would have used for the requests that levels 1 and 2 answered.",
        shows_table=False,
    )
