"""One chat turn, for every API: open it, route the message, plan the answer, write the reply, and close it."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from django.conf import settings
from rest_framework.exceptions import ValidationError

from chat import closing, commands, list_replies, prompt, turns, versions
from chat.agents.selection import AgentSetup, caller_of, select_agents
from chat.events import Event, choices_after, error_event_for, failure_event, present_hits
from chat.history import starts_branch
from chat.models import Status
from chat.prompt import PromptInputs
from chat.replies import Responder
from chat.stream import Reply
from chat.types import ChatRequest, TurnContext
from core import executors
from core.overload import Late, Locked, overload_of
from inference.encoder import QueryVector, current_encoder
from kos.billing import Purpose, billed_to
from kos.effects.redo import Undone, redo, undo_reversibly
from memories.ids import memory_id
from memories.retrieval.stopwatch import Stopwatch
from routing import indexing_notice, planner, router
from routing.context.types import Material
from routing.decision import RouteDecision
from routing.grammar import MAX_MESSAGE_LENGTH
from routing.planner import Plan
from routing.policy import policy_for
from routing.types import Answer, Context

logger = logging.getLogger(__name__)

_CHECKPOINT_SECONDS = 1
_HEARTBEAT_CHECKPOINTS = 5  # a reply that has not grown is still saved this often, to show that its turn is alive
_POLL_SECONDS = 0.2
_EARLY_EMBEDDING_SECONDS = 0.05
_QUEUED_MS = 250  # a turn that is stopped sooner has not queued, and keeps its message like any other
_CLOSING_TRIES = 5
_TOOL_CHOICE_SECONDS = 60  # the first turn may have to load the tools' encoder, and embed every tool
_CUT_OFF = "This reply was cut off at the length limit."
_FROM_MEMORY = ("lookup", "recall", "synthesize", "forget")
_Result = TypeVar("_Result")
_UNROUTED = RouteDecision("direct", 1.0, "")


async def run_turn(request: ChatRequest, emit: Callable[[Event], None], stop: asyncio.Event | None = None) -> None:
    """Emits the turn's events, which end with exactly one `done` or `error`."""
    is_private, stopwatch, stop = not request.writes, Stopwatch(), stop or asyncio.Event()
    purpose = Purpose.UNSTORED_CHAT if is_private else Purpose.CHAT
    executors.user.set(request.user.pk)
    try:
        with billed_to(request.user, purpose, is_private=is_private) as meter:
            with stopwatch.stage("store"):
                opening = executors.run(_open, request, stopwatch, stop)
                (chat, context), vectors = await asyncio.gather(opening, _embed_early(request))
                context.vectors.update(vectors)
            reply = Reply(_without_memory(_UNROUTED).as_answer(), meter=meter)
            last = await _Pipeline(context, chat, reply, emit).run(stop)
    except Exception as error:
        last = error_event_for(error)
    emit(last)


def _open(request: ChatRequest, stopwatch: Stopwatch, stop: asyncio.Event) -> tuple[TurnContext, Context]:
    if stop.is_set() and stopwatch.elapsed_ms > _QUEUED_MS:
        raise ValidationError("It was stopped before its turn came, so nothing was stored.", "cancelled")
    chat = turns.open_turn(request)
    policy = policy_for(request.user, chat.turn.conversation_id if chat.turn else None)
    return chat, chat.routing_context(policy, stopwatch=stopwatch)


async def _embed_early(request: ChatRequest) -> dict[str, QueryVector]:
    """Embeds a short message while it is committed. If that fails or is slow, the router does it and reports why."""
    message = request.message
    if request.reads and 0 < len(message) <= MAX_MESSAGE_LENGTH:
        with suppress(Exception):
            async with asyncio.timeout(_EARLY_EMBEDDING_SECONDS):
                return {message: await executors.run(lambda: current_encoder().encode_query(message))}
    return {}


def _decide(context: Context, chat: TurnContext) -> RouteDecision:
    decision = router.decide(context, chat.route_request)
    if noted := list_replies.acknowledgement(context, chat, decision):
        return RouteDecision("tool", 1.0, "It is an order to one of your lists.", reply=noted)
    return decision


async def _persist(function: Callable[..., _Result], *args: object) -> _Result:
    """For the steps that save a finished reply, which is worth a longer wait than a new request."""
    for _ in range(_CLOSING_TRIES - 1):
        try:
            return await executors.run(function, *args)
        except Exception as error:
            if not isinstance(overload_of(error), Late | Locked):
                raise
    return await executors.run(function, *args)


def _without_memory(decision: RouteDecision) -> Plan:
    return Plan(decision.route, decision.explanation, material=Material())


class _Pipeline:
    def __init__(self, context: Context, chat: TurnContext, reply: Reply, emit: Callable[[Event], None]) -> None:
        self._context, self._chat, self._reply, self._emit = context, chat, reply, emit
        self._undone = chat.undone
        self._responder: Responder | None = None
        self._command_lock = asyncio.Lock()  # a stop waits for it, so that no command is cut short

    async def run(self, stop: asyncio.Event) -> Event:
        answering, stopping = asyncio.create_task(self._answer()), asyncio.create_task(stop.wait())
        saving = asyncio.create_task(self._checkpoint_until_done(answering))
        await asyncio.wait([answering, stopping], return_when="FIRST_COMPLETED")
        stopping.cancel()
        async with self._command_lock:
            answering.cancel()
        await saving
        error = None if answering.cancelled() else answering.exception()
        self._reply.status = Status.STOPPED if answering.cancelled() else Status.FAILED if error else Status.DONE
        if error is None:
            return Event("done", await self._close(""))
        assert isinstance(error, Exception)
        failure = failure_event(error, bool(self._chat.endpoints))
        return replace(failure, fields=await self._close(failure.fields["error"]["message"]) | dict(failure.fields))

    async def _answer(self) -> None:
        decision = await self._route()
        setup = await self._choose_tools(decision)
        inputs = await (self._run_command(decision, setup) if decision.is_command else self._plan(decision))
        self._reply.answer = inputs.plan.as_answer()
        self._note_indexing(inputs.plan)
        if setup.calls or setup.needs_tools:
            self._undone = await self._undo_overlapping_turn()
        self._responder = Responder(self._context, self._chat, setup, inputs, self._reply, self._emit)
        await self._responder.run()

    async def _route(self) -> RouteDecision:
        context, decision = self._context, _UNROUTED
        if self._chat.request.reads:
            try:
                async with executors.timeout(context.policy.retrieval_seconds):
                    decision = await executors.run(_decide, context, self._chat)
            except Exception as error:
                self._note_search_failure(error)
        self._reply.answer = _without_memory(decision).as_answer()
        fields = {"route": decision.route, "level": decision.level, "explanation": decision.explanation}
        self._emit(Event("route", fields | self._ids()))
        return decision

    async def _choose_tools(self, decision: RouteDecision) -> AgentSetup:
        context, chat = self._context, self._chat
        if not (decision is _UNROUTED or decision.is_command or decision.reply):
            try:
                with context.stopwatch.stage("tools"):
                    async with executors.timeout(_TOOL_CHOICE_SECONDS):
                        return await executors.run(select_agents, context, chat, decision)
            except Exception:
                logger.exception("Tools could not be chosen.")
                if decision.route == "tool":
                    self._reply.notice = "The tools could not be reached, so none was used."
        return AgentSetup(caller_of(context, chat))

    async def _run_command(self, decision: RouteDecision, setup: AgentSetup) -> PromptInputs:
        chat = self._chat
        async with self._command_lock:
            result = await commands.run(setup.caller, chat.request.message, chat, decision.order)
        self._reply.waiting, self._reply.forgotten = result.waiting, result.forgotten
        return PromptInputs(
            planner.plan_command(self._context, chat.route_request, decision, result.text, result.sources)
        )

    async def _plan(self, decision: RouteDecision) -> PromptInputs:
        context, chat, policy = self._context, self._chat, self._context.policy
        if text := decision.reply:
            self._reply.keeps_question = list_replies.is_worth_finding(chat.request.message)
            return PromptInputs(Plan(decision.route, decision.explanation, Answer("chat", 1, text, text, "")))

        def plan() -> PromptInputs:
            return prompt.load_inputs(chat, policy, decision, planner.plan(context, chat.route_request, decision))

        if decision is not _UNROUTED:
            if decision.query and not (decision.is_about_this_chat or decision.calls):
                self._emit(Event("workflow", {"step": "searching"}))
            asks_model = chat.endpoints and (policy.gate == "model" or policy.model_reranks)
            seconds = policy.retrieval_seconds + (settings.RECOLLECT_MODEL_TIMEOUT if asks_model else 0)
            try:
                async with executors.timeout(seconds):
                    return await executors.run(plan)
            except Exception as error:
                self._note_search_failure(error)
        return PromptInputs(_without_memory(decision))

    def _note_indexing(self, plan: Plan) -> None:
        if not (self._context.scope.is_indexing and (plan.asks_for_memory or plan.route in _FROM_MEMORY)):
            return
        reply = self._reply
        if plan.material is None:
            reply.answer = replace(reply.answer, text=indexing_notice.qualified(reply.answer.text))
        else:
            reply.add_notice(indexing_notice.NOTICE)

    def _note_search_failure(self, error: Exception) -> None:
        is_late = isinstance(error, TimeoutError) or overload_of(error)
        if not is_late:
            logger.error("Memory could not be searched.", exc_info=error)
        problem = "Searching memory took too long" if is_late else "Memory could not be searched"
        self._reply.notice, self._reply.degraded = f"{problem}, so this answer draws only on the last few turns.", True

    async def _undo_overlapping_turn(self) -> Undone:
        """If the replaced turn is still running, its tools may yet act, and this turn would then repeat their work."""
        chat = self._chat
        if not (chat.is_overlapping and chat.replaced and chat.turn):
            return chat.undone
        while await executors.run(versions.is_still_running, chat.replaced, chat.turn):
            await asyncio.sleep(_POLL_SECONDS)
        undone = await executors.run(undo_reversibly, scope=chat.scope, question_ids=chat.replaced.question_ids)
        return undone if undone.effects else chat.undone

    async def _checkpoint_until_done(self, answering: asyncio.Task[None]) -> None:
        """Keeps the stored reply up to date. It may wait for a lock, so a stop must not wait for it."""
        turn, reply, saved, skipped = self._chat.turn, self._reply, 0, 0
        while not (await asyncio.wait([answering], timeout=_CHECKPOINT_SECONDS))[0]:
            skipped += 1
            if turn and (len(reply.pieces) > saved or skipped >= _HEARTBEAT_CHECKPOINTS):
                saved, skipped = len(reply.pieces), 0
                try:
                    await executors.run(closing.checkpoint, turn, reply)
                except Exception as error:
                    if not overload_of(error):
                        logger.exception("A partial reply could not be stored.")

    async def _close(self, error_message: str) -> dict[str, Any]:
        """Stores the reply, and returns the fields of the turn's last event."""
        context, chat, reply, turn = self._context, self._chat, self._reply, self._chat.turn
        if responder := self._responder:
            await _persist(responder.finish)
            if turn and reply.changes and not chat.request.scenario:
                responder.work.tell(await _persist(closing.update_session, responder.work.caller, reply))
        reply.answer = replace(reply.answer, tokens_used=reply.meter.tokens, degraded=reply.degraded)
        cut_off = _CUT_OFF if reply.finish_reason == "length" else ""
        reply.notice = " ".join(filter(None, [error_message or reply.notice, *await self._undo_notices(), cut_off]))
        latency_ms, message_id, preview = round(context.stopwatch.elapsed_ms, 1), None, None
        is_kept = turn is not None and await _persist(closing.close_turn, context, turn, reply)
        if turn and is_kept:
            if chat.replaced:
                await _persist(versions.link_versions, chat.replaced, turn)
            if turn.to_index or not chat.is_searchable:
                with suppress(Exception):  # the worker indexes what is left
                    async with executors.timeout(context.policy.retrieval_seconds):
                        await executors.run(closing.index_turns, turn.conversation.turns.all())
            message_id = memory_id(turn.reply_id) if turn.reply_id else None
            if turn.waiting:
                preview = await executors.run(commands.pending_preview, turn, chat.request.user)
        stored = {"message_id": message_id, "forget_preview": preview, "latency_ms": latency_ms}
        return self._present_reply() | self._ids() | stored

    async def _undo_notices(self) -> Sequence[str]:
        """What was undone of the replaced version's changes. A regenerate that fails restores them instead."""
        chat, reply, undone = self._chat, self._reply, self._undone
        if chat.replaced and not chat.replaced.is_edited and undone.sentences:
            has_failed = reply.status == Status.FAILED or not reply.text.strip() or (reply.degraded and not reply.model)
            if reply.changes or (has_failed and await executors.run(redo, scope=chat.scope, undone=undone)):
                return ()
        return undone.sentences

    def _ids(self) -> dict[str, Any]:
        turn = self._chat.turn
        question = turn and turn.question
        return {
            "conversation_id": turn.conversation.public_id if turn else None,
            "question_id": question.public_id if question else None,
            "position": turn.reply_position if turn else None,
            "is_version": bool(turn and starts_branch(turn)),
        }

    def _present_reply(self) -> dict[str, Any]:
        reply, answer = self._reply, self._reply.answer
        return {
            "response": reply.text,
            "status": str(reply.status),
            "route": answer.route,
            "level_used": answer.level,
            "sources": [hit.memory.public_id for hit in answer.sources],
            "memories": present_hits(answer.sources, self._chat.scope),
            "tokens_used": answer.tokens_used,
            "prompt_tokens": answer.tokens_used - reply.meter.completion_tokens,
            "tokens_estimated": reply.meter.is_estimate,
            "degraded": answer.degraded,
            "notice": reply.notice or None,
            "explanation": answer.explanation,
            "model": reply.model or None,
            "finish_reason": reply.finish_reason,
            "refusal": reply.refusal,
            "choices": choices_after(answer.route, is_waiting=bool(reply.waiting)),
            "domain": answer.domain or None,
            "activity": list(reply.activity),
            "changes": [vars(change) for change in reply.changes],
            "images": list(reply.images),
            "forgotten": [memory_id(pk) for pk in reply.forgotten[:1000]],
        }
