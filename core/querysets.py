"""Turns a queryset into SQL for `core.db.fetch`, once. Building a large one takes longer than running it."""

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL


def given_id(name: str) -> RawSQL:
    """Stands in a filter for the parameter of that name."""
    return RawSQL(f"%%({name})s::bigint", [])


def given_ids(name: str) -> RawSQL:
    """For an `in` filter."""
    return RawSQL(f"SELECT unnest(%%({name})s::bigint[])", [])


def sql_of(queryset: QuerySet) -> str:
    """Its other values become constants, and must hold no `%`."""
    return connection.ops.compose_sql(*queryset.query.sql_with_params())  # type: ignore[attr-defined]
