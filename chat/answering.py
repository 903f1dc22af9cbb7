"""Writes a planned turn's reply: by its tools alone, or by the model with whatever tools and agents it needs."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from chat import outcomes
from chat import prompt as chat_prompt
from chat.agents import notices
from chat.agents.definitions import Agent
from chat.agents.loop import Loop
from chat.agents.selection import Briefing
from chat.agents.tool_runner import Work
from chat.events import Event, present_hits, present_kos
from chat.executors import storing
from chat.opening import Opened
from chat.plans import Reply
from chat.stream import TooLong, Voice
from chat.types import Ask
from inference.llm.errors import ModelFailure, Rejected
from inference.llm.redaction import disclosing
from memories.ids import memory_pk
from memories.retrieval.pipeline import Hit
from routing.levels.material import Material
from routing.types import Context


class Answering:
    def __init__(
        self,
        context: Context,
        ask: Ask,
        opened: Opened,
        briefing: Briefing,
        reply: Reply,
        voice: Voice,
        overview: Sequence[str] = (),
    ) -> None:
        self._context, self._ask, self._opened, self._briefing = context, ask, opened, briefing
        self._reply, self._voice, self._overview = reply, voice, overview
        self.work = Work(briefing.caller, voice.emit)
        self._prompt: chat_prompt.Prompt | None = None
        self._loop: Loop | None = None
        self._is_shown = False

    async def run(self) -> None:
        ask, reply, briefing = self._ask, self._reply, self._briefing
        answer = reply.plan.answer
        skips_levels = not self._context.policy.auto_level and self._opened.endpoints
        if reply.plan.material is None and (ask.needs_model or (skips_levels and answer.route in ("lookup", "recall"))):
            told = Material(answer.sources) if answer.operation == "search" else Material(findings=[answer.text])
            reply.plan = replace(reply.plan, answer=replace(answer, level=3), material=told)
        if reply.plan.material is None:
            self._show(answer.sources, ())
            return self._voice.say(answer.text)
        if (briefing.calls or briefing.confirmed) and await self._is_met_by_tools():
            self._say_all(notices.results(self.work.outcomes))
            return self._close(by_model=False)
        try:
            await self._generate()
        except TooLong:
            reply.finish_reason = "length"
        except ModelFailure as failure:
            is_clients_fault = isinstance(failure, Rejected) and bool(ask.options or ask.model)
            # Once a tool has run, an error would make clients send the request again.
            if not self.work.outcomes and (reply.model or ask.needs_model or is_clients_fault):
                raise
            await self._do_without(failure)
        return self._close(by_model=bool(reply.model))

    async def _is_met_by_tools(self) -> bool:
        briefing, work = self._briefing, self.work
        self._show((), ())
        await (work.confirm(briefing.confirmed) if briefing.confirmed else work.run(briefing.calls))
        if not self._opened.endpoints or self._forgotten():  # the history in hand still holds what was forgotten
            return True
        is_unfinished = briefing.confirmed and briefing.steps > 1 and not work.failures
        return not (is_unfinished or any(outcome.is_down for outcome in work.outcomes))

    async def _prompt_for(self, agent: Agent) -> chat_prompt.Prompt:
        role = chat_prompt.Role(agent.prompt, bool(agent.tools or self._briefing.team), self._briefing.missing)
        arguments = (self._context, self._ask, self._opened, self._reply.plan, self._overview, role)
        return await asyncio.to_thread(chat_prompt.build, *arguments)

    async def _generate(self) -> None:
        reply, voice, endpoints = self._reply, self._voice, self._opened.endpoints
        self._prompt = prompt = await self._prompt_for(self._briefing.lead)
        reply.given = [*prompt.recalled, *prompt.anchors, *reply.plan.answer.sources]
        self._show(prompt.recalled, prompt.anchors)
        voice.emit(Event("workflow", {"step": "planning" if self._briefing.needs_tools else "writing"}))
        voice.model = endpoints[0].name if endpoints else ""
        self._loop = Loop(self._briefing, self.work, voice, self._context.policy, endpoints, self._prompt_for)
        with self._context.stopwatch.stage("model"), disclosing(prompt.disclosure):
            ending = await self._loop.lead(prompt, dict(self._ask.options))
        if ending is None:
            return
        is_mute = not reply.text.strip()
        voice.finish(ending)
        if self.work.outcomes or self._loop.delegations:
            reply.finish_reason = "stop" if ending.tool_calls else ending.reason
            self._say_all(notices.results(self.work.outcomes) if is_mute else [])
        elif ending.tool_calls:
            voice.emit(Event("tool", {"calls": list(ending.tool_calls)}))

    async def _do_without(self, failure: ModelFailure) -> None:
        reply, briefing, work = self._reply, self._briefing, self.work
        if not reply.model:
            self._prompt, reply.given = None, ()
        if not (briefing.needs_tools or work.outcomes):
            answer = await storing(outcomes.unwritten, self._context, self._ask, reply.plan, failure, self._overview)
            reply.plan = replace(reply.plan, answer=answer)
            return self._voice.say(self._voice.preface() + answer.text)
        if not work.outcomes and (calls := notices.by_words_alone(briefing)):
            await work.run(calls)
        reply.plan = replace(reply.plan, answer=replace(reply.plan.answer, degraded=True))
        return self._say_all(notices.unwritten(briefing, work, str(failure)))

    def _close(self, *, by_model: bool) -> None:
        limit = self._loop.limit if self._loop else ""
        self._say_all(notices.closing(self._briefing, self.work, self._reply.text, by_model=by_model, limit=limit))

    def _say_all(self, paragraphs: Sequence[str]) -> None:
        for paragraph in paragraphs:
            self._voice.pause()
            self._voice.say(paragraph)

    def _show(self, memories: Sequence[Hit], anchors: Sequence[Hit]) -> None:
        scope, briefing = self._opened.scope, self._briefing
        shown = {"memories": present_hits(memories, scope), "anchors": present_hits(anchors, scope)}
        more = {"kos": present_kos(self._opened.kos), "notice": self._reply.notice or None}
        self._voice.emit(Event("context", shown | more))
        if briefing.domains and not self._is_shown:
            self._voice.emit(Event("domain", {"domains": list(briefing.domains), "agent": briefing.lead.name}))
        self._is_shown = True

    def _forgotten(self) -> list[int]:
        done = (each.result for each in self.work.outcomes if each.call.name == "memory_forget")
        return [pk for result in done for each in result.data.get("ids", ()) if (pk := memory_pk(each))]

    def settle(self) -> None:
        """Puts what the turn came to into its reply, however it ended."""
        reply, work, briefing = self._reply, self.work, self._briefing
        plan, answer = reply.plan, reply.plan.answer
        forgotten = self._forgotten()
        found = [] if forgotten else work.sources
        if self._prompt and reply.model:
            known = {hit.memory.pk for hit in found}
            recalled = [*found, *(hit for hit in self._prompt.recalled if hit.memory.pk not in known)]
            drawn_on = replace(plan, is_asked=True) if found else plan
            answer = outcomes.written(self._ask, drawn_on, replace(self._prompt, recalled=recalled), reply.text)
        elif work.outcomes:
            answer = replace(answer, value=reply.text, text=reply.text, sources=found, considered=found)
        if work.waiting:  # the question quotes them, so it must go with them
            asked_about = [hit for outcome in work.waiting for hit in outcome.result.sources]
            answer = replace(
                answer, sources=list({hit.memory.pk: hit for hit in (*answer.sources, *asked_about)}.values())
            )
        if answer.route == "tool":
            answer = replace(answer, level=3 if reply.meter.tokens or not work.outcomes else 2 if found else 1)
        troubled = briefing.missing or any(each.is_down or each.result.degraded for each in work.outcomes)
        reply.given = [*reply.given, *found]
        reply.activity, reply.changes, reply.images = work.activity, work.changes, work.images
        reply.waiting = [outcome.id for outcome in work.waiting if outcome.id]
        answer = replace(
            answer,
            degraded=answer.degraded or bool(troubled),
            domain=briefing.domains[0] if briefing.domains else "",
            steps=len(work.outcomes) + (self._loop.delegations if self._loop else 0),
        )
        reply.plan = replace(plan, answer=answer, forgotten=plan.forgotten or forgotten)
