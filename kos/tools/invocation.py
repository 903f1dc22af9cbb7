"""Runs one call: with a timeout, behind its service's breaker, and with retries if it only reads."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404

from core import executors
from core.errors import error_text
from core.overload import overload_of
from kos.tools import breakers, privacy, validation
from kos.tools.registry import RegisteredTool
from kos.tools.types import Arguments, Busy, Caller, Confirmation, Result, ServiceDown, ToolError

logger = logging.getLogger(__name__)

_RETRY_PAUSES = (0.0, 0.2)  # the first retry is immediate, since a kept-alive connection may just have gone stale


class TimedOut(ServiceDown):
    pass


def log_crash(what: str, error: BaseException) -> None:
    """Leaves out the exception's message, which may quote the user."""
    logger.error(
        "%s crashed with %s at:\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    )


async def _call(function: Callable[[Caller, Arguments], Any], caller: Caller, arguments: Arguments) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(caller, arguments)
    return await executors.run(function, caller, arguments)


@asynccontextmanager
async def _as_tool_errors(tool: RegisteredTool, arguments: Arguments) -> AsyncIterator[None]:
    """Applies the tool's timeout, and turns every exception into a ToolError."""
    service, seconds = breakers.label(tool.spec.service), max(settings.RECOLLECT_TOOL_TIMEOUT, tool.spec.seconds)
    try:
        async with executors.timeout(seconds):
            yield
    except TimeoutError:
        doubt = " The change may still have been made, so check before repeating it." * (not tool.only_reads(arguments))
        raise TimedOut(f"{service} did not answer within {seconds:g} seconds.{doubt}") from None
    except ToolError as error:
        if isinstance(error, ServiceDown) and service.lower() not in str(error).lower():
            raise ServiceDown(f"{service} is not working. {error}") from None
        raise
    except (ValidationError, Http404, PermissionDenied) as error:
        raise ToolError(error_text(error) or "That is not there, or not yours to change.") from None
    except Exception as error:
        if overload := overload_of(error):
            raise Busy(str(overload)) from None
        log_crash(f"The tool {tool.spec.name}", error)
        raise ServiceDown(f"{service} is not working. The server's log has the cause.") from None


async def _run(tool: RegisteredTool, caller: Caller, arguments: Arguments) -> Result | Confirmation:
    for pause in _RETRY_PAUSES if tool.only_reads(arguments) else ():
        try:
            return await _call(tool.spec.run, caller, arguments)
        except ServiceDown:
            await asyncio.sleep(pause)
    return await _call(tool.spec.run, caller, arguments)


async def invoke(tool: RegisteredTool, caller: Caller, arguments: Arguments) -> Result | Confirmation:
    """Raises only ToolError."""
    spec = tool.spec
    may_ask = (spec.confirmation or spec.writes_to) and not caller.confirmed_call
    ask = partial(_call, partial(privacy.confirmation_for, tool), caller, arguments)
    if may_ask and tool.row.server:  # asking does not contact the server, so the breaker must not count it as a success
        async with _as_tool_errors(tool, arguments):
            if confirmation := await ask():
                return confirmation
    with breakers.guarded(spec.service):
        async with _as_tool_errors(tool, arguments):
            confirmation = await ask() if may_ask and not tool.row.server else None
            answer = confirmation or await _run(tool, caller, arguments)
            return validation.clean_result(answer) if isinstance(answer, Result) else answer
