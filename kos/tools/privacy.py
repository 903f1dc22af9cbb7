"""Applies the caller's audience to a tool call. Every call passes here: from chat, a model, REST and MCP."""

import json

from accounts.access import Grant
from accounts.confinement import is_bound
from inference.llm import redaction
from kos.markup import as_text
from kos.tools.registry import Runnable
from kos.tools.types import Arguments, Caller, Concern, ToolError

PRIVATE_CHAT = "This chat is private, so it changes nothing. Ask again in an ordinary chat."


def check(tool: Runnable, caller: Caller, arguments: Arguments) -> None:
    """Runs before any of the tool's code, so that not even an error message can quote what is private."""
    if not caller.may_write and (not tool.only_reads(arguments) or (not tool.code and tool.row.asks_first)):
        raise ToolError(PRIVATE_CHAT)
    if caller.by_model and not tool.only_reads(arguments) and redaction.holds_marker(json.dumps(arguments)):
        raise ToolError("This would store a placeholder in place of a secret. Leave that part out, or append instead.")
    audience = caller.audience
    if not (tool.code and tool.code.is_personal) or audience.is_private:
        return
    name = as_text(audience.workspace or "")
    if is_bound(caller.scope.user):
        raise ToolError(
            f"This key is bound to the workspace “{name}”, and your plan and focus are outside it. "
            "Open [Today](/today), or use a key for the whole account."
        )
    if not (tool.code.is_blind and tool.code.is_blind(arguments)):
        raise ToolError(
            f"Your plan and focus are private, and other people can read the workspace “{name}”, so I have not "
            "opened them here. Ask in a workspace that is not shared, or open [Today](/today)."
        )


def shows_private_result(tool: Runnable, caller: Caller) -> Grant | None:
    """The shared workspace that would get the result of a server that its readers may not be allowed to use."""
    server = tool.row.server
    return caller.audience.shared if server and not server.for_everyone else None


def concern(tool: Runnable, caller: Caller, arguments: Arguments) -> Concern | None:
    """Why a built-in tool's call must wait for a yes: the tool's own reason, or new readers, or both."""
    assert tool.code
    own = tool.code.concern(caller, arguments) if tool.code.concern else None
    write = tool.code.writes_to(caller, arguments) if tool.code.writes_to and not tool.only_reads(arguments) else None
    if write is None:
        return own
    there = caller.scope.within(write.workspace or caller.workspace or caller.scope.default_name)
    target = next(iter(there.grants), None)  # none: it is new, so it is not shared
    if target is None or not caller.audience.gains_readers(target):
        return own
    if arguments.get("workspace") and not (caller.by_model or caller.question):  # a program chose these readers
        return own
    there.require_write(target.workspace_id)
    asked = own or Concern(write.text, write.arguments, write.sources)
    readers = f"That is in the shared workspace “{as_text(target.name)}”, where other people can read it."
    return Concern(f"{asked.text.rstrip().removesuffix('.')}. {readers}", asked.arguments, asked.sources)
