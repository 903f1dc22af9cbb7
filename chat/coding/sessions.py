"""Keeps a coding session as a conversation. Nothing in it is routed, so a prompt is never carried out as an order.

Its turns are chat's, so forgetting reaches the replies that were given a memory, and an interrupted prompt is indexed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.access import writable_workspace
from accounts.models import User, Workspace
from chat import closing
from chat.models import Status, Turn
from chat.turns import message_in
from memories.branches import Tree, append_after
from memories.coding import MASKED_KEY, Captured, capture
from memories.conversations import opening_of
from memories.indexing import entries
from memories.models import Conversation, Memory
from memories.services import Draft
from nlp.terms import query_terms
from routing.grammar.dialogue import is_small_talk

_IN_VIEW = 20  # messages; the agent may have summarized earlier ones away
_MOSTLY = 0.6  # of a reply's terms


@dataclass(frozen=True)
class Session:
    user: User
    id: str
    workspace_id: int

    @classmethod
    def in_workspace(cls, user: User, session_id: str, workspace: str) -> "Session":
        return cls(user, session_id, writable_workspace(user, workspace).workspace_id)

    @property
    def messages(self) -> QuerySet[Memory]:
        return Memory.objects.filter(conversation__workspace=self.workspace_id, conversation__external_id=self.id)

    def in_view(self) -> list[int]:
        """The messages that the agent has in its own context."""
        return list(self.messages.order_by("-pk").values_list("pk", flat=True)[:_IN_VIEW])

    def capture(self, text: str) -> Captured:
        masked = self.messages.filter(metadata__has_key=MASKED_KEY).values_list(f"metadata__{MASKED_KEY}", flat=True)
        return capture(text, self.id, {str(each) for own in masked if isinstance(own, list) for each in own})


def _lock(session: Session, first: Draft) -> Conversation:
    entries.lock_workspaces([session.workspace_id])
    place, now = {"workspace_id": session.workspace_id, "external_id": session.id}, timezone.now()
    if conversation := Conversation.objects.filter(**place).order_by("ordinal").first():
        return conversation
    owner_id = Workspace.objects.get(pk=session.workspace_id).owner_id
    return Conversation.objects.create(
        **place, owner_id=owner_id, opening=opening_of(first), created_at=now, updated_at=now
    )


def _is_repeat(conversation: Conversation, role: str, text: str, turn_id: str | None) -> bool:
    """A hook can be set up twice. Without an id, only the same words twice in a row are a repeat."""
    messages = conversation.messages
    same_turn = messages.filter(external_id=turn_id) if turn_id else messages.order_by("-position")[:1]
    return (role, text) in same_turn.values_list("role", "content")


def _add_turn(session: Session, conversation: Conversation) -> Turn:
    """Unsaved. It counts as stopped until its reply comes, which may be never."""
    append_after(conversation, Tree.of(conversation).head)
    position = conversation.next_position
    conversation.next_position += 2
    return Turn(
        conversation=conversation, position=position, user=session.user, status=Status.STOPPED, finds_anchors=False
    )


def _add_message(turn: Turn, role: str, said: Captured, turn_id: str | None) -> Memory:
    conversation, position = turn.conversation, turn.position if role == "user" else turn.reply_position
    conversation.updated_at = timezone.now()
    conversation.save(update_fields=["next_position", "updated_at", "forks", "head"])
    message = message_in(conversation, position, role, said.text, conversation.updated_at)
    message.external_id, message.metadata = turn_id, said.metadata(conversation.external_id or "")
    # "I prefer tabs" is about the project, not the person. Nor did anyone choose to send this to Recollect's model.
    message.unpinned = message.withheld = True
    message.save()
    return message


@transaction.atomic
def add_prompt(*, session: Session, prompt: Captured, turn_id: str | None, given: Sequence[int]) -> None:
    """It is indexed with its reply, so that the agent does not wait for that."""
    conversation = _lock(session, Draft(prompt.text, role="user"))
    if _is_repeat(conversation, "user", prompt.text, turn_id):
        return
    turn = _add_turn(session, conversation)
    turn.question, turn.given = _add_message(turn, "user", prompt, turn_id), sorted(given)
    turn.to_index = [] if is_small_talk(prompt.text) else [turn.question.pk]
    turn.save()


def _unanswered(conversation: Conversation, turn_id: str | None) -> Turn | None:
    turns = conversation.turns.select_related("question").order_by("-position")
    turn = (turns.filter(question__external_id=turn_id).first() if turn_id else None) or turns.first()
    if turn is None or turn.status != Status.STOPPED or turn.reply_id:
        return None
    is_another = turn_id and turn.question and turn.question.external_id not in (None, turn_id)
    return None if is_another else turn


def _is_echo(reply: str, prompt: str, given: Sequence[str]) -> bool:
    """An answer from memory would crowd out its sources, and outlive their corrections."""
    own = set(query_terms(reply)) - set(query_terms(prompt))
    return bool(given) and len(own & set(query_terms("\n".join(given)))) >= _MOSTLY * len(own)


def add_reply(*, session: Session, reply: Captured, turn_id: str | None) -> None:
    """Ends the turn. A reply may have no prompt, as when a background task has finished."""
    with transaction.atomic():
        conversation = _lock(session, Draft(reply.text, role="assistant"))
        if _is_repeat(conversation, "assistant", reply.text, turn_id):
            return
        turn = _unanswered(conversation, turn_id) or _add_turn(session, conversation)
        given = list(Memory.objects.filter(pk__in=turn.given).values_list("content", flat=True))
        was_forgotten = len(given) < len(turn.given) or (turn.pk and turn.question is None)
        if not was_forgotten:  # while the agent was working, in which case its reply may repeat it
            turn.reply = _add_message(turn, "assistant", reply, turn_id)
            if not _is_echo(reply.text, turn.question.content if turn.question else "", given):
                turn.to_index.append(turn.reply.pk)
        turn.status = Status.DONE
        turn.save()
    closing.index_turns(conversation.turns.all())
