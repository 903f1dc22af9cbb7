"""Tells the routes and the built-in tools apart. It is fitted on the model-labelled lines in examples/."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from inference.classifier import Task, register
from inference.encoder import QueryVector
from routing.features import wording
from routing.variants import with_variants

EXAMPLES = Path(__file__).with_name("examples")
ROUTES = ("direct", "lookup", "recall", "synthesize")  # the read-only routes
ROUTER = register(
    Task(
        "router",
        EXAMPLES,
        Path(__file__).with_name("classifier.npz"),
        wording,
        with_variants,
        biases={"direct": 0.6, "statement": 0.2},
        whitens=True,
    )
)
_TOOLS = "tools/"


@dataclass(frozen=True)
class Probabilities:
    routes: Mapping[str, float]
    tools: Mapping[str, float]  # these sum to the probability of the route `tool`
    statement: float = 0.0  # the part of `direct` that only tells something, and asks for nothing

    def best(self, among: tuple[str, ...]) -> str:
        return max(among, key=lambda route: self.routes.get(route, 0))

    def of_read_only_routes(self) -> dict[str, float]:
        whole = sum(self.routes[route] for route in ROUTES) or 1
        return {route: self.routes[route] / whole for route in ROUTES}


def read(message: str, vector: QueryVector) -> Probabilities:
    found = ROUTER.classify(message, vector.encoder, vector.values)
    tools = {label.removeprefix(_TOOLS): share for label, share in found.items() if label.startswith(_TOOLS)}
    routes = {label: share for label, share in found.items() if not label.startswith(_TOOLS)}
    statement = routes.pop("statement", 0.0)
    return Probabilities(
        routes | {"direct": routes["direct"] + statement, "tool": sum(tools.values())}, tools, statement
    )
