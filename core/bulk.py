"""Saves many changed rows in one statement."""

import json
from collections.abc import Sequence

from django.db import connection
from django.db.models import Model


def save_all(rows: Sequence[Model], *field_names: str) -> None:
    """As `bulk_update`, which spends a millisecond a row on building its CASE expressions."""
    if not rows:
        return
    meta = rows[0]._meta
    fields = [field for field in meta.concrete_fields if field.primary_key or field.name in field_names]
    values = [{field.column: getattr(row, field.attname) for field in fields} for row in rows]
    changes = ", ".join(f'"{field.column}" = new."{field.column}"' for field in fields if not field.primary_key)
    table, key = meta.db_table, meta.pk.column
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {table} SET {changes} FROM json_populate_recordset(NULL::{table}, %s) AS new "
            f"WHERE {table}.{key} = new.{key} AND {table}.{key} = ANY(%s::bigint[])",
            [json.dumps(values, default=str, ensure_ascii=False), [row.pk for row in rows]],
        )
