"""Decides what of a client's resent history may be shown to the model, and what may be stored."""

from collections.abc import Sequence
from itertools import takewhile

from chat.history_sync import digest
from chat.models import Turn
from chat.types import Ask, Exchange
from memories.deletion import tombstones
from memories.models import Conversation


def without_forgotten(
    conversation: Conversation, history: Sequence[Exchange], message: str
) -> tuple[list[Exchange], bool]:
    """The client still has what was forgotten here. Also tells whether the message itself was forgotten."""
    if not history:
        return [], False
    place = tombstones.place_of(conversation) if conversation.external_id else tombstones.ANYWHERE
    texts = [text for each in history for text in (each.asked, each.answered)]
    digests = {text: tombstones.mark_of(text, None, place) for text in (*texts, message)}
    forgotten = tombstones.marked([conversation.owner_id], list(digests.values()))
    gone = {text for text, mark in digests.items() if mark in forgotten}
    if conversation.pk:
        gone |= _altered_and_gone(conversation, history)
    if conversation.pk and gone:
        gone -= set(conversation.messages.filter(content__in=gone).values_list("content", flat=True))  # said anew

    def kept(each: Exchange) -> Exchange:
        if each.asked in gone:
            return Exchange("")
        return Exchange(each.asked) if each.answered in gone else each

    return [kept(each) for each in history], message in gone


def _altered_and_gone(conversation: Conversation, history: Sequence[Exchange]) -> set[str]:
    """The replies to messages whose own reply was forgotten. A mark misses one that the client has altered."""
    lost = conversation.turns.filter(reply=None).exclude(route="").exclude(answered=digest(""))
    if not (asked := set(lost.values_list("asked", flat=True))):
        return set()
    kept = set(conversation.turns.filter(asked__in=asked).exclude(reply=None).values_list("answered", flat=True))
    return {e.answered for e in history if e.answered and digest(e.asked) in asked and digest(e.answered) not in kept}


def addressed_here(ask: Ask, conversation: Conversation, unseen: Sequence[Exchange]) -> list[Exchange]:
    """Blanks each exchange that was had with another model, perhaps so as not to be stored.

    What remains is what Recollect has answered before, where two chats shared their opening, and the unanswered
    messages that come with this one.
    """
    if not unseen:
        return []
    answered_here = Turn.objects.filter(
        user=ask.user,
        conversation__workspace=conversation.workspace_id,
        asked__in={digest(each.asked) for each in unseen},
        question__isnull=False,
    )
    known = set(answered_here.values_list("asked", "answered"))
    first_unanswered = len(unseen) - len(list(takewhile(lambda each: not each.answered, reversed(unseen))))
    return [
        each if number >= first_unanswered or (digest(each.asked), digest(each.answered)) in known else Exchange("")
        for number, each in enumerate(unseen)
    ]
