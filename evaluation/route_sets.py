"""Labelled requests, and what the router makes of each."""

from dataclasses import dataclass
from pathlib import Path

from accounts.access import Scope
from accounts.models import User
from routing import classifier, router
from routing.router import Decision
from routing.types import Context

SETS = Path(__file__).with_name("sets")
HELD_OUT = SETS / "requests" / "part-2.tsv"  # never looked at while the router was built
STUDIED = (SETS / "requests" / "part-1.tsv", SETS / "routes")
ROUTES = (*classifier.ROUTES, "remember", "forget", "tool")  # clarify depends on a store, and there is none here
_WITH_DOMAINS = ("direct", "synthesize", "tool")  # no specialist answers the others, so they are not labelled


@dataclass(frozen=True)
class Labelled:
    message: str
    route: str
    tools: tuple[str, ...] = ()
    domains: tuple[str, ...] | None = None  # none if they are not labelled


@dataclass(frozen=True)
class Judged:
    request: Labelled
    decision: Decision
    tools: tuple[str, ...]  # best first
    ms: float  # for the decision, without the embedding

    @property
    def is_right(self) -> bool:
        """The route, and where tools are called for, one of them first."""
        wanted = self.request.tools
        return self.decision.route == self.request.route and (not wanted or bool({*self.tools[:1]} & {*wanted}))


def _names(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, cell.split(",")))


def read_requests(path: Path) -> list[Labelled]:
    """A table of route, tools, domains and message, or a folder that has a file of lines for each route.

    Domains of "?" are not labelled.
    """
    if path.is_dir():
        routes = tuple(route for route in ROUTES if (path / f"{route}.txt").exists())
        return [Labelled(*pair) for pair in classifier.read_labelled(path, routes)]
    rows = (line.split("\t", 3) for line in path.read_text("utf-8").splitlines()[1:] if line)
    return [
        Labelled(message, route, _names(tools), _names(domains) if route in _WITH_DOMAINS and domains != "?" else None)
        for route, tools, domains, message in rows
    ]


def judge(request: Labelled) -> Judged:
    """As for a user who has stored nothing."""
    context = Context(Scope(User(), ()))
    decision = router.decide(context, request.message)
    ms = context.stopwatch.elapsed_ms - context.stopwatch.stages.get("encode", 0)
    ranked = router.tools_for(context, request.message, decision) if request.tools else []
    return Judged(request, decision, tuple(each.entry.name for each in ranked), ms)
