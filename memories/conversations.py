"""Stores conversations so that sending one again, whole or in part, adds only what is new."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from accounts.access import Grant, Scope, scope_of, writable_workspace
from accounts.models import User
from core.crypto import keyed_hash
from inference.encoder import Encoder, current_encoder
from memories import conversation_matching, duplicate_messages
from memories.branches import Tree, append_after
from memories.deletion import tombstones
from memories.indexing import bulk, entries, pending
from memories.models import Conversation, Correction, Mark, Memory, MemoryType
from memories.services import Draft, detect_anchor, finish_writes, insert, place
from memories.versions import link_versions
from nlp.terms import query_terms

# Instructions to a model are not something that anybody said.
_UNSTORED_ROLES = ("system", "developer")
_MANY = 100


@dataclass(frozen=True)
class Transcript:
    messages: Sequence[Draft]
    external_id: str | None = None
    title: str | None = None


@dataclass(frozen=True)
class Addition:
    """What a transcript adds to the conversation that it continues, or else to a new one."""

    found: Conversation | None
    external_id: str | None
    ordinal: int  # for a new one, among those with that external id
    opening: str
    title: str | None  # None: keep the title
    unseen: Sequence[Draft]
    marks: Sequence[Sequence[str]]  # for each unseen message, the tombstone digests that would mean it was forgotten
    known: int
    forgotten: int


@dataclass(frozen=True)
class Saved:
    conversation: Conversation
    added: int
    forgotten: int = 0  # messages that were left out because they had been forgotten


def opening_of(message: Draft) -> str:
    return keyed_hash(hashlib.sha256(repr(duplicate_messages.message_key(message)).encode()).hexdigest())


def is_stored(message: Draft) -> bool:
    return message.role not in _UNSTORED_ROLES and bool(message.content)


def _stored_messages(transcript: Transcript) -> list[Draft]:
    return list(filter(is_stored, transcript.messages))


def identity_of(transcript: Transcript) -> str:
    """Transcripts with the same key may be one conversation, so they must not be compared in the same call."""
    said = _stored_messages(transcript)
    return transcript.external_id or (opening_of(said[0]) if said else "")


def _candidates(workspace_ids: Sequence[int], keys: Sequence[tuple[str | None, str]]) -> dict[str, list[Conversation]]:
    """By external id, or else by opening."""
    named = Q(external_id__in=[external_id for external_id, _ in keys if external_id])
    unnamed = Q(external_id=None, opening__in=[opening for external_id, opening in keys if opening and not external_id])
    found = defaultdict(list)
    for conversation in Conversation.objects.filter(named | unnamed, workspace__in=workspace_ids).order_by("pk"):
        found[tombstones.place_of(conversation)].append(conversation)
    return found


def _reveals_forgotten_text(title: str, said: Sequence[Draft], kept: Sequence[Draft]) -> bool:
    if len(kept) == len(said):
        return False
    before, after = ({term for message in each for term in query_terms(message.content)} for each in (said, kept))
    return not kept or not (before - after).isdisjoint(query_terms(title))


def marks_of(message: Draft, place: str, *, is_import: bool) -> list[str]:
    # A message's time may differ between live chat and a file, so an import also matches by conversation.
    times = {message.timestamp, None} if is_import else {message.timestamp}
    return [tombstones.mark_of(message.content, time, place) for time in times]


def marked_among(owner_ids: Sequence[int], digests: Sequence[str]) -> set[str]:
    """Skips sending many digests to the database if the owners have never forgotten anything."""
    is_needless = len(digests) > _MANY and not Mark.objects.filter(owner_id__in=owner_ids).exists()
    return set() if is_needless else tombstones.marked(owner_ids, digests)


@dataclass(frozen=True)
class Comparison:
    """The difference between some transcripts and the store, at one moment."""

    scope: Scope
    workspace: str | None
    additions: Sequence[Addition]
    seen: dict[int, int]  # the next position of each conversation that was looked at


def compare(
    *,
    user: User,
    transcripts: Sequence[Transcript],
    workspace: str | None,
    is_import: bool = False,
    with_forgotten: bool = False,
    taken: Container[int] = (),
) -> Comparison:
    """Uses a fixed number of queries. For `taken`, see `conversation_matching.find_continued`."""
    scope = scope_of(user).own_unless_named(workspace)
    said = [_stored_messages(transcript) for transcript in transcripts]
    keys = [(each.external_id, opening_of(own[0]) if own else "") for each, own in zip(transcripts, said, strict=True)]
    digests = [
        [marks_of(message, external_id or opening, is_import=is_import) for message in own]
        for own, (external_id, opening) in zip(said, keys, strict=True)
    ]
    marked = marked_among(scope.owner_ids or [user.pk], [one for own in digests for each in own for one in each])
    candidates = _candidates(scope.workspace_ids, keys)
    seen = {each.pk: each.next_position for found in candidates.values() for each in found}
    stored: dict[int | None, list[Memory]] = defaultdict(list)
    for memory in Memory.objects.filter(conversation__in=seen).order_by("position").defer("metadata"):
        stored[memory.conversation_id].append(memory)
    corrections: dict[int | None, list[Correction]] = defaultdict(list)
    edits = Correction.objects.filter(memory__conversation__in=seen).annotate(within=F("memory__conversation"))
    for correction in edits.order_by("pk"):
        corrections[correction.within].append(correction)

    def additions() -> Iterator[Addition]:
        for transcript, own, own_digests, (external_id, opening) in zip(transcripts, said, digests, keys, strict=True):
            kept = [at for at, each in enumerate(own_digests) if marked.isdisjoint(each)]
            forgotten = {own[at].content for at in set(range(len(own))) - set(kept)}
            same_key = {
                each: conversation_matching.before_corrections(stored[each.pk], corrections[each.pk], own)
                for each in candidates[external_id or opening]
            }
            remembered = [message for message in own if message.content not in forgotten]
            identity = conversation_matching.SentTranscript(
                remembered, forgotten, external_id, opening, transcript.title or ""
            )
            found = conversation_matching.find_continued(identity, same_key, is_import=is_import, taken=taken)
            messages = same_key[found] if found else []
            if with_forgotten:
                kept = list(range(len(own)))
            sent, title = [own[at] for at in kept], transcript.title
            # A restored message must not replace a stored one with its id, which is its correction.
            stored_ids = {each.external_id for each in messages} - {None}
            places = [
                at
                for at in duplicate_messages.unseen(sent, messages, is_import=is_import)
                if not (with_forgotten and sent[at].content in forgotten and sent[at].external_id in stored_ids)
            ]
            if title is not None and ((found and found.is_renamed) or _reveals_forgotten_text(title, own, sent)):
                title = None
            yield Addition(
                found=found,
                external_id=external_id,
                ordinal=max((each.ordinal + 1 for each in same_key if external_id), default=0),
                opening=opening,
                title=title,
                unseen=[sent[at] for at in places],
                marks=[[] if with_forgotten else own_digests[kept[at]] for at in places],
                known=len(sent) - len(places),
                forgotten=len(own) - len(sent),
            )

    return Comparison(scope, workspace, list(additions()), seen)


def _is_current(comparison: Comparison, scope: Scope) -> bool:
    additions = comparison.additions
    candidates = _candidates(scope.workspace_ids, [(each.external_id, each.opening) for each in additions])
    positions = {each.pk: each.next_position for found in candidates.values() for each in found}
    return (
        positions.items() <= comparison.seen.items()
        and all(each.found.pk in positions for each in additions if each.found)
        and not marked_among(scope.owner_ids, [one for each in additions for own in each.marks for one in own])
    )


def append(
    *, comparison: Comparison, encoder: Encoder | None
) -> list[tuple[Conversation, list[entries.Entries]]] | None:
    """Store the additions. None if there was a concurrent write or deletion: the caller must compare again.

    Without an encoder, vectors, anchors and changed facts are left for later.
    """
    user, additions, now = comparison.scope.user, comparison.additions, timezone.now()
    memories = [[replace(draft, type=MemoryType.MESSAGE).as_memory(now) for draft in each.unseen] for each in additions]
    everything = [memory for own in memories for memory in own]
    prepared = entries.prepare(everything, encoder) if encoder else []
    with transaction.atomic():
        names = [comparison.scope.names[e.found.workspace_id] if e.found else comparison.workspace for e in additions]
        grants = {name: writable_workspace(user, name) for name in dict.fromkeys(names)}
        scope = replace(comparison.scope, grants=tuple(grants.values()))
        entries.lock_workspaces(scope.workspace_ids)
        if not _is_current(comparison, scope):
            return None
        conversations = [
            _extended(addition, grants[name], [memory.timestamp for memory in own], now)
            for addition, name, own in zip(additions, names, memories, strict=True)
        ]
        Conversation.objects.bulk_create([each for each in conversations if each.pk is None])
        for name, own, conversation in zip(names, memories, conversations, strict=True):
            first = conversation.next_position - len(own)
            for position, memory in enumerate(own, first):
                place(memory, grants[name])
                memory.conversation, memory.position = conversation, position
        if encoder:
            for each, draft in zip(prepared, (draft for added in additions for draft in added.unseen), strict=True):
                detect_anchor(each, draft, user)
            insert(prepared, find_changes=False)
        else:
            prepared = bulk.insert(everything)
        _link_versions(everything)
        queued = pending.add_changes(each.memory for each in prepared if each.statements)
    finish_writes(queued, everything)
    written = iter(prepared)
    return [(each, list(islice(written, len(own)))) for each, own in zip(conversations, memories, strict=True)]


def _link_versions(added: Sequence[Memory]) -> None:
    """A message with a known external id and new words is a new version."""
    named = {memory.pk: memory for memory in added if memory.external_id}
    same_key = Memory.objects.filter(
        conversation__in={each.conversation_id for each in named.values()},
        external_id__in={each.external_id for each in named.values()},
    )
    latest: dict[tuple, int] = {}
    replaced = {}
    for pk, *key in same_key.order_by("position").values_list("pk", "conversation", "external_id", "role"):
        if pk in named and tuple(key) in latest:
            replaced[pk] = latest[tuple(key)]
        latest[tuple(key)] = pk
    earlier = Memory.objects.in_bulk(replaced.values()) | named
    link_versions([(earlier[before], named[pk]) for pk, before in replaced.items()])


def _extended(addition: Addition, grant: Grant, times: list[datetime], now: datetime) -> Conversation:
    """The conversation, extended for messages at these times. The caller saves a new one."""
    conversation = addition.found or Conversation(
        owner_id=grant.owner_id,
        workspace_id=grant.workspace_id,
        external_id=addition.external_id,
        ordinal=addition.ordinal,
        opening=addition.opening,
    )
    span = [*times, conversation.created_at, conversation.updated_at] if conversation.next_position else times
    conversation.created_at, conversation.updated_at = min(span, default=now), max(span, default=now)
    if times:
        append_after(conversation, Tree.of(conversation).head)
    conversation.next_position += len(times)
    renamed = [] if addition.title in (None, conversation.title) else ["title"]
    if renamed:
        conversation.title = addition.title or ""
    if addition.found and (times or renamed):
        conversation.save(
            update_fields=["created_at", "updated_at", "next_position", *renamed, *(["forks", "head"] if times else [])]
        )
    return conversation


def save_conversation(
    *,
    user: User,
    messages: Sequence[Draft],
    external_id: str | None = None,
    title: str | None = None,
    workspace: str | None = None,
    encoder: Encoder | None = None,
) -> Saved:
    while True:
        comparison = compare(user=user, transcripts=[Transcript(messages, external_id, title)], workspace=workspace)
        if written := append(comparison=comparison, encoder=encoder or current_encoder()):
            ((conversation, added),) = written
            return Saved(conversation, len(added), comparison.additions[0].forgotten)


def rename_conversation(*, scope: Scope, conversation: Conversation, title: str) -> None:
    scope.require_write(conversation.workspace_id)
    conversation.title, conversation.is_renamed = title, bool(title)
    conversation.save(update_fields=["title", "is_renamed"])
