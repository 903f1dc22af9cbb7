"""The part `search`: requests to a store and to one a tenth of its size, then a later start, and memory after use."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median
from typing import Any, TypeVar

from benchmarks.speed import chat, timing
from benchmarks.speed.chatgpt_export import Generator
from benchmarks.speed.client import Client
from benchmarks.speed.figures import Figures, Run
from benchmarks.speed.instance import EMPTY, OTHER, USER, Instance, at_once
from benchmarks.speed.workload import CONVERSATION_LENGTH, Call

_CHANGED_FACTS = (
    *("I live in Toronto.", "I drive a blue Skoda.", "My supervisor is Ines."),
    *("I have moved to Vancouver.", "I sold the Skoda and drive a red Fiat now.", "My supervisor is Tomasz now."),
)
_BATCHES = 3
_STARTS = 3
_TURNS_PER_CONVERSATION = 10

_Result = TypeVar("_Result")
Results = Iterator[tuple[str, list[dict[str, float]]]]  # for each version's large store, then for each one's small


def measure(run: Run, messages: int, requests: int) -> list[Figures]:
    stores = {USER: [*run.workload.conversations(messages)], OTHER: [*run.workload.conversations(messages // 10 or 1)]}
    at_once(lambda instance: _start(instance, f"search-{messages}", stores), run.instances)
    at_once(Instance.settle, run.instances)
    figures: list[Figures] = [{"messages": messages, "searches timed": requests} for _ in run.instances]
    growths: list[dict[str, float]] = [{} for _ in run.instances]
    few = requests // 4 or 1
    for name, results in (*_reads(run, requests, few), *_first_tokens(run, few), *_writes(run, few)):
        for own, growth, large, small in zip(figures, growths, results, results[len(figures) :], strict=False):
            own |= {f"{name}, {unit}": value for unit, value in large.items()}
            unit = next(iter(large))  # the median, or a rate
            growth[name] = large[unit] / small[unit] if unit.endswith("ms") else small[unit] / large[unit]
            if name == "search":
                growth["search, p95"] = large["p95 ms"] / small["p95 ms"]
    for own, growth, starts in zip(figures, growths, _later_starts(run), strict=True):
        growth["the worst"] = max(growth.values())
        own |= {f"ten times the store, times as slow: {name}": ratio for name, ratio in growth.items()} | starts
    workload = run.workload
    use = workload.chat(run.scaled(30)), workload.searches(run.scaled(50)) + workload.searches(2, strategy="thorough")
    return [own | _after_use(run, instance, *use) for own, instance in zip(figures, run.instances, strict=True)]


def _start(instance: Instance, snapshot: str, stores: dict[str, list[dict[str, Any]]]) -> None:
    def store(user: str) -> None:
        client = instance.client(user)
        for conversation in stores[user]:
            client.post("/v1/conversations", conversation)

    if not instance.has(snapshot):
        instance.start(EMPTY)
        at_once(store, stores)
        instance.save(snapshot)
    instance.start(snapshot)


def _reads(run: Run, count: int, few: int) -> Results:
    """Every version gets the same requests. The slow kinds and the trivial ones get fewer than `count`."""
    workload, users = run.workload, (USER, OTHER)
    askers = [(instance.client(user), user) for user in users for instance in run.instances]

    def each(calls: dict[str, list[Call]]) -> timing.Askers:
        return [(client, calls[user]) for client, user in askers]

    yield "search", _times(timing.interleaved(each({user: workload.searches(count) for user in users})))
    rates = timing.per_second(each({user: workload.searches(count) for user in users}))
    yield "search by four clients", [{"a second": rate} for rate in rates]
    yield "level 1: get", _times(timing.interleaved([(client, timing.gets(client, few)) for client, _ in askers]))
    kinds = {user: workload.calls(few) for user in users}
    for name in kinds[USER]:
        yield name, _times(timing.interleaved(each({user: own[name] for user, own in kinds.items()})))


def _in_turn(run: Run, write: Callable[[Client], _Result]) -> list[_Result]:
    """Each finishes its background work before the next begins, so that only its own can slow it."""
    results = []
    for user in (USER, OTHER):
        for instance in run.instances:
            results.append(write(instance.client(user)))
            instance.settle()
    return results


def _first_tokens(run: Run, count: int) -> Results:
    """Of the messages that reached the model everywhere."""
    _in_turn(run, partial(chat.first_tokens, model=run.model, said=run.workload.chat(timing.WARM_UP)))
    said, waits = run.workload.chat(count), list[tuple[float | None, ...]]()
    for start in range(0, count, _TURNS_PER_CONVERSATION):
        conversation = said[start : start + _TURNS_PER_CONVERSATION]
        waits += zip(*_in_turn(run, partial(chat.first_tokens, model=run.model, said=conversation)), strict=True)
    for name, turns in (("", waits), (", requests", waits[::2]), (", questions to memory", waits[1::2])):
        columns = zip(*(turn for turn in turns if None not in turn), strict=True)
        yield f"chat's first token{name}", _times([timing.percentiles(column) for column in columns])


def _writes(run: Run, count: int) -> Results:
    def time_all(calls: list[Call]) -> list[dict[str, float]]:
        return _in_turn(run, lambda client: timing.interleaved([(client, calls)], warm_up=0)[0])

    yield "single write", _times(time_all(run.workload.notes(count)))
    batches = run.workload.conversations(min(_BATCHES, count) * CONVERSATION_LENGTH)
    times = time_all([("/v1/conversations", {"messages": batch["messages"]}) for batch in batches])
    yield "batched writes", [{"messages a second": 1000 * CONVERSATION_LENGTH / own["p50_ms"]} for own in times]


def _times(results: Sequence[dict[str, float]]) -> list[dict[str, float]]:
    return [{"p50 ms": own["p50_ms"], "p95 ms": own["p95_ms"]} for own in results]


def _later_starts(run: Run) -> list[Figures]:
    """Of the home that was just in use, after a clean stop, and with nothing else running."""

    def start(instance: Instance, search: Call) -> tuple[float, float]:
        ready, started = instance.start(), time.perf_counter()
        instance.client().post(*search)
        searched = time.perf_counter() - started
        instance.stop()
        return ready, ready + searched

    at_once(Instance.stop, run.instances)
    searches = run.workload.searches(run.scaled(_STARTS))
    starts = zip(*([start(instance, search) for instance in run.instances] for search in searches), strict=True)
    names = ("later start, s", "later start and one search, s")
    return [dict(zip(names, map(median, zip(*own, strict=True)), strict=True)) for own in starts]


def _after_use(run: Run, instance: Instance, said: Sequence[str], searches: Sequence[Call]) -> Figures:
    """With no other version running, which would take a share of the libraries' memory."""
    instance.start()
    client, export = instance.client(), instance.folder / "conversations.json"
    run.model.resume.set()
    for message in (*said, *(f"Remember that {fact}" for fact in _CHANGED_FACTS)):
        client.say(message).json()
    client.search_over_mcp(said[0]).json()
    client.post("/v1/pages", {"title": "Car", "content": "The [[Fiat]] is due for a service."})
    Generator(run.workload.sentences).write(export, run.scaled(200_000))
    client.import_file(export)
    instance.settle()
    timing.per_second([(client, searches)])
    figures: Figures = {f"memory after use, MB, {name}": size for name, size in instance.megabytes().items()}
    figures |= chat.streams_at_once(instance, run.model, run.scaled(chat.STREAMS))
    figures["memory after the streams, MB"] = instance.megabytes()["all processes"]
    instance.kill()
    return figures
