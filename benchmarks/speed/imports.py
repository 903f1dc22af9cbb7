"""The part `import`: an upload of long chats with an assistant, searched while it is indexed."""

import sys
import time
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from benchmarks.speed import timing
from benchmarks.speed.chatgpt_export import Generator
from benchmarks.speed.client import Client
from benchmarks.speed.figures import Figures, Over, Run, divided
from benchmarks.speed.instance import EMPTY, Instance, at_once
from benchmarks.speed.workload import PROTOCOL, Call

_PROBES = 40
_PROBE_LENGTHS = range(80, 1000)  # long enough to be unique, and short enough to be one passage
_CAP_PER_MEGABYTE = 40  # seconds
_PROGRESS_SECONDS = 30


def measure(run: Run, megabytes: float) -> list[Figures]:
    export, generator = run.instances[0].folder / "conversations.json", Generator(run.workload.sentences)
    generator.write(export, int(megabytes * 10**6))
    # Evenly spread over time, from the oldest. They are probed from the end, since imports begin with the newest.
    said = [text for _, text in sorted(generator.said) if len(text) in _PROBE_LENGTHS]
    probes, searches = said[:: len(said) // _PROBES or 1], run.workload.searches(1000)
    sizes: Figures = {"megabytes": export.stat().st_size / 10**6, "messages": generator.messages}
    at_once(lambda instance: (instance.start(EMPTY), instance.settle()), run.instances)
    cap = run.cap + _CAP_PER_MEGABYTE * megabytes
    figures = [sizes | _import(instance, export, list(probes), searches, cap) for instance in run.instances]
    export.unlink()
    return figures


def _is_found(client: Client, text: str) -> bool:
    """This strategy finds only what is embedded."""
    hits = client.post(f"{PROTOCOL}/search", {"query": text, "strategy": "semantic", "limit": 20})["answer"]
    return any(hit["content"].split() == text.split() for hit in hits)


def _import(instance: Instance, export: Path, probes: list[str], searches: Sequence[Call], cap: float) -> Figures:
    client, asked, milliseconds = instance.client(), cycle(searches), []
    client.post(*next(asked))
    started = time.perf_counter()
    stored = found = None
    peak, reported, printed = 0, 0.0, 0

    def probe() -> float | None:
        while probes and _is_found(client, probes[-1]):
            probes.pop()
        return None if probes else time.perf_counter() - started

    for step, job in enumerate(client.follow(client.upload(export), pause=max(0.25, min(2, cap / 1000)))):
        seconds = time.perf_counter() - started
        if seconds > cap:
            whole: float = Over(cap)
            break
        stored = stored or (seconds if job["status"] == "embedding" else None)
        found = found or probe()
        if step % 2:
            (reply := client.send("POST", *next(asked))).json()
            milliseconds.append(1000 * reply.seconds)
        if step % 8 == 4:  # it takes a while to read
            peak = max(peak, instance.megabytes()["all processes"])
        if seconds - reported > _PROGRESS_SECONDS:
            slow = timing.percentiles(milliseconds[printed:] or [0])["p95_ms"]
            state = f"{job['status']} {job['progress']:.0%}, {len(probes)} probes not yet found"
            print(f"{seconds:,.0f} s: {state}, search p95 {slow} ms, peak {peak} MB", file=sys.stderr, flush=True)
            reported, printed = seconds, len(milliseconds)
    else:
        whole = time.perf_counter() - started
    found = found or (Over(whole) if probe() is None else whole)
    if not isinstance(whole, Over):
        instance.settle()
    idle = whole if isinstance(whole, Over) else time.perf_counter() - started
    peak, times = max(peak, instance.megabytes()["all processes"]), timing.percentiles(milliseconds or [0])
    instance.kill()
    return {
        "found by keyword, s": stored or whole,
        "the user's words found by meaning, s": found,
        "whole, s": whole,
        "whole, until idle, s": idle,
        "the user's words / whole": divided(found, whole),
        "probes never found": len(probes),
        "search meanwhile, p50 ms": times["p50_ms"],
        "search meanwhile, p95 ms": times["p95_ms"],
        "peak memory, MB": peak,
    }
