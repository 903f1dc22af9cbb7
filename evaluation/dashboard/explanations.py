"""Why each memory of a trace ranked where it did, from what was recorded when it was asked."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from accounts.access import admin_scope, scope_of
from accounts.models import User
from evaluation.dashboard.panels import Chart, Panel, duration, number, text
from evaluation.dashboard.signal_names import COLOURS, family_of, label_of
from memories.ids import memory_id, memory_pk
from memories.models import Memory
from memories.retrieval.explanation import MEANING, OWN_MATCH, PARTS, SURROUNDINGS, WORDS
from memories.selectors import visible_memories
from routing import contributions
from routing.models import Trace

_NOTICEABLE = 0.1  # points
_OF_EVERY_MEMORY = (WORDS, MEANING, "formula")
_AFTER_THE_RANKER = ("cross_encoder", "prefer_recent", "whole_period", "version")


@dataclass(frozen=True)
class Contribution:
    signal: str
    points: float
    lead: float  # over the mean of the memories that are explained

    @property
    def label(self) -> str:
        return label_of(self.signal)

    @property
    def family(self) -> str:
        return family_of(self.signal)

    def explains(self, lead: float) -> bool:
        """False if the memory leads only by having a smaller penalty: naming that signal would mislead."""
        return self.signal in _OF_EVERY_MEMORY or self.points * lead > 0


@dataclass(frozen=True)
class FamilyEffect:
    family: str
    lead: float
    chief: str  # the signal that did most of it, if one did


@dataclass(frozen=True)
class RankedMemory:
    id: str
    memory: Memory | None  # none if the reader may not see it, or it is gone
    is_source: bool
    place: int | None = None  # none for a source that this search did not rank
    score: float | None = None
    bm25: float | None = None
    cosine: float | None = None
    reasons: tuple[Contribution, ...] = ()  # the most points first

    @property
    def points(self) -> float:
        return sum(reason.points for reason in self.reasons)

    @property
    def pulls(self) -> list[FamilyEffect]:
        """The families that set it apart, from the most helpful to the most harmful."""
        found = (self.pull(family) for family in COLOURS)
        return sorted((pull for pull in found if abs(pull.lead) >= _NOTICEABLE), key=lambda pull: -pull.lead)

    def pull(self, family: str) -> FamilyEffect:
        own = [reason for reason in self.reasons if reason.family == family and reason.signal != "baseline"]
        lead = sum(reason.lead for reason in own)
        candidates = (reason for reason in own if reason.lead * lead > 0 and reason.explains(lead))
        chief = max(candidates, key=lambda reason: abs(reason.lead), default=None)
        return FamilyEffect(family, lead, chief.label if chief and abs(chief.lead) >= abs(lead) / 3 else "")


def _regrouped(place: dict[str, float]) -> dict[str, float]:
    """Converts an older trace, which recorded the ranker's raw terms. Most of those can no longer be attributed."""
    parts: dict[str, float] = defaultdict(float)
    for name, points in place.items():
        match = OWN_MATCH.get(SURROUNDINGS[name][1] if name in SURROUNDINGS else name)
        parts[match or (name if name in _AFTER_THE_RANKER else contributions.RETIRED)] += points
    return parts


def _reasons(trace: Trace) -> list[tuple[Contribution, ...]]:
    """For each rank, the signals that contributed to that memory's score."""
    if not (trace.contributions and trace.candidates):
        return []
    places = contributions.unpack(bytes(trace.contributions), PARTS)[: len(trace.candidates)]
    while places and not any(places[-1].values()):  # it moved up when a better one was forgotten
        places.pop()
    if not places:
        return []
    if not OWN_MATCH.keys().isdisjoint(places[0]):
        places = [*map(_regrouped, places)]
    means = {name: fmean(place[name] for place in places) for name in places[0]}
    found = (
        [
            Contribution(name, points, points - means[name])
            for name, points in place.items()
            if points or name in _OF_EVERY_MEMORY
        ]
        for place in places
    )
    return [tuple(sorted(reasons, key=lambda reason: -reason.points)) for reasons in found]


def ranked_memories(reader: User, trace: Trace) -> list[RankedMemory]:
    """The candidates that were explained or used, best first, and then any other sources."""
    ranked = {memory_pk(each["id"]) or 0: each for each in trace.candidates}
    scope = admin_scope(reader) if reader.is_staff else scope_of(reader)
    sources = trace.sources[:100]
    memories = visible_memories(scope).in_bulk([*ranked, *sources])
    reasons = dict(zip(ranked, _reasons(trace), strict=False))
    placed = [
        RankedMemory(
            memory=memories.get(pk),
            is_source=pk in trace.sources,
            place=place,
            reasons=reasons.get(pk, ()),
            **{name: each.get(name) for name in ("id", "score", "bm25", "cosine")},
        )
        for place, (pk, each) in enumerate(ranked.items(), 1)
        if place <= contributions.EXPLAINED or pk in trace.sources
    ]
    return [*placed, *(RankedMemory(memory_id(pk), memories.get(pk), True) for pk in sources if pk not in ranked)]


def families(placed: list[RankedMemory]) -> Panel:
    explained = [each for each in placed if each.reasons]
    names = [name for name in COLOURS if any(each.pull(name).lead for each in explained)]
    rows = [
        [
            text(f"{each.place}. {each.id}", f"#{each.id}"),
            *(number(each.pull(name).lead, "+.2f", f"#{each.id}") for name in names),
        ]
        for each in explained
    ]
    return Panel(
        "families",
        "What set them apart",
        ["Memory", *names],
        rows if len(rows) > 1 else [],
        Chart("bars", {column: COLOURS[name] for column, name in enumerate(names, 1)}, stacked=True),
        note="The points of each memory's own signals, above or below the mean of these memories, as recorded when "
        "it was asked. Any memory that has been forgotten since is left out.",
        when_empty="There is no other candidate to compare it with."
        if rows
        else "Not recorded: it is from before traces kept their signals.",
        shows_table=False,
    )


def stages(trace: Trace) -> Panel:
    rows = [[text(name), duration(ms)] for name, ms in sorted(trace.stages.items(), key=lambda stage: -stage[1])]
    chart = Chart("bars", {1: "accent"}, "ms")
    return Panel("stages", "Where the time went", ["Stage", "Time"], rows, chart, "", "No stage was timed.", False)
