"""Every target, with what was measured for it or else how to measure it."""

from dataclasses import dataclass

from django.utils.dateformat import format as written

from evaluation.dashboard import runs
from evaluation.dashboard.feedback import Opinions
from evaluation.dashboard.panels import Cell, Panel, counted, number, words
from evaluation.dashboard.periods import Lens
from evaluation.dashboard.traffic import Traffic
from evaluation.labels.quality import live_quality
from evaluation.runs.selectors import Standing, standings
from evaluation.targets import TARGETS, Target

_HOW = {
    "retrieval": "Start the starter run.",
    "routing": "Start the starter run.",
    "answers": "It takes a run of answers on this set, with a judge whose replies can be read.",
    "marks": "In chat, mark a reply's sources as relevant or not.",
    "thumbs": "In chat, give replies a thumb.",
    "rating": "In chat, rate a conversation.",
    "conversation_success": "In chat, answer “Did this get it done?”",
    "traces": "It takes a request in this period.",
}
_MARKED = ("precision@5", "precision@5_of_ceiling", "mrr", "ndcg@10")  # recall would need every relevant memory
_VOTES = {"thumbs": ("thumb", "thumbs"), "rating": ("rating", "rated"), "conversation_success": ("answer", "rated")}


@dataclass(frozen=True)
class Score:
    name: str
    value: float | None
    basis: str  # what it was measured on
    how: str  # to measure it
    sample: int
    url: str = ""
    is_estimate: bool = False

    @property
    def target(self) -> Target:
        return TARGETS[self.name]

    @property
    def shown(self) -> str:
        """With more digits, where rounding would make a miss look like the target."""
        shown = self.target.show(self.value)
        if shown == self.goal and self.state == "missed":
            return format(self.value, ".2%" if shown.endswith("%") else ".4f")
        return shown

    @property
    def goal(self) -> str:
        return self.target.show(self.target.goal)

    @property
    def state(self) -> str:
        if self.value is None:
            return "unmeasured"
        return {None: "undecided", True: "met", False: "missed"}[self.target.is_met(self.value, self.sample)]

    @property
    def detail(self) -> str:
        return self.how if self.value is None else self.basis

    @property
    def meter(self) -> dict[str, str]:
        """The value and the goal, as lengths."""
        top = 5 if self.name == "rating" else 1
        return {"value": f"{max(self.value or 0, 0) / top:.1%}", "goal": f"{self.target.goal / top:.1%}"}


@dataclass(frozen=True)
class Group:
    title: str
    note: str
    scores: list[Score]


def _of_run(lens: Lens, standing: Standing) -> Score:
    run, basis = standing.run, ""
    if run:
        day = written(run.created_at.astimezone(lens.period.zone), "j M Y")
        basis = f"{run.dataset}, {counted(standing.sample, 'question')}, {day}"
        if standing.name == "precision@5" and (ceiling := run.metrics.get("precision@5_ceiling")):
            basis = f"At most {ceiling:.2f} is possible on {run.dataset}"
        elif run.judge:
            basis += f", judged by {run.judge}"
        if standing.interval:
            basis += " · 95%:\u00a0" + "\u00a0to\u00a0".join(map(standing.target.show, standing.interval))
    url = runs.questions_address(lens, run, standing.name)
    return Score(standing.name, standing.value, basis, _HOW[standing.target.source], standing.sample, url)


def _of_marks(lens: Lens) -> list[Score]:
    quality = live_quality(lens.owner, lens.period.since, lens.period.until)
    basis = f"{counted(quality.questions, 'question')} with marked sources"
    bases = dict.fromkeys(_MARKED, basis)
    if ceiling := quality.metrics.get("precision@5_ceiling"):
        bases["precision@5"] = f"At most {ceiling:.2f} is possible on these questions"
    url = lens.traces(only="marked")
    return [
        Score(name, quality.metrics.get(name), bases[name], _HOW["marks"], quality.questions, url) for name in _MARKED
    ]


def groups_of(lens: Lens, traffic: Traffic, opinions: Opinions) -> list[Group]:
    made = traffic.total.requests
    requests, how = counted(made, "request"), _HOW["traces"]
    live = [
        Score(name, votes.mean, counted(votes.number, thing), _HOW[name], votes.number, lens.traces(only=only))
        for name, (thing, only) in _VOTES.items()
        for votes in [opinions.of(name)]
    ]
    live += [
        Score("under_500_ms", traffic.fast_share, requests, how, made, lens.traces(only="fast")),
        Score("tokens_saved", traffic.saved_share, requests, how, made, lens.traces(only="saved"), is_estimate=True),
    ]
    groups = [Group("In use", "From this period's requests, and the marks on them.", [*live, *_of_marks(lens)])]
    if lens.viewer.is_staff:
        scores = [_of_run(lens, standing) for standing in standings().values()]
        groups.insert(
            0, Group("On labelled sets", "From the newest runs on the headline's set, whatever the period.", scores)
        )
    return groups


def as_panel(groups: list[Group]) -> Panel:
    rows = [
        [
            words(score.target.label + (" (estimate)" if score.is_estimate else "")),
            words(group.title),
            Cell(score.shown if score.value is None else score.value, score.shown),
            number(score.target.goal),
            words("" if score.value is None else score.state),
            words(score.detail),
        ]
        for group in groups
        for score in group.scores
    ]
    return Panel("targets", "Targets", ["Measure", "Where", "Value", "Target", "State", "Basis"], rows)
