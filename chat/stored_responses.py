"""Continues a response of `/v1/responses` from its id.

The id names a turn, so the transcript can always continue it. A transcript has no tool calls, images or developer
messages, so for a day the whole context is kept as well, encrypted with a secret that only the id holds. Forgetting
cannot search that, and deletes all of it.
"""

import json
import re
import secrets
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.access import scope_of
from accounts.models import User
from chat import history_sync
from chat.history import stored_history
from chat.models import Status, StoredResponse, Turn
from chat.types import ChatRequest, Message
from core import crypto
from memories.branches import Tree
from memories.ids import conversation_pk
from memories.indexing import entries
from memories.selectors import visible_conversations

LIFETIME = timedelta(days=1)
_MAX_KEPT = 20  # in one conversation, since each holds all that came before it
_ID = re.compile(r"resp_([0-9a-z]{1,12})_([0-9]{1,9})_([0-9a-f]{32})")


@dataclass(frozen=True)
class ResponseId:
    conversation: str = ""  # empty if the response cannot be continued
    position: int = 0
    secret: str = field(default_factory=lambda: secrets.token_hex(16))

    def __str__(self) -> str:
        place = f"{self.conversation.removeprefix('conv_')}_{self.position}_" if self.conversation else ""
        return f"resp_{place}{self.secret}"


@dataclass(frozen=True)
class Previous:
    turn: Turn
    messages: Sequence[Message]
    stored_id: int | None = None  # None if the messages are the transcript's


def _turns(user: User, response_id: ResponseId) -> QuerySet[Turn]:
    place = {"conversation": conversation_pk(response_id.conversation) or 0, "position": response_id.position - 1}
    return Turn.objects.filter(user=user, **place).select_related("conversation")


def find(user: User, public_id: str) -> Previous | None:
    if not (parts := _ID.fullmatch(public_id)):
        return None
    wanted = ResponseId(f"conv_{parts[1]}", int(parts[2]), parts[3])
    turn = _turns(user, wanted).filter(conversation__in=visible_conversations(scope_of(user))).first()
    if turn is None:
        return None
    stored = StoredResponse.objects.filter(user=user, conversation=turn.conversation, position=wanted.position).first()
    if stored and (data := crypto.decrypt(bytes(stored.messages), wanted.secret)):
        return Previous(turn, json.loads(zlib.decompress(data)), stored.pk)
    history = stored_history(turn.conversation, wanted.position)
    return Previous(turn, [message for each in history for message in each.as_messages()])


def placed_after(previous: Previous, chat: ChatRequest) -> ChatRequest:
    """Tool results belong to the previous turn's message. The same message after the same response is a regenerate."""
    turn, conversation = previous.turn, previous.turn.conversation
    following = conversation.messages.filter(position__in=Tree.of(conversation).children(turn.reply_position))
    candidates = conversation.messages.filter(pk=turn.question_id or 0) if chat.continues else following
    same = candidates.filter(role="user", content=chat.message).first()
    return replace(
        chat,
        conversation_id=conversation.public_id,
        after=turn.reply_position,
        replace=same.public_id if same else None,
    )


@transaction.atomic
def store(
    response_id: ResponseId, chat: ChatRequest, system: Sequence[Message], reply: Message, previous: Previous | None
) -> None:
    """Stores nothing if a part of the context was forgotten during the turn, or by it."""
    turns, came_from = _turns(chat.user, response_id), previous.stored_id if previous else None
    entries.lock_workspaces(list(turns.values_list("conversation__workspace", flat=True)))
    turn = turns.filter(status=Status.DONE).first()
    if turn is None or (chat.message and not turn.question_id):
        return
    if came_from and not StoredResponse.objects.filter(pk=came_from).exists():
        return
    history, _ = history_sync.without_forgotten(turn.conversation, chat.history or (), chat.message)
    earlier = [message for each in history for message in each.as_messages()]
    data = json.dumps([*system, *earlier, *chat.messages, reply]).encode()
    if len(data) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        return
    kept = StoredResponse.objects.filter(user=chat.user, conversation=turn.conversation)
    oldest = kept.order_by("-pk").values("pk")[_MAX_KEPT - 1 :]
    kept.filter(pk__in=oldest).exclude(pk=came_from or 0).delete()
    encrypted = crypto.encrypt(zlib.compress(data, 1), response_id.secret)
    kept.create(user=chat.user, conversation=turn.conversation, position=response_id.position, messages=encrypted)


def delete_expired() -> None:
    StoredResponse.objects.filter(created_at__lt=timezone.now() - LIFETIME).delete()
