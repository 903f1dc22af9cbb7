"""Every target, with what was measured for it or else how to measure it."""

from dataclasses import dataclass

from django.utils.dateformat import format as written

from evaluation.dashboard import runs
from evaluation.dashboard.feedback import FeedbackSummary
from evaluation.dashboard.filters import Filters
from evaluation.dashboard.panels import Cell, Panel, counted, number, text
from evaluation.dashboard.traffic import Traffic
from evaluation.labels.judgements import live_quality
from evaluation.models import Run
from evaluation.runs.selectors import runs_by_target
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


def _from_run(filters: Filters, name: str, run: Run | None) -> Score:
    target = TARGETS[name]
    if run is None:
        return Score(name, None, "", _HOW[target.source], 0)
    day = written(run.created_at.astimezone(filters.period.zone), "j M Y")
    basis = f"{run.dataset}, {counted(run.sample_of(name), 'question')}, {day}"
    if name == "precision@5" and (ceiling := run.metrics.get("precision@5_ceiling")):
        basis = f"At most {ceiling:.2f} is possible on {run.dataset}"
    elif run.judge:
        basis += f", judged by {run.judge}"
    if interval := run.intervals.get(name):
        basis += " · 95%:\u00a0" + "\u00a0to\u00a0".join(map(target.show, interval))
    url = runs.questions_url(filters, run, name)
    return Score(name, run.metrics[name], basis, _HOW[target.source], run.sample_of(name), url)


def _from_marks(filters: Filters) -> list[Score]:
    quality = live_quality(filters.owner, filters.period.since, filters.period.until)
    basis = f"{counted(quality.questions, 'question')} with marked sources"
    bases = dict.fromkeys(_MARKED, basis)
    if ceiling := quality.metrics.get("precision@5_ceiling"):
        bases["precision@5"] = f"At most {ceiling:.2f} is possible on these questions"
    url = filters.traces_url(only="marked")
    return [
        Score(name, quality.metrics.get(name), bases[name], _HOW["marks"], quality.questions, url) for name in _MARKED
    ]


def groups_of(filters: Filters, traffic: Traffic, feedback: FeedbackSummary) -> list[Group]:
    made = traffic.total.requests
    requests, how = counted(made, "request"), _HOW["traces"]
    live = [
        Score(name, votes.mean, counted(votes.number, thing), _HOW[name], votes.number, filters.traces_url(only=only))
        for name, (thing, only) in _VOTES.items()
        for votes in [feedback.of(name)]
    ]
    live += [
        Score("under_500_ms", traffic.fast_share, requests, how, made, filters.traces_url(only="fast")),
        Score(
            "tokens_saved", traffic.saved_share, requests, how, made, filters.traces_url(only="saved"), is_estimate=True
        ),
    ]
    groups = [Group("In use", "From this period's requests, and the marks on them.", [*live, *_from_marks(filters)])]
    if filters.viewer.is_staff:
        scores = [_from_run(filters, name, run) for name, run in runs_by_target().items()]
        groups.insert(
            0, Group("On labelled sets", "From the newest runs on the headline's set, whatever the period.", scores)
        )
    return groups


def as_panel(groups: list[Group]) -> Panel:
    rows = [
        [
            text(score.target.label + (" (estimate)" if score.is_estimate else "")),
            text(group.title),
            Cell(score.shown if score.value is None else score.value, score.shown),
            number(score.target.goal),
            text("" if score.value is None else score.state),
            text(score.detail),
        ]
        for group in groups
        for score in group.scores
    ]
    return Panel("targets", "Targets", ["Measure", "Where", "Value", "Target", "State", "Basis"], rows)
