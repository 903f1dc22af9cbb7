"""The part `search`: requests to a store and to one a tenth of its size, then a later start, and memory after use."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks.speed import chat, timing
from benchmarks.speed.chatgpt_export import Generator
from benchmarks.speed.figures import Figures, Run, divided
from benchmarks.speed.instance import EMPTY, OTHER, USER, Instance, at_once
from benchmarks.speed.workload import CONVERSATION_LENGTH, Call

_CHANGED_FACTS = (
    *("I live in Toronto.", "I drive a blue Skoda.", "My supervisor is Ines."),
    *("I have moved to Vancouver.", "I sold the Skoda and drive a red Fiat now.", "My supervisor is Tomasz now."),
)
_BATCHES = 3

Stores = dict[str, list[Call]]  # a kind of request, for each of the two users


def measure(run: Run, messages: int, requests: int) -> list[Figures]:
    snapshot = f"search-{messages}"
    stores = {USER: [*run.workload.conversations(messages)], OTHER: [*run.workload.conversations(messages // 10 or 1)]}
    at_once(lambda instance: _start(instance, snapshot, stores), run.instances)
    at_once(lambda instance: instance.wait_until_quiet(10), run.instances)
    figures: list[Figures] = [{"messages": messages, "searches timed": requests} for _ in run.instances]
    for name, results in _requests(run, requests):
        # Each version's two stores: the large ones come first.
        for own, large, small in zip(figures, results, results[len(figures) :], strict=False):
            own |= {f"{name}, {unit}": value for unit, value in large.items()}
            own |= {f"{name}, {unit}, a tenth of the store": value for unit, value in small.items()}
            unit = next(iter(large))
            own[f"{name}, {unit}, whole / tenth"] = divided(large[unit], small[unit])
    for instance in run.instances:
        instance.kill()
    use = run.workload.chat(run.scaled(30)), run.workload.searches(run.scaled(50))
    return [own | _alone(run, instance, snapshot, *use) for own, instance in zip(figures, run.instances, strict=True)]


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


def _requests(run: Run, count: int) -> Iterator[tuple[str, list[dict[str, float]]]]:
    """Every version gets the same requests. The slow kinds and the trivial ones get fewer than `count`."""
    workload, few = run.workload, count // 4 or 1
    askers = [(instance.client(user), user) for user in (USER, OTHER) for instance in run.instances]

    def each(calls: Stores) -> timing.Askers:
        return [(client, calls[user]) for client, user in askers]

    def for_both(make: Any, number: int) -> Any:
        return {user: make(number) for user in (USER, OTHER)}

    yield "search", _times(timing.interleaved(each(for_both(workload.searches, count))))
    rates = timing.per_second(each(for_both(workload.searches, count)))
    yield "search by four clients", [{"a second": rate} for rate in rates]
    yield "level 1: get", _times(timing.interleaved([(client, timing.gets(client, few)) for client, _ in askers]))
    kinds = for_both(workload.calls, few)
    for name in kinds[USER]:
        yield name, _times(timing.interleaved(each({user: own[name] for user, own in kinds.items()})))
    said = workload.chat(few + 2 * timing.WARM_UP)
    waits = chat.first_tokens([client for client, _ in askers], run.model, said)
    yield "chat's first token", _times([timing.percentiles(own[timing.WARM_UP :] or own) for own in waits])
    yield "single write", _times(timing.interleaved(each(for_both(workload.notes, few)), warm_up=0))
    batches = [*workload.conversations(min(_BATCHES, few) * CONVERSATION_LENGTH)]
    calls = [("/v1/conversations", {"messages": batch["messages"]}) for batch in batches]
    times = timing.interleaved([(client, calls) for client, _ in askers], warm_up=0)
    yield "batched writes", [{"messages a second": 1000 * CONVERSATION_LENGTH / own["p50_ms"]} for own in times]


def _times(results: Sequence[dict[str, float]]) -> list[dict[str, float]]:
    return [{"p50 ms": own["p50_ms"], "p95 ms": own["p95_ms"]} for own in results]


def _alone(run: Run, instance: Instance, snapshot: str, said: Sequence[str], searches: Sequence[Call]) -> Figures:
    """With no other version running, which would take a share of the libraries' memory."""
    ready, client = instance.start(snapshot), instance.client()
    started = time.perf_counter()
    client.post(*searches[0])
    figures: Figures = {"later start, s": ready, "later start and one search, s": ready + time.perf_counter() - started}
    run.model.resume.set()
    for message in (*said, *(f"Remember that {fact}" for fact in _CHANGED_FACTS)):
        client.say(message).json()
    export = instance.folder / "conversations.json"
    Generator(run.workload.sentences).write(export, run.scaled(200_000))
    client.import_file(export)
    timing.per_second([(client, searches)])
    figures |= {f"memory after use, MB, {name}": size for name, size in instance.megabytes().items()}
    figures |= chat.streams_at_once(instance, run.model, run.scaled(chat.STREAMS))
    figures["memory after the streams, MB"] = instance.megabytes()["all processes"]
    instance.kill()
    return figures
