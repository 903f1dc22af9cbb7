"""Answers a query from memory at the cheapest level that answers it well. It never stores, forgets or runs a tool."""

from collections.abc import Callable
from dataclasses import replace

from kos.billing import Purpose, billed_to
from routing import planner, router, traces
from routing.levels import generate
from routing.models import Trace
from routing.planner import Plan
from routing.types import NOTHING, Answer, Context, RouteRequest

_DEFAULT_LIMIT = 10


def answer(context: Context, query: str, *, max_results: int = _DEFAULT_LIMIT, auto_level: bool = True) -> Answer:
    if not auto_level:
        return synthesize(context, query, always=True).because("Level 3 was asked for.")
    plan, written = _run(context, RouteRequest(query, memory_only=True, limit=max_results))
    if written is None:
        return plan.as_answer()
    level = 3 if written.tokens_used or written.degraded else 2  # search may have found nothing to write from
    explanation = f"{plan.explanation} {written.explanation}".strip()
    return replace(written, route=plan.route, level=level, explanation=explanation)


def synthesize(context: Context, query: str, max_tokens: int | None = None, *, always: bool = False) -> Answer:
    """Level 3, also for a question about the store itself. `always` calls the model even if nothing is found."""
    request = RouteRequest(query, memory_only=True, needs_model=True, limit=_DEFAULT_LIMIT)
    plan, written = _run(context, request, max_tokens, always=always)
    assert written
    if (lookup := plan.answer) is None:
        return written
    if written.text == NOTHING:  # the lookup is exact, so it overrules the model
        written = replace(written, value=lookup.text, text=lookup.text, sources=lookup.sources)
    return replace(written, confidence=lookup.confidence, extras=lookup.extras)


def traced(context: Context, query: str, operation: Callable[[], Answer]) -> tuple[Answer, Trace]:
    """Runs an operation for a user: bills its model calls to them, and records its trace."""
    with billed_to(context.scope.user, Purpose.PROTOCOL) as meter:
        result = replace(operation(), tokens_used=meter.tokens)
        return result, traces.record(context, query, result)


def _run(
    context: Context, request: RouteRequest, max_tokens: int | None = None, *, always: bool = False
) -> tuple[Plan, Answer | None]:
    """The plan, and what level 3 wrote if the plan calls for it."""
    decision = router.decide(context, request)
    context = context.within(decision.workspace)
    plan = planner.plan(context, request, decision)
    if plan.material is None:
        return plan, None
    always = always or plan.answer is not None
    return plan, generate.from_material(context, plan.task, decision.query, plan.material, max_tokens, always=always)
