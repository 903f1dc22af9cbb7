"""Gives every connection its deadlines, and lets the pool recover immediately after a database restart."""

import select
import time
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from psycopg import AsyncConnection, Connection, OperationalError
from psycopg_pool import ConnectionPool

_RECHECK_SECONDS = 2.0  # seconds after a check during which an idle connection is not checked again
_checked: WeakKeyDictionary[Connection, float] = WeakKeyDictionary()

# Set by a statement, since a pooler may refuse them as options of the connection.
REQUEST_DEADLINES = "SET lock_timeout = '20s'; SET statement_timeout = '60s'"
JOB_DEADLINES = "SET lock_timeout = '1h'; SET statement_timeout = '6h'"  # also for commands, migrations, index builds
deadlines = JOB_DEADLINES  # this process's
_applied: WeakKeyDictionary[Connection, str] = WeakKeyDictionary()


def set_deadlines(connection: Connection) -> None:
    if _applied.get(connection) != deadlines:
        connection.execute(deadlines, prepare=False)
        _applied[connection] = deadlines


async def set_job_queue_deadlines(connection: AsyncConnection) -> None:
    """For the worker's own connections, on which it only fetches and finishes jobs."""
    await connection.execute(REQUEST_DEADLINES, prepare=False)
    await connection.commit()


def configure(connection: Any, **_: Any) -> None:
    """Receives Django's `connection_created`."""
    set_deadlines(connection.connection)
    if pool := connection.pool:
        pool._check = partial(_check, pool)  # Django sets its own check, and has no setting for another


def _check(pool: ConnectionPool, connection: Connection) -> None:
    """Checks all when one fails. By default the pool finds dead ones singly, and doubles its pause after each."""
    # A closed server leaves the socket readable. Only a broken network is silent, and needs a round trip.
    is_recent = time.monotonic() - _checked.get(connection, -_RECHECK_SECONDS) < _RECHECK_SECONDS
    if is_recent and not connection.closed and not _is_readable(connection):
        return
    try:
        pool.check_connection(connection)
    except OperationalError:
        pool.check()
        raise
    _checked[connection] = time.monotonic()


def _is_readable(connection: Connection) -> bool:
    watch = select.poll()
    watch.register(connection, select.POLLIN)
    return bool(watch.poll(0))
