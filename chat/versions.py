"""Edits and regenerates. The replaced version of a turn is kept, and marked as outdated."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from chat.models import Status, Turn
from memories.branches import Tree
from memories.changes import links
from memories.deletion import forgetting
from memories.indexing import entries, pending
from memories.models import Conversation, Memory, MemoryType, Pair
from memories.profile.selectors import has_core_fact


@dataclass(frozen=True)
class Replaced:
    question_ids: Sequence[int]  # the message, and the edits of it that were made since
    is_edited: bool  # otherwise it was regenerated
    end: int  # the last position of its branch
    reply_ids: Sequence[int]
    note_ids: Sequence[int]  # saved by its "remember"

    @property
    def memory_ids(self) -> set[int]:
        return {*self.question_ids, *self.reply_ids, *self.note_ids}


def replace_version(question: Memory, turn: Turn, tree: Tree, *, is_guess: bool) -> Replaced:
    """`turn` takes the place of `question`'s. `tree` is as it was before. The caller holds the lock.

    In a resent history an edit looks like a message from a stale tab, so there it is a guess. A guess never outdates
    an anchor, such as an allergy: the detection of changed facts decides that.
    """
    assert question.position is not None
    siblings = turn.conversation.messages.filter(position__in=tree.children(tree.parent(question.position)))
    questions = list(siblings.filter(pk__in=links.successors_from([question.pk])))
    earlier = Turn.objects.filter(question__in=questions).exclude(pk=turn.pk)
    reply_ids = list(earlier.filter(reply__isnull=False, reply__superseded_by=None).values_list("reply", flat=True))
    note_ids = []
    if (edited := [each for each in questions if each.pk != turn.question_id]) and turn.question:
        outdated = [each.pk for each in edited if not (is_guess and each.anchor)]
        notes = Memory.objects.filter(type=MemoryType.NOTE, sources__in=edited, superseded_by=None)
        note_ids = [note.pk for note in notes if not (is_guess and note.anchor)]
        earlier.filter(question__in=outdated).update(finds_anchors=False)  # it may not be indexed yet
        forgetting.discard(filter(None, [turn.conversation.summary_id]))
        _outdate([*outdated, *note_ids], turn.question.pk)
        if turn.question == question:
            _make_current(question, turn)
    end, is_edited = tree.through(question.position).end, turn.question != question
    return Replaced([each.pk for each in questions], is_edited, end, reply_ids, note_ids)


def _make_current(question: Memory, turn: Turn) -> None:
    """Regenerating the reply to an earlier wording makes that wording current again."""
    is_an_anchor = question.pinned or (
        question.indexed and not question.unpinned and turn.finds_anchors and has_core_fact(question)
    )
    Memory.objects.filter(pk=question.pk).update(superseded_by=None, anchor=question.anchor or is_an_anchor)
    pending.add_changes([question])


def _outdate(memory_ids: list[int], successor_id: int) -> None:
    links.detach(memory_ids)  # what they had superseded is weighed against the new wording instead
    links.store(dict.fromkeys(memory_ids, successor_id))
    Memory.objects.filter(pk__in=memory_ids, pinned=False).update(anchor=False)
    Pair.objects.filter(Q(older__in=memory_ids) | Q(newer__in=memory_ids), state=Pair.State.OPEN).delete()


def is_still_running(replaced: Replaced, turn: Turn) -> bool:
    return Turn.objects.running().filter(question__in=replaced.question_ids, position__lt=turn.position).exists()


@transaction.atomic
def link_versions(replaced: Replaced, turn: Turn) -> None:
    """At the turn's end, its reply and its note become the later versions of the replaced ones."""
    entries.lock_workspaces([turn.conversation.workspace_id])
    has_failed = turn.status == Status.FAILED or not turn.reply_id or (turn.degraded and not turn.model)
    if has_failed and not replaced.is_edited:
        if Turn.objects.filter(reply__in=replaced.reply_ids, status=Status.DONE, degraded=False).exists():
            untouched = Conversation.objects.filter(pk=turn.conversation_id, next_position=turn.reply_position + 1)
            untouched.update(head=replaced.end)  # the good reply is shown again
        return
    if Memory.objects.filter(pk=turn.reply_id or 0).exists():
        links.store(dict.fromkeys(replaced.reply_ids, turn.reply_id))
    notes = Memory.objects.filter(type=MemoryType.NOTE, derived=turn.question_id or 0)
    if replaced.note_ids and (note := notes.exclude(pk__in=replaced.note_ids).first()):
        links.store(dict.fromkeys(replaced.note_ids, note.pk))
