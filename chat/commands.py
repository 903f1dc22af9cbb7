"""Turns the user's "remember" and "forget" into calls of memory_save and memory_forget, and words the reply.

The tools do the work. This module resolves what only the conversation can tell: "that", "#2" and "this chat".
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.core.exceptions import PermissionDenied
from django.http import Http404
from rest_framework.exceptions import APIException

from accounts.access import Scope
from accounts.audience import audience_of
from accounts.models import User
from chat.models import Turn
from chat.types import TurnContext
from core import executors
from kos.memory.forget import EXPIRED
from kos.tools import calls, execution
from kos.tools.privacy import PRIVATE_CHAT
from kos.tools.types import Call, Caller, Outcome
from memories.branches import Tree
from memories.deletion import offers
from memories.deletion.selection import Selection, select, select_named
from memories.ids import memory_pk
from memories.retrieval.pipeline import Hit
from memories.selectors import get_memory, visible_memories
from routing import formatting
from routing.grammar.dialogue import is_no, is_statement
from routing.grammar.orders import Order
from routing.grammar.ticks import read_ticks
from routing.types import Context, as_hit

_SMALL_NUMBER = re.compile(r"#([1-9]\d?)")


@dataclass(frozen=True)
class CommandResult:
    text: str
    sources: Sequence[Hit] = ()
    waiting: Sequence[int] = ()  # the tool call that the user's next message may confirm
    forgotten: Sequence[int] = ()


class MemoryUnavailable(APIException):
    status_code = 503
    default_code = "memory_unavailable"


async def run(caller: Caller, message: str, chat: TurnContext, order: Order | None) -> CommandResult:
    """Carries out an order. Without one, the message answers the previous turn's waiting call."""
    caller = replace(caller, by_order=True)
    if order:
        return await (_remember if order.action == "remember" else _forget)(caller, chat, order)
    assert chat.previous
    if is_no(message):
        return await executors.run(_decline, caller.scope.user, chat.previous)
    [outcome] = await execution.confirm(caller, chat.previous.waiting, choice=read_ticks(message))
    return _forget_result(outcome)


def pending_preview(turn: Turn, user: User) -> str | None:
    """The address of the forget preview that this turn is waiting on."""
    if not (turn.waiting and turn.question_id):
        return None
    offer = offers.pending().filter(user=user, questions__contains=[turn.question_id]).order_by("pk").last()
    return offers.url_of(offer.token) if offer else None


def _decline(user: User, previous: Turn) -> CommandResult:
    declined = calls.waiting(user).filter(pk__in=previous.waiting, name="memory_forget")
    offers.pending().filter(user=user, token__in=[call.arguments["token"] for call in declined]).delete()
    execution.decline(user, previous.waiting)
    return CommandResult("Nothing was forgotten." if previous.route == "forget" else "Nothing was changed.")


def _failure(outcome: Outcome) -> CommandResult:
    """An outage fails the turn, so that a client does not take the reply for a success."""
    if outcome.is_down:
        raise MemoryUnavailable(outcome.result.text)
    return CommandResult(EXPIRED if outcome.result.text == execution.NOT_WAITING else outcome.result.text)


async def _remember(caller: Caller, chat: TurnContext, order: Order) -> CommandResult:
    turn, previous = chat.turn, chat.previous
    if turn is None or turn.question_id is None:
        return CommandResult("This chat is private, so nothing was stored.")
    content, messages = order.text, [turn.question_id]
    if order.refers_back:
        if not chat.history:
            return CommandResult("What should I remember? Say “remember that”, and then the fact.")
        # After a question or a request, "that" is the reply. After a statement, it is the statement.
        last = chat.history[-1]
        is_reply = bool(last.answered) and not is_statement(last.asked)
        content = last.answered if is_reply else last.asked
        if previous and (origin := previous.reply_id if is_reply else previous.question_id):
            messages.append(origin)
    anchor = None if turn.finds_anchors and not order.refers_back else False  # None leaves it to detection
    workspace = chat.scope.names[turn.conversation.workspace_id]  # the chat's own, whichever the request names
    in_chat = replace(caller, audience=audience_of(chat.scope, stored_in=workspace), workspace=workspace)
    call = Call("memory_save", {"content": content, "sources": messages, "anchor": anchor})
    [outcome] = await execution.run_calls(in_chat, [call])
    if outcome.status != "done":
        return _failure(outcome)
    note = as_hit(outcome.result.sources[0].memory)
    quoted = await executors.run(formatting.quote, Context(caller.scope), note)
    return CommandResult(f"Saved: {quoted}", [note])


async def _forget(caller: Caller, chat: TurnContext, order: Order) -> CommandResult:
    if chat.turn is None:
        return CommandResult(PRIVATE_CHAT)
    try:
        selection = await executors.run(_selection, chat, chat.turn, order)
    except (Http404, PermissionDenied) as error:
        return CommandResult(f"{error} Nothing was forgotten.")
    [outcome] = await execution.run_calls(caller, [Call("memory_forget", {"selection": selection})])
    return _forget_result(outcome)


def _forget_result(outcome: Outcome) -> CommandResult:
    result, data = outcome.result, outcome.result.data
    if outcome.status == "failed":
        return _failure(outcome)
    if outcome.status == "done":
        deleted = filter(None, map(memory_pk, data.get("ids", ())))
        return CommandResult(result.text, forgotten=[*deleted, *data.get("request", ())])
    ticked, unticked = data["ticked"], data["unticked"]
    examples = [f"“yes except {ticked[-1]}”", f"“only {ticked[0]}”"] if len(ticked) > 1 else []
    examples += [f"“also {number}”" for number in unticked[:1]]
    examples += [f"“whole {number}” for all of that message" for number in data["partial"][:1]]
    choice = f", or choose: {', '.join(examples)}" if examples else ""
    question = (
        f"Say **yes** to go ahead{choice}." if data["has_ticks"] else f"If you mean one, say “only {unticked[0]}”."
    )
    text = "\n\n".join(filter(None, [data["notice"], f"This would {result.text.rstrip()}", question]))
    return CommandResult(text, result.sources, [outcome.id] if outcome.id else [])


def _last_sources(scope: Scope, turn: Turn) -> list[int]:
    """The sources of the last reply on this branch that has any, in the order in which the page numbers them."""
    branch = Tree.of(turn.conversation).ending_at(turn.reply_position)
    earlier = turn.conversation.turns.exclude(sources=[]).exclude(reply=None).order_by("-position")
    last = next((each for each in earlier.iterator(20) if each.reply_position in branch), None)
    shown = [source[0] for source in last.sources] if last else []
    readable = set(visible_memories(scope).filter(pk__in=shown).values_list("pk", flat=True))
    return [pk for pk in shown if pk in readable]


def _named(scope: Scope, turn: Turn, order: Order) -> list[int]:
    sources = _last_sources(scope, turn)

    def source(number: int) -> int:
        if not sources:
            raise Http404("No reply in this chat has sources.")
        if not (number == -1 or 1 <= number <= len(sources)):
            raise Http404(f"There is no source {number}: the last reply with sources has {len(sources)}.")
        return sources[-1 if number == -1 else number - 1]

    def memory(name: str) -> int:
        small = _SMALL_NUMBER.fullmatch(name)
        is_a_source = small and sources and int(small[1]) <= max(len(sources), 9)
        return source(int(name[1:])) if is_a_source else get_memory(scope, name).pk

    return [*map(source, order.sources), *map(memory, order.ids)]


def _selection(chat: TurnContext, turn: Turn, order: Order) -> Selection:
    scope, previous = chat.audience.scope, chat.previous
    if order.ids or order.sources:
        return select_named(scope, _named(scope, turn, order))
    messages = turn.conversation.messages.order_by("-position").values_list("pk", flat=True)
    if order.this_conversation:
        return Selection(list(messages))
    if not order.refers_back:
        return select(chat.audience, order.filters, order.text, order.workspace)
    if previous and previous.route in ("recall", "lookup", "remember") and previous.sources:
        return select_named(scope, [source[0] for source in previous.sources])
    branch = Tree.of(turn.conversation).ending_at(turn.reply_position)
    said = messages.filter(branch.holds()).exclude(role="assistant").exclude(pk=turn.question_id or 0)
    return select_named(scope, list(said[:1]))
