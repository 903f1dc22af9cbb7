"""Runs a chat message's writing call so that a regenerate does not repeat it.

The wiki's and work's tools record their own effects, in their transactions. This covers the others.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from django.db import IntegrityError

from core.executors import Threads
from kos.effects import journal
from kos.effects.models import Effect, Kind, State
from kos.images.models import Image
from kos.tools.invocation import TimedOut, mcp_concern
from kos.tools.registry import Runnable
from kos.tools.types import Arguments, Caller, Concern, Result, ToolError
from memories.branches import Tree
from memories.ids import memory_pk
from memories.models import Memory

_threads = Threads(2, "effects")


def _instead(tool: Runnable, caller: Caller, arguments: Arguments) -> Result | Concern | None:
    """What to answer in place of running a call that an earlier version of the message made."""
    if not tool.code:
        if not any(each.target == tool.row.pk for each, _ in journal.earlier_effects(caller, [Kind.EXTERNAL])):
            return None
        asked = mcp_concern(tool, caller, arguments)
        return Concern(f"repeat what an earlier version of this message did, and {asked.text}", asked.arguments)
    if tool.entry.service == "images":
        kept = journal.already_kept(caller, [Kind.IMAGE], arguments["prompt"])
        if kept and (image := Image.objects.filter(pk=kept.target).first()):
            text = f"![The image]({image.url})\n\n{journal.not_repeated('made this image')} Ask again for another."
            return Result(text, {"id": image.public_id, "url": image.url}, images=[image.url])
    elif tool.entry.name == "memory_save":
        kept = journal.already_kept(caller, [Kind.MEMORY], arguments["content"])
        if kept and Memory.objects.filter(pk=kept.target).exists():
            return Result(journal.not_repeated("saved that"))
    return None


def _record(caller: Caller, arguments: Arguments, result: Result, confirmed: int | None) -> None:
    question = Memory.objects.select_related("conversation").filter(pk=caller.question or 0).first()
    if question is None:  # the call may have forgotten it
        return
    saved = [memory_pk(each.id) or 0 for each in result.changes if (each.kind, each.action) == ("memory", "saved")]
    for memory in Memory.objects.filter(pk__in=saved):
        journal.record_memory(user=caller.scope.user, question_id=question.pk, memory=memory)
    if result.images and (image := Image.objects.filter(question=question, public_id=result.data.get("id")).first()):
        journal.record(caller, Kind.IMAGE, image.pk, arguments["prompt"])
    if confirmed:
        made = Effect.objects.filter(question=question, state=State.DONE, call=None)
        made.update(call=confirmed, request=_message_before(question))


def _message_before(question: Memory) -> Memory | None:
    if question.conversation is None or question.position is None:
        return None
    tree = Tree.of(question.conversation)
    earlier = question.conversation.messages.filter(tree.ending_at(tree.parent(question.position)).holds())
    return earlier.filter(role="user").order_by("-position").first()


async def write_once(
    tool: Runnable,
    caller: Caller,
    arguments: Arguments,
    confirmed: int | None,
    invoke: Callable[[], Awaitable[Result | Concern]],
) -> Result | Concern:
    """`invoke` makes the call. `confirmed` is its row, if the user has said yes to it."""
    if caller.question is None or tool.only_reads(arguments):
        return await invoke()
    if not confirmed and (answer := await _threads(_instead, tool, caller, arguments)):
        return answer
    # Beforehand, because the server may do the work even if the turn is stopped or the call times out.
    try:
        attempt = None if tool.code else await _threads(journal.record, caller, Kind.EXTERNAL, tool.row.pk)
    except IntegrityError:
        raise ToolError("The message that asked for this was deleted, so nothing was done.") from None
    try:
        answer = await invoke()
    except ToolError as error:
        if attempt and not isinstance(error, TimedOut):
            await _threads(attempt.delete)
        raise
    if isinstance(answer, Result):
        with suppress(IntegrityError):  # the message was forgotten meanwhile
            await _threads(_record, caller, arguments, answer, confirmed)
    elif attempt:
        await _threads(attempt.delete)
    return answer
