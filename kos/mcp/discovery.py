"""Stores the result of checking a server: its health and its tools."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from core.cleaning import clean_json, clean_text
from kos.mcp.config import ServerConfig, config_of
from kos.tools.models import McpServer, Tool

MAX_TOOLS = 1000
_MAX_NAME_LENGTH = 64  # OpenAI's
_MAX_DESCRIPTION_LENGTH = 2000
_MAX_SCHEMA_LENGTH = 64_000


def local_name(server: str, remote: str, taken: set[str]) -> str:
    """No built-in name has two underscores in a row. A name that had to be changed ends in a hash of the original."""
    plain = f"{server}__{remote}"
    name, salt = re.sub(r"[^A-Za-z0-9_-]", "_", plain)[:_MAX_NAME_LENGTH], 0
    while name in taken or (not salt and name != plain):
        salt += 1
        name = f"{name[: _MAX_NAME_LENGTH - 7]}_{hashlib.sha256(f'{salt}{plain}'.encode()).hexdigest()[:6]}"
    return name


def _default_flags(hints: Any) -> dict[str, bool]:
    if hints is None:
        return {"only_reads": False, "asks_first": True}
    if hints.read_only_hint:  # an open-world tool, which is the default, can send the user's words elsewhere
        return {"only_reads": True, "asks_first": hints.open_world_hint is not False}
    return {
        "only_reads": False,
        "asks_first": hints.destructive_hint is not False or hints.open_world_hint is not False,
    }


def _row_fields(tool: Any) -> dict[str, Any] | None:
    """None for a tool that cannot be stored or given to a model."""
    try:
        parameters = {"type": "object", "properties": {}} | clean_json(tool.input_schema, 50)
        size = len(json.dumps(parameters, allow_nan=False))
    except ValueError:
        return None
    if size > _MAX_SCHEMA_LENGTH or not 0 < len(tool.name) <= 128 or tool.name != clean_text(tool.name):
        return None
    description = clean_text(tool.description or tool.title or tool.name).strip()[:_MAX_DESCRIPTION_LENGTH]
    return {"description": description, "parameters": parameters}


def _write_tools(server: McpServer, listed: Sequence[Any]) -> str:
    usable = {tool.name: (tool, fields) for tool in listed if (fields := _row_fields(tool))}
    server.tools.exclude(remote_name__in=usable).delete()
    rows = {row.remote_name: row for row in server.tools.all()}
    taken = set(Tool.objects.values_list("name", flat=True))
    for remote, (tool, fields) in usable.items():
        row = rows.get(remote) or Tool(server=server, remote_name=remote, **_default_flags(tool.annotations))
        fields["name"] = local_name(server.name, remote, taken - {row.name})
        taken.add(fields["name"])
        # The operator's choice holds, unless the tool has become less safe than it was when they chose.
        fields["claims_need_asking"] = _default_flags(tool.annotations)["asks_first"]
        if fields["claims_need_asking"] and not row.claims_need_asking:
            fields["asks_first"] = True
        if any(getattr(row, name) != value for name, value in fields.items()):
            for name, value in fields.items():
                setattr(row, name, value)
            row.save(update_fields=[*fields, "updated_at"] if row.pk else None)
    left_out = ", ".join(clean_text(tool.name)[:64] for tool in listed if tool.name not in usable)
    return left_out and f"Left out, for a name or schema that is too long or malformed: {left_out[:1000]}"


@transaction.atomic
def record(access: ServerConfig, *, tools: Sequence[Any] | None = None, error: str = "") -> None:
    """While a server is down, its tools stay, with what the operator set for them."""
    server = McpServer.objects.select_for_update(no_key=True).filter(pk=access.server_id).first()
    if server is None or config_of(server) != access:  # the server was edited during the check
        return
    if tools is not None:
        too_many = f"Only its first {MAX_TOOLS:,} tools are used." if len(tools) > MAX_TOOLS else ""
        error = f"{too_many} {_write_tools(server, tools[:MAX_TOOLS])}".strip()
    has_changed = (server.healthy, server.error) != (tools is not None, error)
    server.healthy, server.error, server.checked_at = tools is not None, error, timezone.now()
    server.save(update_fields=["healthy", "error", "checked_at", *(["updated_at"] if has_changed else [])])
