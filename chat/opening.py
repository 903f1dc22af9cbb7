"""Opens a turn: finds its conversation, and commits the user's message before anything else can fail."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.access import DEFAULT_WORKSPACE, Grant, Scope, scope_of, writable_workspace
from accounts.audience import Audience, audience_of
from chat import history_filter, history_sync, turns, versions
from chat.deletion import UNSTORED_REQUEST
from chat.history import last_turn, stored_history, summary_until
from chat.models import Turn
from chat.types import Ask, Exchange
from chat.versions import Replaced
from inference.llm import configuration
from inference.llm.configuration import Endpoint
from kos.effects.redo import Undone, undo_reversibly
from kos.work import context as kos_context
from kos.work.context import KosContext
from memories.anchors import Anchor, anchors_of
from memories.branches import ROOT, Tree
from memories.indexing import entries
from memories.models import Conversation, Memory
from memories.selectors import get_conversation, get_memory

logger = logging.getLogger(__name__)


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
    replaced: Replaced | None = None  # by an edit or a regenerate
    is_overlapping: bool = False  # the replaced turn is still running
    undone: Undone = field(default_factory=Undone)  # what its tools had done
    is_searchable: bool = False  # whether the history is in the index
    kos: KosContext = field(default_factory=KosContext)

    @property
    def left_out(self) -> set[int]:
        """Indexed memories that are no evidence for this turn: its own message, and the version that it replaces."""
        return self.replaced.memory_ids if self.replaced else set()


def open_turn(ask: Ask, scope: Scope | None = None) -> Opened:
    if ask.message == UNSTORED_REQUEST:
        raise ValidationError({"message": "The words of that request were not kept, so it cannot be sent again."})
    scope = scope or scope_of(ask.user)
    scope.within(ask.workspace)  # someone else's that is not shared is refused now
    conversation = get_conversation(scope, ask.conversation_id) if ask.conversation_id else None
    home = scope.names[conversation.workspace_id] if conversation else ask.workspace or DEFAULT_WORKSPACE
    audience = audience_of(scope, named=ask.workspace, stored_in=home if ask.writes else None)
    opened = Opened(scope, audience, ask.history or (), _endpoints(ask))
    if ask.writes:
        opened = _undo_replaced(ask, _store(ask, opened, conversation))
    elif conversation:
        opened = replace(opened, history=stored_history(conversation, Tree.of(conversation).head))
    if not ask.reads:
        return opened
    return replace(opened, anchors=anchors_of(opened.audience.profile), kos=_kos(opened.audience))


def _endpoints(ask: Ask) -> Sequence[Endpoint]:
    endpoints = configuration.endpoints()
    if not (ask.model and endpoints) or ask.model == endpoints[0].name:
        return endpoints
    return (next((each for each in endpoints if each.name == ask.model), replace(endpoints[0], name=ask.model)),)


def _kos(audience: Audience) -> KosContext:
    try:
        return kos_context.load(audience.scope, personal=audience.is_told_the_plan)
    except Exception:  # a turn can do without it
        logger.exception("Threads and plans could not be read.")
        return KosContext()


@transaction.atomic
def _store(ask: Ask, opened: Opened, conversation: Conversation | None) -> Opened:
    scope = opened.scope
    if conversation:
        scope.require_write(conversation.workspace_id)
        entries.lock_workspaces([conversation.workspace_id])
        return _in_stored(ask, opened, get_conversation(scope, conversation.public_id))
    grant = scope.find(ask.workspace or DEFAULT_WORKSPACE)
    if not (grant and grant.can_write):
        grant = writable_workspace(ask.user, ask.workspace)
        scope = replace(scope, grants=(*scope.grants, grant))
        opened = replace(opened, scope=scope, audience=audience_of(scope, named=ask.workspace, stored_in=grant.name))
    entries.lock_workspaces([grant.workspace_id])
    if ask.history is None:
        return replace(opened, turn=turns.add_turn(ask, turns.new_conversation(ask, grant), ROOT), is_searchable=True)
    return _in_resent(ask, opened, grant)


def _in_stored(ask: Ask, opened: Opened, conversation: Conversation) -> Opened:
    tree = Tree.of(conversation)
    after, replaced = tree.head if ask.after is None else ask.after, None
    if after >= tree.size:
        raise ValidationError({"after": "Must be the position of a message in this conversation."})
    if ask.replace:
        replaced = get_memory(opened.scope, ask.replace)
        if replaced.conversation_id != conversation.pk or replaced.position is None or replaced.role == "assistant":
            raise ValidationError({"replace": "Must be one of the user's messages in this conversation."})
        after = tree.parent(replaced.position)
    opened = _continue(ask, opened, conversation, after, replaced)
    return replace(opened, history=stored_history(conversation, after), is_searchable=True)


def _in_resent(ask: Ask, opened: Opened, grant: Grant) -> Opened:
    match, sent = history_sync.find(ask, grant.workspace_id), opened.history
    conversation, after = match.conversation or turns.new_conversation(ask, grant), match.after
    kept, is_forgotten = history_filter.without_forgotten(conversation, sent, ask.message)
    history = [each for each in kept if each.as_messages()]
    # Typed again it is a new message. Regenerated, it is answered but stays forgotten.
    was_sent_before = match.is_retry if match.conversation else bool(kept) and not kept[-1].asked
    if is_forgotten and was_sent_before and any(each.asked for each in sent):
        return replace(opened, history=history)
    if match.altered is not None:  # from now on, the client's own version tells its chat from others
        answered = history_sync.digest(sent[match.known - 1].answered)
        conversation.turns.filter(position=match.altered).update(answered=answered)
    unseen = history_filter.addressed_here(ask, conversation, kept[match.known :])
    if unseen:
        after = turns.add_earlier_turns(ask, conversation, after, list(zip(sent[match.known :], unseen, strict=True)))
    replaced = None if unseen else history_sync.replaced_message(ask, match)
    opened = _continue(ask, opened, conversation, after, replaced)
    if match.conversation and ask.external_id and not (sent or ask.sends_history):
        history = stored_history(conversation, after)
    return replace(opened, history=history, is_searchable=match.is_stored and not unseen)


def _continue(ask: Ask, opened: Opened, conversation: Conversation, after: int, old: Memory | None) -> Opened:
    """Adds the turn after that position, as a new version of the message `old` if there is one."""
    # Its offer is read now, while the lock keeps another turn from answering it.
    previous = last_turn(conversation, after) if after > ROOT else None
    tree = Tree.of(conversation)
    if old and old.content == ask.message:
        turn = turns.add_regenerated_turn(ask, conversation, old)
    else:
        turn = turns.add_turn(ask, conversation, after)
    replaced = versions.replace_version(old, turn, tree, is_guess=ask.history is not None) if old else None
    return replace(opened, turn=turn, previous=previous, replaced=replaced, summary=summary_until(conversation, after))


def _undo_replaced(ask: Ask, opened: Opened) -> Opened:
    replaced, turn = opened.replaced, opened.turn
    if not (replaced and turn) or ask.continues:  # the client brings the results of its tools to the same turn
        return opened
    is_overlapping = versions.is_still_running(replaced, turn)
    undone = undo_reversibly(scope=opened.scope, question_ids=replaced.question_ids)
    return replace(opened, is_overlapping=is_overlapping, undone=undone)
