"""All that the dashboard's first page shows, and its CSV holds."""

from dataclasses import dataclass

from evaluation.dashboard import cost, feedback, growth, runs, scorecard, tools, traffic
from evaluation.dashboard.models import Prices
from evaluation.dashboard.panels import Panel, counted, duration, words
from evaluation.dashboard.periods import Lens
from evaluation.dashboard.prices import current_prices
from evaluation.dashboard.scorecard import Group, Score
from evaluation.dashboard.traffic import Traffic
from evaluation.models import Run
from evaluation.runs.headline import headline_run
from evaluation.verdicts import Verdict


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
    saved = f"About {cost.money_saved(prices, seen.total.tokens_saved).text}"
    saved += "" if prices.pk else " at example prices"
    return [
        Headline("Does it find?", finding, finding.basis.partition(" · ")[0]),
        Headline("Does it help?", thumbs, f"Of {thumbs.basis}"),
        Headline("Is it fast?", scores["under_500_ms"], f"{counted(seen.total.requests, 'request')}: {pace}"),
        Headline("Is it cheap?", scores["tokens_saved"], saved),
    ]


def _as_panel(verdicts: list[Verdict]) -> Panel:
    rows = [[words(each.claim), words(each.verdict), words(each.evidence)] for each in verdicts]
    return Panel("hypotheses", "Hypotheses", ["Claim", "Verdict", "Evidence"], rows)


def overview_of(lens: Lens) -> Overview:
    is_staff = lens.viewer.is_staff
    seen, said, prices = traffic.traffic_of(lens), feedback.opinions_of(lens), current_prices()
    groups = scorecard.groups_of(lens, seen, said)
    verdicts = runs.verdicts() if is_staff else []
    panels = [
        scorecard.as_panel(groups),
        traffic.requests_over_time(lens, seen),
        traffic.levels(lens, seen),
        traffic.tokens_over_time(lens, seen, prices),
        cost.by_purpose(lens, seen.spending, prices),
        tools.panel(lens),
        feedback.by_domain(lens, said, headline_run(Run.Kind.ROUTING) if is_staff else None),
        feedback.by_steps(lens, said),
        growth.panel(lens),
    ]
    if is_staff:
        panels += [_as_panel(verdicts), runs.strategies(lens, headline_run(Run.Kind.RETRIEVAL))]
        panels.append(runs.experiments(lens))
    used, saved = seen.spending.total, seen.total.tokens_saved
    bill = [
        ("Tokens used", f"{used.tokens:,}", False),
        *([("Of those, not reported", f"{used.estimated_tokens:,}", True)] if used.estimated_tokens else []),
        ("Tokens saved", f"{saved:,}", True),
        ("Money spent", used.money(prices).text, True),
        ("Money saved", cost.money_saved(prices, saved).text, True),
    ]
    return Overview(_headlines(groups, seen, prices), groups, verdicts, {p.key: p for p in panels}, prices, bill)
