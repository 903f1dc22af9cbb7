"""Times requests through HTTP: one at a time, or as many as the server will take."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np

from benchmarks.speed.client import Client
from benchmarks.speed.instance import at_once
from benchmarks.speed.workload import PROTOCOL, Call

WARM_UP = 3  # requests of each kind that are not timed
_CLIENTS = 4
_ROUND = 50  # calls, before it is the next asker's turn

Askers = Sequence[tuple[Client, Sequence[Call]]]  # all with the same number of calls


def percentiles(milliseconds: Sequence[float]) -> dict[str, float]:
    median, slow = np.percentile(milliseconds, [50, 95]).round(1).tolist()
    return {"count": len(milliseconds), "p50_ms": median, "p95_ms": slow}


def gets(client: Client, count: int) -> list[Call]:
    ids = client.post(f"{PROTOCOL}/search", {"query": "today", "limit": 100})["sources"]
    return [(f"{PROTOCOL}/get", {"entity_id": ids[number % len(ids)]}) for number in range(count)]


def _milliseconds(client: Client, call: Call) -> float:
    started = perf_counter()
    client.post(*call)
    return (perf_counter() - started) * 1000


def interleaved(askers: Askers, warm_up: int = WARM_UP) -> list[dict[str, float]]:
    """For each asker. They take turns, so that a slow spell of the machine falls on all."""
    count = len(askers[0][1])
    places = [*range(count)[::-1][:warm_up], *range(count)]
    times = [[_milliseconds(client, calls[place]) for client, calls in askers] for place in places]
    return [percentiles(column) for column in zip(*times[-count:], strict=True)]


def _seconds_for_all(client: Client, calls: Sequence[Call]) -> float:
    waiting, started = iter(calls), perf_counter()
    clients = [Client(client.port, client.key) for _ in range(_CLIENTS)]
    at_once(lambda own: [own.post(*call) for call in waiting], clients)
    return perf_counter() - started


def per_second(askers: Askers) -> list[float]:
    """Four clients share an asker's calls, and each sends its next as soon as it is answered."""
    count = len(askers[0][1])
    rounds = [[_seconds_for_all(by, calls[at : at + _ROUND]) for by, calls in askers] for at in range(0, count, _ROUND)]
    return [round(count / sum(column), 1) for column in zip(*rounds, strict=True)]
