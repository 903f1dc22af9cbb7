"""Applies the caller's audience to a tool call. Every call passes here: from chat, a model, REST and MCP."""

import json
from dataclasses import replace

from accounts.confinement import READ_ONLY, is_bound
from inference.llm import redaction
from kos.markup import as_text
from kos.tools.registry import RegisteredTool
from kos.tools.types import Arguments, Caller, Confirmation, ToolError

PRIVATE_CHAT = "This chat is private, so it changes nothing. Ask again in an ordinary chat."


def check(tool: RegisteredTool, caller: Caller, arguments: Arguments) -> None:
    """Runs before any of the tool's code, so that not even an error message can quote what is private."""
    if caller.scope.user.is_read_only and not tool.only_reads(arguments):
        raise ToolError(READ_ONLY)
    if not caller.may_write and (not tool.only_reads(arguments) or (tool.row.server and tool.row.asks_first)):
        raise ToolError(PRIVATE_CHAT)
    if caller.by_model and not tool.only_reads(arguments) and redaction.has_redaction_marker(json.dumps(arguments)):
        raise ToolError("This would store a placeholder in place of a secret. Leave that part out, or append instead.")
    audience = caller.audience
    if not tool.spec.is_personal or audience.is_private:
        return
    name = as_text(audience.workspace or "")
    if is_bound(caller.scope.user):
        raise ToolError(
            f"This key is bound to the workspace “{name}”, and your plan and focus are outside it. "
            "Open [Today](/today), or use a key for the whole account."
        )
    if not (tool.spec.reveals_nothing and tool.spec.reveals_nothing(arguments)):
        raise ToolError(
            f"Your plan and focus are private, and other people can read the workspace “{name}”, so I have not "
            "opened them here. Ask in a workspace that is not shared, or open [Today](/today)."
        )


def confirmation_for(tool: RegisteredTool, caller: Caller, arguments: Arguments) -> Confirmation | None:
    """A call waits for a yes if its tool asks for one, or if it writes where new readers would see its words."""
    spec = tool.spec
    own = spec.confirmation(caller, arguments) if spec.confirmation else None
    target = spec.writes_to(caller, arguments) if spec.writes_to and not tool.only_reads(arguments) else None
    if target is None:
        return own
    scope = caller.scope.within(target.workspace or caller.workspace or caller.scope.default_name)
    grant = next(iter(scope.grants), None)  # None for a new workspace, which is not shared
    if grant is None or not caller.audience.gains_readers(grant):
        return own
    if arguments.get("workspace") and not (caller.by_model or caller.question):  # a program chose these readers
        return own
    scope.require_write(grant.workspace_id)
    confirmation = own or target.confirmation
    readers = f"That is in the shared workspace “{as_text(grant.name)}”, where other people can read it."
    return replace(confirmation, text=f"{confirmation.text.rstrip().removesuffix('.')}. {readers}")
