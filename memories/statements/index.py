"""Writes statements. The caller holds their workspaces' locks."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from django.db import connection

from core.db import fetch
from inference.encoder import vector_literal
from memories.models import Memory, Statement
from memories.statements.extraction import held_at

_FIELDS = [field for field in Statement._meta.concrete_fields if not field.primary_key]
_ZONES = "SELECT id, timezone FROM accounts_user WHERE id = ANY(%(ids)s::bigint[])"


def add(found: Sequence[tuple[Memory, Sequence[Statement]]]) -> None:
    """For saved memories, each with its unsaved statements."""
    owner_ids = {memory.owner_id for memory, statements in found if statements}
    if not owner_ids:
        return
    zones = {pk: ZoneInfo(name) for pk, name in fetch(_ZONES, {"ids": list(owner_ids)})}
    columns = ", ".join(f'"{field.column}"' for field in _FIELDS)
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f"COPY memories_statement ({columns}) FROM STDIN") as copy,
    ):
        for memory, statements in found:
            for statement in statements:
                statement.memory, statement.workspace_id = memory, memory.workspace_id
                statement.held_at = held_at(statement.text, memory.timestamp.astimezone(zones[memory.owner_id]))
                row = {field.attname: getattr(statement, field.attname) for field in _FIELDS}
                copy.write_row([*(row | {"vector": vector_literal(statement.vector)}).values()])
