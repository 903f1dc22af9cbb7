"""Runs one call: within its time, behind its service's breaker, and again only where that is safe."""

import asyncio
import inspect
import json
import logging
import traceback
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404

from core.executors import Threads
from kos.markup import as_text
from kos.tools import breakers, privacy, results
from kos.tools.registry import Runnable
from kos.tools.types import Arguments, Caller, Concern, Result, ServiceDown, ToolError

logger = logging.getLogger(__name__)

_PAUSES = (0.0, 0.2)  # before each further try; none the first time, as a kept connection may just have gone stale
_ARGUMENTS_SHOWN = 4000  # characters


class TimedOut(ServiceDown):
    pass


@cache
def _threads(tool: str) -> Threads:
    """Each tool has its own, since a thread that hangs cannot be taken back."""
    return Threads(3, f"tool-{tool}")


async def _call(
    tool: Runnable, function: Callable[[Caller, Arguments], Any], caller: Caller, arguments: Arguments
) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(caller, arguments)
    value = await _threads(tool.entry.name)(function, caller, arguments)
    return await value if inspect.isawaitable(value) else value


def _seconds(tool: Runnable) -> float:
    return max(settings.RECOLLECT_TOOL_TIMEOUT, (tool.code and tool.code.seconds) or 0)


async def _concern(tool: Runnable, caller: Caller, arguments: Arguments) -> Concern | None:
    if tool.code:
        return await _call(tool, partial(privacy.concern, tool), caller, arguments) if tool.entry.may_ask else None
    must_ask = tool.row.asks_first or privacy.shows_private_result(tool, caller)
    return mcp_concern(tool, caller, arguments) if must_ask else None


def mcp_concern(tool: Runnable, caller: Caller, arguments: Arguments) -> Concern:
    # As JSON no line starts with a backtick, so nothing in it can end the block.
    shown = results.cut(json.dumps(arguments, ensure_ascii=False, indent=2), _ARGUMENTS_SHOWN)
    text = f"run `{tool.entry.name}` on the MCP server “{tool.row.server}”"
    if shared := privacy.shows_private_result(tool, caller):
        text += f" and show its result to everyone who can read the workspace “{as_text(shared.name)}”"
    return Concern(f"{text}, with:\n\n```json\n{shown}\n```\n" if arguments else text, arguments)


async def _once(tool: Runnable, caller: Caller, arguments: Arguments) -> Result:
    if tool.code:
        return await _call(tool, tool.code.run, caller, arguments)
    client = import_module("kos.mcp.client")  # the SDK takes a second to import, and few instances need it
    return await client.call(tool.row.server_id, tool.row.remote_name, arguments, _seconds(tool) + 1)


async def _with_retries(tool: Runnable, caller: Caller, arguments: Arguments) -> Result:
    for pause in _PAUSES if tool.only_reads(arguments) else ():
        try:
            return await _once(tool, caller, arguments)
        except ServiceDown:
            await asyncio.sleep(pause)
    return await _once(tool, caller, arguments)


def log_crash(what: str, error: BaseException) -> None:
    """Without the exception's message, which may quote the user."""
    logger.error(
        "%s crashed with %s at:\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    )


def _explained(tool: Runnable, arguments: Arguments, error: Exception) -> ToolError:
    service = breakers.in_words(tool.entry.service)
    if isinstance(error, TimeoutError):
        doubt = (
            "" if tool.only_reads(arguments) else " The change may still have been made, so check before repeating it."
        )
        return TimedOut(f"{service} did not answer within {_seconds(tool):g} seconds.{doubt}")
    if isinstance(error, ServiceDown):
        return error if service.lower() in str(error).lower() else ServiceDown(f"{service} is not working. {error}")
    if isinstance(error, ToolError):
        return error
    if isinstance(error, ValidationError):
        return ToolError(" ".join(error.messages))
    if isinstance(error, Http404 | PermissionDenied):
        return ToolError(str(error) or "That is not there, or not yours to change.")
    log_crash(f"The tool {tool.entry.name}", error)
    return ServiceDown(f"{service} is not working. The server's log has the cause.")


async def invoke(tool: Runnable, caller: Caller, arguments: Arguments, *, is_confirmed: bool) -> Result | Concern:
    """Raises only ToolError."""
    if not is_confirmed and not tool.code and (concern := await _concern(tool, caller, arguments)):
        return concern  # asking says nothing of the server's health, so the breaker does not hear of it
    with breakers.guarded(tool.entry.service):
        try:
            async with asyncio.timeout(_seconds(tool)):
                concern = None if is_confirmed else await _concern(tool, caller, arguments)
                return concern or results.bounded(await _with_retries(tool, caller, arguments))
        except Exception as error:
            raise _explained(tool, arguments, error) from None
