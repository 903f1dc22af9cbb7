"""Ranks the tools for a routed message, as `/v1/route` lists them."""

from collections.abc import Mapping, Sequence

from kos.tools import registry
from kos.tools.ranking import split_steps
from kos.tools.types import RankedTool, ToolInfo
from routing.decision import LIKELY, RouteDecision
from routing.tools import best_tools
from routing.types import Context
from routing.wording import probabilities

_TOOL_OF_ROUTE = {
    "recall": "memory_search",
    "synthesize": "memory_search",
    "remember": "memory_save",
    "forget": "memory_forget",
}
_SEVERAL = "several"  # the classifier's name for a request of several steps


def tools_for(
    context: Context, message: str, decision: RouteDecision, own: Sequence[ToolInfo] = ()
) -> list[RankedTool]:
    """Best first: of a client's own tools if it has any, and else of the registry's."""
    user = context.scope.user
    if own:
        return best_tools(message, own, user, decision.likely)
    implied = _TOOL_OF_ROUTE.get(decision.route)
    likely = {**decision.likely, implied: decision.confidence} if implied else decision.likely
    if decision.route == "tool" and likely.get(_SEVERAL, 0) > LIKELY:
        likely = _by_steps(context, message, likely)
    return best_tools(message, registry.for_classification(user), user, likely)


def _by_steps(context: Context, message: str, likely: Mapping[str, float]) -> dict[str, float]:
    """Each tool's highest probability in any one step."""
    best = dict(likely)
    for step in split_steps(message):
        chances = probabilities(context, step)
        implied = [(tool, chances.routes.get(route, 0)) for route, tool in _TOOL_OF_ROUTE.items()]
        for tool, chance in [*chances.tools.items(), *implied]:
            best[tool] = max(best.get(tool, 0), chance)
    return best
