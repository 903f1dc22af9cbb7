"""Work's part in forgetting: what a model wrote here from a memory goes with that memory."""

from collections.abc import Sequence

from django.db.models import QuerySet

from kos.tools.shapes import Caller
from kos.work.models import Item, Note, Session, Thread
from memories import quoting
from memories.forgetting import Forgetting
from memories.models import Memory
from memories.text.terms import query_terms

UNTITLED = "Untitled thread"


def drawn_on(caller: Caller, text: str) -> list[int]:
    """The memories in a model's view from which it may have words that the user did not just say."""
    if not (caller.by_model and caller.in_view):
        return []
    added = set(query_terms(text)) - set(query_terms(caller.query))
    memories = {hit.memory.pk: hit.memory for hit in caller.in_view} if added else {}
    return [pk for pk, memory in memories.items() if not added.isdisjoint(query_terms(memory.content))]


def _telling(rows: QuerySet, field: str, batch: Sequence[int], doomed: Sequence[int]) -> QuerySet:
    found = list(rows.filter(given__overlap=batch).values_list("pk", field, "given"))
    telling: set[int] = set()
    for memory in Memory.objects.filter(pk__in={pk for *_, given in found for pk in given}.intersection(batch)):
        texts = {pk: frozenset(query_terms(text)) for pk, text, given in found if memory.pk in given}
        telling |= quoting.giving_away(memory, texts, doomed)
    return rows.filter(pk__in=telling)


def erase(forgetting: Forgetting) -> None:
    doomed = forgetting.memory_ids
    for batch in doomed.batches():
        Note.objects.filter(automatic=True, given__overlap=batch).delete()
        _telling(Note.objects.all(), "text", batch, doomed).delete()
        _telling(Item.objects.all(), "text", batch, doomed).delete()
        _telling(Thread.objects.all(), "title", batch, doomed).update(title=UNTITLED, given=[])
        _telling(Session.objects.all(), "focus", batch, doomed).update(focus="", given=[])
