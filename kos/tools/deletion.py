"""The tools' part in forgetting."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.expressions import RawSQL

from accounts.models import Share, User
from core.redis import invalidation
from kos.tools import cache, calls, usage, vectors
from kos.tools.models import ToolCall, Use
from memories.deletion import leaks
from memories.deletion.forgetting import Forgetting
from memories.models import Memory, MemoryType

# The error, the preview, and every value among the arguments without its name.
_WORDS = """
    error || ' ' || preview || ' ' || array_to_string(ARRAY(
        SELECT leaf #>> '{}' FROM jsonb_path_query(arguments, 'strict $.**') AS leaf
        WHERE jsonb_typeof(leaf) IN ('string', 'number')
    ), ' ')
"""


def drop_held() -> None:
    cache.clear()
    usage.drop_held()
    vectors.drop_requests()


def erase(memory_ids: list[int]) -> None:
    """Arguments can give away what a call was about, so they go. The figures stay."""
    calls.clear(ToolCall.objects.filter(memories__overlap=memory_ids))
    drop_held()
    transaction.on_commit(drop_held)  # until then, others can still read the text


def _of_readers(owner_ids: Sequence[int]) -> QuerySet[ToolCall]:
    guests = Share.objects.filter(workspace__owner__in=owner_ids).values_list("user", flat=True)
    rows = ToolCall.objects.filter(user__in=[*owner_ids, *guests]).exclude(arguments={}, error="")
    return rows.annotate(words=RawSQL(_WORDS, [], TextField()))


def clear_telling(forgetting: Forgetting) -> None:
    """Calls that give a memory away though they never touched it, such as a search of the web for its words."""
    doomed = forgetting.memory_ids
    said = Memory.objects.filter(pk__in=leaks.among(doomed)).exclude(type=MemoryType.SUMMARY)
    rows, removed = _of_readers(forgetting.owner_ids), [effect.words for effect in forgetting.plan.effects]
    telling = leaks.revealing(rows, "words", said, doomed) | leaks.repeating(rows, "words", removed)
    calls.clear(ToolCall.objects.filter(pk__in=telling))


def revise(memory: Memory, lost: set[str]) -> None:
    if lost:
        Use.objects.filter(question=memory).delete()
        calls.clear(ToolCall.objects.filter(pk__in=leaks.holding(_of_readers([memory.owner_id]), "words", lost)))
        erase([memory.pk])
        invalidation.announce_forgetting([memory.pk])


@transaction.atomic
def clear_history(*, user: User) -> None:
    """The user's calls, and what ranking has learned from them."""
    ToolCall.objects.filter(user=user).delete()
    Use.objects.filter(user=user).delete()
    transaction.on_commit(drop_held)
    invalidation.announce_forgetting([])
