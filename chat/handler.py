"""The one chat handler: open the turn, read the message, gather memory, answer, and close the turn."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from django.conf import settings

from chat import closing, orders, outcomes, planning, tiers
from chat.asking import Ask
from chat.events import Event, present_hits, refusal_for
from chat.models import Status
from chat.opening import open_turn
from chat.outcomes import failure_event, present_reply
from chat.plans import Plan, Reply, for_the_model
from chat.reading import read
from chat.threads import consulting, indexing, searching, storing
from inference import streaming
from inference.language import ModelFailure, Rejected
from inference.tokens import estimate_tokens
from memories.api.fields import LONGEST_CONTENT
from memories.ids import memory_id
from memories.retrieval.pipeline import Hit
from memories.retrieval.stopwatch import Stopwatch
from routing.answers import Context
from routing.levels.material import Material
from routing.policy import served_policy

logger = logging.getLogger(__name__)

_CHECKPOINT_SECONDS = 1
_HEARTBEAT = 5  # checkpoints without news


class Handler:
    """One turn. Its events end with exactly one `done` or `error`."""

    def __init__(self, ask: Ask, emit: Callable[[Event], None]) -> None:
        self._ask, self._emit = ask, emit
        self._reply = Reply(for_the_model("direct", ""))
        self._stopwatch = Stopwatch()
        self._stopping = asyncio.Event()
        self._changing = asyncio.Lock()  # held while an order is carried out, which a stop must not cut short
        self._prompt: tiers.Prompt | None = None
        self._overview: Sequence[str] = ()
        self._failure: Event | None = None
        self._is_routed = False

    def stop(self) -> None:
        self._stopping.set()

    async def run(self) -> None:
        try:
            last = await self._run()
        except Exception as error:
            last = refusal_for(error)
        self._emit(last)

    async def _run(self) -> Event:
        ask = self._ask
        policy = served_policy()
        early = searching.within(policy.retrieval_seconds, planning.head_start, ask, policy, self._stopwatch)
        head_start = asyncio.create_task(early)
        head_start.add_done_callback(lambda done: done.cancelled() or done.exception())  # it is met when planning
        with self._stopwatch.stage("store"):
            self._opened = opened = await storing(open_turn, ask)
        policy = policy.for_chat_with_a_model() if opened.endpoints else policy
        self._context = Context(opened.scope, policy=policy, stopwatch=self._stopwatch).within(ask.workspace)

        answering = asyncio.create_task(self._answer(head_start))
        await self._watch(answering)
        if answering.cancelled():
            self._reply.status = Status.STOPPED
        elif error := answering.exception():
            assert isinstance(error, Exception)
            self._reply.status, self._failure = Status.FAILED, failure_event(error, bool(opened.endpoints))
        else:
            self._reply.status = Status.DONE
        return await self._close()

    async def _watch(self, answering: asyncio.Task[None]) -> None:
        """Until the answer ends or is stopped, keeps the stored reply up to date."""
        stopping = asyncio.create_task(self._stopping.wait())
        saved, quiet = 0, 0
        while not (
            await asyncio.wait([answering, stopping], timeout=_CHECKPOINT_SECONDS, return_when="FIRST_COMPLETED")
        )[0]:
            quiet += 1
            if self._opened.turn and (len(self._reply.pieces) > saved or quiet >= _HEARTBEAT):
                saved, quiet = len(self._reply.pieces), 0
                try:
                    await storing(closing.checkpoint, self._opened.turn, self._reply)
                except Exception:
                    logger.exception("A partial reply could not be stored.")
        stopping.cancel()
        async with self._changing:
            answering.cancel()
        await asyncio.wait([answering])

    async def _answer(self, head_start: asyncio.Future[Context]) -> None:
        ask, reply = self._ask, self._reply
        if ask.reads:
            try:
                reply.plan = await self._plan(head_start)
            except _WithoutMemory as problem:
                reply.notice = f"{problem}, so this answer draws only on the last few turns."
                reply.plan = replace(reply.plan, answer=replace(reply.plan.answer, degraded=True))
        self._announce(reply.plan.answer.route, reply.plan.answer.level, reply.plan.answer.explanation)
        if reply.plan.material is None and ask.needs_model:
            answer = reply.plan.answer
            told = Material(answer.sources) if answer.operation == "search" else Material(findings=[answer.text])
            reply.plan = replace(reply.plan, answer=replace(answer, level=3), material=told)
        if reply.plan.material is None:
            self._show(reply.plan.answer.sources, ())
            return self._say(reply.plan.answer.text)
        try:
            return await self._generate()
        except ModelFailure as failure:
            is_clients_fault = isinstance(failure, Rejected) and bool(ask.options or ask.model)
            if reply.model or ask.needs_model or is_clients_fault:
                raise
            self._prompt = None
            answer = await storing(outcomes.unwritten, self._context, ask, reply.plan, failure, self._overview)
            reply.plan, reply.given = replace(reply.plan, answer=answer), ()
            return self._say(self._preface() + answer.text)

    async def _plan(self, head_start: asyncio.Future[Context]) -> Plan:
        context, ask, opened, policy = self._context, self._ask, self._opened, self._context.policy
        consults = bool(opened.endpoints) and (policy.gate == "model" or policy.model_reranks)
        seconds = policy.retrieval_seconds
        try:
            early = await head_start
            context.vectors.update(early.vectors)
            context.results.update({} if opened.has_replaced else early.results)
            reading = await searching.within(seconds, read, context, ask, opened)
            decision = reading.decision
            self._reply.plan = for_the_model(decision.route, decision.explanation)
            self._announce(decision.route, decision.level, decision.explanation)
            if decision.order is None and reading.consent is None:
                if reading.is_about_this_chat:
                    self._overview = await searching.within(seconds, tiers.whole_conversation, opened, policy)
                elif reading.query:
                    self._emit(Event("workflow", {"step": "searching"}))
                threads, more = (consulting, settings.RECOLLECT_MODEL_TIMEOUT) if consults else (searching, 0)
                return await threads.within(seconds + more, planning.plan, context, ask, opened, reading)
        except TimeoutError:
            raise _WithoutMemory("Searching memory took too long") from None
        except Exception:
            logger.exception("Memory could not be searched.")
            raise _WithoutMemory("Memory could not be searched") from None
        async with self._changing:
            plan = await indexing(orders.carry_out, context, ask, opened, decision.order, reading.consent)
            return replace(plan, answer=replace(plan.answer, explanation=decision.explanation))

    async def _generate(self) -> None:
        ask, reply = self._ask, self._reply
        self._prompt = prompt = await asyncio.to_thread(
            tiers.build, self._context, ask, self._opened, reply.plan, self._overview
        )
        reply.given = [*prompt.recalled, *prompt.anchors, *reply.plan.answer.sources]
        self._show(prompt.recalled, prompt.anchors)
        self._emit(Event("workflow", {"step": "writing"}))
        length = 0
        with self._stopwatch.stage("model"):
            async with aclosing(streaming.stream(self._opened.endpoints, prompt.messages, dict(ask.options))) as parts:
                async for part in parts:
                    if isinstance(part, streaming.Thinking):
                        self._emit(Event("workflow", {"step": "thinking", "text": part.text}))
                        continue
                    if not reply.model:
                        reply.model = self._opened.endpoints[0].name
                        self._say(self._preface())
                    if isinstance(part, streaming.Finished):
                        self._finish(part)
                    elif (length := length + len(part.text)) > LONGEST_CONTENT:
                        reply.finish_reason = "length"
                        return
                    else:
                        self._say(part.text, part.logprobs)

    def _finish(self, ending: streaming.Finished) -> None:
        reply = self._reply
        reply.model, reply.finish_reason, reply.refusal = ending.model, ending.reason, ending.refusal
        reply.prompt_tokens, reply.completion_tokens = ending.prompt_tokens, ending.completion_tokens
        if ending.tool_calls:
            self._emit(Event("tool", {"calls": list(ending.tool_calls)}))

    def _preface(self) -> str:
        """Most clients show nothing but the text."""
        return f"({self._reply.notice})\n\n" if self._reply.notice and not self._ask.is_for_a_program else ""

    def _say(self, text: str, logprobs: dict[str, Any] | None = None) -> None:
        if text:
            self._reply.pieces.append(text)
            self._emit(Event("token", {"text": text, **({"logprobs": logprobs} if logprobs else {})}))

    def _ids(self) -> dict[str, str | None]:
        turn = self._opened.turn
        question = turn and turn.question
        return {
            "conversation_id": turn.conversation.public_id if turn else None,
            "question_id": question.public_id if question else None,
        }

    def _announce(self, route: str, level: int, explanation: str) -> None:
        if not self._is_routed:
            self._is_routed = True
            self._emit(Event("route", {"route": route, "level": level, "explanation": explanation, **self._ids()}))

    def _show(self, memories: Sequence[Hit], anchors: Sequence[Hit]) -> None:
        scope = self._opened.scope
        shown = {"memories": present_hits(memories, scope), "anchors": present_hits(anchors, scope)}
        self._emit(Event("context", {**shown, "notice": self._reply.notice or None}))

    async def _close(self) -> Event:
        reply, turn = self._reply, self._opened.turn
        answer = reply.plan.answer
        if self._prompt and reply.model:
            answer = await asyncio.to_thread(outcomes.written, self._ask, reply.plan, self._prompt, reply.text)
            if not reply.prompt_tokens:  # it was cut short before the server's count
                reply.prompt_tokens = estimate_tokens(str(self._prompt.messages))
                reply.completion_tokens = estimate_tokens(reply.text)
        reply.plan = replace(reply.plan, answer=replace(answer, tokens_used=reply.tokens))
        if self._failure:
            reply.notice = self._failure.fields["error"]["message"]
        latency_ms = round(self._stopwatch.elapsed_ms, 1)
        is_kept = turn is not None and await storing(closing.close_turn, self._context, turn, reply)
        if turn and is_kept:
            with suppress(Exception):  # the worker indexes what is left
                indexed = indexing(closing.index_turns, turn.conversation.turns.all())
                await asyncio.wait_for(asyncio.shield(indexed), self._context.policy.retrieval_seconds)
        message_id = memory_id(turn.reply_id) if turn and is_kept and turn.reply_id else None
        fields = (
            present_reply(reply, self._opened.scope)
            | self._ids()
            | {"message_id": message_id, "latency_ms": latency_ms}
        )
        if self._failure:
            return replace(self._failure, fields=fields | dict(self._failure.fields))
        return Event("done", fields)


class _WithoutMemory(Exception):
    pass
