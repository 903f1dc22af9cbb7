"""Opens a turn: finds its conversation, and commits the user's message before anything else can fail."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.utils import timezone

from accounts.access import DEFAULT_WORKSPACE, Grant, Scope, scope_of, writable_workspace
from accounts.audience import Audience, audience_of
from chat import resending
from chat.asking import Ask, Exchange
from chat.models import Status, Turn
from inference import configuration
from inference.configuration import Endpoint
from kos.work import context as kos_context
from kos.work.context import KosContext
from memories import forgetting, marks
from memories.anchors import Anchor, anchors_of
from memories.conversations import opening_of
from memories.indexing import entries
from memories.models import Conversation, Memory, MemoryType, Offer
from memories.selectors import get_conversation, get_memory
from memories.writing import Draft
from routing.grammar.talk import is_small_talk

logger = logging.getLogger(__name__)

_MESSAGES_READ = 40

# Raw, as in `resending`.
_CONVERSATION = "SELECT * FROM memories_conversation WHERE id = %s"
_LAST_TURN = "SELECT * FROM chat_turn WHERE conversation_id = %s ORDER BY position DESC LIMIT 1"
_UNANSWERED = """
    SELECT asked FROM chat_turn WHERE conversation_id = %s AND reply_id IS NULL AND route <> '' AND answered <> %s
"""


@dataclass(frozen=True)
class Opened:
    scope: Scope  # all that the user may read
    audience: Audience  # what this turn may
    history: Sequence[Exchange]  # for a stored conversation, only its latest
    endpoints: Sequence[Endpoint]
    anchors: Sequence[Anchor] = ()
    turn: Turn | None = None
    previous: Turn | None = None
    summary: str = ""
    has_replaced: bool = False
    is_searchable: bool = False  # whether the history is in the index
    kos: KosContext = field(default_factory=KosContext)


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


def stored_history(conversation: Conversation, before: int, most: int | None = _MESSAGES_READ) -> list[Exchange]:
    latest = conversation.messages.filter(position__lt=before).exclude(role="tool").order_by("-position")[:most]
    groups: list[list[Memory]] = []
    for message in list(latest)[::-1]:
        if message.role != "assistant" or not groups:
            groups.append([])
        groups[-1].append(message)

    def words(group: list[Memory], *, of_assistant: bool) -> str:
        own = (each for each in group if (each.role == "assistant") == of_assistant)
        return "\n\n".join(f"{each.speaker}: {each.content}" if each.speaker else each.content for each in own)

    return [Exchange(words(g, of_assistant=False), words(g, of_assistant=True), memories=g) for g in groups]


def _kos(audience: Audience, named: str | None) -> KosContext:
    """A request that names a workspace is told the plan only if it asks for it."""
    is_personal = audience.is_private and (named or DEFAULT_WORKSPACE).lower() == DEFAULT_WORKSPACE
    try:
        return kos_context.load(audience.scope, personal=is_personal)
    except Exception:  # a turn can do without it
        logger.exception("Threads and plans could not be read.")
        return KosContext()


def open_turn(ask: Ask, scope: Scope | None = None) -> Opened:
    scope = scope or scope_of(ask.user)
    scope.within(ask.workspace)  # someone else's that is not shared is refused now
    endpoints = configuration.endpoints()
    if ask.model and endpoints and ask.model != endpoints[0].name:
        named = next((each for each in endpoints if each.name == ask.model), replace(endpoints[0], name=ask.model))
        endpoints = (named,)
    conversation = get_conversation(scope, ask.conversation_id) if ask.conversation_id else None
    home = scope.names[conversation.workspace_id] if conversation else ask.workspace or DEFAULT_WORKSPACE
    audience = audience_of(scope, named=ask.workspace, stored_in=home if ask.writes else None)
    opened = Opened(scope, audience, ask.history or (), endpoints)
    if ask.reads:
        opened = replace(opened, anchors=anchors_of(audience.profile), kos=_kos(audience, ask.workspace))
    if not ask.writes:
        history = stored_history(conversation, conversation.next_position) if conversation else opened.history
        return replace(opened, history=history)
    with transaction.atomic():
        if conversation:
            scope.require_write(conversation.workspace_id)
            entries.lock_workspaces([conversation.workspace_id])
            return _in_stored(ask, opened, get_conversation(scope, conversation.public_id))
        grant = scope.find(ask.workspace or DEFAULT_WORKSPACE)
        if not (grant and grant.can_write):
            grant = writable_workspace(ask.user, ask.workspace)
            scope = replace(scope, grants=(*scope.grants, grant))
            opened = replace(opened, scope=scope, audience=audience_of(scope, named=ask.workspace, stored_in=home))
        entries.lock_workspaces([grant.workspace_id])
        if ask.history is None:
            return replace(opened, turn=_add(ask, _new_conversation(ask, grant)), is_searchable=True)
        return _in_resent(ask, opened, grant)


def _new_conversation(ask: Ask, grant: Grant) -> Conversation:
    first, now = ask.history[0].asked if ask.history else ask.message, timezone.now()
    return Conversation(
        owner_id=grant.owner_id,
        workspace_id=grant.workspace_id,
        external_id=ask.external_id,
        opening=opening_of(Draft(first, role="user")),
        created_at=now,
        updated_at=now,
    )


def _in_stored(ask: Ask, opened: Opened, conversation: Conversation) -> Opened:
    replaces = None
    if ask.replace:
        replaced = get_memory(opened.scope, ask.replace)
        if replaced.conversation_id != conversation.pk or replaced.role == "assistant":
            raise ValidationError({"replace": "Must be one of the user's messages in this conversation."})
        replaces = replaced.position
    opened = _carry_on(ask, opened, conversation, replaces)
    assert opened.turn
    return replace(opened, history=stored_history(conversation, opened.turn.position))


def _in_resent(ask: Ask, opened: Opened, grant: Grant) -> Opened:
    match = resending.find(ask, [grant.workspace_id])
    rows = Conversation.objects.raw(_CONVERSATION, [match.conversation_id]) if match.conversation_id else ()
    found = next(iter(rows), None)
    conversation, sent = found or _new_conversation(ask, grant), opened.history
    kept, is_forgotten = _without_forgotten(conversation, sent, ask.message)
    history = [each for each in kept if each.as_messages()]
    # Typed again it is a new message. Regenerated, it is answered but stays forgotten.
    if is_forgotten and any(each.asked for each in sent) and (match.is_retry if found else not kept[-1].asked):
        return replace(opened, history=history)
    unseen = kept[match.known :]
    if match.known and match.replaces is None:  # these were had with another model, perhaps so as not to be stored
        unseen = [Exchange("") if each.answered else each for each in unseen]
    if match.altered is not None:  # from now on, the client's own version tells its chat from others
        answered = resending.digest(sent[match.known - 1].answered)
        conversation.turns.filter(position=match.altered).update(answered=answered)
    opened = _carry_on(ask, opened, conversation, match.replaces, list(zip(sent[match.known :], unseen, strict=True)))
    assert opened.turn
    if match.is_retry and (question := opened.turn.question) and is_small_talk(question.content):
        Memory.objects.filter(pk=question.pk).update(metadata=question.metadata | {resending.REPEATED: True})
    if found and ask.external_id and not (sent or ask.sends_history):
        history = stored_history(conversation, opened.turn.position)
    return replace(opened, history=history, is_searchable=found is not None)


def _without_forgotten(
    conversation: Conversation, history: Sequence[Exchange], message: str
) -> tuple[list[Exchange], bool]:
    """The client still has what was forgotten here. It is neither stored again nor shown to the model.
    Also tells whether the message itself was forgotten.
    """
    if not history:
        return [], False
    place = marks.place_of(conversation) if conversation.external_id else marks.ANYWHERE
    texts = [text for each in history for text in (each.asked, each.answered)]
    digests = {text: marks.mark_of(text, None, place) for text in (*texts, message)}
    forgotten = marks.marked([conversation.owner_id], list(digests.values()))
    gone = {text for text, digest in digests.items() if digest in forgotten}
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
    with connection.cursor() as cursor:
        cursor.execute(_UNANSWERED, [conversation.pk, resending.digest("")])
        asked = {digest for (digest,) in cursor.fetchall()}
    return {each.answered for each in history if asked and each.answered and resending.digest(each.asked) in asked}


def _carry_on(
    ask: Ask,
    opened: Opened,
    conversation: Conversation,
    replaces: int | None,
    unseen: Sequence[tuple[Exchange, Exchange]] = (),
) -> Opened:
    question = None
    if replaces is not None:
        question = _give_way(conversation, replaces, None if unseen else ask.message)
        opened = replace(opened, anchors=anchors_of(opened.audience.profile), has_replaced=True)
    previous = None
    if conversation.pk and not unseen:
        previous = next(iter(Turn.objects.raw(_LAST_TURN, [conversation.pk])), None)
        if previous and previous.offer_id:  # now, while the lock keeps another turn from answering it
            previous.offer = Offer.objects.filter(pk=previous.offer_id).first()
    if unseen:
        _catch_up(ask, conversation, unseen)
    summary = Memory.objects.filter(pk=conversation.summary_id).first() if conversation.summary_id else None
    turn = _add(ask, conversation, question)
    return replace(opened, turn=turn, previous=previous, summary=summary.content if summary else "", is_searchable=True)


def _give_way(conversation: Conversation, position: int, message: str | None) -> Memory | None:
    """Drops all from that position on. An unchanged question stays, with its id and its index entries."""
    later = conversation.messages.filter(position__gte=position)
    kept = later.filter(position=position, content=message).first() if message else None
    forgetting.discard(later.exclude(pk=kept.pk if kept else 0).values_list("pk", flat=True))
    conversation.turns.filter(position__gte=position).delete()
    conversation.next_position = position
    return kept


def _catch_up(ask: Ask, conversation: Conversation, unseen: Sequence[tuple[Exchange, Exchange]]) -> None:
    """Each pair is an exchange as it was sent, and as much of it as is to be stored."""
    if conversation.pk is None:
        conversation.save()
    now, turns = timezone.now(), []
    messages: list[Memory] = []
    for sent, kept in unseen:
        position = conversation.next_position
        conversation.next_position += 2
        question = message_in(conversation, position, "user", kept.asked, now) if kept.asked else None
        reply = message_in(conversation, position + 1, "assistant", kept.answered, now) if kept.answered else None
        messages += filter(None, [question, reply])
        hashes = {"asked": resending.digest(sent.asked), "answered": resending.digest(sent.answered)}
        place = {"conversation": conversation, "position": position, "user": ask.user}
        turns.append(Turn(**place, **hashes, question=question, reply=reply, status=Status.DONE))
    Memory.objects.bulk_create(messages, batch_size=1000)
    for turn in turns:
        if not (turn.question and is_small_talk(turn.question.content)):
            turn.to_index = [message.pk for message in (turn.question, turn.reply) if message]
    Turn.objects.bulk_create(turns, batch_size=1000)


def _add(ask: Ask, conversation: Conversation, question: Memory | None = None) -> Turn:
    position, now = conversation.next_position, timezone.now()
    conversation.next_position, conversation.updated_at = position + 2, now
    conversation.save(update_fields=["next_position", "updated_at"] if conversation.pk else None)
    if question is None and ask.message:
        question = message_in(conversation, position, "user", ask.message, now)
        question.save()
    return Turn.objects.create(
        conversation=conversation,
        position=position,
        user=ask.user,
        question=question,
        asked="" if ask.history is None else resending.digest(ask.message),
        scenario=ask.scenario or "",
        finds_anchors=ask.scenario is None and conversation.owner_id == ask.user.pk,  # in a game, "I" is a character
    )
