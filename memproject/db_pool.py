"""Lets the pool of connections recover at once when the database has restarted."""

import select
import time
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from psycopg import Connection, OperationalError
from psycopg_pool import ConnectionPool

_TRUSTED = 2.0  # seconds after a check, during which a quiet connection gets no other
_checked: WeakKeyDictionary[Connection, float] = WeakKeyDictionary()


def check_all_when_one_fails(connection: Any, **_: Any) -> None:
    """Left alone, the pool finds its dead connections one by one, with a doubling pause between."""
    if pool := connection.pool:
        pool._check = partial(_check, pool)  # Django passes a check of its own, and takes no other


def _check(pool: ConnectionPool, connection: Connection) -> None:
    # A server that has gone leaves something to read. Only a network that has gone says nothing, and needs asking.
    is_recent = time.monotonic() - _checked.get(connection, -_TRUSTED) < _TRUSTED
    if is_recent and not connection.closed and not _has_news(connection):
        return
    try:
        pool.check_connection(connection)
    except OperationalError:
        pool.check()
        raise
    _checked[connection] = time.monotonic()


def _has_news(connection: Connection) -> bool:
    watch = select.poll()
    watch.register(connection, select.POLLIN)
    return bool(watch.poll(0))
