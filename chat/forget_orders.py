"""Forgetting in chat: an order gives a preview, and only the user's next message can confirm it."""

import re
from dataclasses import replace
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404

from accounts.access import Scope
from accounts.audience import Audience
from accounts.models import User
from chat.models import Turn
from chat.opening import Opened
from chat.plans import Plan, saying
from kos.memory import forget as forget_text
from memories.branches import Tree
from memories.deletion import offers, previews
from memories.deletion.selection import Selection, select, select_named
from memories.models import Offer
from memories.selectors import get_memory, visible_memories
from routing.grammar.orders import Order
from routing.grammar.ticks import read_ticks
from routing.router import LEVELS

_SMALL_NUMBER = re.compile(r"#([1-9]\d?)")


def _say(text: str, **fields: Any) -> Plan:
    return Plan(saying("forget", LEVELS["forget"], text, **fields))


def pending_preview(turn: Turn, user: User) -> str | None:
    """The address of the preview that this turn waits for an answer to, by order or through the tool."""
    if not ((turn.offer_id or turn.waiting) and turn.question_id):
        return None
    offer = offers.pending().filter(user=user, questions__contains=[turn.question_id]).order_by("pk").last()
    return offers.url_of(offer.token) if offer else None


def _last_sources(scope: Scope, turn: Turn) -> list[int]:
    """As the page numbers them, under the last reply on this branch that has any."""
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


def _selection(opened: Opened, turn: Turn, order: Order) -> Selection:
    scope, previous = opened.audience.scope, opened.previous
    if order.ids or order.sources:
        return select_named(scope, _named(scope, turn, order))
    messages = turn.conversation.messages.order_by("-position").values_list("pk", flat=True)
    if order.this_conversation:
        return Selection(list(messages))
    if not order.refers_back:
        return select(opened.audience, order.filters, order.text, order.workspace)
    if previous and previous.route in ("recall", "lookup", "remember") and previous.sources:
        return select_named(scope, [source[0] for source in previous.sources])
    branch = Tree.of(turn.conversation).ending_at(turn.reply_position)
    said = messages.filter(branch.holds()).exclude(role="assistant").exclude(pk=turn.question_id or 0)
    return select_named(scope, list(said[:1]))


def _show(audience: Audience, offer: Offer, lead_in: str = "") -> Plan:
    preview = previews.preview(audience, offer)
    if not preview.entries:
        offer.delete()
        return _say("I have nothing on that in memory, so there is nothing to forget.")
    ticked = [entry.number for entry in preview.entries if entry.is_ticked]
    unticked = [entry.number for entry in preview.entries if not entry.is_ticked]
    ways = [
        f"“yes except {ticked[-1]}”" if len(ticked) > 1 else "",
        f"“only {ticked[0]}”" if len(ticked) > 1 else "",
        f"“also {unticked[0]}”" if unticked else "",
    ]
    choice = f", or choose: {', '.join(filter(None, ways))}" if any(ways) else ""
    parts = [
        lead_in,
        f"This would {forget_text._describe(audience.scope, preview)}",
        f"The list goes on, and the rest would go too: [see all of it]({preview.url})." if preview.next_offset else "",
        f"Say **yes** to go ahead{choice}." if preview.has_ticks else f"If you mean one, say “only {unticked[0]}”.",
    ]
    sources = forget_text._sources(audience.scope, preview)
    return replace(_say("\n\n".join(filter(None, parts)), sources=sources), offer=offer)


def propose(opened: Opened, order: Order) -> Plan:
    if opened.turn is None:
        return _say("This chat is private, so it changes nothing. Ask again in an ordinary chat.")
    try:
        selection = _selection(opened, opened.turn, order)
    except (Http404, PermissionDenied) as error:
        return _say(f"{error} Nothing was forgotten.")
    offer = offers.propose(scope=opened.audience.scope, selection=selection, question=opened.turn.question_id)
    return _show(opened.audience, offer)


def confirm(opened: Opened, message: str) -> Plan:
    audience, ticks = opened.audience, read_ticks(message)
    assert ticks and opened.turn and opened.previous and opened.previous.offer
    try:
        offer = offers.get_offer(audience.scope, opened.previous.offer.token)
    except Http404:
        return _say("That request has expired or is someone else's, so nothing was forgotten. Please ask again.")
    listed = dict(enumerate(offers.listed_ids(offer), 1))
    before = {number for number, each in listed.items() if each not in offer.unticked}
    unknown, after = ticks.numbers - listed.keys(), ticks.applied_to(before)
    offers.set_ticks(offer, [listed[number] for number in (before if unknown else after)])
    lead_in = "Nothing was forgotten yet."
    if unknown:
        lead_in = f"There is no number {min(unknown)} in the list, so nothing was forgotten."
    elif ticks.is_plain and (after or before):
        try:
            plan = offers.accept(scope=audience.scope, token=offer.token, ticked=[listed[number] for number in after])
        except offers.PreviewChanged:
            lead_in = "More would go than I listed, so nothing was forgotten yet."
        except (Http404, PermissionDenied) as error:
            return _say(f"{error} Nothing was forgotten.")
        else:
            return replace(_say(forget_text._report(audience, plan)), forgotten=[*plan.memory_ids, *plan.request])
    offer.questions = [*offer.questions, *filter(None, [opened.turn.question_id])]
    return _show(audience, offer, lead_in)


def decline(opened: Opened) -> Plan:
    assert opened.previous
    Offer.objects.filter(pk=opened.previous.offer_id or 0, user=opened.scope.user).delete()
    return _say("Nothing was forgotten.")
