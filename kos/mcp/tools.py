"""An MCP server's tool as a ToolSpec, which the registry runs like a built-in one."""

import json
from functools import partial

from django.conf import settings
from django.db import IntegrityError

from core import executors
from kos.effects import journal
from kos.effects.models import Kind
from kos.markup import as_text
from kos.mcp import client
from kos.tools.models import Tool
from kos.tools.types import MCP, Arguments, Caller, Confirmation, Result, ToolError, ToolSpec
from kos.tools.validation import truncate

_ARGUMENTS_SHOWN = 4000  # characters


def _confirmation(tool: Tool, caller: Caller, arguments: Arguments) -> Confirmation | None:
    # The readers of a shared workspace may not all be allowed to use the server.
    shared = caller.audience.shared if tool.server and not tool.server.for_everyone else None
    earlier = [] if tool.only_reads else journal.earlier_effects(caller, [Kind.EXTERNAL])
    is_repeat = any(effect.target == tool.pk for effect, _ in earlier)
    if not (tool.asks_first or shared or is_repeat):
        return None
    text = f"run `{tool.name}` on the MCP server “{tool.server}”"
    if is_repeat:
        text = f"repeat what an earlier version of this message did, and {text}"
    if shared:
        text += f" and show its result to everyone who can read the workspace “{as_text(shared.name)}”"
    # No line of JSON starts with a backtick, so the arguments cannot end the code block.
    shown = truncate(json.dumps(arguments, ensure_ascii=False, indent=2), _ARGUMENTS_SHOWN)
    return Confirmation(f"{text}, with:\n\n```json\n{shown}\n```\n" if arguments else text, arguments)


async def _run(tool: Tool, caller: Caller, arguments: Arguments) -> Result:
    assert tool.server_id
    # A write is journaled first, because the server may carry it out even if the turn is stopped or the call times out.
    try:
        effect = None if tool.only_reads else await executors.run(journal.record, caller, Kind.EXTERNAL, tool.pk)
    except IntegrityError:
        raise ToolError("The message that asked for this was deleted, so nothing was done.") from None
    try:
        return await client.call(tool.server_id, tool.remote_name, arguments, settings.RECOLLECT_TOOL_TIMEOUT + 1)
    except ToolError:
        if effect:
            await executors.run(effect.delete)
        raise


def spec_of(tool: Tool) -> ToolSpec:
    return ToolSpec(
        name=tool.name,
        description=tool.description,
        parameters=tool.parameters,
        service=f"{MCP}{tool.server}",
        run=partial(_run, tool),
        only_reads=tool.only_reads,
        confirmation=partial(_confirmation, tool),
        is_cached=tool.only_reads,
    )
