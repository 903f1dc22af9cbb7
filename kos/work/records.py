"""Plan items, threads, their notes and the focus, as forgetting a topic offers them."""

from collections.abc import Collection, Iterator, Sequence

from django.db.models import QuerySet

from accounts.audience import Audience
from core.ids import public_id
from kos.work.models import Item, Note, Session, Thread
from memories.deletion import leaks
from memories.deletion.plans import quoted
from memories.deletion.records import Found, Record, Store, pks_of, wordings
from memories.selectors import Filters
from nlp.terms import query_terms

Row = Item | Note | Session | Thread
# By the prefix of its id: the model, the field with the words, and the one with their time.
TEXTS = {
    "item": (Item, "text", "created_at"),
    "note": (Note, "text", "created_at"),
    "thread": (Thread, "title", "created_at"),
    "description": (Thread, "description", "created_at"),
    "focus": (Session, "focus", "updated_at"),
}
_NAMES = {"item": "plan item", "thread": "a thread's title", "focus": "your focus"}


def _visible(audience: Audience, prefix: str) -> QuerySet:
    scope, model = audience.scope, TEXTS[prefix][0]
    if model is Note:
        return Note.objects.visible_to(scope.user).filter(thread__workspace__in=scope.workspace_ids)
    if model is Thread:
        return Thread.objects.filter(workspace__in=scope.workspace_ids)
    own: QuerySet = QuerySet(model).filter(user=scope.user)
    return own if audience.is_told_the_plan else own.none()


def find(audience: Audience, filters: Filters, _chosen: Collection[int]) -> Found:
    found = []
    for terms in wordings(filters) if filters.topic and not (filters.type or filters.metadata) else ():
        for prefix, (_, field, time) in TEXTS.items():
            period = {f"{time}__gte": filters.date_from, f"{time}__lte": filters.date_to}
            rows = _visible(audience, prefix).filter(**{name: value for name, value in period.items() if value})
            texts = rows.filter(pk__in=leaks.holding(rows, field, terms)).order_by("pk").values_list("pk", field)
            found += [public_id(prefix, pk) for pk, text in texts if terms <= set(query_terms(text))]
    return Found(list(dict.fromkeys(found)))


def _load(audience: Audience, record_ids: Sequence[str]) -> Iterator[Record]:
    for prefix, (_, field, time) in TEXTS.items():
        for row in _visible(audience, prefix).filter(pk__in=pks_of(prefix, record_ids)):
            thread = row.thread if isinstance(row, Note) else row if isinstance(row, Thread) else None
            label = _NAMES.get(prefix) or f"{prefix} on the thread {quoted(thread.title if thread else '')}"
            words, workspace_id = (getattr(row, field), getattr(row, time)), thread.workspace_id if thread else None
            yield Record(public_id(prefix, row.pk), prefix, label, *words, workspace_id)


STORE = Store(find, lambda audience, record_ids: list(_load(audience, record_ids)))
