"""All that the dashboard's first page shows, and its CSV holds."""

from dataclasses import dataclass

from evaluation.dashboard import chat_runs, feedback, knowledge, runs, scorecard, traffic
from evaluation.dashboard.filters import Filters
from evaluation.dashboard.models import Prices
from evaluation.dashboard.panels import Panel, counted, duration, text
from evaluation.dashboard.scorecard import Group, Score
from evaluation.dashboard.traffic import Traffic, current_prices
from evaluation.hypotheses import Verdict
from evaluation.models import Run
from evaluation.runs.selectors import headline_run


@dataclass(frozen=True)
class Headline:
    question: str
    score: Score
    aside: str


@dataclass(frozen=True)
class Overview:
    headlines: list[Headline]
    groups: list[Group]
    verdicts: list[Verdict]
    panels: dict[str, Panel]
    prices: Prices
    bill: list[tuple[str, str, bool]]  # a name, a figure, and whether that is an estimate

    @property
    def tally(self) -> dict[str, int]:
        states = [score.state for group in self.groups for score in group.scores]
        return {state: states.count(state) for state in ("met", "missed", "undecided", "unmeasured")}


def _headlines(groups: list[Group], seen: Traffic, prices: Prices) -> list[Headline]:
    scores = {score.name: score for group in groups for score in group.scores}
    finding, thumbs = scores.get("recall@5") or scores["mrr"], scores["thumbs"]
    speed = seen.speeds.get(0)
    pace = f"p50 {duration(speed.p50).text}, p95 {duration(speed.p95).text}" if speed else ""
    pace += f". {seen.total.failed:,} failed" if seen.total.failed else ""
    saved = f"About {traffic.money_saved(prices, seen.total.tokens_saved).text}"
    saved += "" if prices.pk else " at example prices"
    return [
        Headline("Does it find?", finding, finding.basis.partition(" · ")[0]),
        Headline("Does it help?", thumbs, f"Of {thumbs.basis}"),
        Headline("Is it fast?", scores["under_500_ms"], f"{counted(seen.total.requests, 'request')}: {pace}"),
        Headline("Is it cheap?", scores["tokens_saved"], saved),
    ]


def _as_panel(verdicts: list[Verdict]) -> Panel:
    rows = [[text(each.claim), text(each.verdict), text(each.evidence)] for each in verdicts]
    return Panel("hypotheses", "Hypotheses", ["Claim", "Verdict", "Evidence"], rows)


def overview_of(filters: Filters) -> Overview:
    is_staff = filters.viewer.is_staff
    seen, said, prices = traffic.traffic_of(filters), feedback.feedback_of(filters), current_prices()
    groups = scorecard.groups_of(filters, seen, said)
    verdicts = runs.verdicts() if is_staff else []
    panels = [
        scorecard.as_panel(groups),
        traffic.requests_over_time(filters, seen),
        traffic.levels(filters, seen),
        traffic.tokens_over_time(filters, seen, prices),
        traffic.by_purpose(filters, seen.spending, prices),
        knowledge.tool_calls(filters),
        feedback.by_domain(filters, said, headline_run(Run.Kind.ROUTING) if is_staff else None),
        feedback.by_steps(filters, said),
        knowledge.link_growth(filters),
    ]
    if is_staff:
        panels += [_as_panel(verdicts), runs.strategies(filters, headline_run(Run.Kind.RETRIEVAL))]
        panels += [*chat_runs.panels(filters), runs.experiments(filters)]
    used, saved = seen.spending.total, seen.total.tokens_saved
    bill = [
        ("Tokens used", f"{used.tokens:,}", False),
        *([("Of those, not reported", f"{used.estimated_tokens:,}", True)] if used.estimated_tokens else []),
        ("Tokens saved", f"{saved:,}", True),
        ("Money spent", used.money(prices).text, True),
        ("Money saved", traffic.money_saved(prices, saved).text, True),
    ]
    return Overview(_headlines(groups, seen, prices), groups, verdicts, {p.key: p for p in panels}, prices, bill)
