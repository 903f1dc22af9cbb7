"""Lets the pool of connections recover at once when the database has restarted."""

from functools import partial
from typing import Any

from psycopg import Connection, OperationalError
from psycopg_pool import ConnectionPool


def check_all_when_one_fails(connection: Any, **_: Any) -> None:
    """Left alone, the pool finds its dead connections one by one, with a doubling pause between."""
    if pool := connection.pool:
        pool._check = partial(_check, pool)  # Django passes a check of its own, and takes no other


def _check(pool: ConnectionPool, connection: Connection) -> None:
    try:
        pool.check_connection(connection)
    except OperationalError:
        pool.check()
        raise
