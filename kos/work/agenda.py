"""Reads plans. A day shows its own items and those finished on it. Today also shows earlier open items."""

import datetime
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from operator import attrgetter

from django.db.models import DateField, Q, QuerySet, Value
from django.http import Http404

from accounts.models import User
from core.ids import pk_of, public_id
from kos.work.clock import at_time, read_clock
from kos.work.days import read_day, today_of
from kos.work.matching import at_position, best_matches, key
from kos.work.models import Item, Plan
from kos.work.times import find_time, without_time

_MAX_MATCHED_DONE = 300  # the most recently done


@dataclass(frozen=True)
class Line:
    """An item as one day shows it."""

    day: date
    rows: tuple[Item, ...]  # the item, then its duplicates from earlier days, which change with it

    @property
    def id(self) -> str:
        return self.rows[0].public_id

    @property
    def text(self) -> str:
        return self.rows[0].text

    @property
    def time(self) -> datetime.time | None:
        return self.rows[0].time

    @property
    def time_on_day(self) -> datetime.time | None:
        """None for an item that is carried over, since its time was on an earlier day."""
        return self.time if self.rows[0].plan.date == self.day else None

    @property
    def label(self) -> str:
        return self.text + at_time(self.time)

    @property
    def done(self) -> bool:
        return self.rows[0].done

    @property
    def carried_from(self) -> date | None:
        first = min(row.plan.date for row in self.rows)
        return first if first < self.day else None


@dataclass(frozen=True)
class Agenda:
    id: str | None  # None until something is stored for the day
    date: date
    items: list[Line]

    @property
    def url(self) -> str:
        return url_of(self.date)


def url_of(day: date) -> str:
    return f"/today/{day}"


def items_of(user: User) -> QuerySet[Item]:
    return Item.objects.filter(user=user).select_related("plan").order_by("position", "pk")


def identity(item: Item) -> tuple[object, ...]:
    """Items that share it are duplicates. The same pill at 8:00 and at 20:00 is two items."""
    return key(item.text), item.time, item.done


def _place(line: Line) -> tuple[bool, datetime.time | None, int, int]:
    return line.time_on_day is None, line.time_on_day, line.rows[0].position, line.rows[0].pk


def lines_for_day(rows: Sequence[Item], day: date, today: date) -> list[Line]:
    """Those with a time come first, by their times."""
    own = [row for row in rows if row.plan.date == day]
    carried = [row for row in rows if row.plan.date < day == (row.done_on or today)]
    groups = [[row] for row in own]
    by_text = {identity(group[0]): group for group in groups}
    for row in carried:
        group = by_text.setdefault(identity(row), [])
        if not group:
            groups.append(group)
        group.append(row)
    return sorted((Line(day, tuple(group)) for group in groups), key=_place)


def agendas(user: User, days: Collection[date]) -> list[Agenda]:
    today = today_of(user)
    shown = Q(plan__date__in=days) | Q(done_on__in=days)
    rows = list(items_of(user).filter(shown | Q(done_on=None, plan__date__lt=today) if today in days else shown))
    pks = dict(Plan.objects.filter(user=user, date__in=days).values_list("date", "pk"))
    ids = {day: public_id("plan", pk) for day, pk in pks.items()}
    return [Agenda(ids.get(day), day, lines_for_day(rows, day, today)) for day in days]


def agenda(user: User, day: date) -> Agenda:
    return agendas(user, [day])[0]


def open_lines(user: User) -> list[Line]:
    """Every open item, of today and later days."""
    rows, today = list(items_of(user).filter(done_on=None)), today_of(user)
    days = sorted({max(row.plan.date, today) for row in rows})
    return [line for day in days for line in lines_for_day(rows, day, today)]


def narrowed_by_time(words: str, lines: Sequence[Line]) -> tuple[str, Sequence[Line]]:
    """For words such as "the 3pm dentist": the other words, and the lines that have that time, if any do."""
    clock = read_clock(find_time(words))
    timed = [line for line in lines if clock and line.time in clock.times]
    return (without_time(words), timed) if timed else (words, lines)


def _matching(words: str, lines: Sequence[Line]) -> list[Line]:
    words, lines = narrowed_by_time(words, lines)
    by_whole_text = best_matches(words, lines, attrgetter("text"))
    return by_whole_text or best_matches(without_time(words), lines, lambda line: without_time(line.text))


def find_lines(user: User, words: str, day: date | None, action: str) -> list[Line]:
    """The items that the words may mean. With no day: today's, or else the open ones, or else those that are done."""
    shown = agenda(user, day or today_of(user)).items
    found = [line for line in shown if line.text == words] or at_position(words, shown) or _matching(words, shown)
    # Ticking an item twice must not tick a later day's.
    if day is None and (not found or (action == "move" and all(line.done for line in found))):
        found = _matching(words, open_lines(user)) or found
    if day is None and (not found or (action == "reopen" and not any(line.done for line in found))):
        rows = items_of(user).exclude(done_on=None).order_by("-done_on", "-pk")[:_MAX_MATCHED_DONE]
        done = _matching(words, [Line(row.done_on, (row,)) for row in rows if row.done_on])
        found = [line for line in done if line.day == done[0].day] or found
    found = [line for line in found if line.done == (action == "reopen")] or found
    return list({(line.day, line.label): line for line in found}.values())


def planned_days(user: User, first: date, last: date) -> QuerySet:
    """The days that have a plan, latest first. Includes today if an item is carried over."""
    today = today_of(user)
    days = Plan.objects.filter(user=user, date__range=(first, last)).values_list("date", flat=True)
    if first <= today <= last:
        overdue = Item.objects.filter(user=user, done_on=None, plan__date__lt=today)
        days = days.union(overdue.annotate(day=Value(today, DateField())).values_list("day", flat=True))
    return days.order_by("-date")


def get_day(user: User, name: str) -> date:
    """Accepts a date, words such as "tomorrow", or a plan's id."""
    pk = pk_of("plan", name)
    stored = Plan.objects.filter(user=user, pk=pk).values_list("date", flat=True).first() if pk else None
    if day := stored or read_day(name, today_of(user)):
        return day
    raise Http404("There is no such plan. Name one by its date, as in 2026-03-01, by today or tomorrow, or by its id.")


def day_showing(user: User, day: date, id: str) -> date:
    """The day that shows the item. It differs from `day` when a page was left open past midnight."""
    item, today = items_of(user).filter(pk=pk_of("item", id) or 0).first(), today_of(user)
    if item is None or day == item.plan.date:
        return day
    return item.done_on or max(item.plan.date, today)


def get_line(user: User, day: date, id: str) -> Line:
    pk = pk_of("item", id)
    for line in agenda(user, day).items:
        if any(row.pk == pk for row in line.rows):
            return line
    raise Http404("There is no such item on this plan.")
