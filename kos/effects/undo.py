"""Undoes what a chat message's tools did, before it is regenerated or edited. Later changes are never lost."""

from collections.abc import Callable

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.access import Scope
from kos.effects import journal
from kos.effects.models import Effect, Kind, State
from kos.tools.models import ToolCall
from kos.wiki import undo as wiki
from kos.work import undo as work
from memories.deletion import forgetting
from memories.indexing import entries
from memories.models import Memory, MemoryType

Undo = Callable[[Scope, Effect], bool]


def _undo_memory(scope: Scope, effect: Effect) -> bool:
    stored = Memory.objects.filter(pk=effect.target)
    entries.lock_workspaces(stored.values_list("workspace", flat=True))
    if (memory := stored.first()) is None:
        return True
    if not scope.can_write(memory.workspace_id) or journal.memory_fingerprint(memory) != effect.after:
        return False
    forgetting.discard([memory.pk], spared=~Q(type=MemoryType.SUMMARY))
    return True


def _irreversible(scope: Scope, effect: Effect) -> bool:
    return False


_CHANGED = "it has changed since, or cannot be undone"
# How to undo each kind, and what to say if that works and if not. The sentences hold none of the user's words, so they
# may be shown in a shared chat, and stored where forgetting does not look.
_KINDS: dict[str, tuple[Undo, str, str]] = {
    Kind.PAGE_CREATED: (
        wiki.undo_create,
        "The page that the earlier version created was removed.",
        "The page that the earlier version created was kept, because it has changed since.",
    ),
    Kind.PAGE_APPENDED: (
        wiki.undo_append,
        "What the earlier version added to the page was taken out.",
        "What the earlier version added to the page was left as it now is, because it has changed since.",
    ),
    Kind.PAGE_REPLACED: (
        wiki.undo_replace,
        "The page has the text again that the earlier version replaced.",
        "The page that the earlier version rewrote was left as it now is, because it has changed since.",
    ),
    Kind.ITEM: (
        work.undo_item,
        "The earlier version's change to the plan was undone.",
        f"A change that the earlier version made to the plan was kept: {_CHANGED}.",
    ),
    Kind.REQUEST: (
        work.undo_request,
        "The earlier version's change to your saved requests was undone.",
        f"A change that the earlier version made to a saved request was kept: {_CHANGED}.",
    ),
    Kind.THREAD: (
        work.undo_thread,
        "The earlier version's change to the thread was undone.",
        f"A change that the earlier version made to a thread was kept: {_CHANGED}.",
    ),
    Kind.NOTE: (
        work.undo_note,
        "The earlier version's note was taken off the thread.",
        "The earlier version's note was kept, because you cannot change that thread.",
    ),
    Kind.FOCUS: (
        work.undo_focus,
        "The earlier version's change to the focus was undone.",
        f"The earlier version's change to the focus was kept: {_CHANGED}.",
    ),
    Kind.MEMORY: (
        _undo_memory,
        "The note that the earlier version saved was removed.",
        "The note that the earlier version saved was kept, because it has changed since.",
    ),
    Kind.IMAGE: (_irreversible, "", "The image that the earlier version made was kept."),
    Kind.EXTERNAL: (_irreversible, "", "What the earlier version did with an MCP server's tool cannot be undone."),
}


def _wait_again(effects: list[Effect], question_ids: list[int]) -> None:
    """When a yes is regenerated or edited, the calls that it confirmed must wait again for the new answer."""
    kept = {each.call for each in effects if each.state == State.KEPT}
    undone = {e.call: e for e in effects if e.call and e.question_id in question_ids and e.call not in kept}
    for call in ToolCall.objects.filter(pk__in=undone, status=ToolCall.Status.DONE).exclude(arguments={}):
        if undone[call.pk].kind == Kind.PAGE_REPLACED:  # the call names a page version, and the undo made a newer one
            call.arguments["version"] = wiki.version_of(undone[call.pk].target)
        call.status, call.created_at = ToolCall.Status.WAITING, timezone.now()
        call.save(update_fields=["arguments", "status", "created_at"])


@transaction.atomic
def undo_turn(*, scope: Scope, question_id: int) -> list[str]:
    """Undoes what that message and its regenerated copies did. Returns a sentence for each thing undone or kept.

    It is safe to repeat. It leaves no tombstones, and a page's history keeps its versions.
    """
    questions = Memory.objects.filter(pk=question_id, workspace__in=scope.workspace_ids)
    if (question := questions.select_related("conversation").first()) is None:
        return []
    copies = [question.pk, *journal.versions_of(question).filter(content=question.content).values_list("pk", flat=True)]
    effects = list(journal.effects_of(copies).filter(state=State.DONE).order_by("-pk").select_for_update())
    sentences = []
    for effect in effects:
        undo, if_undone, if_kept = _KINDS[effect.kind]
        is_undone = undo(scope, effect)
        effect.state, effect.old_text = State.UNDONE if is_undone else State.KEPT, None
        effect.save(update_fields=["state", "old_text"])
        sentences.append(if_undone if is_undone else if_kept)
    _wait_again(effects, copies)
    return list(dict.fromkeys(reversed(sentences)))
