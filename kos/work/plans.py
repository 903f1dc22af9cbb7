"""Changes plans."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from types import EllipsisType

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import Max

from accounts.models import User
from kos.work import indexing
from kos.work.agenda import Line, agenda, get_line, identity
from kos.work.clock import read_clock
from kos.work.days import today_of
from kos.work.matching import clean_field
from kos.work.models import MAX_ITEM_LENGTH, Item, Plan
from kos.work.times import find_time, without_time

MAX_ITEMS_PER_DAY = 200


@dataclass(frozen=True)
class NewItem:
    text: str
    done: bool = False
    given: Sequence[int] = ()
    time: datetime.time | None = None


@dataclass(frozen=True)
class Added:
    line: Line
    is_new: bool


def lock_plans(user: User) -> None:
    """Locks the user's plans until the transaction ends, so that two requests cannot add the same item."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended('plans', %s))", [user.pk])


def plan_for(user: User, day: date) -> Plan:
    return Plan.objects.get_or_create(user=user, date=day)[0]


def last_position(user: User) -> int:
    return Item.objects.filter(user=user).aggregate(last=Max("position", default=0))["last"]


def _check_limit(plan: Plan, more: int) -> None:
    if more and plan.items.count() + more > MAX_ITEMS_PER_DAY:
        raise ValidationError({"items": f"A day's plan holds at most {MAX_ITEMS_PER_DAY} items."})


def _delete(rows: Sequence[Item]) -> None:
    Item.objects.filter(pk__in=[row.pk for row in rows]).delete()


@transaction.atomic
def add_items(*, user: User, day: date, items: Sequence[NewItem]) -> list[Added]:
    """Skips an item that the day already shows in the same state."""
    lock_plans(user)
    plan, position = plan_for(user, day), last_position(user)
    shown = {identity(line.rows[0]): line for line in agenda(user, day).items}
    outcomes = []
    for offset, item in enumerate(items, 1):
        text = clean_field("item", item.text, MAX_ITEM_LENGTH)
        row = Item(plan=plan, user=user, text=text, position=position + offset, given=list(item.given))
        row.done_on, row.time = day if item.done else None, item.time
        line = shown.setdefault(identity(row), Line(day, (row,)))
        outcomes.append(Added(line, is_new=line.rows[0] is row))
    new = [added.line.rows[0] for added in outcomes if added.is_new]
    _check_limit(plan, len(new))
    indexing.index(Item.objects.bulk_create(new))
    return outcomes


def _without_old_time(item: Item) -> str:
    """A text such as "workshop 2-4pm" would contradict a new time."""
    clock = read_clock(find_time(item.text))
    return without_time(item.text) if clock and item.time in clock.times else item.text


@transaction.atomic
def change_item(
    *,
    user: User,
    day: date,
    id: str,
    text: str | None = None,
    done: bool | None = None,
    to: date | None = None,
    time: datetime.time | EllipsisType | None = ...,
    position: int | None = None,
) -> Line:
    """A `time` of None clears it. `position` counts from 0 in the day's list, where times decide first."""
    lock_plans(user)
    line = get_line(user, day, id)
    row, *duplicates = line.rows
    old_text, old_moment = row.text, (row.plan.date, row.time)
    if time is not ... and time != row.time:
        row.text, row.time = _without_old_time(row), time
    if time is not ... and time is not None and not row.done:
        row.plan = plan_for(user, max(day, row.plan.date))  # a carried item is now due on the day that shows it
    if text is not None and text != old_text:
        row.text = clean_field("item", text, MAX_ITEM_LENGTH)
    if done is not None and done != line.done:
        row.done_on = day if done else None
        plan_for(user, day)
    if to is not None and to != day:
        day, row.plan, row.position = to, plan_for(user, to), last_position(user) + 1
        row.done_on = to if row.done else None
        _check_limit(row.plan, 1)
    elif not row.done and row.plan.date < day < today_of(user):  # a reopened item is carried over to today
        day = today_of(user)
    row.dismissed &= (row.plan.date, row.time) == old_moment
    _delete(duplicates)
    row.save()
    if row.text != old_text:
        indexing.index([row])
    if not row.done:
        _delete([each for each in row.plan.items.exclude(pk=row.pk) if identity(each) == identity(row)])
    if position is not None:
        _reorder(user, get_line(user, day, row.public_id), position)
    return get_line(user, day, row.public_id)


def _reorder(user: User, line: Line, position: int) -> None:
    rows = [each.rows[0] for each in agenda(user, line.day).items]
    places = sorted(row.position for row in rows)
    rows.insert(max(position, 0), rows.pop(rows.index(line.rows[0])))
    for row, place in zip(rows, places, strict=True):
        row.position = place
    Item.objects.bulk_update(rows, ["position"])


@transaction.atomic
def remove_item(*, user: User, day: date, id: str) -> Line:
    lock_plans(user)
    line = get_line(user, day, id)
    _delete(line.rows)
    return line


@transaction.atomic
def clear_day(*, user: User, day: date) -> int:
    """Removes every item that the day shows, including those carried over. Returns their number."""
    lock_plans(user)
    lines = agenda(user, day).items
    _delete([row for line in lines for row in line.rows])
    return len(lines)


@transaction.atomic
def delete_plan(*, user: User, day: date) -> None:
    """Deletes the day's own items. Those carried over belong to their own days, and stay."""
    lock_plans(user)
    Plan.objects.filter(user=user, date=day).delete()
