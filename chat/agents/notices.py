"""Recollect's own sentences about a turn's tools. A model might omit a failure, and must never word a confirmation."""

from collections.abc import Sequence

from chat.agents.selection import AgentSetup
from chat.agents.tool_runner import ToolRunner
from kos.tools.ranking import split_steps
from kos.tools.types import Call, Outcome

_PLAIN_COMMANDS = (
    "Plain commands work without one, such as “add the dentist to today's plan”, “start a thread called Launch” "
    "and “open the page Pricing”."
)
_WITHOUT_THE_WIKI = "Ask me in general, and I will answer without it."
_TEXT_ARGUMENTS = ("query", "prompt")


def calls_without_model(setup: AgentSetup) -> list[Call]:
    """With no model to write arguments, calls the best tool if its only required argument can be the message."""
    best = setup.best
    if not (setup.needs_tools and best and best.available) or best.service.startswith("mcp"):
        return []
    required = best.parameters.get("required", [])
    if len(required) != 1 or required[0] not in _TEXT_ARGUMENTS:
        return []
    words = split_steps(setup.caller.query)[0] if required[0] == "query" else setup.caller.query
    return [Call(best.name, {required[0]: words[:1000]})]


def results(outcomes: Sequence[Outcome]) -> list[str]:
    return list(dict.fromkeys(outcome.result.text for outcome in outcomes if outcome.status == "done"))


def without_model(setup: AgentSetup, runner: ToolRunner, because: str) -> list[str]:
    """The paragraphs that replace the model's answer when the model fails."""
    done = results(runner.outcomes)
    if not runner.outcomes:
        return [] if setup.missing else [f"Nothing was done, because {because}. {_PLAIN_COMMANDS}"]
    is_complete = setup.steps == 1 and bool(done)
    return done if is_complete or setup.calls else [*done, f"I got no further, because {because}."]


def closing_remarks(setup: AgentSetup, runner: ToolRunner, said: str, *, by_model: bool, limit: str = "") -> list[str]:
    """The failures, images and confirmations that must be added to the reply."""
    remarks = [entry.reason for entry in setup.missing]
    for outcome in runner.outcomes:
        result = outcome.result
        if result.degraded or (runner.waiting and result.changes):
            remarks.append(result.text)
        else:
            remarks += [f"![Image]({image})" for image in result.images if image not in said]
    for failure in runner.failures:
        offer = f" {_WITHOUT_THE_WIKI}" if failure.is_down and failure.service == "wiki" and not by_model else ""
        remarks.append(
            f"({failure.call.name} failed: {failure.result.text})" if by_model else failure.result.text + offer
        )
    if limit:
        remarks.append(f"(I stopped at this turn's limit of {limit}, so some of the request may be left to do.)")
    remarks += [f"This would {outcome.result.text}" for outcome in runner.waiting]
    if runner.waiting:
        remarks.append("Say **yes** to go ahead.")
    return [remark for remark in dict.fromkeys(remarks) if remark not in said or runner.waiting]
