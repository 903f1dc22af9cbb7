"""The tools' part of the benchmark. It runs in a process of its own, since it needs the scratch instance's database."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from benchmarks.speed.instance import Instance
from benchmarks.speed.workload import Workload

_REQUESTS_A_TURN = 15  # a turn of ten calls takes a second, so there are fewer of them
_MESSAGES_A_PAGE = 50
_START = "import django; django.setup(); from benchmarks.speed.tool_turns import main; main()"


def measure(instance: Instance, workload: Workload, messages: int, requests: int) -> dict[str, Any]:
    order = {"turns": max(1, requests // _REQUESTS_A_TURN), "loads": requests}
    ran = subprocess.run(
        [sys.executable, "-c", _START],
        input=json.dumps(order | workload.for_tools(max(2, messages // _MESSAGES_A_PAGE))),
        env={"OPENBLAS_NUM_THREADS": "1", **instance.environment, "DJANGO_SETTINGS_MODULE": "memproject.settings"},
        cwd=Path(__file__).resolve().parents[2],
        stdout=subprocess.PIPE,
        text=True,
    )
    if ran.returncode:
        raise CommandError("The tools could not be timed. The cause is printed above.")
    return json.loads(ran.stdout)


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
