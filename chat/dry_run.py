"""Runs a chat turn as far as its prompt, for evaluation. Nothing is stored, no reply is written and no tool runs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from accounts.access import scope_of
from chat import prompt, turns
from chat.agents.selection import select_agents
from chat.history import history_before, turn_before
from chat.models import Turn
from chat.prompt import Prompt, Role
from chat.types import ChatRequest, Message, TurnContext
from inference.llm.configuration import Endpoint
from kos.tools.types import ToolInfo
from memories.retrieval.ranker import Ranker
from routing import planner, router
from routing.decision import RouteDecision
from routing.planner import Plan
from routing.policy import Policy
from routing.types import Context

_ASSUMED_MODEL = (Endpoint("", "", "never called"),)


@dataclass(frozen=True)
class DryRun:
    context: Context
    decision: RouteDecision
    plan: Plan
    milliseconds: float  # of the router and the planner
    prompt: Prompt | None = None  # None if no model is needed
    tools: Sequence[ToolInfo] = ()  # on offer to the model

    @property
    def messages(self) -> list[Message]:
        return self.prompt.messages if self.prompt else []


@transaction.atomic
def dry_run(
    request: ChatRequest,
    policy: Policy,
    ranker: Ranker | None = None,
    assume_model: bool = False,
    now: datetime | None = None,
) -> DryRun:
    """`assume_model` plans as if a language model were connected."""
    chat = turns.open_turn(request)
    if assume_model:
        chat = replace(chat, endpoints=_ASSUMED_MODEL)
    context = chat.routing_context(policy, ranker=ranker, is_dry_run=assume_model, started=now or timezone.now())
    result = _with_prompt(chat, _plan(chat, context))
    transaction.set_rollback(True)
    return result


def replay(turn: Turn, message: str, policy: Policy, ranker: Ranker | None = None, *, now: datetime) -> DryRun:
    """Plans the message in the place of a stored turn, with the conversation as it was then. It builds no prompt."""
    home = next(
        (each for each in scope_of(turn.user).grants if each.workspace_id == turn.conversation.workspace_id), None
    )
    workspace = home.name if home and home.is_shared else None  # a shared conversation reads only its own workspace
    request = ChatRequest(
        turn.user, message, workspace=workspace, writes=False, history=history_before(turn) if home else []
    )
    chat = replace(turns.open_turn(request), previous=turn_before(turn))
    return _plan(chat, chat.routing_context(policy, ranker=ranker, started=now))


def _plan(chat: TurnContext, context: Context) -> DryRun:
    started = time.perf_counter()
    decision = router.decide(context, chat.route_request)
    plan = planner.plan(context, chat.route_request, decision)
    return DryRun(context, decision, plan, (time.perf_counter() - started) * 1000)


def _with_prompt(chat: TurnContext, run: DryRun) -> DryRun:
    if run.plan.material is None:
        return run
    setup = select_agents(run.context, chat, run.decision)
    if setup.calls:  # a plain command, whose results are the reply
        return run
    inputs = prompt.load_inputs(chat, run.context.policy, run.decision, run.plan)
    built = prompt.build(run.context, chat, inputs, Role.of(setup.lead, setup))
    return replace(run, prompt=built, tools=setup.tools_of(setup.lead))
