"""SQL helpers, chiefly prepared statements for the hot path, where planning a query takes longer than running it.

One plan serves all values, so a statement should leave the planner little choice.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar
from weakref import WeakSet

import numpy as np
import psycopg
from django.db import DEFAULT_DB_ALIAS, Error, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Field, JSONField, Model
from numpy.typing import NDArray

Ids = NDArray[np.int64]
_Model = TypeVar("_Model", bound=Model)
_ELEMENT = np.dtype([("size", ">i4"), ("value", ">i8")])  # of an array, as PostgreSQL sends it
_HEADER = 20
_PREPARED_AFTER = 5  # psycopg's default, which Django turns off; Django's own cursors still never prepare
_configured: WeakSet[psycopg.Connection] = WeakSet()


class _Cursor(psycopg.Cursor):
    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        return super().execute(query, params, **options | {"prepare": True})


def fetch(statement: str, parameters: Mapping[str, Any], *, binary: bool = False) -> list[tuple]:
    """Cast each parameter in the SQL. Ids may be a NumPy array. `binary` is faster, but decodes JSON differently."""
    values = {name: _literal(value) if isinstance(value, np.ndarray) else value for name, value in parameters.items()}
    database = connections[DEFAULT_DB_ALIAS]  # `connection` would look it up again at every use
    raw = _Cursor(_connected(database))
    raw.format = psycopg.pq.Format.BINARY if binary else psycopg.pq.Format.TEXT
    with database._prepare_cursor(raw) as cursor:  # type: ignore[attr-defined]
        cursor.execute(statement, values)
        return cursor.fetchall()


def unpack_ids(array: bytes | None) -> Ids:
    """Decode `array_send` of a `bigint[]`. Fetching a row for each number would take ten times as long."""
    return np.frombuffer((array or b"")[_HEADER:], _ELEMENT)["value"].astype(np.int64)


def fetch_ids(statement: str, parameters: Mapping[str, Any]) -> Ids:
    """Run a statement that selects one `array_send(array_agg(...))`."""
    return unpack_ids(fetch(statement, parameters, binary=True)[0][0])


@contextmanager
def try_advisory_lock(*key: int) -> Iterator[bool]:
    """Yields whether it got the lock. It never waits, since waiting would deadlock with a concurrent index build."""
    arguments = ", ".join(["%s"] * len(key))
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_try_advisory_lock({arguments})", key)
        (is_locked,) = cursor.fetchone()
    try:
        yield is_locked
    finally:
        if is_locked:
            with suppress(Error), connection.cursor() as cursor:  # a lost connection has released it already
                cursor.execute(f"SELECT pg_advisory_unlock({arguments})", key)


def _connected(database: BaseDatabaseWrapper) -> psycopg.Connection:
    database.close_if_health_check_failed()
    if database.connection is None:
        database.ensure_connection()
    raw = database.connection
    if raw not in _configured and not database.in_atomic_block:  # a rollback would undo it
        with database.wrap_database_errors:
            raw.execute("SET plan_cache_mode = force_generic_plan")
        _configured.add(raw)
    raw.prepare_threshold = _PREPARED_AFTER
    return raw


def _literal(ids: np.ndarray) -> str:
    return f"{{{','.join(map(str, ids.tolist()))}}}"


def discard_plans() -> None:
    """A cached plan keeps using its original tables, even after a temporary table shadows their name."""
    with connection.cursor() as cursor:
        cursor.execute("DISCARD PLANS")


@cache
def _fields(model: type[Model]) -> Sequence[Field]:
    return list(model._meta.concrete_fields)


def columns(model: type[Model], table: str) -> str:
    """Use this instead of `table.*`, which a migration could change under a prepared statement."""
    return ", ".join(f'{table}."{field.column}"' for field in _fields(model))


def instance(model: type[_Model], row: Sequence[Any]) -> _Model:
    """Build a model instance from a row that begins with the model's `columns`."""
    fields = _fields(model)
    values = [
        json.loads(value) if isinstance(field, JSONField) and value is not None else value
        for field, value in zip(fields, row, strict=False)
    ]
    return model.from_db(DEFAULT_DB_ALIAS, [field.attname for field in fields], values)


def md5_hex(content: str) -> str:
    """What PostgreSQL's md5() gives, so that stored texts can be compared without being fetched."""
    return hashlib.md5(content.encode(), usedforsecurity=False).hexdigest()
