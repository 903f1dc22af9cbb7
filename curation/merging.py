"""Makes one memory of several."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.access import Scope
from chat.models import Turn
from curation import audit
from curation.editing import alike, edit, take_turn
from curation.models import Action
from inference.encoder import current_encoder
from memories import forgetting, marks, rewording
from memories.indexing import entries
from memories.models import Memory, MemoryType, Pair
from memories.text.passages import sentences
from memories.text.terms import words
from memories.writing import insert
from routing.models import Trace


def proposed_text(memories: Sequence[Memory]) -> str:
    """Their texts in order, less each sentence that an earlier one has."""
    seen: set[tuple[str, ...]] = set()
    parts = []
    for memory in memories:
        own = {tuple(words(sentence)): sentence for sentence in sentences(memory.content)}
        new = [sentence for wording, sentence in own.items() if wording not in seen]
        parts.append(memory.content.strip() if len(new) == len(own) else " ".join(new))
        seen |= own.keys()
    return "\n\n".join(filter(None, parts))


def _joined_metadata(memories: Sequence[Memory]) -> dict[str, Any]:
    """The newer value wins, but lists such as tags are joined."""
    joined: dict[str, Any] = {}
    for key, value in (item for memory in memories for item in memory.metadata.items()):
        earlier = joined.get(key)
        are_lists = isinstance(earlier, list) and isinstance(value, list)
        joined[key] = [*joined[key], *(each for each in value if each not in joined[key])] if are_lists else value
    return joined


def _hand_over(absorbed: Sequence[Memory], kept: Memory) -> None:
    """So that whatever would have been forgotten with the absorbed is now forgotten with the one that is kept."""
    pks = {memory.pk for memory in absorbed}

    def renamed(memory_ids: list[int]) -> list[int]:
        return list(dict.fromkeys(kept.pk if pk in pks else pk for pk in memory_ids))

    for turn in Turn.objects.filter(given__overlap=list(pks)).only("given", "sources"):
        shown = {kept.pk if pk in pks else pk: [0, 0, *rest[2:]] if pk in pks else rest for pk, *rest in turn.sources}
        sources = [[pk, *rest] for pk, rest in shown.items()]
        Turn.objects.filter(pk=turn.pk).update(given=renamed(turn.given), sources=sources)
    for trace in Trace.objects.filter(memories__overlap=list(pks)).only("memories", "sources"):
        Trace.objects.filter(pk=trace.pk).update(memories=renamed(trace.memories), sources=renamed(trace.sources))
    others = Memory.objects.exclude(pk__in=[*pks, kept.pk])
    kept.sources.add(*others.filter(derived__in=pks))
    kept.derived.add(*others.filter(sources__in=pks))
    others.filter(superseded_by__in=pks).update(superseded_by=kept)


def _new_note(newest: Memory, content: str) -> Memory:
    note = Memory(owner_id=newest.owner_id, workspace_id=newest.workspace_id, timestamp=newest.timestamp)
    note.content = content
    insert(entries.prepare([note], current_encoder()))
    return note


@transaction.atomic
def merge(*, scope: Scope, memories: QuerySet[Memory], content: str) -> Memory:
    """The newest note takes the text, and the other notes go. Messages stay in their transcripts, superseded."""
    take_turn(scope, memories)
    chosen = alike(scope, memories, "merge")
    messages = [memory for memory in chosen if memory.conversation_id]
    notes = [memory for memory in chosen if not memory.conversation_id]
    kept = notes.pop() if notes else _new_note(chosen[-1], content)
    changes = {"content": content, "metadata": _joined_metadata(chosen), "timestamp": chosen[-1].timestamp}
    marks.leave(notes)
    _hand_over(notes, kept)
    forgetting.discard([note.pk for note in notes], spared=~Q(type=MemoryType.SUMMARY))
    # It now stands for them all, so it loses whatever words of theirs the new text lacks.
    before = Memory.objects.get(pk=kept.pk)
    rewording.forget_old_wording(memory=before, content=content, absorbed=[note.content for note in notes])
    kept = edit(scope=scope, memory=kept, changes=changes)
    said = Memory.objects.filter(pk__in=[message.pk for message in messages])
    kept.sources.add(*said)
    said.update(superseded_by=kept, anchor=False, pinned=False)
    inner = [memory.pk for memory in chosen]
    Memory.objects.filter(pk=kept.pk).update(
        anchor=any(memory.anchor for memory in chosen), pinned=any(memory.pinned for memory in chosen)
    )
    Memory.objects.filter(pk=kept.pk, superseded_by__in=inner).update(superseded_by=None)
    Pair.objects.filter(older__in=inner, newer__in=inner).delete()
    audit.record_change(actor=scope.user, action=Action.MERGE, memories=list(dict.fromkeys([kept, *chosen])))
    return kept
