"""Deletes the items, requests, threads, notes and focus that came from a deleted memory or match a forgotten topic."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from django.db.models import Model, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat

from accounts.audience import Audience
from core.bulk import save_all
from core.ids import public_id
from kos.tools.types import Caller
from kos.work.models import Item, Note, SavedRequest, Session, Thread
from memories.deletion import leaks
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import id_array
from memories.deletion.plans import Deletion, Edits, Effect, Kind, Plan, quoted
from memories.deletion.records import Found, Record, pks_of, wordings
from memories.models import Memory
from memories.selectors import Filters
from nlp.terms import query_terms

UNTITLED = "Untitled thread"
_EARLIER = 12  # messages of the conversation that a model's words are compared with
Row = Item | Note | SavedRequest | Session | Thread
# By id prefix: the model, its text field and its time field.
_TEXTS = {
    "item": (Item, "text", "created_at"),
    "request": (SavedRequest, "words", "created_at"),
    "note": (Note, "text", "created_at"),
    "thread": (Thread, "title", "created_at"),
    "description": (Thread, "description", "created_at"),
    "focus": (Session, "focus", "updated_at"),
}
_NAMES = {"item": "plan item", "request": "saved request", "thread": "a thread's title", "focus": "your focus"}
_WORDED = {prefix: (model, field) for prefix, (model, field, _) in _TEXTS.items() if prefix != "description"}


def _rows(model: type[Model]) -> QuerySet:
    """A saved request's name counts among its words."""
    words = Concat(Value("/"), "name", Value(": "), "text", output_field=TextField())
    return SavedRequest.objects.annotate(words=words) if model is SavedRequest else QuerySet(model)


def drawn_on(caller: Caller, text: str) -> list[int]:
    """The ids of the user's message, and of the memories from which a model may have taken other words of `text`."""
    asked = [caller.question] if caller.question else []
    added = set(query_terms(text)) - set(query_terms(caller.query))
    if not (caller.by_model and added):
        return asked
    conversation = Memory.objects.filter(pk__in=asked).values("conversation")
    earlier = Memory.objects.filter(conversation__in=conversation).exclude(pk__in=asked).order_by("-position")
    seen = [*(hit.memory for hit in caller.in_view), *earlier.only("content")[:_EARLIER]]
    return sorted({*asked, *(memory.pk for memory in seen if not added.isdisjoint(query_terms(memory.content)))})


def _revealing(rows: QuerySet, field: str, batch: Sequence[int], to_delete: Sequence[int]) -> QuerySet:
    """The rows that take most of their words from one of these memories, or that reveal one."""
    found = list(rows.filter(given__overlap=id_array(batch)).exclude(**{field: ""}).values_list("pk", field, "given"))
    texts = {pk: frozenset(query_terms(text)) for pk, text, _ in found}
    seen = {pk: set(given) for pk, _, given in found}
    memories = Memory.objects.in_bulk(set().union(*seen.values()).intersection(batch))
    said = {pk: set(query_terms(memory.content)) for pk, memory in memories.items()}
    revealing = leaks.revealing_any(memories.values(), texts, to_delete, lambda memory, pk: memory.pk in seen[pk])
    for pk, terms in texts.items():
        if any(2 * len(terms & said[each]) > len(terms) or not terms for each in seen[pk] if each in said):
            revealing.add(pk)
    return rows.filter(pk__in=revealing)


def _derived_from(to_delete: leaks.DeletionSet) -> Iterator[tuple[str, QuerySet]]:
    for batch in to_delete.batches():
        for prefix, (model, field) in _WORDED.items():
            yield prefix, _revealing(_rows(model), field, batch, to_delete)


def _holding(lost: Mapping[int, set[str]]) -> Iterator[tuple[str, QuerySet]]:
    """The rows that have a term which a memory that they came from loses."""
    losing = [pk for pk, terms in lost.items() if terms]
    for prefix, (model, field) in _WORDED.items() if losing else ():
        rows = _rows(model).filter(given__overlap=id_array(losing))
        texts = ((pk, set(query_terms(text)), given) for pk, text, given in rows.values_list("pk", field, "given"))
        held = [pk for pk, terms, given in texts if any(terms.intersection(lost.get(each, ())) for each in given)]
        yield prefix, rows.filter(pk__in=held)


def _effect(id: str, row: Row, going: Collection[str]) -> Effect:
    if isinstance(row, Note):
        text = f"The note {quoted(row.text)} is deleted from the thread {quoted(row.thread.title)}."
        workspace_id, user_id = (None, row.author_id) if row.private else (row.thread.workspace_id, None)
        return Effect(Kind.THREAD_NOTE, row.pk, id, text, workspace_id, user_id, words=row.text)
    if isinstance(row, Item):
        text = f"The plan item {quoted(row.text)} is deleted."
        return Effect(Kind.PLAN_ITEM, row.pk, id, text, user_id=row.user_id, words=row.text)
    if isinstance(row, SavedRequest):
        text = f"The saved request /{row.name}, {quoted(row.text)}, is deleted."
        return Effect(Kind.SAVED_REQUEST, row.pk, id, text, user_id=row.user_id, words=row.text)
    if isinstance(row, Session):
        text = f"Your focus {quoted(row.focus)} is cleared."
        return Effect(Kind.FOCUS, row.pk, id, text, user_id=row.user_id, words=row.focus)
    name, description_id = quoted(row.title), public_id("description", row.pk)
    if id == description_id:
        text = f"The thread {name} loses its description."
        return Effect(Kind.THREAD_DESCRIPTION, row.pk, id, text, row.workspace_id, words=row.description)
    # A thread that still has a description or notes only loses its title.
    if (row.description and description_id not in going) or row.notes.exclude(pk__in=pks_of("note", going)).exists():
        text = f"The thread {name} is renamed “{UNTITLED}”, and keeps what else is on it."
        return Effect(Kind.THREAD_TITLE, row.pk, id, text, row.workspace_id, words=row.title)
    return Effect(Kind.THREAD, row.pk, id, f"The thread {name} is deleted.", row.workspace_id, words=row.title)


def _effects_on(found: Iterable[tuple[str, QuerySet]], kept: Collection[str] = ()) -> list[Effect]:
    joined = ((prefix, rows.select_related("thread") if prefix == "note" else rows) for prefix, rows in found)
    rows = {public_id(prefix, row.pk): row for prefix, queryset in joined for row in queryset.order_by("pk")}
    going = rows.keys() - set(kept)
    return [
        replace(_effect(id, row, going), since=getattr(row, "created_at", None))
        for id, row in rows.items()
        if id in going
    ]


def _apply(changes: Sequence[Effect]) -> None:
    def of(kind: Kind) -> Q:
        return Q(pk__in=[effect.pk for effect in changes if effect.kind == kind])

    Note.objects.filter(of(Kind.THREAD_NOTE)).delete()
    Item.objects.filter(of(Kind.PLAN_ITEM)).delete()
    SavedRequest.objects.filter(of(Kind.SAVED_REQUEST)).delete()
    Thread.objects.filter(of(Kind.THREAD)).delete()
    Thread.objects.filter(of(Kind.THREAD_TITLE)).update(title=UNTITLED, given=[])
    Thread.objects.filter(of(Kind.THREAD_DESCRIPTION)).update(description="")
    Session.objects.filter(of(Kind.FOCUS)).update(focus="", given=[])


def detach(memory_ids: Sequence[int]) -> None:
    """Unlinks work from these memories, so that it survives their deletion. Automatic notes stay linked."""
    freed = set(memory_ids)
    for rows in (
        Note.objects.filter(automatic=False),
        Item.objects,
        SavedRequest.objects,
        Thread.objects,
        Session.objects,
    ):
        linked = list(rows.filter(given__overlap=id_array(memory_ids)).only("given"))
        for row in linked:
            row.given = [each for each in row.given if each not in freed]
        save_all(linked, "given")


def _visible(audience: Audience, prefix: str) -> QuerySet:
    scope, model = audience.scope, _TEXTS[prefix][0]
    if model is Note:
        return Note.objects.visible_to(scope.user).filter(thread__workspace__in=scope.workspace_ids)
    if model is Thread:
        return Thread.objects.filter(workspace__in=scope.workspace_ids)
    own = _rows(model).filter(user=scope.user)
    return own if audience.may_see_plan else own.none()


class WorkHandler(DeletionHandler):
    def effects(self, plan: Plan) -> Iterable[Effect]:
        found: list[tuple[str, QuerySet]] = [
            *(
                ("note", Note.objects.filter(automatic=True, given__overlap=id_array(each)))
                for each in plan.memory_ids.batches()
            ),
            *(
                () if plan.expired else _derived_from(plan.memory_ids)
            ),  # a chat that merely expires leaves the user's work alone
            *_holding(plan.lost),
            *((name, QuerySet(_TEXTS[name][0]).filter(pk__in=pks_of(name, plan.record_ids))) for name in _TEXTS),
        ]
        return _effects_on(found, plan.kept)

    def pre_delete(self, deletion: Deletion) -> None:
        _apply(deletion.plan.effects)

    def on_edit(self, edits: Edits) -> None:
        _apply(_effects_on(_holding(edits.lost)))

    def find_records(self, audience: Audience, filters: Filters, chosen: Collection[int]) -> Found:
        found = []
        for terms in wordings(filters) if filters.topic and not (filters.type or filters.needs_a_memory) else ():
            for prefix, (_, field, time) in _TEXTS.items():
                period = {f"{time}__gte": filters.date_from, f"{time}__lte": filters.date_to}
                rows = _visible(audience, prefix).filter(**{name: value for name, value in period.items() if value})
                texts = rows.filter(pk__in=leaks.holding(rows, field, terms)).order_by("pk").values_list("pk", field)
                found += [public_id(prefix, pk) for pk, text in texts if terms <= set(query_terms(text))]
        return Found(list(dict.fromkeys(found)))

    def load_records(self, audience: Audience, record_ids: Sequence[str]) -> Iterable[Record]:
        for prefix, (_, field, time) in _TEXTS.items():
            for row in _visible(audience, prefix).filter(pk__in=pks_of(prefix, record_ids)):
                thread = row.thread if isinstance(row, Note) else row if isinstance(row, Thread) else None
                label = _NAMES.get(prefix) or f"{prefix} on the thread {quoted(thread.title if thread else '')}"
                words, workspace_id = (getattr(row, field), getattr(row, time)), thread.workspace_id if thread else None
                yield Record(public_id(prefix, row.pk), prefix, label, *words, workspace_id)
