"""Level 3's `reason`: look something up, let the model say what is still missing, and repeat."""

import re
from dataclasses import asdict, dataclass, replace

from inference.llm.client import Completion, ModelFailure
from nlp.passages import sentences
from routing import planner, prompts, router
from routing.context import builder
from routing.context.types import Material
from routing.levels import generate
from routing.types import Answer, Context, RouteRequest

_NEXT = re.compile(r"SEARCH:\s*(\S.{0,300})", re.IGNORECASE)
_PLANNING_TOKENS = 80


@dataclass(frozen=True)
class Step:
    query: str
    level: int
    operation: str
    sources: list[str]


def _look_up(context: Context, query: str) -> tuple[Step, Material]:
    request = RouteRequest(query, memory_only=True, needs_model=True)
    plan = planner.plan(context, request, router.decide_step(context, query))
    level, operation = (1, plan.answer.operation) if plan.answer else (2, "search")
    return Step(query, level, operation, [hit.memory.public_id for hit in plan.hits]), plan.material or Material()


def reason(context: Context, query: str, max_steps: int, max_tokens: int | None = None) -> Answer:
    step, found = _look_up(context, query)
    steps = [step]
    failure: ModelFailure | None = None
    own_parts = sentences(query)[:max_steps]
    while len(steps) < max_steps:
        asked = [step.query for step in steps]
        following = None
        if failure is None:
            given = replace(found, hits=prompts.within_budget(context, found.hits))
            prompt = prompts.build(context, "next_step", query, given, asked=asked[1:] or ["it"])
            try:
                plan = generate.complete(context, prompt, _PLANNING_TOKENS)
                following = named[1].strip() if (named := _NEXT.search(plan.text)) else None
            except ModelFailure as error:
                failure = error
        if failure:  # with no model to plan, each sentence of the question is a step
            following = next((part for part in own_parts if part not in asked), None)
        if following is None or following in asked:
            break
        step, more = _look_up(context, following)
        steps.append(step)
        found = builder.joined(more, found)

    found = replace(found, hits=prompts.within_budget(context, found.hits))

    def conclude() -> Completion:
        if failure:
            raise failure
        prompt = prompts.build(context, "synthesize", query, found)
        return generate.complete(context, prompt, max_tokens)

    answer = generate.write(context, "reason", found, conclude)
    return replace(answer, extras={"steps": [asdict(step) for step in steps]})
