"""The open items whose time has come. They are worked out on reading, so none is missed while nothing runs."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from django.http import Http404
from django.utils import timezone

from accounts.models import User
from core.ids import pk_of
from kos.work.agenda import items_of, lines_for_day
from kos.work.days import today_of
from kos.work.models import Item


@dataclass(frozen=True)
class Reminder:
    item: Item
    due_at: datetime


def due_at(user: User, item: Item) -> datetime:
    """In UTC. A time that the clocks skip is due as much later, and one that they repeat at its first chance."""
    assert item.time is not None
    local = datetime.combine(item.plan.date, item.time, user.zone)
    first, second = local.astimezone(UTC), local.replace(fold=1).astimezone(UTC)
    return second if first < item.created_at < second else first


def _latest_day(item: Item) -> date:
    return item.plan.date


def pending(user: User) -> list[Reminder]:
    """Those not ticked off or dismissed, up to the end of tomorrow, soonest first. Duplicates give one."""
    today = today_of(user)
    days = (today, today + timedelta(1))
    rows = list(items_of(user).filter(done_on=None, time__isnull=False, plan__date__lte=days[-1]))
    items = (max(line.rows, key=_latest_day) for day in days for line in lines_for_day(rows, day, today))
    reminders = [Reminder(item, due_at(user, item)) for item in items if not item.dismissed]
    return sorted(reminders, key=lambda each: each.due_at)


def dismiss(*, user: User, id: str) -> None:
    """The item stays open. One that was put off meanwhile, in another tab, keeps its new reminder."""
    item = items_of(user).filter(pk=pk_of("item", id) or 0).first()
    if item is None:
        raise Http404("There is no such item on your plan.")
    if item.time is not None and due_at(user, item) <= timezone.now():
        Item.objects.filter(pk=item.pk, plan=item.plan, time=item.time).update(dismissed=True)
