"""Times the same turns of tool calls in four ways, through the execution code that chat uses."""

import asyncio
import shlex
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import count, cycle
from typing import Any

import numpy as np
from django.conf import settings
from django.utils import timezone

from accounts.access import scope_of
from accounts.audience import audience_of
from accounts.models import User
from benchmarks.speed import outages, services
from inference.llm import transport
from kos.mcp import client
from kos.mcp import services as mcp_services
from kos.tools.execution import run_calls
from kos.tools.models import McpServer
from kos.tools.types import Call, Caller, Outcome
from kos.wiki.services import create_page
from kos.work import context, plans, session, threads

Turn = list[list[Call]]  # the batches that a model asks for, one after another
BASELINE = "new connections, in sequence, uncached"
_THREADS, _PLAN_ITEMS = 10, 10


class _Turns:
    """No read is asked for twice, unless it is `repeating`: then half are the same as in the turn before."""

    def __init__(self, questions: Sequence[str]) -> None:
        self._subjects = (f"{question} {number}" for number, question in enumerate(cycle(questions)))
        self._numbers = count()
        self._last: list[Call] = []

    def take(self, *, repeating: bool = False) -> Turn:
        number, subjects = next(self._numbers), self._subjects
        reads = [
            Call("memory_search", {"query": next(subjects)}),
            Call("kb_search", {"query": next(subjects)}),
            Call("web_search", {"query": next(subjects)[-400:]}),
            Call("remote__read", {"name": next(subjects)}),
            Call("local__read", {"name": next(subjects)}),
            Call("kb_search", {"query": next(subjects)}),
            Call("memory_search", {"query": next(subjects)}),
        ]
        if repeating:
            reads = [self._last[place] if (place + number) % 2 else call for place, call in enumerate(reads)]
        self._last = reads
        show = Call("daily_plan", {"action": "show"})
        add = Call("daily_plan", {"action": "add", "day": _day(number), "item": f"Follow up on case {number}"})
        return [[*reads[:3], show], reads[3:], [add, Call(show.name, {"action": "show", "day": _day(number)})]]


def _day(number: int) -> str:
    """One to come, so that today's plan stays the same for every way."""
    return (timezone.localdate() + timedelta(days=1 + number // _PLAN_ITEMS)).isoformat()


async def _run(caller: Caller, batch: Sequence[Call], *, plain: bool) -> tuple[float, list[Outcome]]:
    started = time.perf_counter()
    outcomes = await run_calls(caller, batch, plain=plain)
    for outcome in outcomes:
        if outcome.status != "done":
            raise SystemExit(f"{outcome.call.name} did not work: {outcome.result.text}")
    return 1000 * (time.perf_counter() - started), outcomes


async def _run_anew(caller: Caller, batch: Sequence[Call]) -> tuple[float, list[Outcome]]:
    """On a loop of its own, and so with an empty pool. No batch reaches a service twice, and closing is not timed."""
    await asyncio.to_thread(client.close)
    async with transport.async_client():
        return await _run(caller, batch, plain=True)


def _summary(turns: list[list[tuple[float, list[Outcome]]]]) -> dict[str, float]:
    milliseconds = [sum(taken for taken, _ in turn) for turn in turns]
    cached = [outcome.cached for turn in turns for _, outcomes in turn for outcome in outcomes]
    return {
        "mean_ms": round(float(np.mean(milliseconds)), 1),
        "p95_ms": round(float(np.percentile(milliseconds, 95)), 1),
        "cache_hits": round(float(np.mean(cached)), 2),
    }


def _ways(caller: Caller, turns: _Turns, number: int, fakes: services.Services) -> dict[str, dict[str, float]]:
    def timed(run: Callable[[list[Call]], Any], *, repeating: bool = False) -> dict[str, float]:
        before = len(fakes.opened)
        summary = _summary([[*map(run, turns.take(repeating=repeating))] for _ in range(number)])
        return summary | {"connections_opened": len(fakes.opened) - before}

    with asyncio.Runner() as runner:

        def served(batch: list[Call], plain: bool = False) -> Any:
            return runner.run(_run(caller, batch, plain=plain))

        for batch in turns.take():  # loads the encoder, and opens the connections
            served(batch)
        kept = {
            "kept connections, in sequence, uncached": timed(lambda batch: served(batch, plain=True)),
            "as served, without cache hits": timed(served),
            "as served, half of the searches repeated": timed(served, repeating=True),
        }
    ways = {BASELINE: timed(lambda batch: asyncio.run(_run_anew(caller, batch))), **kept}
    slowest = ways[BASELINE]["mean_ms"]
    return {name: way | {"time_saved": round(1 - way["mean_ms"] / slowest, 3)} for name, way in ways.items()}


def _context(user: User, loads: int) -> dict[str, float]:
    scope, milliseconds = scope_of(user), []
    for _ in range(loads + 1):
        started = time.perf_counter()
        context.load(scope)
        milliseconds.append(1000 * (time.perf_counter() - started))
    median, slow = np.percentile(milliseconds[1:], [50, 95]).round(1).tolist()
    return {"count": loads, "threads": _THREADS, "plan_items": _PLAN_ITEMS, "p50_ms": median, "p95_ms": slow}


def _set_up(user: User, pages: Sequence[str], fakes: services.Services) -> None:
    url, command = fakes.url, shlex.join(fakes.command)
    settings.RECOLLECT_SEARXNG_URL = url
    for server in (McpServer(name="remote", url=f"{url}/remote"), McpServer(name="local", command=command)):
        server.for_everyone = True
        mcp_services.save_server(server=server)
        server.tools.update(only_reads=True, asks_first=False)  # as an operator who trusts the server would
    for number, text in enumerate(pages):
        create_page(user=user, title=f"Page {number}", content=text)
    for number in range(_THREADS):
        thread = threads.start_thread(user=user, title=f"Thread {number}")
        for step in range(3):
            threads.add_note(user=user, thread=thread, text=f"Step {step} is done.")
    session.set_state(scope=scope_of(user), focus="Thread 0")
    items = [plans.NewItem(f"Item {number}") for number in range(_PLAN_ITEMS)]
    plans.add_items(user=user, day=timezone.localdate(), items=items)


def measure(questions: Sequence[str], pages: Sequence[str], number: int, loads: int) -> dict[str, Any]:
    """Runs in the scratch instance's settings."""
    user, turns = User.objects.get(username="bench"), _Turns(questions)
    with services.running_services() as fakes:
        _set_up(user, pages, fakes)
        ways = _ways(Caller(audience_of(scope_of(user))), turns, number, fakes)
        loading = _context(user, loads)
        without = outages.measure(user, fakes)
        client.close()
    sizes = {"turns": number, "calls_a_turn": sum(map(len, turns.take()))}
    return {**sizes, "ways": ways, "delays_ms": services.DELAYS_MS, "context": loading, "outages": without}
