"""Adds turns to a conversation. The caller holds the workspace's lock."""

from collections.abc import Sequence
from datetime import datetime

from django.utils import timezone

from accounts.access import Grant
from chat.history_sync import digest
from chat.models import Status, Turn
from chat.types import Ask, Exchange
from memories.branches import append_after
from memories.conversations import opening_of
from memories.models import Conversation, Memory, MemoryType
from memories.services import Draft
from routing.grammar.dialogue import is_small_talk


def new_conversation(ask: Ask, grant: Grant) -> Conversation:
    """Not saved yet."""
    first, now = ask.history[0].asked if ask.history else ask.message, timezone.now()
    return Conversation(
        owner_id=grant.owner_id,
        workspace_id=grant.workspace_id,
        external_id=ask.external_id,
        opening=opening_of(Draft(first, role="user")),
        created_at=now,
        updated_at=now,
    )


def message_in(conversation: Conversation, position: int, role: str, content: str, now: datetime) -> Memory:
    """Only for the transcript, until the turn's end shows whether it is worth finding."""
    return Memory(
        owner_id=conversation.owner_id,
        workspace_id=conversation.workspace_id,
        conversation=conversation,
        position=position,
        type=MemoryType.MESSAGE,
        role=role,
        content=content,
        timestamp=now,
        indexed=False,
        length=len(content),
        traits=0,
    )


def _reserve(conversation: Conversation, after: int, positions: int) -> int:
    """Returns the first of the new positions."""
    append_after(conversation, after)
    first = conversation.next_position
    conversation.next_position, conversation.updated_at = first + positions, timezone.now()
    conversation.save(update_fields=["next_position", "updated_at", "forks", "head"] if conversation.pk else None)
    return first


def add_turn(ask: Ask, conversation: Conversation, after: int) -> Turn:
    position, question = _reserve(conversation, after, 2), None
    if ask.message:
        question = message_in(conversation, position, "user", ask.message, conversation.updated_at)
        question.save()
    return _create(ask, conversation, position, question)


def add_regenerated_turn(ask: Ask, conversation: Conversation, question: Memory) -> Turn:
    """The question keeps its id and its index entries, and gets one more reply."""
    assert question.position is not None
    return _create(ask, conversation, _reserve(conversation, question.position, 1) - 1, question)


def _create(ask: Ask, conversation: Conversation, position: int, question: Memory | None) -> Turn:
    return Turn.objects.create(
        conversation=conversation,
        position=position,
        user=ask.user,
        question=question,
        asked="" if ask.history is None else digest(ask.message),
        scenario=ask.scenario or "",
        finds_anchors=ask.scenario is None and conversation.owner_id == ask.user.pk,  # in a game, "I" is a character
    )


def add_earlier_turns(
    ask: Ask, conversation: Conversation, after: int, exchanges: Sequence[tuple[Exchange, Exchange]]
) -> int:
    """Each pair is an exchange as it was resent, and as much of it as is to be stored. Returns the last position."""
    first = _reserve(conversation, after, 2 * len(exchanges))
    now, turns = timezone.now(), []
    messages: list[Memory] = []
    for number, (sent, kept) in enumerate(exchanges):
        position = first + 2 * number
        question = message_in(conversation, position, "user", kept.asked, now) if kept.asked else None
        reply = message_in(conversation, position + 1, "assistant", kept.answered, now) if kept.answered else None
        messages += filter(None, [question, reply])
        hashes = {"asked": digest(sent.asked), "answered": digest(sent.answered)}
        place = {"conversation": conversation, "position": position, "user": ask.user}
        turns.append(Turn(**place, **hashes, question=question, reply=reply, status=Status.DONE))
    Memory.objects.bulk_create(messages, batch_size=1000)
    for turn in turns:
        if not (turn.question and is_small_talk(turn.question.content)):
            turn.to_index = [message.pk for message in (turn.question, turn.reply) if message]
    Turn.objects.bulk_create(turns, batch_size=1000)
    return conversation.next_position - 1
