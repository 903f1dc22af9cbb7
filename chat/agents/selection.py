"""Chooses the agents that answer a message, and the few tools that each is offered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from chat.agents import definitions, standing
from chat.agents.definitions import Agent
from chat.types import TurnContext
from kos.tools import ranking, registry
from kos.tools.registry import BUILT_IN
from kos.tools.types import Call, Caller, ToolInfo
from routing.decision import RouteDecision
from routing.grammar.dialogue import is_small_talk, is_yes
from routing.types import Context
from routing.wording import as_tool

GENERALIST = Agent("", "", "")
_MAX_SPECIALISTS = 6
_MIN_PROBABILITY = 0.3  # that a message needs a tool, before the user is told that it is not set up


@dataclass(frozen=True)
class AgentSetup:
    caller: Caller
    lead: Agent = GENERALIST
    team: Sequence[Agent] = ()  # the agents to which the lead may delegate
    domains: Sequence[str] = ()
    needs_tools: bool = False  # the message asks for a tool; otherwise tools are only on offer
    steps: int = 1  # how many things the message seems to ask for
    calls: Sequence[Call] = ()  # a plain command's, which need no model
    confirmed: Sequence[int] = ()  # calls that waited for this message's yes
    best: ToolInfo | None = None  # the tool that fits the message's first step
    missing: Sequence[ToolInfo] = ()  # tools that the message needs, but that are not available
    standing: Sequence[ToolInfo] = ()  # the lead's further tools, which it has whatever the route
    remembered: Sequence[str] = ()  # the user's messages of which a model must not save a copy
    has_client_tools: bool = False  # the lead is offered those too, and the client runs them

    def tools_of(self, agent: Agent) -> list[ToolInfo]:
        return [*agent.tools, *(self.standing if agent is self.lead else ())]


def caller_of(context: Context, chat: TurnContext) -> Caller:
    turn = chat.turn
    workspace = chat.audience.workspace or (chat.scope.names[turn.conversation.workspace_id] if turn else None)
    question = turn.question_id if turn else None
    kos = chat.kos
    background = [
        *(anchor.text for anchor in chat.anchors),
        *(f"{thread.title} {thread.latest}" for thread in kos.threads),
        *(item.text for item in kos.plan),
        kos.focus,
    ]
    return Caller(
        chat.audience,
        workspace,
        turn is not None,
        question,
        chat.request.message,
        strategy=context.policy.strategy,
        background=background,
    )


def _ranking_query(chat: TurnContext, decision: RouteDecision) -> str:
    """The text for which tools are ranked. Empty if the turn gets no tools."""
    said = [exchange.asked for exchange in chat.history[-10:]]
    if decision.confirmed:
        return next((asked for asked in reversed(said) if not is_yes(asked)), "")
    if decision.route == "tool":
        return chat.request.message
    # "Make it bluer" and "milk too" mean something only after what a tool just did.
    follows_tools = chat.previous and chat.previous.route == "tool" and decision.route == "direct"
    if follows_tools and said and (is_yes(chat.request.message) or not is_small_talk(chat.request.message)):
        return f"{said[-1][:300]}. {chat.request.message}"
    return ""


def _named(usable: Sequence[ToolInfo], names: Sequence[str]) -> list[ToolInfo]:
    return [entry for entry in usable if entry.name in names and entry.available]


def _with_tools(context: Context, usable: Sequence[ToolInfo], agent: Agent, request: str) -> Agent:
    own, limit = _named(usable, agent.tool_names), context.policy.most_tools
    if len(own) > limit:
        own = [each.entry for each in ranking.rank(request, own, user=context.scope.user, limit=limit)]
    return replace(agent, tools=own)


def _is_needed(context: Context, entry: ToolInfo, request: str, steps: Sequence[str]) -> bool:
    """Asks the router, because some tool ranks first even for a step that needs none."""
    if entry.name not in BUILT_IN:
        return True  # the router's classifier knows only the built-in tools
    decisions = (as_tool(context, part) for part in dict.fromkeys([request, *steps]))
    return any(each.likely.get(entry.name, 0) >= _MIN_PROBABILITY for each in decisions if each)


def select_agents(context: Context, chat: TurnContext, decision: RouteDecision) -> AgentSetup:
    caller = caller_of(context, chat)
    if chat.request.is_for_a_program:  # it wants the model's bare output
        return AgentSetup(caller)
    scenario, specialists = definitions.SCENARIOS.get(chat.request.scenario or ""), definitions.specialists()
    domains = [name for name in ([scenario.domain] if scenario else decision.domains) if name in specialists]
    request = _ranking_query(chat, decision)
    steps = ranking.split_steps(request)
    theirs = frozenset(tool["function"]["name"] for tool in chat.client_tools)
    needs_team = not (scenario or theirs) and (  # agents could not wait for a client to run its tools
        len(domains) > 1 or (decision.route == "tool" and len(steps) > (1 if domains else 2))
    )
    lead = definitions.parent() if needs_team else specialists[domains[0]] if domains else GENERALIST
    if scenario or (chat.request.system and not needs_team):  # these bring their own system prompt
        lead = replace(lead, prompt="")

    calls = decision.calls
    offered: list[ToolInfo] = []
    if request and not calls:
        domain = domains[0] if len(domains) == 1 and not needs_team else ""
        offered = ranking.select_tools(
            caller,
            request,
            domain=domain,
            focus=chat.kos.focus,
            session_domain=chat.kos.domain,
            most=context.policy.most_tools,
            likely=None if needs_team else decision.likely,
        )
        # The client's tool keeps its name, and may well do what one of Recollect's is not set up for.
        offered = [entry for entry in offered if entry.name not in theirs and (entry.available or not theirs)]
        offered = [entry for entry in offered if entry.available or _is_needed(context, entry, request, steps)]
    tools = [entry for entry in offered if entry.available]
    if scenario:
        tools += [entry for entry in _named(registry.for_context(caller), scenario.tools) if entry not in tools]
    team = []
    if needs_team and not calls:
        # A long request is about several things, and the router may have found only the most obvious domain.
        names = list(dict.fromkeys([*domains, *specialists]))[:_MAX_SPECIALISTS]
        members = [*(specialists[name] for name in names), *definitions.support_agents()]
        usable = registry.for_context(caller)
        equipped = (_with_tools(context, usable, agent, request or chat.request.message) for agent in members)
        team = [agent for agent in equipped if agent.tools or agent.name in names]
    needs_tools = decision.route == "tool" and not decision.confirmed
    ranked = {entry.name for entry in tools}
    taken = ranked | theirs
    is_asked_to_save = needs_tools and standing.SAVE in ranked
    return AgentSetup(
        caller,
        replace(lead, tools=tools),
        team,
        domains,
        needs_tools=needs_tools,
        steps=max(len(steps), 1),
        calls=calls,
        confirmed=decision.confirmed,
        best=offered[0] if offered else None,
        missing=[entry for entry in offered if not entry.available] if needs_tools else (),
        standing=() if calls else [each for each in standing.standing_tools(caller, chat) if each.name not in taken],
        remembered=() if is_asked_to_save else standing.remembered_messages(chat),
        has_client_tools=bool(theirs),
    )
