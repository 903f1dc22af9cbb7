"""`bench --tools`. It runs in a process of its own, since it needs the scratch instance's database."""

from typing import Any

from benchmarks.speed.instance import EMPTY, Instance
from benchmarks.speed.workload import Workload

_REQUESTS_PER_TURN = 10  # a turn of ten calls takes a second, so there are fewer of them
_MESSAGES_PER_PAGE = 50


def measure(instance: Instance, workload: Workload, messages: int, requests: int) -> dict[str, Any]:
    instance.start(EMPTY)
    client = instance.client()
    for conversation in workload.conversations(messages):
        client.post("/v1/conversations", conversation)
    questions, pages = workload.for_tools(max(2, messages // _MESSAGES_PER_PAGE))
    turns = max(1, requests // _REQUESTS_PER_TURN)
    return instance.call("benchmarks.speed.tool_turns.measure", questions, pages, turns, requests)


def table(report: dict[str, Any]) -> str:
    rows = [
        f"{name:<42}{way['mean_ms']:>9}{way['p95_ms']:>9}{way['cache_hits']:>12.0%}{way['time_saved']:>12.0%}"
        for name, way in report["ways"].items()
    ]
    context, delays = report["context"], ", ".join(f"{name} {ms}" for name, ms in report["delays_ms"].items())
    heading = f"{report['turns']} turns of {report['calls_a_turn']} tool calls"
    return "\n".join(
        [
            f"{heading:<42}{'mean ms':>9}{'p95 ms':>9}{'cache hits':>12}{'time saved':>12}",
            *rows,
            f"The stand-ins wait, in ms: {delays}.",
            f"Loading the focus, {context['threads']} threads and {context['plan_items']} plan items: "
            f"p50 {context['p50_ms']} ms, p95 {context['p95_ms']} ms.",
            "",
            *_outages(report["outages"]),
        ]
    )


def _outages(rounds: dict[str, Any]) -> list[str]:
    lines = [f"{'Chat, with this down':<30}{'requests':>10}{'answered':>10}{'explained':>11}{'useful':>8}"]
    for name, each in rounds.items():
        counts = f"{each['requests']:>10}{each['answered']:>10}{each['explained']:>11}{each['useful']:>8.0%}"
        lines += [f"{name:<30}{counts}", *(f"  Not useful: {miss}" for miss in each["missed"])]
    return lines
