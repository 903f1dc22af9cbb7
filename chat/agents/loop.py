"""The agent loop: ask the model, run its tool calls, and ask again, within the turn's limits."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from django.template.loader import render_to_string

from chat.agents import standing
from chat.agents.definitions import Agent
from chat.agents.selection import AgentSetup
from chat.agents.tool_runner import ToolRunner
from chat.events import Event
from chat.prompt import Prompt
from chat.stream import ReplyWriter
from chat.types import Message
from core.cleaning import clean_json
from inference.llm.configuration import Endpoint
from inference.llm.errors import ModelFailure, Rejected
from inference.llm.redaction import strings_in
from inference.llm.retries import state_of
from inference.llm.streaming import Finished, Text, Thinking
from inference.llm.tool_use import Function, Listener, ModelCaller, Step, append_text, make_tool_call, tool_messages
from inference.tokens import estimate_tokens, truncate_middle
from kos.tools.types import Call, Outcome
from routing.policy import Policy

DELEGATE, HAND_OFF = "delegate", "hand_off"
_DELEGATION_TOOLS = {
    DELEGATE: "Give one part of the request to an agent, and get its result.",
    HAND_OFF: "Pass your task to an agent that is better suited. Its result stands for yours.",
}
_REPORT_TOKENS = 1500
_MAX_RESULT_LENGTH = 8000  # characters
_MIN_RESULT_LENGTH = 2000
_CHARACTERS_A_TOKEN = 3  # fewer than in prose, since results hold ids and dates
_MAX_ARGUMENT_DEPTH = 20
_REMEMBERED = "Done: the user's own message is kept in memory, so no copy is needed."
_REPEATED = "That call was already made, and its result is above."
_TOOL_OPTIONS = ("tools", "tool_choice", "parallel_tool_calls")
_TAKES_NO_TOOLS = re.compile(  # unlike an error in a tool's schema, which its client must hear of
    r"support\w* (?:tool|function.call)|(?:tools|call(?:ing|s)) (?:is |are )?(?:not |un)supported|"
    r"--jinja|--enable-auto-tool-choice",
    re.IGNORECASE,
)


def _delegation_tool(name: str, team: Sequence[Agent]) -> Function:
    about = " ".join(f"{agent.name}: {agent.description}" for agent in team)
    properties = {
        "agent": {"type": "string", "enum": [agent.name for agent in team], "description": about},
        "task": {"type": "string", "description": "What it is to do, complete in itself."},
    }
    parameters = {"type": "object", "properties": properties, "required": ["agent", "task"]}
    return {"name": name, "description": _DELEGATION_TOOLS[name], "parameters": parameters}


def _parse_call(made: dict[str, Any]) -> Call | None:
    try:
        arguments = clean_json(json.loads(made["function"]["arguments"]), _MAX_ARGUMENT_DEPTH)
    except Exception:  # the model is told that its arguments are malformed, and may try again
        return None
    return Call(made["function"]["name"], arguments) if isinstance(arguments, dict) else None


def _signature(call: Call) -> str:
    return f"{call.name} {json.dumps(call.arguments, sort_keys=True)}"


def _result_for_model(outcome: Outcome, length: int = _MAX_RESULT_LENGTH) -> str:
    text = truncate_middle(outcome.result.text, length // 2, "\n[… shortened …]\n")
    if outcome.is_down:
        return f"Failed: {text} Do not call it again. Help as far as you can without it, from general knowledge."
    return {"failed": f"Failed: {text}", "waiting": "Not done yet: the user is being asked."}.get(outcome.status, text)


def _with_tool_rules(system: Message) -> Message:
    return append_text(system, render_to_string("prompts/agents/tools.txt").strip())


def _discard(_part: Text | Thinking) -> None:
    """Only the lead agent's output is streamed to the user."""


class AgentLoop:
    def __init__(
        self,
        setup: AgentSetup,
        runner: ToolRunner,
        writer: ReplyWriter,
        policy: Policy,
        endpoints: Sequence[Endpoint],
        prompt_for: Callable[[Agent], Awaitable[Prompt]],
    ) -> None:
        self._setup, self._runner, self._writer, self._policy = setup, runner, writer, policy
        self._endpoints, self._prompt_for = endpoints, prompt_for
        self._deadline = time.monotonic() + policy.workflow_seconds
        self._model_calls = self._tokens = self._tool_calls = 0
        self._reports: list[tuple[str, str]] = []
        self.delegations = 0
        self.limit = ""  # the limit that ended the loop early
        self.keeps_message = False  # the model wanted it remembered
        self.has_dropped_client_tools = False  # the model's server has just refused them

    async def lead(self, prompt: Prompt, options: Message) -> Finished | None:
        """Streams the lead agent's answer, which may end in calls for the client. None if a call waits for a yes."""
        messages = list(prompt.messages)
        if done := self._runner.outcomes:  # a plain command's, or those that the user has just confirmed
            calls = [make_tool_call(each.call.name, dict(each.call.arguments)) for each in done]
            messages += tool_messages("", calls, [*map(_result_for_model, done)], {})
        if self._setup.has_client_tools:
            is_new_turn = prompt.messages[-1]["role"] == "user"
            try:
                if not (is_new_turn and state_of(self._endpoints[0]).supports_tools is False):
                    return await self._lead_with_client_tools(prompt, messages, options)
            except Rejected as refusal:
                if not (is_new_turn and self._model_calls == 1 and _TAKES_NO_TOOLS.search(refusal.detail)):
                    raise
                self.has_dropped_client_tools = True
            options = {name: value for name, value in options.items() if name not in _TOOL_OPTIONS}
        if not (self._setup.lead.tools or self._setup.standing or self._setup.team or self._runner.outcomes):
            model = ModelCaller(self._endpoints, options, self._count_tokens)
            return (await model.pass_on(messages, self._writer.relay)).ending
        step = await self._run_agent(self._setup.lead, prompt, messages, options, DELEGATE, self._setup.team)
        return replace(step.ending, tool_calls=()) if step else None

    async def _lead_with_client_tools(
        self, prompt: Prompt, messages: list[Message], options: Message
    ) -> Finished | None:
        """Runs the calls of Recollect's own tools, until the model answers or calls one of the client's."""
        agent, made = self._setup.lead, set[str]()
        tools = [entry.as_function() for entry in self._setup.tools_of(agent)]
        names = {tool["function"]["name"] for tool in tools}
        while not self._runner.waiting:
            tools = [] if self._is_at_limit() else tools
            self._model_calls += 1
            model = ModelCaller(self._endpoints, options | {"tools": [*options["tools"], *tools]}, self._count_tokens)
            step = await model.pass_on(messages, self._writer.relay)
            own = [call for call in step.ending.tool_calls if tools and call["function"]["name"] in names]
            theirs = tuple(call for call in step.ending.tool_calls if call["function"]["name"] not in names)
            if own:
                self._writer.pause()
                room = self._room_for_results(messages, tools)
                results = await self._run_calls(own, agent, prompt, DELEGATE, (), made, room)
                if self._model_calls == 1 and not agent.tools:
                    messages[0] = _with_tool_rules(messages[0])
                messages += tool_messages(step.text, own, results, step.ending.extra)
                tools = [] if all(result == _REPEATED for result in results) else tools
            # A confirmation must be the end of the reply, or the user's next message could not answer it.
            if (theirs or not own) and not self._runner.waiting:
                return replace(step.ending, tool_calls=theirs)
        return None

    def _count_tokens(self, ending: Finished) -> None:
        """A client with tools decides the size of the prompt, so that does not count towards the turn's limit."""
        self._tokens += ending.completion_tokens + (0 if self._setup.has_client_tools else ending.prompt_tokens)

    def _is_at_limit(self) -> bool:
        policy = self._policy
        reached = {
            "steps": self._model_calls >= policy.most_steps - 1 or self._tool_calls >= policy.most_tool_calls,
            "tokens": self._tokens >= policy.workflow_tokens,
            "time": time.monotonic() >= self._deadline,
        }
        self.limit = self.limit or next((name for name in reached if reached[name]), "")
        return bool(self.limit)

    def _room_for_results(self, messages: Sequence[Message], tools: Sequence[Function]) -> int:
        """In characters. A server may silently drop the start of a prompt that outgrows its window."""
        used = estimate_tokens(" ".join([*strings_in(messages, ("content", "text")), json.dumps(tools)]))
        return (self._policy.window - self._policy.answer_tokens - used) * _CHARACTERS_A_TOKEN

    async def _run_agent(
        self,
        agent: Agent,
        prompt: Prompt,
        messages: list[Message],
        options: Message,
        delegation: str,
        team: Sequence[Agent],
    ) -> Step | None:
        is_lead = delegation == DELEGATE
        listen: Listener = self._writer.relay if is_lead else _discard
        tools = [entry.as_function()["function"] for entry in self._setup.tools_of(agent)]
        tools += [_delegation_tool(delegation, team)] * bool(team)
        is_optional = not (agent.tools or team or self._runner.outcomes)
        model = ModelCaller(self._endpoints, options, self._count_tokens)
        made: set[str] = set()
        # Asked for JSON, a small model goes on choosing tools for as long as it is asked.
        choices = self._setup.steps * (self._setup.needs_tools or bool(team)) if is_lead else 1
        is_due = is_lead and self._setup.needs_tools and not (self._runner.outcomes or self._setup.missing)
        while not self._runner.waiting:
            if not tools or self._is_at_limit():
                return await model.answer(messages, listen) if is_lead or not self.limit else None
            self._model_calls += 1
            if is_optional:
                step = await model.offer(messages, tools, listen)
            else:
                step = await model.step(messages, tools, listen, is_due=is_due, may_choose=choices > 0)
            if not step.ending.tool_calls:
                return step
            if is_lead:
                self._writer.pause()
            room = self._room_for_results(messages, tools)
            results = await self._run_calls(step.ending.tool_calls, agent, prompt, delegation, team, made, room)
            handed = [n for n, call in enumerate(step.ending.tool_calls) if call["function"]["name"] == HAND_OFF]
            if team and handed and not is_lead:
                return Step(results[handed[0]], step.ending)
            if is_optional:  # only now is it known that this model calls tools
                messages[0] = _with_tool_rules(messages[0])
            messages += tool_messages(step.text, step.ending.tool_calls, results, step.ending.extra)
            if all(result == _REPEATED for result in results):
                tools = []
            is_due = is_optional = False
            choices -= not all(result.startswith("Failed") for result in results)
            if is_lead:
                self._writer.emit(Event("workflow", {"step": "synthesizing" if self.delegations else "writing"}))
        return None

    async def _run_calls(
        self,
        calls: Sequence[dict[str, Any]],
        agent: Agent,
        prompt: Prompt,
        delegation: str,
        team: Sequence[Agent],
        made: set[str],
        room: int,
    ) -> list[str]:
        """Returns a result for each call. Delegations and tools run concurrently."""
        results = ["Failed: the time for this turn ran out."] * len(calls)
        for_tools: dict[int, Call] = {}
        for_agents: dict[int, tuple[Agent, str]] = {}
        members = {member.name: member for member in team}
        # Recalled text is in every prompt, so in an ordinary turn it must not be able to reach any other tool.
        only = [] if agent.tools or team else [entry.name for entry in self._setup.standing]
        length = min(max(room // len(calls), _MIN_RESULT_LENGTH), max(_MAX_RESULT_LENGTH, self._policy.window // 2))
        for index, call in enumerate(map(_parse_call, calls)):
            key = call and _signature(call)
            self._tool_calls += 1
            if call is None or key is None:
                results[index] = "Failed: the arguments must be one JSON object."
            elif key in made:
                results[index] = _REPEATED
            elif self._tool_calls > self._policy.most_tool_calls:
                results[index] = "Failed: this turn has made as many calls as it may."
            elif only and call.name not in only:
                results[index] = f"Failed: the only tools here are {', '.join(only)}."
            elif any(standing.is_copy(call, message) for message in self._setup.remembered):
                results[index] = _REMEMBERED
                self.keeps_message |= standing.is_copy(call, self._setup.caller.query)
            elif call.name != delegation:
                for_tools[index] = call
            elif (name := str(call.arguments.get("agent"))) in members and call.arguments.get("task"):
                for_agents[index] = members[name], str(call.arguments["task"])
            else:
                results[index] = f"Failed: give a task, and as the agent one of: {', '.join(members)}."
            made.add(key or "")

        async def use_tools() -> None:
            outcomes = await self._runner.run(list(for_tools.values()), agent.name, prompt.recalled)
            for index, outcome in zip(for_tools, outcomes, strict=True):
                results[index] = _result_for_model(outcome, length)
                if outcome.status == "done":
                    self._reports.append((outcome.call.name, results[index]))
            if any(outcome.result.changes for outcome in outcomes):  # after a write, a read may be repeated
                made.intersection_update(_signature(each.call) for each in self._runner.outcomes if each.result.changes)

        async def use_agent(index: int, member: Agent, task: str) -> None:
            others = [each for each in team if each is not member] if delegation == DELEGATE else []
            results[index] = await self._delegate(agent, member, task, others)

        jobs = [use_agent(index, *job) for index, job in for_agents.items()] + ([use_tools()] if for_tools else [])
        try:
            async with asyncio.timeout(max(self._deadline - time.monotonic(), 0)), asyncio.TaskGroup() as group:
                for job in jobs:
                    group.create_task(job)
        except TimeoutError:
            self.limit = "time"
        return results

    async def _delegate(self, by: Agent, agent: Agent, task: str, others: Sequence[Agent]) -> str:
        self.delegations += 1
        fields = {"id": self.delegations, "agent": agent.name, "from": by.name}
        self._runner.activity.append({"type": "workflow", "step": "handoff", "agent": agent.name})
        self._writer.emit(Event("workflow", {"step": "handoff", **fields, "task": task}))
        prompt = await self._prompt_for(agent)
        instructions = render_to_string(
            "prompts/agents/task.txt", {"task": task, "reports": self._reports[-6:]}
        ).strip()
        messages = [*prompt.messages[:-1], append_text(prompt.messages[-1], instructions)]
        try:
            step = await self._run_agent(agent, prompt, messages, {"max_tokens": _REPORT_TOKENS}, HAND_OFF, others)
            report = (
                truncate_middle(step.text, _MAX_RESULT_LENGTH // 2) if step else "Failed: it did not get to the end."
            )
        except ModelFailure as failure:
            step, report = None, f"Failed: {failure}."
        if step:
            self._reports.append((agent.name, report))
        self._writer.emit(Event("workflow", {"step": "reported", **fields, "status": "done" if step else "failed"}))
        return report
