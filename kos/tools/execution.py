"""Runs a batch of calls. Nothing that a tool does can break the batch: a failure is returned as an outcome."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from django.db import DatabaseError, IntegrityError

from accounts.confinement import is_bound
from core import executors
from core.overload import Overload, overload_of
from kos.billing import Purpose, billed_to
from kos.tools import cache, calls, catalog, invocation, privacy, ranking, registry, usage, validation
from kos.tools.calls import FinishedCall, decline
from kos.tools.registry import RegisteredTool
from kos.tools.types import Arguments, BadArguments, Call, Caller, Confirmation, Outcome, Result, ServiceDown, ToolError
from kos.tools.validation import truncate

__all__ = ["confirm", "decline", "run_calls"]

MAX_CALLS = 32
NOT_WAITING = "That request has expired or was already answered, so nothing was done. Please ask again."
_NO_DATABASE = "The database is not answering, so no tool can run. Try again."
_CANNOT_WAIT = "That needs a yes, which a private chat cannot wait for. Ask again in an ordinary chat."
OnEnd = Callable[[int, Outcome], None]


@dataclass
class _Step:
    call: Call
    confirmed: int | None = None  # the id of its ToolCall, if the user said yes to it
    tool: RegisteredTool | None = None
    arguments: Arguments | None = None
    problem: str = ""
    is_invalid: bool = False
    reads: bool = True
    key: cache.Key | None = None

    @property
    def store(self) -> str:
        """Calls on different stores cannot affect each other. Two MCP servers may serve the same files."""
        if self.tool is None or self.problem:
            return ""
        return self.tool.entry.service.partition(":")[0] if self.tool.is_external else "own"


def _problem(doing: str, error: Exception) -> Result:
    if overload := overload_of(error):
        return Result(str(overload))
    invocation.log_crash(doing, error)
    return Result(_NO_DATABASE)


def _check(caller: Caller, step: _Step, rows: catalog.Catalog) -> None:
    tool = step.tool = registry.for_execution(caller, step.call.name, rows)
    is_trusted = step.confirmed or caller.by_order
    step.arguments = step.call.arguments if is_trusted else validation.clean_arguments(tool.entry, step.call.arguments)
    privacy.check(tool, caller, step.arguments)
    step.reads = tool.only_reads(step.arguments)


def _prepare(caller: Caller, steps: Sequence[_Step], use_cache: bool) -> Caller:
    caller, rows = replace(caller, audience=caller.audience.read_again()), catalog.current.get(fresh=True)
    written, cacheable = set(), []
    for index, step in enumerate(steps):
        try:
            if index >= MAX_CALLS:
                raise ToolError(f"At most {MAX_CALLS} calls run at once, so this one did not.")
            if not step.problem:
                _check(caller, step, rows)
        except ToolError as error:
            step.problem, step.is_invalid = str(error), isinstance(error, BadArguments)
        if not step.reads:
            written.add(step.store)
        elif use_cache and step.tool and not step.problem and step.store not in written and step.tool.spec.is_cached:
            cacheable.append((step, step.tool))
    if cacheable:
        keys = cache.Keys(caller, [tool for _, tool in cacheable])
        for step, tool in cacheable:
            step.key = keys.of(tool, step.arguments or {})
    return caller


def _learn(caller: Caller, finished: Sequence[FinishedCall]) -> None:
    """Teaches ranking which tools served this message. It needs a stored message, with which to be forgotten."""
    if caller.by_order or not (caller.may_write and caller.question and caller.query.strip()):
        return
    served = {each.tool.row.name: each.tool.entry for each in finished if each.tool and each.outcome.status == "done"}
    if served and not is_bound(caller.scope.user):
        parts = ranking.served_by(caller.query, list(served.values()))
        with suppress(IntegrityError):  # the message was forgotten meanwhile
            usage.learn(user=caller.scope.user, served=parts, question=caller.question)


class _Batch:
    def __init__(self, caller: Caller, steps: Sequence[_Step], on_end: OnEnd | None, is_baseline: bool = False) -> None:
        self._caller, self._steps, self._on_end, self._is_baseline = caller, steps, on_end, is_baseline
        self._finished: dict[int, FinishedCall] = {}

    async def run(self) -> list[Outcome]:
        try:
            self._caller = await executors.run(_prepare, self._caller, self._steps, not self._is_baseline)
        except Exception as error:
            problem = _problem("Preparing tool calls", error)
            failed = [Outcome(step.call, "failed", problem, is_down=True) for step in self._steps]
            for index, outcome in enumerate(failed):
                self._notify(index, outcome)
            return failed
        try:
            with billed_to(self._caller.scope.user, Purpose.TOOL, is_private=not self._caller.may_write):
                await asyncio.gather(*self._start())
        finally:  # what was done is recorded, even if the turn was stopped
            recording = asyncio.shield(executors.run(self._record, dict(self._finished)))
        return await recording

    def _start(self) -> list[asyncio.Task[None]]:
        """A write waits for earlier writes, and for earlier reads of its store. A read waits for its store's writes."""
        tasks: list[asyncio.Task[None]] = []
        firsts: dict[tuple, int] = {}
        for index, step in enumerate(self._steps):
            before = [
                task
                for task, other in zip(tasks, self._steps, strict=False)
                if self._is_baseline
                or not (step.reads or other.reads)
                or (step.store == other.store and step.reads != other.reads)
            ]
            original = index  # an identical earlier read, whose result is reused
            if step.reads and not (step.problem or step.confirmed or self._is_baseline):
                signature = (step.call.name, json.dumps(step.arguments, sort_keys=True), len(before))
                original = firsts.setdefault(signature, index)
            awaited = before if original == index else [tasks[original]]
            tasks.append(asyncio.create_task(self._run_after(index, awaited, original)))
        return tasks

    async def _run_after(self, index: int, before: Sequence[asyncio.Task[None]], original: int) -> None:
        if before:
            await asyncio.wait(before)
        step = self._steps[index]
        if original == index:
            finished = await self._execute(step)
        else:
            first = self._finished[original]
            finished = replace(first, outcome=replace(first.outcome, call=step.call, cached=True), timed_out=False)
        self._finished[index] = finished
        self._notify(index, finished.outcome)

    def _notify(self, index: int, outcome: Outcome) -> None:
        try:
            if self._on_end:
                self._on_end(index, outcome)
        except Exception as error:
            invocation.log_crash("A listener to tool calls", error)

    async def _execute(self, step: _Step) -> FinishedCall:
        tool, started = step.tool, time.perf_counter()
        outcome = Outcome(
            step.call,
            "failed",
            Result(truncate(step.problem)),
            tool.entry.service if tool else "",
            is_invalid=step.is_invalid,
            id=step.confirmed,
        )
        if step.problem or tool is None or step.arguments is None:
            return FinishedCall(outcome, tool, step.arguments)
        if step.key and (cached := cache.get(step.key)) and not step.confirmed:
            return FinishedCall(replace(outcome, status="done", result=cached, cached=True), tool, step.arguments)
        timed_out = False
        try:
            answer = await invocation.invoke(tool, replace(self._caller, confirmed_call=step.confirmed), step.arguments)
        except ToolError as error:
            timed_out = isinstance(error, invocation.TimedOut)
            outcome = replace(outcome, result=Result(truncate(str(error))), is_down=isinstance(error, ServiceDown))
        else:
            if isinstance(answer, Confirmation):
                return await self._hold(outcome, tool, answer)
            outcome = replace(outcome, status="done", result=answer)
            if step.key and not step.confirmed and self._caller.may_write:
                cache.put(step.key, answer)
        outcome = replace(outcome, latency_ms=round(1000 * (time.perf_counter() - started), 1))
        if not step.reads and step is not self._steps[-1]:  # the call may have created a workspace
            with suppress(DatabaseError, Overload):
                audience = await executors.run(self._caller.audience.read_again)
                self._caller = replace(self._caller, audience=audience)
        return FinishedCall(outcome, tool, step.arguments, not step.reads, timed_out)

    async def _hold(self, outcome: Outcome, tool: RegisteredTool, confirmation: Confirmation) -> FinishedCall:
        """Stores a waiting call at once, so that listeners get its id."""
        caller, text = self._caller, confirmation.text
        if not caller.may_write:
            refusal = truncate(f"This would {text.rstrip('. ')}. {_CANNOT_WAIT}")
            return FinishedCall(replace(outcome, result=Result(refusal)), tool)
        text = text if caller.by_order else truncate(text)  # an order's preview is paged instead
        held = replace(outcome, status="waiting", result=Result(text, confirmation.data, confirmation.sources))
        try:
            [held] = await executors.run(calls.record, caller, [FinishedCall(held, tool, confirmation.arguments)])
        except Exception as error:
            held = replace(outcome, result=_problem("Holding a tool call", error), is_down=True)
        return FinishedCall(held, tool)

    def _record(self, finished: dict[int, FinishedCall]) -> list[Outcome]:
        outcomes = {index: finished[index].outcome for index in sorted(finished)}
        new = [n for n in outcomes if outcomes[n].status != "waiting" and self._steps[n].problem != NOT_WAITING]
        try:
            outcomes |= zip(new, calls.record(self._caller, [finished[n] for n in new]), strict=True)
            # Not from confirmed calls: their message is only "yes".
            _learn(self._caller, [finished[n] for n in new if not self._steps[n].confirmed])
        except Exception as error:
            invocation.log_crash("Recording tool calls", error)
        return list(outcomes.values())


async def run_calls(
    caller: Caller, calls: Sequence[Call], *, on_end: OnEnd | None = None, plain: bool = False
) -> list[Outcome]:
    """An outcome for each call, in order. `plain` runs them one by one and uncached, as a benchmark's baseline."""
    return await _Batch(caller, [_Step(call) for call in calls], on_end, plain).run() if calls else []


async def confirm(
    caller: Caller, ids: Sequence[int], *, on_end: OnEnd | None = None, **choices: object
) -> list[Outcome]:
    """Runs waiting calls, once, with the user's `choices` as more arguments.

    A call that is someone else's, expired or already answered gives a failure.
    """
    try:
        claimed = await executors.run(calls.claim, user=caller.scope.user, ids=ids, choices=choices)
    except (DatabaseError, Overload) as error:
        return [Outcome(Call(""), "failed", _problem("Claiming tool calls", error), is_down=True)] * len(ids)
    steps = [_Step(claimed.pop(pk), pk) if pk in claimed else _Step(Call(""), problem=NOT_WAITING) for pk in ids]
    return await _Batch(caller, steps, on_end).run() if steps else []
