"""Runs that score the router on labelled requests."""

from collections.abc import Sequence
from pathlib import Path

from evaluation import route_sets
from evaluation.progress import tracked
from evaluation.runs.choices import Choice
from routing.router import LEVELS


def warm_up() -> None:
    """What the router loads or stores at first use is then neither timed, nor locked for the length of a run."""
    route_sets.judge(route_sets.Labelled("Where did I leave the spare key?", "recall"))


def choices_in(path: Path) -> list[Choice]:
    warm_up()
    return [
        choice_of(route_sets.judge(each)) for each in tracked(route_sets.read_requests(path), "Routing", "requests")
    ]


def choice_of(judged: route_sets.Judged) -> Choice:
    request, decision = judged.request, judged.decision
    scores: dict[str, float] = {"ms": judged.ms, "accuracy": judged.is_right}
    pairs = {"route": (request.route, decision.route), "level": (str(LEVELS[request.route]), str(decision.level))}
    if request.domains is not None:
        pairs["domain"] = _first(request.domains, decision.domains)
    if request.tools:
        pairs["tool"] = _first(request.tools, judged.tools)
        scores["tool@5"] = set(request.tools) <= set(judged.tools[:5])
    expected, chosen = ({aspect: pair[side] for aspect, pair in pairs.items()} for side in (0, 1))
    return Choice(request.message, expected, chosen, scores, request.route)


def _first(expected: Sequence[str], chosen: Sequence[str]) -> tuple[str, str]:
    """The first that is chosen is right if it is any of those expected."""
    first = chosen[0] if chosen else "none"
    return first if first in expected else next(iter(expected), "none"), first
