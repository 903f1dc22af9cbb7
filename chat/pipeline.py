"""The one chat handler: open the turn, read the message, gather memory, answer, and close the turn."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.conf import settings

from accounts.access import Scope, scope_of
from chat import closing, orders, planning, prompt, versions
from chat.agents.selection import Briefing, brief, caller_of
from chat.answering import Answering
from chat.events import Event, refusal_for
from chat.executors import consulting, indexing, searching, storing
from chat.forget_orders import pending_preview
from chat.history import starts_branch
from chat.models import Status
from chat.opening import Opened, open_turn
from chat.outcomes import failure_event, present_reply
from chat.plans import Plan, Reply, for_the_model
from chat.reading import Reading, read
from chat.stream import Voice
from chat.types import Ask
from kos.billing import Purpose, billed_to
from kos.effects.redo import redo, undo_reversibly
from memories.ids import memory_id
from memories.retrieval.stopwatch import Stopwatch
from routing.policy import Policy, policy_for, served_policy
from routing.types import Context

logger = logging.getLogger(__name__)

_CHECKPOINT_SECONDS = 1
_HEARTBEAT = 5  # checkpoints without news
_POLL_SECONDS = 0.2
_CUT_OFF = "This reply was cut off at the length limit."
_BRIEFING_SECONDS = 60  # the first may have to load the tools' encoder, and embed every tool


def _begin(ask: Ask) -> tuple[Scope, bool]:
    return scope_of(ask.user), policy_for(ask.user).arm is not None


def _open(ask: Ask, scope: Scope) -> tuple[Opened, Policy]:
    opened = open_turn(ask, scope)
    policy = policy_for(ask.user, opened.turn.conversation_id if opened.turn else None)
    return opened, policy.for_chat_with_a_model() if opened.endpoints else policy


class Handler:
    """One turn. Its events end with exactly one `done` or `error`."""

    def __init__(self, ask: Ask, emit: Callable[[Event], None]) -> None:
        self._ask, self._emit = ask, emit
        self._reply = Reply(for_the_model("direct", ""))
        self._stopwatch = Stopwatch()
        self._stopping = asyncio.Event()
        self._changing = asyncio.Lock()  # held while an order is carried out, which a stop must not cut short
        self._answering: Answering | None = None
        self._overview: Sequence[str] = ()
        self._failure: Event | None = None
        self._is_routed = False

    def stop(self) -> None:
        self._stopping.set()

    async def run(self) -> None:
        try:
            is_private = not self._ask.writes
            purpose = Purpose.UNSTORED_CHAT if is_private else Purpose.CHAT
            with billed_to(self._ask.user, purpose, is_private=is_private) as self._reply.meter:
                last = await self._run()
        except Exception as error:
            last = refusal_for(error)
        self._emit(last)

    async def _run(self) -> Event:
        ask = self._ask
        with self._stopwatch.stage("store"):
            scope, is_in_an_arm = await storing(_begin, ask)
            head_start = None if is_in_an_arm else self._search_ahead(scope, served_policy())
            opened, policy = await storing(_open, ask, scope)
        self._opened = opened
        if head_start and policy.arm is not None:  # it searched as the control does, which would seem the faster arm
            head_start.cancel()
            head_start = None
        self._context = Context(opened.audience.scope, policy=policy, stopwatch=self._stopwatch)
        self._briefing = Briefing(caller_of(self._context, ask, opened))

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

    def _search_ahead(self, scope: Scope, policy: Policy) -> asyncio.Task[Context]:
        arguments = (self._ask, policy, self._stopwatch, scope)
        task = asyncio.create_task(searching.within(policy.retrieval_seconds, planning.head_start, *arguments))
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # it is met when planning
        return task

    async def _take_over(self, head_start: asyncio.Task[Context]) -> BaseException | None:
        """Keeps what it found, or gives the reason why it failed."""
        await asyncio.wait([head_start])
        if not head_start.exception():
            self._context.vectors.update(head_start.result().vectors)
            self._context.commands.update(head_start.result().commands)
            self._context.results.update({} if self._opened.replaced else head_start.result().results)
        return head_start.exception()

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

    async def _answer(self, head_start: asyncio.Task[Context] | None) -> None:
        ask, reply = self._ask, self._reply
        if ask.reads:
            try:
                reply.plan = await self._plan(head_start)
            except _WithoutMemory as problem:
                reply.notice = f"{problem}, so this answer draws only on the last few turns."
                reply.plan = replace(reply.plan, answer=replace(reply.plan.answer, degraded=True))
        await self._finish_undoing()
        self._announce(reply.plan.answer.route, reply.plan.answer.level, reply.plan.answer.explanation)
        voice = Voice(reply, self._emit, gives_notice=not ask.is_for_a_program)
        self._answering = Answering(self._context, ask, self._opened, self._briefing, reply, voice, self._overview)
        await self._answering.run()

    async def _finish_undoing(self) -> None:
        """If the replaced turn is still running, its tools may yet act, and then this turn's would act twice."""
        opened, briefing = self._opened, self._briefing
        if opened.is_overlapping and opened.replaced and opened.turn and (briefing.calls or briefing.needs_tools):
            while await storing(versions.is_still_running, opened.replaced, opened.turn):
                await asyncio.sleep(_POLL_SECONDS)
            undone = await storing(undo_reversibly, scope=opened.scope, question_ids=opened.replaced.question_ids)
            self._opened = replace(opened, undone=undone if undone.effects else opened.undone)

    async def _plan(self, head_start: asyncio.Task[Context] | None) -> Plan:
        context, ask, opened = self._context, self._ask, self._opened
        failure = await self._take_over(head_start) if head_start else None
        try:
            reading = await searching.within(context.policy.retrieval_seconds, read, context, ask, opened)
            decision = reading.decision
            if failure and decision.route != "tool":  # which can do without memory
                raise failure
            self._reply.plan = for_the_model(decision.route, decision.explanation)
            self._announce(decision.route, decision.level, decision.explanation)
            if decision.order is None and reading.consent is None:
                await self._brief(reading)
                if self._briefing.calls or self._briefing.confirmed:
                    return self._reply.plan
                if failure:
                    raise failure
                return await self._gather(reading)
        except TimeoutError:
            raise _WithoutMemory("Searching memory took too long") from None
        except Exception:
            logger.exception("Memory could not be searched.")
            raise _WithoutMemory("Memory could not be searched") from None
        async with self._changing:
            plan = await indexing(orders.carry_out, context, ask, opened, decision.order, reading.consent)
            return replace(plan, answer=replace(plan.answer, explanation=decision.explanation))

    async def _brief(self, reading: Reading) -> None:
        try:
            with self._stopwatch.stage("tools"):
                arguments = (self._context, self._ask, self._opened, reading)
                self._briefing = await searching.within(_BRIEFING_SECONDS, brief, *arguments)
        except Exception:
            logger.exception("Tools could not be chosen.")
            if reading.decision.route == "tool":
                self._reply.notice = "The tools could not be reached, so none was used."

    async def _gather(self, reading: Reading) -> Plan:
        context, opened, policy = self._context, self._opened, self._context.policy
        seconds = policy.retrieval_seconds
        if reading.is_about_this_chat:
            self._overview = await searching.within(seconds, prompt.whole_conversation, opened, policy)
        elif reading.query:
            self._emit(Event("workflow", {"step": "searching"}))
        consults = bool(opened.endpoints) and (policy.gate == "model" or policy.model_reranks)
        threads, more = (consulting, settings.RECOLLECT_MODEL_TIMEOUT) if consults else (searching, 0)
        return await threads.within(seconds + more, planning.plan, context, self._ask, opened, reading)

    def _ids(self) -> dict[str, Any]:
        turn = self._opened.turn
        question = turn and turn.question
        return {
            "conversation_id": turn.conversation.public_id if turn else None,
            "question_id": question.public_id if question else None,
            "position": turn.reply_position if turn else None,
            "is_version": bool(turn and starts_branch(turn)),
        }

    def _announce(self, route: str, level: int, explanation: str) -> None:
        if not self._is_routed:
            self._is_routed = True
            self._emit(Event("route", {"route": route, "level": level, "explanation": explanation, **self._ids()}))

    async def _undone(self) -> Sequence[str]:
        """What the user must be told of the replaced version's deeds. A regenerate that fails puts them back."""
        reply, opened = self._reply, self._opened
        if opened.replaced and not opened.replaced.is_edited and opened.undone.sentences:
            has_failed = self._failure or not reply.text.strip() or (reply.plan.answer.degraded and not reply.model)
            if reply.changes or (has_failed and await storing(redo, scope=opened.scope, undone=opened.undone)):
                return ()
        return opened.undone.sentences

    async def _close(self) -> Event:
        reply, turn = self._reply, self._opened.turn
        if self._answering:
            await asyncio.to_thread(self._answering.settle)
            if turn and not self._ask.scenario:
                caller, domain = self._briefing.caller, reply.plan.answer.domain
                self._answering.work.tell(await storing(closing.keep_track, caller, domain, reply))
        reply.plan = replace(reply.plan, answer=replace(reply.plan.answer, tokens_used=reply.meter.tokens))
        if self._failure:
            reply.notice = self._failure.fields["error"]["message"]
        cut_off = _CUT_OFF if reply.finish_reason == "length" else ""
        reply.notice = " ".join(filter(None, [reply.notice, *await self._undone(), cut_off]))
        latency_ms = round(self._stopwatch.elapsed_ms, 1)
        is_kept = turn is not None and await storing(closing.close_turn, self._context, turn, reply)
        if turn and is_kept:
            if self._opened.replaced:
                await storing(versions.link_versions, self._opened.replaced, turn)
            with suppress(Exception):  # the worker indexes what is left
                indexed = indexing(closing.index_turns, turn.conversation.turns.all())
                await asyncio.wait_for(asyncio.shield(indexed), self._context.policy.retrieval_seconds)
        message_id = memory_id(turn.reply_id) if turn and is_kept and turn.reply_id else None
        is_waiting = turn and is_kept and (turn.offer_id or turn.waiting)
        preview = await storing(pending_preview, turn, self._ask.user) if turn and is_waiting else None
        fields = (
            present_reply(reply, self._opened.scope)
            | self._ids()
            | {"message_id": message_id, "forget_preview": preview, "latency_ms": latency_ms}
        )
        if self._failure:
            return replace(self._failure, fields=fields | dict(self._failure.fields))
        return Event("done", fields)


class _WithoutMemory(Exception):
    pass
