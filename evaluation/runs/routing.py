"""Runs that score the router on labelled requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from accounts.access import Scope
from accounts.models import User
from evaluation.progress import tracked
from evaluation.runs.choices import Choice
from inference.classifier import read_labelled
from routing import classifier, router
from routing.decision import LEVELS
from routing.tool_suggestions import tools_for
from routing.types import Context, RouteRequest

ROUTES = (*classifier.ROUTES, "remember", "forget", "tool")  # `clarify` depends on a store, and there is none here
_WITH_DOMAINS = ("direct", "synthesize", "tool")  # the routes that a specialist answers


@dataclass(frozen=True)
class LabelledRequest:
    message: str
    route: str
    tools: tuple[str, ...] = ()
    domains: tuple[str, ...] | None = None  # None if they are not labelled


def _names(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, cell.split(",")))


def read_requests(path: Path) -> list[LabelledRequest]:
    """A table of route, tools, domains and message, or a folder that has a file of lines for each route.

    Domains of "?" are not labelled.
    """
    if path.is_dir():
        routes = tuple(route for route in ROUTES if (path / f"{route}.txt").exists())
        return [LabelledRequest(*pair) for pair in read_labelled(path, routes)]
    rows = (line.split("\t", 3) for line in path.read_text("utf-8").splitlines()[1:] if line)
    return [
        LabelledRequest(
            message, route, _names(tools), _names(domains) if route in _WITH_DOMAINS and domains != "?" else None
        )
        for route, tools, domains, message in rows
    ]


def score(requests: Sequence[LabelledRequest]) -> list[Choice]:
    warm_up()
    return [*map(_route, tracked(requests, "Routing", "requests"))]


def warm_up() -> None:
    """So that what the router loads or stores on first use is not timed, nor locked for the length of a run."""
    _route(LabelledRequest("Where did I leave the spare key?", "recall"))


def _route(request: LabelledRequest) -> Choice:
    """As for a user who has stored nothing. `accuracy` needs the right route, and a right tool first if one is due."""
    context = Context(Scope(User(), ()))
    decision = router.decide(context, RouteRequest(request.message))
    ms = context.stopwatch.elapsed_ms - context.stopwatch.stages.get("encode", 0)
    scores: dict[str, float] = {"ms": ms, "accuracy": decision.route == request.route}
    level = LEVELS[request.route]
    pairs = {"route": (request.route, decision.route), "level": (str(level), str(decision.level))}
    if request.domains is not None:
        pairs["domain"] = _first(request.domains, decision.domains)
    if request.tools:
        tools = [each.entry.name for each in tools_for(context, request.message, decision)]
        pairs["tool"] = _first(request.tools, tools)
        scores["accuracy"] *= pairs["tool"][1] in request.tools
        scores["tool@5"] = set(request.tools) <= set(tools[:5])
    expected, chosen = ({aspect: pair[side] for aspect, pair in pairs.items()} for side in (0, 1))
    return Choice(request.message, expected, chosen, scores, request.route)


def _first(expected: Sequence[str], chosen: Sequence[str]) -> tuple[str, str]:
    """The expected and the chosen label. The first choice is right if it is any of the expected ones."""
    first = chosen[0] if chosen else "none"
    return first if first in expected else next(iter(expected), "none"), first
