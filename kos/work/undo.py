"""Records a chat turn's changes to plans, saved requests, threads and the focus, and undoes them.

A row is restored only if nothing has changed it since.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from django.db import transaction
from django.db.models import Q

from accounts.access import Scope
from kos.effects import journal
from kos.effects.models import Effect, Kind
from kos.tools.types import Caller
from kos.work import indexing, plans
from kos.work.models import Item, Note, SavedRequest, Session, Status, Thread

_FOCUS = ("focus", "thread_id", "domain", "given")


def _item_fingerprint(item: Item) -> dict[str, str]:
    rest = journal.fingerprint(item.text, item.done_on)
    return {"date": item.plan.date.isoformat(), "rest": rest} | ({"time": str(item.time)} if item.time else {})


def _item_state(item: Item) -> dict[str, Any]:
    days: dict[str, Any] = {"date": item.plan.date.isoformat(), "done_on": item.done_on and item.done_on.isoformat()}
    days |= {"time": item.time and item.time.isoformat(), "dismissed": item.dismissed}
    return days | {"position": item.position, "given": item.given, "created_at": item.created_at.isoformat()}


@contextmanager
def recording_plan(caller: Caller, days: Collection[date]) -> Iterator[None]:
    """Records every change to the open items and to those of these days. One action can change several rows."""
    items = Item.objects.filter(user=caller.scope.user).select_related("plan")
    watched = Q(done_on=None) | Q(done_on__in=days) | Q(plan__date__in=days)
    with transaction.atomic():
        plans.lock_plans(caller.scope.user)
        before = items.filter(watched).in_bulk()
        yield
        after = items.filter(watched | Q(pk__in=before)).in_bulk()
        for pk in sorted({*before, *after}):
            old, new = before.get(pk), after.get(pk)
            was, now = (_item_fingerprint(each) if each else None for each in (old, new))
            if was != now:
                added = new.text if new and not old else ""
                removed = old.text if old and not (new and new.text == old.text) else None
                state = _item_state(old) if old else None
                journal.record(caller, Kind.ITEM, pk, added, before=state, after=now, old_text=removed)


def undo_item(scope: Scope, effect: Effect) -> bool:
    user, before = scope.user, effect.before
    if effect.user_id != user.pk:
        return False
    plans.lock_plans(user)
    item = Item.objects.filter(user=user, pk=effect.target).select_related("plan").first()
    if item is None and before is None:
        return True
    if (_item_fingerprint(item) if item else None) != effect.after:
        return False
    if item and before is None:
        item.delete()
        return True
    if item is None:
        if effect.old_text is None:
            return False
        item = Item(pk=effect.target, user=user, text=effect.old_text, given=before["given"])
    item.text, item.plan = effect.old_text or item.text, plans.plan_for(user, date.fromisoformat(before["date"]))
    item.done_on, item.position, item.created_at = before["done_on"], before["position"], before["created_at"]
    item.time, item.dismissed = before.get("time"), before.get("dismissed", False)
    item.save()
    indexing.index([item])
    return True


def _request_fingerprint(saved: SavedRequest | None) -> str | None:
    return journal.fingerprint(saved.name, saved.text) if saved else None


@contextmanager
def recording_request(caller: Caller, name: str) -> Iterator[None]:
    named = SavedRequest.objects.filter(user=caller.scope.user, name=name)
    with transaction.atomic():
        plans.lock_plans(caller.scope.user)
        old = named.first()
        yield
        new = named.first()
        if (saved := old or new) and (after := _request_fingerprint(new)) != _request_fingerprint(old):
            before = {"given": old.given} if old else None
            words = f"{old.name} {old.text}" if old else None
            journal.record(caller, Kind.REQUEST, saved.pk, before=before, after=after, old_text=words)


def undo_request(scope: Scope, effect: Effect) -> bool:
    plans.lock_plans(scope.user)
    own = SavedRequest.objects.filter(user=scope.user)
    saved = own.filter(pk=effect.target).first()
    if effect.user_id != scope.user.pk or _request_fingerprint(saved) != effect.after:
        return saved is None and effect.before is None
    if effect.before is None:
        own.filter(pk=effect.target).delete()
        return True
    name, _, text = (effect.old_text or "").partition(" ")
    if not text or own.filter(name=name).exclude(pk=effect.target).exists():
        return False
    own.update_or_create(pk=effect.target, user=scope.user, defaults={"name": name, "text": text, **effect.before})
    return True


def _thread_state(thread: Thread) -> dict[str, Any]:
    words = {name: journal.fingerprint(getattr(thread, name)) for name in ("title", "description")}
    return words | {"status": thread.status, "workspace": thread.workspace_id}


def record_thread(caller: Caller, old: Thread | None, new: Thread | None) -> None:
    """Keeps no text of a deleted thread, because the user was told that the deletion is permanent."""
    thread = new or old
    assert thread
    before, after = (_thread_state(each) if each else None for each in (old, new))
    title = old.title if old and new and old.title != new.title else None
    journal.record(
        caller, Kind.THREAD, thread.pk, "" if old else thread.title, before=before, after=after, old_text=title
    )


def undo_thread(scope: Scope, effect: Effect) -> bool:
    before, after = effect.before, effect.after
    thread = Thread.objects.select_for_update().filter(pk=effect.target).first()
    if thread is None:
        return before is None
    if not scope.can_write(thread.workspace_id):
        return False
    now = _thread_state(thread)
    if before is None:
        if now != after or thread.notes.exists() or Session.objects.filter(thread=thread).exists():
            return False
        thread.delete()
    elif before["title"] != after["title"]:
        # The old title must not reach the readers of another workspace.
        if effect.old_text is None or any(now[name] != after[name] for name in ("title", "workspace")):
            return False
        Thread.objects.filter(pk=thread.pk).update(title=effect.old_text)
    elif now["status"] == after["status"]:
        Thread.objects.filter(pk=thread.pk).update(status=before["status"])
        if before["status"] == Status.CLOSED:
            Session.objects.filter(thread=thread).update(thread=None, focus="", given=[])
    else:
        return False
    return True


def undo_note(scope: Scope, effect: Effect) -> bool:
    note = Note.objects.filter(pk=effect.target).select_related("thread").first()
    if note and not scope.can_write(note.thread.workspace_id):
        return False
    Note.objects.filter(pk=effect.target).delete()
    return True


def _focus_of(user_id: int) -> dict[str, Any]:
    stored = Session.objects.filter(user=user_id).select_for_update().values(*_FOCUS).first()
    return stored or {name: getattr(Session(), name) for name in _FOCUS}


def _focus_fingerprint(state: dict[str, Any], names: Collection[str]) -> str:
    return journal.fingerprint(*(state[name] for name in _FOCUS if name in names and name != "given"))


@contextmanager
def recording_focus(caller: Caller) -> Iterator[None]:
    """Records the focus and the domain separately, so that either can be undone when the other has changed."""
    with transaction.atomic():
        old = _focus_of(caller.scope.user.pk)
        yield
        new = _focus_of(caller.scope.user.pk)
        for names, words in ((("focus", "thread_id", "given"), "focus"), (("domain",), "domain")):
            if (after := _focus_fingerprint(new, names)) != _focus_fingerprint(old, names):
                before = {name: None if name == words else old[name] for name in names}
                journal.record(
                    caller, Kind.FOCUS, caller.scope.user.pk, before=before, after=after, old_text=old[words]
                )


def undo_focus(scope: Scope, effect: Effect) -> bool:
    before = effect.before
    if effect.user_id != scope.user.pk or effect.old_text is None:
        return False
    if _focus_fingerprint(_focus_of(effect.user_id), before) != effect.after:
        return False
    if before.get("thread_id") and not Thread.objects.filter(pk=before["thread_id"]).exists():
        return False
    Session.objects.filter(user=scope.user).update(
        **before | {"domain" if "domain" in before else "focus": effect.old_text}
    )
    return True
