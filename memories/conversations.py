"""Stores a conversation so that sending it again, whole or in part, adds only what is new."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from accounts.access import Scope, scope_of, writable_workspace
from accounts.models import User
from inference.encoder import Encoder, current_encoder
from memories import marks
from memories.indexing import entries
from memories.models import Conversation, Memory, MemoryType
from memories.text.terms import query_terms
from memories.writing import Draft, detect_anchor, insert, place

# Instructions to a model are not something that anybody said.
_UNSTORED_ROLES = ("system", "developer")


@dataclass(frozen=True)
class Saved:
    conversation: Conversation
    added: int
    forgotten: int = 0  # messages that were left out because they had been forgotten


def opening_of(message: Draft) -> str:
    return marks.keyed_hash(hashlib.sha256(repr(_words(message)).encode()).hexdigest())


def _words(message: Draft | Memory) -> tuple[str | None, str | None, str]:
    return message.role, message.speaker, message.content


def _is_same(sent: Draft, stored: Memory) -> bool:
    if sent.external_id and stored.external_id and sent.external_id != stored.external_id:
        return False
    return _words(sent) == _words(stored) and sent.timestamp in (None, stored.timestamp)


def _unseen(sent: Sequence[Draft], stored: Sequence[Memory]) -> list[Draft]:
    """A message is known by its external id, else by its words and time, else by its words and place."""
    by_words: dict[tuple, list[Memory]] = {}
    for memory in stored:
        by_words.setdefault(_words(memory), []).append(memory)
    # Words alone identify a message only in a resend. Sent by itself, a second "ok" is a new message.
    replayed = _replayed(sent, stored)
    external_ids = {memory.external_id for memory in stored}
    unseen = []
    for index, message in enumerate(sent):
        candidates = by_words.get(_words(message), []) if index < replayed or message.timestamp else []
        twin = next((memory for memory in candidates if _is_same(message, memory)), None)
        if twin:
            candidates.remove(twin)
        elif not (message.external_id and message.external_id in external_ids):
            unseen.append(message)
        external_ids.add(message.external_id)
    return unseen


def _replayed(sent: Sequence[Draft], stored: Sequence[Memory]) -> int:
    """How many of the sent messages may be repeats: all of a resend from the start, else the part that overlaps."""
    # A short part may well open as the conversation did, with another "continue", so its next message must agree too.
    opening = 1 if len(sent) >= len(stored) else 2
    if stored and all(map(_is_same, sent[:opening], stored)):
        return len(sent)
    for start in range(len(stored)):
        overlap = min(len(sent), len(stored) - start)
        reaches_the_end = start + overlap == len(stored)
        if (reaches_the_end or overlap > 1) and all(_is_same(sent[i], stored[start + i]) for i in range(overlap)):
            return overlap
    # Its opening was deleted since, but most of the rest is here.
    known = {_words(memory) for memory in stored}
    return len(sent) if sum(_words(message) in known for message in sent) > max(len(stored) / 2, 1) else 0


def _transcript(conversation: Conversation | None) -> list[Memory]:
    return list(conversation.messages.order_by("position").defer("metadata")) if conversation else []


def _find(
    scope: Scope, external_id: str | None, title: str, opening: str, sent: Sequence[Draft]
) -> Conversation | None:
    conversations = Conversation.objects.filter(workspace__in=scope.workspace_ids).order_by("pk")
    if external_id:
        return conversations.filter(external_id=external_id).first()
    if not opening:
        return None
    # Without an id, it is the same conversation only if one transcript continues the other.
    for candidate in conversations.filter(external_id=None, opening=opening, title__in=[title, ""]):
        if all(map(_is_same, sent, _transcript(candidate))):
            return candidate
    return None


def _not_forgotten(user: User, scope: Scope, place: str, messages: Sequence[Draft]) -> list[Draft]:
    digests = [marks.mark_of(message.content, message.timestamp, place) for message in messages]
    forgotten = marks.marked(scope.owner_ids or [user.pk], digests)
    return [message for message, digest in zip(messages, digests, strict=True) if digest not in forgotten]


def _names_what_was_forgotten(title: str, said: Sequence[Draft], kept: Sequence[Draft]) -> bool:
    if len(kept) == len(said):
        return False
    before, after = ({term for message in each for term in query_terms(message.content)} for each in (said, kept))
    return not kept or not (before - after).isdisjoint(query_terms(title))


def _as_memories(messages: Sequence[Draft], now: datetime) -> list[Memory]:
    return [replace(message, type=MemoryType.MESSAGE).as_memory(now) for message in messages]


def save_conversation(
    *,
    user: User,
    messages: Sequence[Draft],
    external_id: str | None = None,
    title: str | None = None,
    workspace: str | None = None,
    encoder: Encoder | None = None,
) -> Saved:
    said = [message for message in messages if message.role not in _UNSTORED_ROLES and message.content]
    opening = opening_of(said[0]) if said else ""
    now, encoder = timezone.now(), encoder or current_encoder()
    while True:
        scope = scope_of(user).own_unless_named(workspace)
        sent = _not_forgotten(user, scope, external_id or opening, said)
        found = _find(scope, external_id, title or "", opening, sent)
        unseen = _unseen(sent, _transcript(found))
        prepared = entries.prepare(_as_memories(unseen, now), encoder)
        with transaction.atomic():
            grant = writable_workspace(user, scope.names[found.workspace_id] if found else workspace)
            entries.lock_workspaces([grant.workspace_id])
            current = _find(replace(scope, grants=(grant,)), external_id, title or "", opening, sent)
            if (current, current and current.next_position) != (found, found and found.next_position):
                continue  # another request wrote to it while these messages were being embedded
            times = [each.memory.timestamp for each in prepared]
            conversation = current or Conversation(
                owner_id=grant.owner_id,
                workspace_id=grant.workspace_id,
                external_id=external_id,
                opening=opening,
            )
            if conversation.next_position:
                times += [conversation.created_at, conversation.updated_at]
            conversation.created_at, conversation.updated_at = min(times, default=now), max(times, default=now)
            if title is not None and not _names_what_was_forgotten(title, said, sent):
                conversation.title = title
            first = conversation.next_position
            conversation.next_position += len(prepared)
            conversation.save()
            for position, (draft, each) in enumerate(zip(unseen, prepared, strict=True), first):
                place(each.memory, grant)
                detect_anchor(each.memory, draft, user)
                each.memory.conversation, each.memory.position = conversation, position
            insert(prepared)
            return Saved(conversation, len(prepared), len(said) - len(sent))


def rename_conversation(*, scope: Scope, conversation: Conversation, title: str) -> None:
    scope.require_write(conversation.workspace_id)
    conversation.title = title
    conversation.save(update_fields=["title"])
