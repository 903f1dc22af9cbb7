"""Clears logged tool calls and cached results that could reveal a deleted memory."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.expressions import RawSQL

from accounts.models import User
from core.redis import invalidation
from kos.tools import cache, calls, usage, vectors
from kos.tools.models import ToolCall, Use
from memories.deletion import leaks
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import id_array
from memories.deletion.plans import Deletion, Edits
from memories.models import Memory, MemoryType

# The error, the preview, and every value among the arguments without its name.
_WORDS = """
    error || ' ' || preview || ' ' || array_to_string(ARRAY(
        SELECT leaf #>> '{}' FROM jsonb_path_query(arguments, 'strict $.**') AS leaf
        WHERE jsonb_typeof(leaf) IN ('string', 'number')
    ), ' ')
"""


def drop_cached(user_ids: invalidation.Users) -> None:
    cache.drop(user_ids)
    usage.drop_cached(user_ids)
    vectors.drop_requests(user_ids)


def _of_readers(owner_ids: Sequence[int]) -> QuerySet[ToolCall]:
    rows = ToolCall.objects.filter(user__in=leaks.readers_of(owner_ids)).exclude(arguments={}, error="")
    return rows.annotate(words=RawSQL(_WORDS, [], TextField()))


@transaction.atomic
def clear_history(*, user: User) -> None:
    """The user's calls, and what ranking has learned from them."""
    ToolCall.objects.filter(user=user).delete()
    Use.objects.filter(user=user).delete()
    invalidation.drop_cached([user.pk])


class ToolCallHandler(DeletionHandler):
    def pre_delete(self, deletion: Deletion) -> None:
        """Clears calls that reveal a memory without having read it, such as a web search for its words."""
        to_delete = deletion.memory_ids
        said = Memory.objects.filter(pk__in=leaks.among(to_delete)).exclude(type=MemoryType.SUMMARY)
        rows, removed = _of_readers(deletion.owner_ids), [effect.words for effect in deletion.plan.effects]
        revealing = leaks.revealing(rows, "words", said, to_delete) | leaks.repeating(rows, "words", removed)
        calls.clear(ToolCall.objects.filter(pk__in=revealing))

    def delete(self, memory_ids: list[int]) -> None:
        """Arguments can reveal what a call was about, so they are cleared. Counts and timings stay."""
        calls.clear(ToolCall.objects.filter(memories__overlap=id_array(memory_ids)))

    def on_edit(self, edits: Edits) -> None:
        if edits.losing:
            Use.objects.filter(question__in=leaks.among(edits.losing)).delete()
            holding = leaks.holding(_of_readers([edits.owner_id]), "words", edits.terms)
            calls.clear(ToolCall.objects.filter(pk__in=holding))
            self.delete(edits.losing)
