"""Carries out "remember" and "forget". Only the user's own message can order either, and never a model."""

from collections.abc import Sequence
from dataclasses import replace

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404

from accounts.access import Scope
from chat.asking import Ask
from chat.models import Turn
from chat.opening import Opened
from chat.plans import Plan, saying
from kos.tools import execution
from memories import forgetting, offers
from memories.models import Memory, MemoryType
from memories.retrieval.pipeline import Hit
from memories.selectors import get_memory, visible_memories
from memories.writing import Draft, add_memories
from routing import wording
from routing.answers import Context, as_hit
from routing.grammar.orders import Order
from routing.grammar.talk import is_statement
from routing.router import LEVELS

_LISTED = 10


def _say(route: str, text: str, memories: Sequence[Memory] = ()) -> Plan:
    return Plan(saying(route, LEVELS[route], text, sources=[as_hit(memory) for memory in memories]))


def remember(context: Context, ask: Ask, opened: Opened, order: Order) -> Plan:
    turn = opened.turn
    if turn is None or turn.question is None:
        return _say("remember", "This chat is private, so nothing was stored.")
    last = opened.history[-1] if opened.history else None
    if order.refers_back and last is None:
        return _say("remember", "What should I remember? Say “remember that”, and then the fact.")
    text, origins = order.text, [turn.question]
    if order.refers_back and last:
        # After a question or a request, "that" is the reply. After a statement, it is the statement.
        previous = opened.previous
        is_reply = bool(last.answered) and not is_statement(last.asked)
        text = last.answered if is_reply else last.asked
        if previous and (origin := previous.reply if is_reply else previous.question):
            origins.append(origin)
    workspace_id = turn.conversation.workspace_id
    note = visible_memories(opened.scope).filter(workspace=workspace_id, type=MemoryType.NOTE, content=text).first()
    if note is None:
        is_own_word = turn.finds_anchors and not order.refers_back
        draft = Draft(
            text,
            workspace=opened.scope.names[workspace_id],
            sources=tuple(origins),
            anchor=None if is_own_word else False,
        )
        [note] = add_memories(user=ask.user, drafts=[draft])
    note.derived.add(*origins)  # they hold the same words, so they go with the note
    return _say("remember", f"Saved: {wording.quote(context, as_hit(note))}", [note])


def _reach(context: Context, order: Order) -> Scope:
    scope = context.scope.within(order.workspace) if order.workspace else context.scope
    return scope.own_unless_named(None) if len(scope.grants) > 1 else scope


def _meant(context: Context, opened: Opened, order: Order) -> list[int]:
    turn = opened.turn
    assert turn
    if order.ids:
        return [get_memory(opened.scope, each).pk for each in order.ids]
    earlier = turn.conversation.messages.filter(position__lt=turn.position).order_by("-position")
    if order.this_conversation:
        return list(earlier.values_list("pk", flat=True))
    if order.refers_back:
        previous = opened.previous
        if previous and previous.route in ("recall", "lookup", "remember") and previous.sources:
            return [source[0] for source in previous.sources]
        return list(earlier.exclude(role="assistant").values_list("pk", flat=True)[:1])
    return [pk for pk in offers.choose(_reach(context, order), order.filters, order.text) if pk != turn.question_id]


def forget(context: Context, opened: Opened, order: Order) -> Plan:
    if opened.turn is None:
        return _say("forget", "This chat is private, so it changes nothing. Ask again in an ordinary chat.")
    try:
        chosen = _meant(context, opened, order)
        # Questions about it and their answers go too, but would only clutter the list.
        indexed = set(Memory.objects.filter(pk__in=chosen, indexed=True).values_list("pk", flat=True))
        named = [pk for pk in chosen if pk in indexed] or chosen
        listed = offers.first_of(opened.scope, named, _LISTED)
        if len(order.ids) == 1:
            return _forgotten(forgetting.forget_memories(scope=opened.scope, memories=listed))
    except (Http404, PermissionDenied) as error:
        return _say("forget", f"{error} Nothing was forgotten.")
    is_topic = not (order.ids or order.this_conversation or order.refers_back)
    versions = offers.choose_versions(_reach(context, order), order.filters, order.text, chosen) if is_topic else []
    if not (listed or versions):
        return _say("forget", "I have nothing on that in memory, so there is nothing to forget.")
    derived = len(set(forgetting.all_that_goes_with(chosen)) - set(named))
    also = f", and {wording.counted(derived, 'related message')}" if derived else ""
    newest = ". The newest" if len(named) > _LISTED else ""
    lines = [
        f"This would forget {wording.counted(len(named), 'memory')}{also}{newest}:" if listed else "",
        wording.quotes(context, [_shortened(memory) for memory in listed]) if listed else "",
        f"The wiki's history would lose {wording.counted(len(versions), 'earlier version')}." if versions else "",
        "Say **yes** to go ahead. It cannot be undone.",
    ]
    offer = offers.make_offer(scope=opened.scope, memory_ids=chosen, versions=versions)
    return replace(_say("forget", "\n\n".join(filter(None, lines)), listed), offer=offer)


def _shortened(memory: Memory) -> Hit:
    return Hit(memory, memory.content.strip()[:200].strip())


def _forgotten(gone: Sequence[int]) -> Plan:
    return replace(_say("forget", f"Forgotten, with all that repeated it. {forgetting.BACKUPS}"), forgotten=gone)


def _own_words(turn: Turn) -> list[int]:
    return [pk for pk in (turn.question_id, turn.reply_id) if pk]


def confirm(opened: Opened) -> Plan:
    asking = opened.previous
    assert asking and asking.offer
    try:
        return _forgotten(offers.accept_offer(scope=opened.scope, token=asking.offer.token, also=_own_words(asking)))
    except Http404:
        return _say("forget", "That request has expired, so nothing was forgotten. Please ask again.")
    except PermissionDenied as error:
        return _say("forget", f"{error} Nothing was forgotten.")


@transaction.atomic
def decline(opened: Opened) -> Plan:
    assert opened.previous and opened.previous.offer
    opened.previous.offer.delete()
    return _say("forget", "Nothing was forgotten.")


def carry_out(context: Context, ask: Ask, opened: Opened, order: Order | None, consent: bool | None) -> Plan:
    """An order, or else the answer to the last turn's offer."""
    if order is None and opened.previous and opened.previous.waiting:
        execution.decline(ask.user, opened.previous.waiting)
        return Plan(saying("tool", 1, "Nothing was changed."))
    if order is None:
        return confirm(opened) if consent else decline(opened)
    return remember(context, ask, opened, order) if order.action == "remember" else forget(context, opened, order)
