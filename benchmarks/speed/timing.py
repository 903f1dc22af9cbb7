"""Times requests through HTTP: one at a time, or as many as the server will take."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.speed.instance import Instance
from benchmarks.speed.workload import Call

WARM_UP = 3  # requests of each kind that are not timed
CLIENTS = 4


def percentiles(milliseconds: Sequence[float]) -> dict[str, float]:
    median, slow = np.percentile(milliseconds, [50, 95]).round(1).tolist()
    return {"count": len(milliseconds), "p50_ms": median, "p95_ms": slow}


def _milliseconds(instance: Instance, call: Call) -> float:
    started = time.perf_counter()
    instance.post(*call)
    return (time.perf_counter() - started) * 1000


def interleaved(clients: Sequence[tuple[Instance, Sequence[Call]]]) -> list[dict[str, float]]:
    """For each asker. All make the same number of calls."""
    count = len(clients[0][1])
    places = [*range(count)[-WARM_UP:], *range(count)]
    times = [[_milliseconds(instance, calls[place]) for instance, calls in clients] for place in places]
    return [percentiles(column) for column in zip(*times[-count:], strict=True)]


def per_second(instance: Instance, calls: Sequence[Call]) -> int:
    """CLIENTS share the calls, and each sends its next as soon as it is answered."""

    def send(share: Sequence[Call]) -> None:
        client = instance.another_client()
        for call in share:
            client.post(*call)
        client.connection.close()

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(send, [calls[place::CLIENTS] for place in range(CLIENTS)]))
    return round(len(calls) / (time.perf_counter() - started))
