"""The work sections of the account export. Rows are matched by creation time, so a second import adds nothing."""

from collections.abc import Iterator, Sequence

from rest_framework import serializers

from accounts.access import writable_workspace
from accounts.models import User
from core.api.fields import StrictBoolean, StrictChoice, StrictSerializer
from kos.work import days, indexing, plans, saved_requests
from kos.work.deletion import UNTITLED
from kos.work.models import (
    MAX_DOMAIN_LENGTH,
    MAX_ITEM_LENGTH,
    MAX_NOTE_LENGTH,
    MAX_REQUEST_LENGTH,
    MAX_TITLE_LENGTH,
    DerivedText,
    Item,
    Note,
    SavedRequest,
    Session,
    Status,
    Thread,
)
from memories.ids import memory_id
from transfer.archive.records import MemoryId, Record, Time, Verbatim, WorkspaceRecord
from transfer.archive.sections import Links, Section


class DerivedRecord(StrictSerializer):
    given = serializers.ListField(child=MemoryId())


class ThreadRecord(DerivedRecord):
    workspace = Verbatim(100)
    title = Verbatim(MAX_TITLE_LENGTH)
    status = StrictChoice(Status.values)
    description = Verbatim(MAX_NOTE_LENGTH)
    created_at = Time()
    updated_at = Time()

    validate_workspace = WorkspaceRecord.validate_name


class NoteRecord(DerivedRecord):
    thread = Verbatim(MAX_TITLE_LENGTH)
    thread_created_at = Time()
    text = Verbatim(MAX_NOTE_LENGTH)
    is_own = StrictBoolean()
    automatic = StrictBoolean()
    created_at = Time()


class ItemRecord(DerivedRecord):
    date = serializers.DateField()
    text = Verbatim(MAX_ITEM_LENGTH)
    time = serializers.TimeField(allow_null=True, default=None)
    dismissed = StrictBoolean(default=False)
    done_on = serializers.DateField(allow_null=True)
    created_at = Time()

    def validate(self, record: Record) -> Record:
        if not days.MIN_DAY <= record["date"] <= (record["done_on"] or record["date"]) <= days.MAX_DAY:
            raise serializers.ValidationError({"date": "Is out of range, or after the day on which it was done."})
        return record


class RequestRecord(DerivedRecord):
    name = serializers.RegexField(rf"\A{saved_requests.NAME}\Z")
    text = Verbatim(MAX_REQUEST_LENGTH)
    created_at = Time()


class SessionRecord(DerivedRecord):
    focus = Verbatim(MAX_TITLE_LENGTH)
    domain = Verbatim(MAX_DOMAIN_LENGTH)
    thread_created_at = Time(allow_null=True)


def _record(user: User, row: DerivedText, *names: str) -> Record:
    still_there = user.memories.filter(pk__in=row.given).values_list("pk", flat=True) if row.given else ()
    return {name: getattr(row, name) for name in names} | {"given": [memory_id(pk) for pk in sorted(still_there)]}


def _fields(links: Links, record: Record, *names: str) -> Record:
    return {name: record[name] for name in names} | {"given": links.all_of(record["given"])}


def _source_is_gone(links: Links, record: Record) -> bool:
    """Whether the record was derived from a memory that has been forgotten since."""
    return len(links.all_of(record["given"])) < len(record["given"])


def _export_threads(user: User) -> Iterator[Record]:
    for thread in Thread.objects.filter(workspace__owner=user).select_related("workspace").order_by("pk").iterator():
        record = _record(user, thread, "title", "status", "description", "created_at", "updated_at")
        yield {"workspace": thread.workspace.name, **record}


def _restore_threads(links: Links, records: Sequence[Record]) -> None:
    stored = Thread.objects.filter(workspace__owner=links.user, created_at__in=[each["created_at"] for each in records])
    known = set(stored.values_list("created_at", flat=True))
    for record in (each for each in records if each["created_at"] not in known):
        fields = _fields(links, record, "title", "status", "description", "created_at", "updated_at")
        fields |= {"title": UNTITLED} if _source_is_gone(links, record) else {}
        Thread.objects.create(workspace_id=writable_workspace(links.user, record["workspace"]).workspace_id, **fields)


def _export_notes(user: User) -> Iterator[Record]:
    notes = Note.objects.visible_to(user).filter(thread__workspace__owner=user)
    for note in notes.select_related("thread").order_by("pk").iterator():
        place = {"thread": note.thread.title, "thread_created_at": note.thread.created_at}
        yield place | {"is_own": note.author_id == user.pk} | _record(user, note, "text", "automatic", "created_at")


def _restore_notes(links: Links, records: Sequence[Record]) -> None:
    times = [each["thread_created_at"] for each in records]
    threads = dict(
        Thread.objects.filter(workspace__owner=links.user, created_at__in=times).values_list("created_at", "pk")
    )
    stored = Note.objects.filter(thread__in=threads.values(), created_at__in=[each["created_at"] for each in records])
    known = set(stored.values_list("thread", "created_at"))
    notes = Note.objects.bulk_create(
        Note(
            thread_id=pk,
            author=links.user if record["is_own"] else None,
            private=record["is_own"] and record["automatic"],
            **_fields(links, record, "text", "automatic", "created_at"),
        )
        for record in records
        if (pk := threads.get(record["thread_created_at"]))
        and (pk, record["created_at"]) not in known
        and not _source_is_gone(links, record)
    )
    indexing.index(notes)


def _export_items(user: User) -> Iterator[Record]:
    for item in Item.objects.filter(user=user).select_related("plan").order_by("position", "pk").iterator():
        dates = {"date": item.plan.date.isoformat(), "done_on": item.done_on and item.done_on.isoformat()}
        yield (
            dates
            | {"time": item.time and f"{item.time:%H:%M}"}
            | _record(user, item, "text", "dismissed", "created_at")
        )


def _restore_items(links: Links, records: Sequence[Record]) -> None:
    user = links.user
    plans.lock_plans(user)
    stored = Item.objects.filter(user=user)
    known = set(
        stored.filter(created_at__in=[each["created_at"] for each in records]).values_list("created_at", flat=True)
    )
    still_open = set(stored.filter(done_on=None).values_list("plan__date", "text", "time", "done_on"))
    new = [
        each
        for each in records
        if each["created_at"] not in known
        and (each["date"], each["text"], each["time"], each["done_on"]) not in still_open
        and not _source_is_gone(links, each)
    ]
    by_day = {
        day: plans.plan_for(user, day) for day in {each[name] for each in new for name in ("date", "done_on")} if day
    }
    items = Item.objects.bulk_create(
        Item(
            plan=by_day[each["date"]],
            user=user,
            position=position,
            **_fields(links, each, "text", "time", "dismissed", "done_on", "created_at"),
        )
        for position, each in enumerate(new, plans.last_position(user) + 1)
    )
    indexing.index(items)


def _export_requests(user: User) -> Iterator[Record]:
    for saved in saved_requests.saved_by(user):
        yield _record(user, saved, "name", "text", "created_at")


def _restore_requests(links: Links, records: Sequence[Record]) -> None:
    """Keeps a request that already has the name here."""
    plans.lock_plans(links.user)
    known = set(saved_requests.saved_by(links.user).values_list("created_at", flat=True))
    new = [
        SavedRequest(user=links.user, name=each["name"].lower(), **_fields(links, each, "text", "created_at"))
        for each in records
        if each["created_at"] not in known and not _source_is_gone(links, each)
    ]
    SavedRequest.objects.bulk_create(new, ignore_conflicts=True)


def _export_session(user: User) -> Iterator[Record]:
    for state in Session.objects.filter(user=user):
        is_own = state.thread is not None and state.thread.owner_id == user.pk
        started = state.thread.created_at if state.thread and is_own else None
        yield _record(user, state, "focus", "domain") | {"thread_created_at": started}


def _restore_session(links: Links, records: Sequence[Record]) -> None:
    """Keeps the session state that the user already has here."""
    for record in records[:1]:
        thread = Thread.objects.filter(workspace__owner=links.user, created_at=record["thread_created_at"]).first()
        fields = _fields(links, record, "focus", "domain") | ({"focus": ""} if _source_is_gone(links, record) else {})
        Session.objects.get_or_create(user=links.user, defaults=fields | {"thread": thread})


SECTIONS = (
    Section("threads.jsonl", ThreadRecord, _export_threads, _restore_threads),
    Section("thread-notes.jsonl", NoteRecord, _export_notes, _restore_notes),
    Section("plans.jsonl", ItemRecord, _export_items, _restore_items),
    Section("requests.jsonl", RequestRecord, _export_requests, _restore_requests),
    Section("session.jsonl", SessionRecord, _export_session, _restore_session),
)
