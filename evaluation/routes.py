"""Scores the router on labelled requests: its route, level, domains and first tool."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accounts.access import Scope
from accounts.models import User
from routing import classifier, router
from routing.answers import Context
from routing.router import Decision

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


def _names(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, cell.split(",")))


def read_requests(path: Path) -> list[Labelled]:
    """A table of route, tools, domains and message, or a folder that has a file of lines for each route."""
    if path.is_dir():
        routes = tuple(route for route in ROUTES if (path / f"{route}.txt").exists())
        return [Labelled(*pair) for pair in classifier.read_labelled(path, routes)]
    rows = (line.split("\t", 3) for line in path.read_text("utf-8").splitlines()[1:] if line)
    return [
        Labelled(message, route, _names(tools), _names(domains) if route in _WITH_DOMAINS else None)
        for route, tools, domains, message in rows
    ]


def judge(request: Labelled) -> Judged:
    """As for a user who has stored nothing."""
    context = Context(Scope(User(), ()))
    decision = router.decide(context, request.message)
    ranked = router.tools_for(context, request.message, decision) if request.tools else []
    return Judged(request, decision, tuple(each.entry.name for each in ranked))


def _share(outcomes: Sequence[bool]) -> float | None:
    return round(sum(outcomes) / len(outcomes), 4) if outcomes else None


def _compared(pairs: Iterable[tuple[object, object]]) -> dict[str, Any]:
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    outcomes = []
    for expected, chosen in pairs:
        confusion[str(expected)][str(chosen)] += 1
        outcomes.append(expected == chosen)
    table = {expected: dict(chosen) for expected, chosen in confusion.items()}
    return {"accuracy": _share(outcomes), "right": sum(outcomes), "total": len(outcomes), "confusion": table}


def _first_choice(expected: Sequence[str], chosen: Sequence[str]) -> tuple[str, str]:
    """The first that is chosen is right if it is any of those expected."""
    first = chosen[0] if chosen else "none"
    return first if first in expected else expected[0] if expected else "none", first


def summarize(judged: Sequence[Judged]) -> dict[str, Any]:
    """Each `confusion` counts what was chosen, by what was expected."""
    routes = [(each.request.route, each.decision.route) for each in judged]
    domains = [(each.request.domains, each.decision.domains) for each in judged if each.request.domains is not None]
    tools = [(each.request.tools, each.tools) for each in judged if each.request.tools]
    return {
        "requests": len(judged),
        "route": _compared(routes),
        "level": _compared((router.LEVELS[expected], router.LEVELS[chosen]) for expected, chosen in routes),
        "domain": _compared(_first_choice(*pair) for pair in domains)
        | {"exact": _share([set(expected) == set(chosen) for expected, chosen in domains])},
        "tool": _compared(_first_choice(*pair) for pair in tools)
        | {"all_in_top_five": _share([set(expected) <= set(chosen[:5]) for expected, chosen in tools])},
        "wrongly_forget": sum(chosen == "forget" != expected for expected, chosen in routes),
    }


def score(path: Path = HELD_OUT) -> dict[str, Any]:
    return summarize([judge(request) for request in read_requests(path)])
