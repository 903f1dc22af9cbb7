"""Writes many rows in one statement with one parameter. Django takes far longer to build SQL for each value."""

import json
from collections.abc import Sequence

from django.db import connection
from django.db.models import Field, Model


def _as_json(rows: Sequence[Model], fields: Sequence[Field]) -> str:
    values = [{field.column: getattr(row, field.attname) for field in fields} for row in rows]
    return json.dumps(values, default=str, ensure_ascii=False)


def insert_all(rows: Sequence[Model]) -> None:
    """As `bulk_create`, in order, but the rows do not learn their generated ids."""
    if not rows:
        return
    meta = rows[0]._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    table, columns = meta.db_table, ", ".join(f'"{field.column}"' for field in fields)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({columns}) SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)",
            [_as_json(rows, fields)],
        )


def save_all(rows: Sequence[Model], *field_names: str) -> None:
    """As `bulk_update`."""
    if not rows:
        return
    meta = rows[0]._meta
    fields = [field for field in meta.concrete_fields if field.primary_key or field.name in field_names]
    changes = ", ".join(f'"{field.column}" = new."{field.column}"' for field in fields if not field.primary_key)
    table, key = meta.db_table, meta.pk.column
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {table} SET {changes} FROM json_populate_recordset(NULL::{table}, %s) AS new "
            f"WHERE {table}.{key} = new.{key} AND {table}.{key} = ANY(%s::bigint[])",
            [_as_json(rows, fields), [row.pk for row in rows]],
        )
