"""Runs that score the served ranking of tools, on requests from which nothing was learned or fitted."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.access import Scope
from accounts.models import User
from benchmarks.tool_sets import Request, ToolSet
from evaluation.corpus_loader import scratch_user
from evaluation.models import Run
from evaluation.progress import tracked
from evaluation.runs.choices import Choice, record
from inference.encoder import current_encoder
from kos.tools import ranking, usage, vectors
from kos.tools.encoder import tool_encoder
from kos.tools.types import RankedTool, ToolInfo
from routing import router
from routing.domains import domains_of
from routing.tool_suggestions import tools_for
from routing.types import Context, RouteRequest

USES = 10
_THRESHOLDS = [step / 100 for step in range(101)]


def _split_key(request: Request) -> bytes:
    """Assigns a request to a split, whatever the order of the file."""
    return hashlib.sha256(request.text.encode()).digest()


def _timed(request: Request, user: User | None = None) -> tuple[list[RankedTool], float]:
    """The time includes embedding the request."""
    vectors.drop_requests(None)
    started = time.perf_counter()
    ranked = ranking.rank(request.text, request.tools, user=user, limit=5)
    return ranked, 1000 * (time.perf_counter() - started)


def _record(tool_set: ToolSet, strategy: str, choices: Sequence[Choice], **settings: object) -> Run:
    settings["tool_encoder"] = tool_encoder().name
    return record(kind=Run.Kind.TOOLS, dataset=tool_set.name, choices=choices, strategy=strategy, settings=settings)


def parts_of(requests: Sequence[Request]) -> tuple[list[Request], list[Request], list[Request]]:
    """Ten of each tool to learn from. Of the rest, a third on which the weights were chosen, and those to score."""
    by_tool = defaultdict(list)
    for request in sorted(requests, key=_split_key):
        by_tool[request.right].append(request)
    rest = [request for own in by_tool.values() for request in own[USES:]]
    tuning, scored = (
        [each for each in rest if bool(_split_key(each)[-1] % 3) == is_scored] for is_scored in (False, True)
    )
    return [request for own in by_tool.values() for request in own[:USES]], tuning, scored


def _domain_of(tool: ToolInfo) -> str:
    return next(iter(domains_of(tool.description, current_encoder().encode_query(tool.description))), "none")


def _ranked_choices(requests: Sequence[Request], user: User, domains: Mapping[str, str]) -> list[Choice]:
    ranking.rank("ready", requests[0].tools, user=user)
    choices = []
    for request in tracked(requests, "Ranking", "requests"):
        ranked, ms = _timed(request, user)
        names, right = [each.entry.name for each in ranked], request.right or ""
        expected, chosen = ({"tool": name, "domain": domains[name]} for name in (right, names[0]))
        choices.append(Choice(request.text, expected, chosen, {"tool@5": right in names, "ms": ms}, domains[right]))
    return choices


def _score_registry(tool_set: ToolSet) -> list[Run]:
    used, _, scored = parts_of(tool_set.requests)
    if not scored:
        raise ValidationError(f"{tool_set.name} has too few queries: the first {USES} of each tool are for learning.")
    tools = {tool.name: tool for tool in tool_set.registry}
    domains = {name: _domain_of(tool) for name, tool in tools.items()}
    with transaction.atomic():  # rolled back, so nobody else ever sees this user
        user = scratch_user()
        before = _ranked_choices(scored, user, domains)
        for request in tracked(used, "Learning", "uses"):
            usage.learn(user=user, served=ranking.served_by(request.text, [tools[request.right or ""]]))
        after = _ranked_choices(scored, user, domains)
        transaction.set_rollback(True)
    return [
        _record(tool_set, "descriptions", before, tools=len(tools), uses=0),
        _record(tool_set, "ten uses", after, tools=len(tools), uses=len(used)),
    ]


def _verdict(request: Request, best: str, is_called: bool, **scores: float) -> Choice:
    expected = {"decision": "call" if request.right else "refuse"}
    if request.right:
        expected["tool"] = request.right
        scores["right_choices"] = is_called and best == request.right
    else:
        scores["right_refusals"] = not is_called
    chosen = {"decision": "call" if is_called else "refuse", "tool": best}
    return Choice(request.text, expected, chosen, scores, "a tool fits" if request.right else "none fits")


def _fit_threshold(requests: Sequence[Request]) -> float:
    """The one with the highest sum of the shares of right choices and right refusals."""
    bests = [(each, ranking.rank(each.text, each.tools)[0]) for each in tracked(requests, "Fitting", "requests")]
    fitting = [best.score * (best.entry.name == each.right) for each, best in bests if each.right]
    unfitting = [best.score for each, best in bests if not each.right]

    def worth(least: float) -> float:
        chosen = sum(score >= least for score in fitting) / len(fitting)
        return chosen + sum(score < least for score in unfitting) / len(unfitting)

    equals = [least for most in [max(map(worth, _THRESHOLDS))] for least in _THRESHOLDS if worth(least) == most]
    return equals[len(equals) // 2]


def _routed(request: Request) -> Choice:
    """As `/v1/route` answers a client that brings these tools."""
    context = Context(Scope(User(), ()))
    decision = router.decide(context, RouteRequest(request.text, tools=request.tools))
    best = tools_for(context, request.text, decision, request.tools)[0]
    return _verdict(request, best.entry.name, decision.route == "tool")


def _score_refusals(tool_set: ToolSet) -> list[Run]:
    fitted_on, scored = ([each for each in tool_set.requests if _split_key(each)[0] % 2 == half] for half in (0, 1))
    if not all(len({each.right is None for each in part}) == 2 for part in (fitted_on, scored)):
        raise ValidationError(f"{tool_set.name} is too small: each half needs requests with and without a right tool.")
    least, choices = _fit_threshold(fitted_on), []
    for request in tracked(scored, "Ranking", "requests"):
        ranking.rank("ready", request.tools)
        (best, *_), ms = _timed(request)
        choices.append(_verdict(request, best.entry.name, best.score >= least, ms=ms))
    routed = [*map(_routed, tracked(scored, "Routing", "requests"))]
    return [
        _record(tool_set, "ranking", choices, threshold=least, fitted_on=len(fitted_on)),
        _record(tool_set, "router", routed),
    ]


def score(tool_set: ToolSet) -> list[Run]:
    return _score_registry(tool_set) if tool_set.registry else _score_refusals(tool_set)
