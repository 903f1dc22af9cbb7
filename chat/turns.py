"""Opens a turn: finds its conversation, and commits the user's message before anything else can fail."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts.access import DEFAULT_WORKSPACE, Grant, Scope, scope_of, writable_workspace
from accounts.audience import Audience, audience_of
from chat import history_sync, saved_requests, versions
from chat.deletion import UNSTORED_REQUEST
from chat.history import last_turn, stored_history, summary_until
from chat.history_sync import digest
from chat.models import Status, Turn
from chat.types import ChatRequest, Exchange, TurnContext
from chat.versions import Replaced
from inference.llm import configuration
from inference.llm.configuration import Endpoint
from kos.effects.redo import Undone, undo_reversibly
from kos.work import context as kos_context
from kos.work.context import KosContext
from memories.branches import ROOT, Tree, append_after
from memories.conversations import opening_of
from memories.indexing import entries
from memories.models import Conversation, Memory, MemoryType
from memories.profile.selectors import profile_of
from memories.selectors import get_conversation, get_memory
from memories.services import Draft
from routing.grammar.dialogue import is_small_talk

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Placement:
    """A message's place in its conversation. The fields are those of `TurnContext`."""

    history: Sequence[Exchange] = ()
    is_searchable: bool = False
    turn: Turn | None = None
    previous: Turn | None = None
    replaced: Replaced | None = None
    summary: str = ""


def open_turn(request: ChatRequest) -> TurnContext:
    if request.message == UNSTORED_REQUEST:
        raise ValidationError({"message": "The words of that request were not kept, so it cannot be sent again."})
    scope = scope_of(request.user)
    scope.within(request.workspace)  # raises for someone else's workspace that is not shared
    conversation = get_conversation(scope, request.conversation_id) if request.conversation_id else None
    name = scope.names[conversation.workspace_id] if conversation else request.workspace or DEFAULT_WORKSPACE
    request = saved_requests.expand(request, scope.find(name))
    endpoints, home = _endpoints(request), None
    if request.writes and conversation:
        home, place = scope.names[conversation.workspace_id], _add_to_stored(request, scope, conversation)
    elif request.writes:
        grant = scope.find(request.workspace or DEFAULT_WORKSPACE)
        if not (grant and grant.can_write):
            grant = writable_workspace(request.user, request.workspace)
            scope = replace(scope, grants=(*scope.grants, grant))
        home, place = grant.name, _add_to_workspace(request, grant)
    elif conversation:
        place = _Placement(stored_history(conversation, Tree.of(conversation).head))
    else:
        place = _Placement(request.history or ())

    is_overlapping, undone = False, Undone()
    if place.replaced and place.turn and not request.continues:  # a client's tool results belong to the same turn
        is_overlapping = versions.is_still_running(place.replaced, place.turn)
        undone = undo_reversibly(scope=scope, question_ids=place.replaced.question_ids)
    audience = audience_of(scope, named=request.workspace, stored_in=home)
    return TurnContext(
        request,
        scope,
        audience,
        endpoints,
        **vars(place),
        is_overlapping=is_overlapping,
        undone=undone,
        anchors=profile_of(audience.profile, anchors_only=True) if request.reads else (),
        kos=_load_kos(audience) if request.reads else KosContext(),
    )


def _endpoints(request: ChatRequest) -> Sequence[Endpoint]:
    endpoints, name = configuration.endpoints(), request.model
    if not (name and endpoints) or name == endpoints[0].name:
        return endpoints
    return (next((each for each in endpoints if each.name == name), replace(endpoints[0], name=name)),)


def _load_kos(audience: Audience) -> KosContext:
    try:
        return kos_context.load(audience.scope, personal=audience.may_see_plan)
    except Exception:  # a turn can do without it
        logger.exception("Threads and plans could not be read.")
        return KosContext()


@transaction.atomic
def _add_to_stored(request: ChatRequest, scope: Scope, conversation: Conversation) -> _Placement:
    scope.require_write(conversation.workspace_id)
    entries.lock_workspaces([conversation.workspace_id])
    conversation = get_conversation(scope, conversation.public_id)  # again, now under the lock
    tree = Tree.of(conversation)
    after, old = tree.head if request.after is None else request.after, None
    if after >= tree.size:
        raise ValidationError({"after": "Must be the position of a message in this conversation."})
    if request.replace:
        old = get_memory(scope, request.replace)
        if old.conversation_id != conversation.pk or old.position is None or old.role == "assistant":
            raise ValidationError({"replace": "Must be one of the user's messages in this conversation."})
        after = tree.parent(old.position)
    history = stored_history(conversation, after) if request.history is None else request.history
    return _add_after(request, conversation, after, old, history, is_searchable=True)


@transaction.atomic
def _add_to_workspace(request: ChatRequest, grant: Grant) -> _Placement:
    """Starts a conversation, or finds the one that a client's resent history belongs to."""
    entries.lock_workspaces([grant.workspace_id])
    if (sent := request.history) is None:
        return _Placement(is_searchable=True, turn=_add_turn(request, _new_conversation(request, grant), ROOT))
    match = history_sync.find(request, grant.workspace_id)
    conversation, after = match.conversation or _new_conversation(request, grant), match.after
    kept, is_forgotten = history_sync.without_forgotten(conversation, sent, request.message)
    history = [each for each in kept if each.as_messages()]
    # A forgotten message that is typed again is new. One that is regenerated is answered, but stays forgotten.
    was_sent_before = match.is_retry if match.conversation else bool(kept) and not kept[-1].asked
    if is_forgotten and was_sent_before and any(each.asked for each in sent):
        return _Placement(history)
    if match.altered is not None:  # from now on, the client's version of the reply identifies this chat
        conversation.turns.filter(position=match.altered).update(answered=digest(sent[match.known - 1].answered))
    unseen = history_sync.addressed_here(request, conversation, kept[match.known :])
    if unseen:
        after = _add_earlier_turns(request, conversation, after, list(zip(sent[match.known :], unseen, strict=True)))
    if match.conversation and request.external_id and not (sent or request.sends_history):
        history = stored_history(conversation, after)
    old = None if unseen else history_sync.replaced_message(request, match)
    return _add_after(request, conversation, after, old, history, is_searchable=match.is_stored and not unseen)


def _add_after(
    request: ChatRequest,
    conversation: Conversation,
    after: int,
    old: Memory | None,
    history: Sequence[Exchange],
    *,
    is_searchable: bool,
) -> _Placement:
    """Adds the turn after that position, as a new version of the message `old` if there is one."""
    previous = last_turn(conversation, after) if after > ROOT else None
    tree = Tree.of(conversation)
    if old and old.content == request.message:  # a regenerate: the question keeps its id, and gets one more reply
        assert old.position is not None
        turn = _create(request, conversation, _reserve(conversation, old.position, 1) - 1, old)
    else:
        turn = _add_turn(request, conversation, after)
    replaced = versions.replace_version(old, turn, tree, is_guess=request.history is not None) if old else None
    return _Placement(history, is_searchable, turn, previous, replaced, summary_until(conversation, after))


def _new_conversation(request: ChatRequest, grant: Grant) -> Conversation:
    """Not saved yet."""
    first, now = request.history[0].asked if request.history else request.message, timezone.now()
    return Conversation(
        owner_id=grant.owner_id,
        workspace_id=grant.workspace_id,
        external_id=request.external_id,
        opening=opening_of(Draft(first, role="user")),
        created_at=now,
        updated_at=now,
    )


def message_in(conversation: Conversation, position: int, role: str, content: str, now: datetime) -> Memory:
    """An unsaved, unindexed message. Closing the turn decides whether to index it."""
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


def _add_turn(request: ChatRequest, conversation: Conversation, after: int) -> Turn:
    position, question = _reserve(conversation, after, 2), None
    if request.message:
        question = message_in(conversation, position, "user", request.message, conversation.updated_at)
        question.save()
    return _create(request, conversation, position, question)


def _create(request: ChatRequest, conversation: Conversation, position: int, question: Memory | None) -> Turn:
    return Turn.objects.create(
        conversation=conversation,
        position=position,
        user=request.user,
        question=question,
        asked="" if request.history is None else digest(request.message),
        scenario=request.scenario or "",
        finds_anchors=request.scenario is None
        and conversation.owner_id == request.user.pk,  # in a game, "I" is a character
    )


def _add_earlier_turns(
    request: ChatRequest, conversation: Conversation, after: int, exchanges: Sequence[tuple[Exchange, Exchange]]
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
        place = {"conversation": conversation, "position": position, "user": request.user}
        turns.append(Turn(**place, **hashes, question=question, reply=reply, status=Status.DONE))
    Memory.objects.bulk_create(messages, batch_size=1000)
    for turn in turns:
        if not (turn.question and is_small_talk(turn.question.content)):
            turn.to_index = [message.pk for message in (turn.question, turn.reply) if message]
    Turn.objects.bulk_create(turns, batch_size=1000)
    return conversation.next_position - 1
