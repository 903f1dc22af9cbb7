"""The faults. Each returns a check of whether its part has recovered, which Recollect must manage by itself.

Only Redis, which Recollect does not run, is started again from here.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import psutil
import psycopg

from benchmarks.faults import disk
from benchmarks.faults.deployment import Deployment
from benchmarks.faults.services import wait_until

SECONDS_PER_ROUND = 300
SECONDS_HELD = 10  # for which Redis stays away, and the disk full
_TIMEOUT = 120
_IMPORTING = "SELECT 1 FROM procrastinate_jobs WHERE status = 'doing' AND queue_name IN ('imports', 'embedding')"
IsBack = Callable[[], bool]


@dataclass(frozen=True)
class Fault:
    name: str
    at: float  # seconds into the load
    back_after: float | None  # from the kill, or from the return of Redis or of room; None if it never was


def _all_say(deployment: Deployment, line: str) -> IsBack:
    return lambda: all(line in deployment.metrics(server) for server in deployment.servers)


def _kill_server(deployment: Deployment, round_: int) -> IsBack:
    server = deployment.servers[round_ % len(deployment.servers)]
    server.child("daphne").kill()
    time.sleep(0.5)
    return _all_say(deployment, "recollect_database_up 1")


def _kill_worker(deployment: Deployment, _round: int) -> IsBack:
    wait_until(lambda: deployment.rows(_IMPORTING), 20)  # in the middle of a job, if one comes
    ((newest,),) = deployment.rows("SELECT coalesce(max(id), 0) FROM procrastinate_workers")
    deployment.servers[0].child("work").kill()
    return lambda: bool(deployment.rows(f"SELECT 1 FROM procrastinate_workers WHERE id > {newest}"))


def _kill_database(deployment: Deployment, _round: int) -> IsBack:
    main = psutil.Process(int((deployment.data / "postmaster.pid").read_text().split()[0]))
    for process in (main, *main.children()):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    return _all_say(deployment, "recollect_database_up 1")


def _kill_redis(deployment: Deployment, _round: int) -> IsBack:
    deployment.redis.kill()
    time.sleep(SECONDS_HELD)
    deployment.redis.start()
    return _all_say(deployment, "recollect_redis_up 1")


def _fill_disk(deployment: Deployment, _round: int) -> IsBack:
    assert deployment.disk
    filler, until = deployment.disk / "filler", time.monotonic() + SECONDS_HELD
    while time.monotonic() < until:
        disk.top_up(filler)
        time.sleep(0.05)
    filler.unlink()
    return _all_say(deployment, "recollect_database_up 1")


_FAULTS = {
    "server": _kill_server,
    "worker": _kill_worker,
    "PostgreSQL": _kill_database,
    "Redis": _kill_redis,
    "full disk": _fill_disk,
}


def inject(deployment: Deployment, seconds: float, began: float) -> Iterator[Fault]:
    """Each in turn, evenly spread, and never two at once."""
    names = [name for name in _FAULTS if deployment.disk or name != "full disk"]
    count = len(names) * max(1, round(seconds / SECONDS_PER_ROUND))
    for number in range(count):
        round_, name = number // len(names), names[number % len(names)]
        time.sleep(max(0, began + seconds * (number + 0.25) / count - time.monotonic()))
        at = time.monotonic() - began
        is_back = _FAULTS[name](deployment, round_)
        since = time.monotonic()
        if not wait_until(partial(_holds, is_back), _TIMEOUT):
            yield Fault(name, round(at, 1), None)
            return
        yield Fault(name, round(at, 1), round(time.monotonic() - since, 1))


def _holds(is_back: IsBack) -> bool:
    with suppress(psycopg.OperationalError):
        return is_back()
    return False
