"""Why each memory of a trace ranked where it did, from what was recorded when it was asked."""

from dataclasses import dataclass
from statistics import fmean

from accounts.access import admin_scope, scope_of
from accounts.models import User
from evaluation.dashboard.panels import Chart, Panel, duration, number, words
from evaluation.dashboard.signal_names import COLOURS, family_of, label_of
from memories.ids import memory_id, memory_pk
from memories.models import Memory
from memories.retrieval.explaining import PARTS
from memories.selectors import visible_memories
from routing import contributions
from routing.models import Trace

_NOTICEABLE = 0.1  # points


@dataclass(frozen=True)
class Reason:
    signal: str
    points: float
    lead: float  # over the mean of the memories that are explained

    @property
    def label(self) -> str:
        return label_of(self.signal)

    @property
    def family(self) -> str:
        return family_of(self.signal)


@dataclass(frozen=True)
class Pull:
    family: str
    lead: float
    chief: str  # the signal that did most of it, if one did


@dataclass(frozen=True)
class Placed:
    id: str
    memory: Memory | None  # none if the reader may not see it, or it is gone
    is_source: bool
    place: int | None = None  # none for a source that this search did not rank
    score: float | None = None
    bm25: float | None = None
    cosine: float | None = None
    reasons: tuple[Reason, ...] = ()  # the most points first

    @property
    def points(self) -> float:
        return sum(reason.points for reason in self.reasons)

    @property
    def pulls(self) -> list[Pull]:
        """The families that set it apart, from the most helpful to the most harmful."""
        found = (self.pull(family) for family in COLOURS)
        return sorted((pull for pull in found if abs(pull.lead) >= _NOTICEABLE), key=lambda pull: -pull.lead)

    def pull(self, family: str) -> Pull:
        own = [reason for reason in self.reasons if reason.family == family]
        lead = sum(reason.lead for reason in own)
        # A memory may lead by escaping a penalty. To name that signal would say the opposite of what happened.
        telling = (reason for reason in own if reason.lead * lead > 0 and reason.points * lead > 0)
        chief = max(telling, key=lambda reason: abs(reason.lead), default=None)
        return Pull(family, lead, chief.label if chief and abs(chief.lead) >= abs(lead) / 3 else "")


def _reasons(trace: Trace) -> list[tuple[Reason, ...]]:
    if not (trace.contributions and trace.candidates):
        return []
    places = contributions.unpack(bytes(trace.contributions), PARTS)[: len(trace.candidates)]
    means = {name: fmean(place[name] for place in places) if len(places) > 1 else 0 for name in places[0]}
    found = ([Reason(name, points, points - means[name]) for name, points in place.items()] for place in places)
    return [tuple(sorted(reasons, key=lambda reason: -reason.points)) for reasons in found]


def placings(reader: User, trace: Trace) -> list[Placed]:
    """The candidates that were explained or used, best first, and then any other sources."""
    ranked = {memory_pk(each["id"]) or 0: each for each in trace.candidates}
    scope = admin_scope(reader) if reader.is_staff else scope_of(reader)
    sources = trace.sources[:100]
    memories = visible_memories(scope).in_bulk([*ranked, *sources])
    reasons = dict(zip(ranked, _reasons(trace), strict=False))
    placed = [
        Placed(
            memory=memories.get(pk),
            is_source=pk in trace.sources,
            place=place,
            reasons=reasons.get(pk, ()),
            **{name: each.get(name) for name in ("id", "score", "bm25", "cosine")},
        )
        for place, (pk, each) in enumerate(ranked.items(), 1)
        if place <= contributions.EXPLAINED or pk in trace.sources
    ]
    return [*placed, *(Placed(memory_id(pk), memories.get(pk), True) for pk in sources if pk not in ranked)]


def families(placed: list[Placed]) -> Panel:
    explained = [each for each in placed if each.reasons]
    names = [name for name in COLOURS if any(r.family == name for each in explained for r in each.reasons)]
    rows = [
        [
            words(f"{each.place}. {each.id}", f"#{each.id}"),
            *(number(each.pull(name).lead, "+.2f", f"#{each.id}") for name in names),
        ]
        for each in explained
    ]
    return Panel(
        "families",
        "What set them apart",
        ["Memory", *names],
        rows,
        Chart("bars", {column: COLOURS[name] for column, name in enumerate(names, 1)}, stacked=True),
        note="Points by family of signals, as recorded when it was asked"
        + (", above or below the mean of these memories." if len(rows) > 1 else "."),
        when_empty="Not recorded: it ranked nothing, or is from before traces kept their signals.",
        shows_table=False,
    )


def stages(trace: Trace) -> Panel:
    rows = [[words(name), duration(ms)] for name, ms in sorted(trace.stages.items(), key=lambda stage: -stage[1])]
    chart = Chart("bars", {1: "accent"}, "ms")
    return Panel("stages", "Where the time went", ["Stage", "Time"], rows, chart, "", "No stage was timed.", False)
