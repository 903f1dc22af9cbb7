"""Finds the stored conversation that a transcript continues. If unsure, none: a copy does less harm than a merge."""

from collections.abc import Container, Sequence
from copy import copy
from dataclasses import dataclass

from memories import duplicate_messages
from memories.branches import Tree
from memories.ids import is_unique_id
from memories.models import Conversation, Correction, Memory
from memories.services import Draft
from memories.versions import text_digest

_OPENING = 2  # messages; many conversations begin with the same greeting and the same reply


@dataclass(frozen=True)
class SentTranscript:
    messages: Sequence[Draft]  # without the forgotten ones
    forgotten: Container[str]  # their texts
    external_id: str | None
    opening: str
    title: str


def before_corrections(
    stored: Sequence[Memory], corrections: Sequence[Correction], sent: Sequence[Draft]
) -> Sequence[Memory]:
    """The stored messages with local edits undone, so that they compare equal to what the sender has."""
    if not corrections:
        return stored
    texts = {text_digest(message.content): message.content for message in sent}
    known = {each.memory_id: each for each in reversed(corrections) if each.digest in texts}

    def as_sent(memory: Memory) -> Memory:
        if correction := known.get(memory.pk):
            memory = copy(memory)
            memory.content, memory.timestamp = texts[correction.digest], correction.timestamp
        return memory

    return [as_sent(memory) for memory in stored]


def _shared_start(sent: SentTranscript, stored: Sequence[Memory]) -> int:
    for count, (message, memory) in enumerate(zip(sent.messages, stored, strict=False)):
        is_live = sent.external_id and duplicate_messages.came_from_live_chat(memory) and message.role == memory.role
        if not (
            duplicate_messages.is_same(message, memory)
            or (is_live and message.content.split() == memory.content.split())
        ):
            return count
    return min(len(sent.messages), len(stored))


def _agree_in_time(sent: SentTranscript, stored: Sequence[Memory]) -> bool:
    """Given the same id, equal texts at equal times identify a conversation that was edited or is partial."""
    if not (stored and sent.messages and all(message.timestamp for message in sent.messages)):
        return False
    ours, theirs = (
        [(*duplicate_messages.message_key(each), each.timestamp) for each in side] for side in (stored, sent.messages)
    )
    if ours[0] != theirs[0]:
        later = ours[ours.index(theirs[0]) :] if theirs[0] in ours else []
        return bool(later) and later[: len(theirs)] == theirs[: len(later)]
    is_one_message = bool(stored[0].external_id) and stored[0].external_id == sent.messages[0].external_id
    return is_one_message or set(ours) <= set(theirs) or _shared_start(sent, stored) > _OPENING


def _fit(
    sent: SentTranscript, conversation: Conversation, stored: Sequence[Memory], is_import: bool
) -> tuple[bool, int] | None:
    """Whether they match completely, and how many messages they share. None if they may be two conversations."""
    shared = _shared_start(sent, stored)
    if shared == min(len(sent.messages), len(stored)) and (shared or conversation.opening == sent.opening):
        has_its_title = conversation.is_renamed or conversation.title in (sent.title, "")
        is_telling = shared > _OPENING or any(message.timestamp for message in sent.messages[:shared])
        if has_its_title or (is_import and is_telling):
            return len(sent.messages) == len(stored), shared
    return (False, shared) if sent.external_id and _agree_in_time(sent, stored) else None


def find_continued(
    sent: SentTranscript,
    candidates: dict[Conversation, Sequence[Memory]],
    *,
    is_import: bool,
    taken: Container[int] = (),
) -> Conversation | None:
    """`candidates` share its id, or else its opening, oldest first. `taken` were matched earlier in the same file."""
    # An API client's id is trusted. A file's id is trusted only if globally unique, since files often count from 1.
    is_named = bool(sent.external_id) and (not is_import or is_unique_id(sent.external_id))
    if is_named and len(candidates) == 1:
        return next(iter(candidates))
    fits = {}
    for conversation, stored in candidates.items():
        kept = [each for each in stored if each.content not in sent.forgotten]
        branches = Tree.of(conversation).branches() if conversation.forks else []
        paths = [kept, *([each for each in kept if (each.position or 0) in branch] for branch in branches)]
        fit = max(filter(None, (_fit(sent, conversation, path, is_import) for path in paths)), default=None)
        if fit and (fit[0] or sent.external_id or conversation.pk not in taken):
            fits[conversation] = fit
    return max(fits, key=fits.__getitem__, default=next(iter(candidates), None) if is_named else None)
