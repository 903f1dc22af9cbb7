"""Runs a chat turn as far as its prompt, for evaluation. Nothing is stored, no reply is written and no tool runs."""

import time
from dataclasses import dataclass, replace
from datetime import datetime

from django.db import transaction

from accounts.access import scope_of
from chat import prompt, turns
from chat.history import history_before, turn_before
from chat.models import Turn
from chat.types import ChatRequest, Message, TurnContext
from inference.llm.configuration import Endpoint
from memories.retrieval.ranker import Ranker
from routing import planner, router
from routing.planner import Plan
from routing.policy import Policy
from routing.router import RouteDecision
from routing.types import Context

_ASSUMED_MODEL = (Endpoint("", "", "never called"),)


@dataclass(frozen=True)
class DryRun:
    context: Context
    decision: RouteDecision
    plan: Plan
    milliseconds: float  # of the router and the planner
    messages: list[Message]  # the model's prompt; empty if no model is needed


@transaction.atomic
def dry_run(request: ChatRequest, policy: Policy, ranker: Ranker | None = None, assume_model: bool = False) -> DryRun:
    """`assume_model` plans as if a language model were connected."""
    chat = turns.open_turn(request)
    if assume_model:
        chat = replace(chat, endpoints=_ASSUMED_MODEL)
    result = _run(chat, chat.routing_context(policy, ranker=ranker, is_dry_run=assume_model))
    transaction.set_rollback(True)
    return result


def replay(turn: Turn, message: str, policy: Policy, ranker: Ranker | None = None, *, now: datetime) -> DryRun:
    """Asks the message in the place of a stored turn, with the conversation as it was then."""
    home = next(
        (each for each in scope_of(turn.user).grants if each.workspace_id == turn.conversation.workspace_id), None
    )
    workspace = home.name if home and home.is_shared else None  # a shared conversation reads only its own workspace
    request = ChatRequest(
        turn.user, message, workspace=workspace, writes=False, history=history_before(turn) if home else []
    )
    chat = replace(turns.open_turn(request), previous=turn_before(turn))
    return _run(chat, chat.routing_context(policy, ranker=ranker, started=now))


def _run(chat: TurnContext, context: Context) -> DryRun:
    started = time.perf_counter()
    decision = router.decide(context, chat.route_request)
    plan = planner.plan(context, chat.route_request, decision)
    milliseconds = (time.perf_counter() - started) * 1000
    inputs = prompt.load_inputs(chat, context.policy, decision, plan)
    messages = prompt.build(context, chat, inputs).messages if plan.material else []
    return DryRun(context, decision, plan, milliseconds, messages)
