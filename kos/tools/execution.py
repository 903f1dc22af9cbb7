"""Runs a batch of calls. Nothing that a tool does can break it: a failure is an outcome like any other."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from django.db import DatabaseError, IntegrityError

from accounts.confinement import is_bound
from core.executors import Threads
from kos.billing import Purpose, billed_to
from kos.effects.calls import write_once
from kos.tools import arguments, cache, calls, catalog, invocation, privacy, ranking, registry, results, usage
from kos.tools.calls import Ended, decline
from kos.tools.registry import Runnable
from kos.tools.types import Arguments, BadArguments, Call, Caller, Concern, Outcome, Result, ServiceDown, ToolError

__all__ = ["MOST_CALLS", "confirm", "decline", "run_calls"]

MOST_CALLS = 32
NOT_WAITING = "That request has expired or was already answered, so nothing was done. Please ask again."
_NO_DATABASE = "The database is not answering, so no tool can run. Try again."
_bookkeeping = Threads(3, "tool-calls")
OnEnd = Callable[[int, Outcome], None]


@dataclass
class _Step:
    call: Call
    confirmed: int | None = None  # its row, if the user said yes to it
    tool: Runnable | None = None
    arguments: Arguments | None = None
    refusal: str = ""
    is_invalid: bool = False
    reads: bool = True
    key: cache.Key | None = None

    @property
    def store(self) -> str:
        """Calls on different stores cannot affect each other. Two MCP servers may serve the same files."""
        if self.tool is None or self.refusal:
            return ""
        return self.tool.entry.service.partition(":")[0] if self.tool.is_outside else "own"


def _check(caller: Caller, step: _Step, rows: catalog.Catalog) -> None:
    tool = step.tool = registry.for_execution(caller, step.call.name, rows)
    step.arguments = step.call.arguments if step.confirmed else arguments.checked(tool.entry, step.call.arguments)
    privacy.check(tool, caller, step.arguments)
    step.reads = tool.only_reads(step.arguments)


def _prepare(caller: Caller, steps: Sequence[_Step], use_cache: bool) -> Caller:
    caller, rows = replace(caller, audience=caller.audience.read_again()), catalog.current.get(now=True)
    written, cacheable = set(), []
    for place, step in enumerate(steps):
        try:
            if place >= MOST_CALLS:
                raise ToolError(f"At most {MOST_CALLS} calls run at once, so this one did not.")
            if not step.refusal:
                _check(caller, step, rows)
        except ToolError as error:
            step.refusal, step.is_invalid = str(error), isinstance(error, BadArguments)
        if not step.reads:
            written.add(step.store)
        elif use_cache and step.tool and not step.refusal and step.store not in written and cache.is_kept(step.tool):
            cacheable.append((step, step.tool))
    if cacheable:
        keys = cache.Keys(caller, [tool for _, tool in cacheable])
        for step, tool in cacheable:
            step.key = keys.of(tool, step.arguments or {})
    return caller


def _learn(caller: Caller, ended: Sequence[Ended]) -> None:
    """Only with a message, since that is what the vector is forgotten with."""
    served = {each.tool.row.name: each.tool.entry for each in ended if each.tool and each.outcome.status == "done"}
    if served and caller.may_write and caller.question and caller.query.strip() and not is_bound(caller.scope.user):
        parts = ranking.served_by(caller.query, list(served.values()))
        with suppress(IntegrityError):  # it was forgotten meanwhile
            usage.learn(user=caller.scope.user, served=parts, question=caller.question)


class _Batch:
    def __init__(self, caller: Caller, steps: Sequence[_Step], on_end: OnEnd | None, is_plain: bool = False) -> None:
        self._caller, self._steps, self._on_end, self._is_plain = caller, steps, on_end, is_plain
        self._ended: dict[int, Ended] = {}

    async def run(self) -> list[Outcome]:
        try:
            self._caller = await _bookkeeping(_prepare, self._caller, self._steps, not self._is_plain)
        except Exception as error:
            invocation.log_crash("Preparing tool calls", error)
            failed = [Outcome(step.call, "failed", Result(_NO_DATABASE), is_down=True) for step in self._steps]
            for place, outcome in enumerate(failed):
                self._tell(place, outcome)
            return failed
        try:
            with billed_to(self._caller.scope.user, Purpose.TOOL, is_private=not self._caller.may_write):
                await asyncio.gather(*self._start())
        finally:  # what was done is recorded, even if the turn was stopped
            recording = asyncio.shield(_bookkeeping(self._record, dict(self._ended)))
        return await recording

    def _start(self) -> list[asyncio.Task[None]]:
        """A write waits for earlier writes, and for earlier reads of its store. A read waits for its store's writes."""
        tasks: list[asyncio.Task[None]] = []
        firsts: dict[tuple, int] = {}
        for place, step in enumerate(self._steps):
            before = [
                task
                for task, other in zip(tasks, self._steps, strict=False)
                if self._is_plain
                or not (step.reads or other.reads)
                or (step.store == other.store and step.reads != other.reads)
            ]
            twin = place
            if step.reads and not step.refusal and not step.confirmed and not self._is_plain:
                twin = firsts.setdefault(
                    (step.call.name, json.dumps(step.arguments, sort_keys=True), len(before)), place
                )
            tasks.append(asyncio.create_task(self._take(place, before if twin == place else [tasks[twin]], twin)))
        return tasks

    async def _take(self, place: int, before: Sequence[asyncio.Task[None]], twin: int) -> None:
        if before:
            await asyncio.wait(before)
        step = self._steps[place]
        if twin == place:
            ended = await self._end(step)
        else:
            first = self._ended[twin]
            ended = replace(first, outcome=replace(first.outcome, call=step.call, cached=True), timed_out=False)
        self._ended[place] = ended
        self._tell(place, ended.outcome)

    def _tell(self, place: int, outcome: Outcome) -> None:
        try:
            if self._on_end:
                self._on_end(place, outcome)
        except Exception as error:
            invocation.log_crash("A listener to tool calls", error)

    async def _end(self, step: _Step) -> Ended:
        tool, started = step.tool, time.perf_counter()
        outcome = Outcome(
            step.call,
            "failed",
            Result(results.cut(step.refusal)),
            tool.entry.service if tool else "",
            is_invalid=step.is_invalid,
            id=step.confirmed,
        )
        if step.refusal or tool is None or step.arguments is None:
            return Ended(outcome, tool, step.arguments)
        if step.key and (kept := cache.get(step.key)) and not step.confirmed:
            return Ended(replace(outcome, status="done", result=kept, cached=True), tool, step.arguments)
        timed_out = False
        try:
            invoke = partial(invocation.invoke, tool, self._caller, step.arguments, is_confirmed=bool(step.confirmed))
            answer = await write_once(tool, self._caller, step.arguments, step.confirmed, invoke)
        except ToolError as error:
            timed_out = isinstance(error, invocation.TimedOut)
            outcome = replace(outcome, result=Result(results.cut(str(error))), is_down=isinstance(error, ServiceDown))
        else:
            if isinstance(answer, Concern):
                return await self._hold(outcome, tool, answer)
            outcome = replace(outcome, status="done", result=answer)
            if step.key and not step.confirmed and self._caller.may_write:
                cache.put(step.key, answer)
        outcome = replace(outcome, latency_ms=round(1000 * (time.perf_counter() - started), 1))
        if not step.reads and step is not self._steps[-1]:  # it may have made a workspace
            with suppress(DatabaseError):
                self._caller = replace(self._caller, audience=await _bookkeeping(self._caller.audience.read_again))
        return Ended(outcome, tool, step.arguments, not step.reads, timed_out)

    async def _hold(self, outcome: Outcome, tool: Runnable, concern: Concern) -> Ended:
        """Its row is written at once, so that whoever is told of it has its id."""
        if not self._caller.may_write:
            text = f"This would {concern.text.rstrip('. ')}. That needs a yes, which a private chat cannot wait for."
            return Ended(replace(outcome, result=Result(results.cut(f"{text} Ask again in an ordinary chat."))), tool)
        held = replace(outcome, status="waiting", result=Result(results.cut(concern.text), sources=concern.sources))
        try:
            [held] = await _bookkeeping(calls.record, caller=self._caller, ended=[Ended(held, tool, concern.arguments)])
        except Exception as error:
            invocation.log_crash("Holding a tool call", error)
            held = replace(outcome, result=Result(_NO_DATABASE), is_down=True)
        return Ended(held, tool)

    def _record(self, ended: dict[int, Ended]) -> list[Outcome]:
        outcomes = {place: ended[place].outcome for place in sorted(ended)}
        new = [
            place
            for place in outcomes
            if outcomes[place].status != "waiting" and self._steps[place].refusal != NOT_WAITING
        ]
        try:
            outcomes |= zip(new, calls.record(caller=self._caller, ended=[ended[place] for place in new]), strict=True)
            # A "yes" says nothing of what the tool is for.
            _learn(self._caller, [ended[place] for place in new if not self._steps[place].confirmed])
        except Exception as error:
            invocation.log_crash("Recording tool calls", error)
        return list(outcomes.values())


async def run_calls(
    caller: Caller, calls: Sequence[Call], *, on_end: OnEnd | None = None, plain: bool = False
) -> list[Outcome]:
    """An outcome for each call, in order. `plain` runs them one by one and uncached, as a benchmark's baseline."""
    return await _Batch(caller, [_Step(call) for call in calls], on_end, plain).run() if calls else []


async def confirm(caller: Caller, ids: Sequence[int], *, on_end: OnEnd | None = None) -> list[Outcome]:
    """Runs waiting calls, once. One that is someone else's, expired or answered gives a failure."""
    try:
        claimed = await _bookkeeping(calls.claim, user=caller.scope.user, ids=ids)
    except DatabaseError as error:
        invocation.log_crash("Claiming tool calls", error)
        return [Outcome(Call(""), "failed", Result(_NO_DATABASE), is_down=True) for _ in ids]
    steps = [_Step(claimed.pop(pk), pk) if pk in claimed else _Step(Call(""), refusal=NOT_WAITING) for pk in ids]
    return await _Batch(caller, steps, on_end).run() if steps else []
