"""Work's part in forgetting: what was put here from a message or a memory goes with it."""

from collections.abc import Iterator, Sequence

from django.db.models import QuerySet

from kos.tools.shapes import Caller
from kos.work.models import Item, Note, Session, Thread
from memories import quoting
from memories.forgetting import Forgetting
from memories.models import Memory
from memories.text.terms import query_terms

UNTITLED = "Untitled thread"
_EARLIER = 12  # messages of the conversation that a model's words are compared with
_WORDED = ((Note, "text"), (Item, "text"), (Thread, "title"), (Session, "focus"))


def drawn_on(caller: Caller, text: str) -> list[int]:
    """The message that asked, and all from which a model may have words that the user did not just say."""
    asked = [caller.question] if caller.question else []
    added = set(query_terms(text)) - set(query_terms(caller.query))
    if not (caller.by_model and added):
        return asked
    conversation = Memory.objects.filter(pk__in=asked).values("conversation")
    earlier = Memory.objects.filter(conversation__in=conversation).exclude(pk__in=asked).order_by("-position")
    seen = [*(hit.memory for hit in caller.in_view), *earlier.only("content")[:_EARLIER]]
    return sorted({*asked, *(memory.pk for memory in seen if not added.isdisjoint(query_terms(memory.content)))})


def _telling(rows: QuerySet, field: str, batch: Sequence[int], doomed: Sequence[int]) -> QuerySet:
    """Those that have most of their words from one of these memories, or that give one away."""
    found = list(rows.filter(given__overlap=batch).exclude(**{field: ""}).values_list("pk", field, "given"))
    telling: set[int] = set()
    for memory in Memory.objects.filter(pk__in={pk for *_, given in found for pk in given}.intersection(batch)):
        texts = {pk: frozenset(query_terms(text)) for pk, text, given in found if memory.pk in given}
        said = set(query_terms(memory.content))
        telling |= {pk for pk, terms in texts.items() if 2 * len(terms & said) > len(terms) or not terms}
        telling |= quoting.giving_away(memory, texts, doomed)
    return rows.filter(pk__in=telling)


def _going(doomed: quoting.Doomed) -> Iterator[tuple[QuerySet, str]]:
    for batch in doomed.batches():
        for model, field in _WORDED:
            yield _telling(model.objects.all(), field, batch, doomed), field


def texts_going(doomed: Sequence[int]) -> set[str]:
    """The words of all that would go with these memories."""
    return {text for rows, field in _going(quoting.Doomed(doomed)) for text in rows.values_list(field, flat=True)}


def _clear(rows: QuerySet) -> None:
    if rows.model is Session:
        rows.update(focus="", given=[])
    elif rows.model is Thread:  # what was written on it since is not to be lost
        rows.filter(notes=None, description="").delete()
        rows.update(title=UNTITLED, given=[])
    else:
        rows.delete()


def erase(forgetting: Forgetting) -> None:
    for batch in forgetting.memory_ids.batches():
        Note.objects.filter(automatic=True, given__overlap=batch).delete()
    if forgetting.by:  # a chat that merely expires leaves the user's work alone
        for rows, _ in _going(forgetting.memory_ids):
            _clear(rows)


def set_free(memory_ids: Sequence[int]) -> None:
    """What came from these is from now on as if entered by hand, but for the notes that were logged automatically."""
    freed = set(memory_ids)
    for rows in (Note.objects.filter(automatic=False), Item.objects, Thread.objects, Session.objects):
        for pk, given in rows.filter(given__overlap=memory_ids).values_list("pk", "given"):
            rows.filter(pk=pk).update(given=[each for each in given if each not in freed])


def revise(memory: Memory, lost: set[str]) -> None:
    """An edit forgets the words that it removes."""
    for model, field in _WORDED if lost else ():
        rows = model.objects.filter(given__contains=[memory.pk])
        _clear(model.objects.filter(pk__in=quoting.holding(rows, field, lost)))
