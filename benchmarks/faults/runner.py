"""One run of the fault benchmark, and its report."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import httpx2

from benchmarks.faults import audit, injection
from benchmarks.faults.deployment import Programs, deployed
from benchmarks.faults.injection import Fault
from benchmarks.faults.load import SECONDS_IN_ALL, SECONDS_PER_TRY, Load, Outcome
from benchmarks.faults.services import wait_until

_SECONDS_AFTER_THE_LAST = 10
_SECONDS_TO_SETTLE = 240  # a dead worker's jobs are queued again after up to two minutes


def run(
    programs: Programs, *, seconds: float, rate: float, servers: int, log: IO[str] | int, say: Callable[[str], None]
) -> dict[str, Any]:
    with (
        tempfile.TemporaryDirectory(prefix="recollect-faults-") as folder,
        deployed(Path(folder), programs, servers, log) as deployment,
        httpx2.Client(
            base_url=deployment.proxy.url,
            headers={"Authorization": f"Bearer {deployment.key}"},
            verify=deployment.proxy.trust,
            trust_env=False,
            limits=httpx2.Limits(max_connections=None),
        ) as http,
        ThreadPoolExecutor(1) as beside,
    ):
        load, faults = Load(http), []
        load.seed()
        began = time.monotonic()
        loading = beside.submit(load.run, rate, began)
        try:
            for fault in injection.inject(deployment, seconds, began):
                faults.append(fault)
                say(f"{fault.at:.0f} s: {fault.name}")
            time.sleep(max(_SECONDS_AFTER_THE_LAST, began + seconds - time.monotonic()))  # longer, if parts were slow
        finally:
            load.stopping.set()
        lasted, busy = round(time.monotonic() - began), round(os.getloadavg()[1], 1)
        outcomes = loading.result()
        say("Waiting for the worker to finish, then checking the store.")
        wait_until(lambda: audit.is_settled(deployment.rows), _SECONDS_TO_SETTLE)
        ledger = load.ledger
        return {
            "seconds": lasted,
            "load_average": busy,
            "servers": servers,
            "disk_was_filled": bool(deployment.disk),
            **_shares(outcomes, faults),
            "acknowledged": {"notes": len(ledger.notes), "imports": len(ledger.imports), "turns": len(ledger.turns)},
            "damage": audit.audit(deployment.rows, ledger),
        }


def _shares(outcomes: list[Outcome], faults: list[Fault]) -> dict[str, Any]:
    starts = [fault.at - 1 for fault in faults]  # a request may have been under way

    def failures(since: float, until: float) -> dict[str, int]:
        return Counter(each.first_failure for each in outcomes if each.first_failure and since <= each.at < until)

    return {
        "requests": len(outcomes),
        "useful_at_first_try": sum(not each.first_failure for each in outcomes),
        "useful_with_retries": sum(each.is_useful for each in outcomes),
        "failed_before_any_fault": failures(0, starts[0]),
        "faults": [
            asdict(fault) | {"failed": failures(since, until)}
            for fault, since, until in zip(faults, starts, [*starts[1:], float("inf")], strict=True)
        ],
    }


def passed(report: dict[str, Any]) -> bool:
    return not any(report["damage"].values()) and all(each["back_after"] is not None for each in report["faults"])


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items() if count) or "none"


def as_text(report: dict[str, Any]) -> str:
    def share(name: str) -> str:
        return f"{report[name]:,} of {report['requests']:,} ({report[name] / report['requests']:.2%})"

    def row(fault: dict[str, Any]) -> str:
        back = "never" if fault["back_after"] is None else fault["back_after"]
        return f"{fault['name']:<12}{fault['at']:>6.0f}{back:>14}  {_listed(fault['failed'])}"

    return "\n".join(
        [
            f"{'fault':<12}{'at s':>6}{'back after s':>14}  first tries that failed, until the next fault",
            f"{'none yet':<34}{_listed(report['failed_before_any_fault'])}",
            *map(row, report["faults"]),
            *([] if report["disk_was_filled"] else ["The disk was not filled: mounting a small one takes root."]),
            f"The load lasted {report['seconds']} s, and the machine's load average was {report['load_average']}.",
            f"Useful at the first try, within {SECONDS_PER_TRY} s: {share('useful_at_first_try')}.",
            f"Useful with retries, within {SECONDS_IN_ALL} s: {share('useful_with_retries')}.",
            f"Acknowledged: {_listed(report['acknowledged'])}.",
            f"Lost, doubled, half-indexed or unfinished: {_listed(report['damage'])}.",
        ]
    )
