"""Work's part in forgetting: what was put here from a message or a memory goes with it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from django.db.models import Q, QuerySet

from core.ids import public_id
from kos.tools.types import Caller
from kos.work.models import Item, Note, Session, Thread
from kos.work.records import TEXTS, Row
from memories.deletion import leaks
from memories.deletion.forgetting import Forgetting
from memories.deletion.plans import Effect, Kind, Plan, quoted
from memories.deletion.records import pks_of
from memories.models import Memory
from nlp.terms import query_terms

UNTITLED = "Untitled thread"
_EARLIER = 12  # messages of the conversation that a model's words are compared with
_WORDED = {prefix: (model, field) for prefix, (model, field, _) in TEXTS.items() if prefix != "description"}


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
        telling |= leaks.giving_away(memory, texts, doomed)
    return rows.filter(pk__in=telling)


def _going(doomed: leaks.Doomed) -> Iterator[tuple[str, QuerySet]]:
    for batch in doomed.batches():
        for prefix, (model, field) in _WORDED.items():
            yield prefix, _telling(QuerySet(model), field, batch, doomed)


def _holding(memory_id: int, lost: set[str]) -> Iterator[tuple[str, QuerySet]]:
    for prefix, (model, field) in _WORDED.items() if lost else ():
        rows: QuerySet = QuerySet(model).filter(given__contains=[memory_id])
        yield prefix, rows.filter(pk__in=leaks.holding(rows, field, lost))


def _effect(id: str, row: Row, going: Collection[str]) -> Effect:
    if isinstance(row, Note):
        text = f"The note {quoted(row.text)} is deleted from the thread {quoted(row.thread.title)}."
        workspace_id, user_id = (None, row.author_id) if row.private else (row.thread.workspace_id, None)
        return Effect(Kind.THREAD_NOTE, row.pk, id, text, workspace_id, user_id, words=row.text)
    if isinstance(row, Item):
        text = f"The plan item {quoted(row.text)} is deleted."
        return Effect(Kind.PLAN_ITEM, row.pk, id, text, user_id=row.user_id, words=row.text)
    if isinstance(row, Session):
        text = f"Your focus {quoted(row.focus)} is cleared."
        return Effect(Kind.FOCUS, row.pk, id, text, user_id=row.user_id, words=row.focus)
    name, description_id = quoted(row.title), public_id("description", row.pk)
    if id == description_id:
        text = f"The thread {name} loses its description."
        return Effect(Kind.THREAD_DESCRIPTION, row.pk, id, text, row.workspace_id, words=row.description)
    # What else was written on it is not to be lost.
    if (row.description and description_id not in going) or row.notes.exclude(pk__in=pks_of("note", going)).exists():
        text = f"The thread {name} is renamed “{UNTITLED}”, and keeps what else is on it."
        return Effect(Kind.THREAD_TITLE, row.pk, id, text, row.workspace_id, words=row.title)
    return Effect(Kind.THREAD, row.pk, id, f"The thread {name} is deleted.", row.workspace_id, words=row.title)


def _effects_on(found: Iterable[tuple[str, QuerySet]], kept: Collection[str] = ()) -> list[Effect]:
    rows = {public_id(prefix, row.pk): row for prefix, queryset in found for row in queryset.order_by("pk")}
    going = rows.keys() - set(kept)
    return [
        replace(_effect(id, row, going), since=getattr(row, "created_at", None))
        for id, row in rows.items()
        if id in going
    ]


def effects(plan: Plan) -> list[Effect]:
    found: list[tuple[str, QuerySet]] = [
        *(("note", Note.objects.filter(automatic=True, given__overlap=each)) for each in plan.memory_ids.batches()),
        *(() if plan.expired else _going(plan.memory_ids)),  # a chat that merely expires leaves the user's work alone
        *(each for pk, lost in plan.lost.items() for each in _holding(pk, lost)),
        *((name, QuerySet(TEXTS[name][0]).filter(pk__in=pks_of(name, plan.record_ids))) for name in TEXTS),
    ]
    return _effects_on(found, plan.kept)


def _apply(changes: Sequence[Effect]) -> None:
    def of(kind: Kind) -> Q:
        return Q(pk__in=[effect.pk for effect in changes if effect.kind == kind])

    Note.objects.filter(of(Kind.THREAD_NOTE)).delete()
    Item.objects.filter(of(Kind.PLAN_ITEM)).delete()
    Thread.objects.filter(of(Kind.THREAD)).delete()
    Thread.objects.filter(of(Kind.THREAD_TITLE)).update(title=UNTITLED, given=[])
    Thread.objects.filter(of(Kind.THREAD_DESCRIPTION)).update(description="")
    Session.objects.filter(of(Kind.FOCUS)).update(focus="", given=[])


def erase(forgetting: Forgetting) -> None:
    _apply(forgetting.plan.effects)


def set_free(memory_ids: Sequence[int]) -> None:
    """What came from these is from now on as if entered by hand, but for the notes that were logged automatically."""
    freed = set(memory_ids)
    for rows in (Note.objects.filter(automatic=False), Item.objects, Thread.objects, Session.objects):
        for pk, given in rows.filter(given__overlap=memory_ids).values_list("pk", "given"):
            rows.filter(pk=pk).update(given=[each for each in given if each not in freed])


def revise(memory: Memory, lost: set[str]) -> None:
    """An edit forgets the words that it removes."""
    _apply(_effects_on(_holding(memory.pk, lost)))
