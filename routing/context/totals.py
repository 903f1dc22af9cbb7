"""Adds up amounts, and puts the result into words."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from memories.amounts import membership
from memories.amounts.entries import Entry
from memories.amounts.roles import Role
from nlp.amounts import MONEY, Amount, is_measure, is_money, recurrence
from nlp.dates import EARLIEST, LATEST, find_period
from routing import formatting
from routing.types import Context

Span = tuple[datetime, datetime]

MAX_ADDENDS = 15
_MAX_NAMED, _MAX_GROUPS = 5, 12


def _written(value: Decimal, unit: str) -> str:
    number = f"{abs(value):,.2f}" if is_money(unit) else f"{abs(value):,.2f}".rstrip("0").removesuffix(".")
    is_noun = unit and not (is_money(unit) or is_measure(unit)) and value != 1
    unit += ("es" if unit.endswith(("s", "ch", "x")) else "s") if is_noun else ""
    text = f"{unit}{number}" if is_money(unit) and unit != MONEY else f"{number} {unit.replace(MONEY, '')}".strip()
    return f"-{text}" if value < 0 else text


def _value(entry: Entry) -> Decimal:
    return -entry.amount.value if entry.role == Role.REFUND else entry.amount.value


def _totals(entries: Sequence[Entry]) -> dict[str, Decimal]:
    """Currencies are never added to each other. Amounts with no unit take the unit of the rest, if there is one."""
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for entry in entries:
        totals[entry.amount.unit.replace(MONEY, "")] += _value(entry)
    if len(named := [unit for unit in totals if unit]) > 1:
        return dict(sorted(totals.items()))
    unit = named[0] if named else max((each.amount.unit for each in entries), default="")
    return {unit: sum(totals.values(), Decimal())}


def total(entries: Sequence[Entry]) -> str:
    return " and ".join(_written(value, unit) for unit, value in _totals(entries).items())


def with_working(entries: Sequence[Entry]) -> str:
    if len(totals := _totals(entries)) > 1 or len(entries) < 2:
        return total(entries)
    [(unit, value)] = totals.items()
    addends = " + ".join(_written(_value(each), "") for each in entries).replace("+ -", "- ")
    working = [addends] * (len(entries) <= MAX_ADDENDS)
    if all(each.role != Role.REFUND for each in entries):
        working.append(f"on average {_written(value / len(entries), unit)}")
    return f"{total(entries)} ({'; '.join(working)})" if working else total(entries)


def _grouped(entries: Sequence[Entry], name_of: Callable[[Entry], str]) -> dict[str, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[name_of(entry)].append(entry)
    return groups


def _subtotals(groups: dict[str, list[Entry]]) -> str:
    return "; ".join(f"{name}: {total(own)} ({len(own)})" for name, own in groups.items())


def by_label(entries: Sequence[Entry]) -> str:
    """Empty unless most of them share labels, as the lines of a log do."""
    label = membership.labels(entries)
    groups = _grouped(entries, label.__getitem__)
    named = sorted(filter(None, groups), key=lambda name: -len(groups[name]))[:_MAX_GROUPS]
    rest = [each for each in entries if label[each] not in named]
    if 3 * len(rest) > len(entries):
        return ""
    return _subtotals({name: groups[name] for name in named} | ({"the rest": rest} if rest else {}))


def by_time(context: Context, entries: Sequence[Entry], every: str = "") -> str:
    """By that period, or else by the shortest that gives few subtotals. Empty if there would be just one."""

    def local(entry: Entry) -> datetime:
        return entry.held_at.astimezone(context.now.tzinfo)

    names: dict[str, Callable[[Entry], str]] = {
        "day": lambda each: formatting.day(context, each.held_at),
        "week": lambda each: f"from {formatting.day(context, local(each) - timedelta(days=local(each).weekday()))}",
        "month": lambda each: f"{local(each):%B %Y}",
        "year": lambda each: f"{local(each):%Y}",
    }
    for period in [*filter(None, [every]), *names]:
        groups = _grouped(sorted(entries, key=local), names[period])
        if len(groups) <= (31 if period == every else _MAX_GROUPS):
            return f"Totals by {period}: {_subtotals(groups)}." if len(groups) > 1 else ""
    return ""


def when(context: Context, span: Span) -> str:
    last = formatting.day(context, min(span[1] - timedelta(seconds=1), context.now))
    if span[0] <= EARLIEST:
        return f" up to {last}" if span[1] < LATEST else ""
    return f" on {last}" if (first := formatting.day(context, span[0])) == last else f" from {first} to {last}"


def difference(first: Sequence[Entry], second: Sequence[Entry]) -> str:
    """Empty if they are in different currencies."""
    if len(totals := _totals([*first, *second])) > 1:
        return ""
    more = sum(map(_value, first), Decimal()) - sum(map(_value, second), Decimal())
    gap = f"{_written(abs(more), *totals)} {'more' if more > 0 else 'less'} than" if more else "the same as"
    return f"The first is {gap} the second."


def period_of(goal: Entry, now: datetime) -> Span | None:
    if every := recurrence(goal.text):
        period = find_period("today" if every == "day" else f"this {every}", now)
    else:
        period = find_period(goal.text, goal.memory.timestamp.astimezone(now.tzinfo))
    return (period.start, period.end) if period and period.end > goal.memory.timestamp else None


def against_goal(context: Context, goal: Entry, counted: Sequence[Entry], span: Span) -> str:
    every, period, totals = recurrence(goal.text), period_of(goal, context.now), _totals(counted)
    unit = goal.amount.unit if goal.amount.unit not in ("", MONEY) else next(iter(totals))
    stated = f"The goal is {_written(goal.amount.value, unit)}{f' a {every}' if every else ''}"

    def gap(total: Decimal) -> str:
        over = total - goal.amount.value
        return f"{_written(abs(over), unit)} {'over' if over > 0 else 'under'} it" if over else "exactly on it"

    if totals.keys() - {unit, "", MONEY}:
        return f"{stated}."
    total, days = sum(totals.values(), Decimal()), defaultdict[object, Decimal](Decimal)
    if every == "day" and counted and span[1] - span[0] > timedelta(hours=25):
        for each in counted:
            days[each.held_at.astimezone(context.now.tzinfo).date()] += _value(each)
        mean, today = total / len(days), days.get(context.now.date())
        text = f"{stated}. Over {formatting.counted(len(days), 'day')} with an amount, the average is "
        text += f"{_written(mean, unit)}, which is {gap(mean)}."
        return text if today is None else f"{text} Today has {_written(today, unit)}, which is {gap(today)}."
    if period and abs((span[1] - span[0]) / (period[1] - period[0]) - 1) > 0.15:
        return f"{stated}, for a period other than this. {by_time(context, counted, every)}".strip()
    return f"{stated}, so the total is {gap(total)}."


def _listed(amounts: Sequence[str]) -> str:
    more = f" and {len(amounts) - _MAX_NAMED} more" if len(amounts) > _MAX_NAMED else ""
    return ", ".join(amounts[:_MAX_NAMED]) + more


def _shown(amount: Amount) -> str:
    return _written(amount.value, amount.unit)


def caveats(counted: Sequence[Entry], guessed: Sequence[Entry], unsure: Sequence[Entry]) -> list[str]:
    """`guessed` are counted though they may not belong, and `unsure` are not though they may."""
    found = []
    if changed := [f"{_shown(each.was)} to {_shown(each.amount)}" for each in counted if each.was]:
        found.append(f"Corrected later: {_listed(changed)}.")
    if doubted := [_shown(each.amount) for each in counted if each.doubts]:
        found.append(f"The total is in doubt, because a later message may correct {_listed(doubted)}.")
    if guessed:
        found.append(f"Counted, but may not belong: {_listed([_shown(each.amount) for each in guessed])}.")
        if sure := [each for each in counted if each not in guessed]:
            found[-1] += f" The rest come to {total(sure)}."
    if unsure:
        found.append(f"Not counted, but may belong: {_listed([_shown(each.amount) for each in unsure])}.")
        if counted and len(unsure) <= _MAX_NAMED:
            found[-1] += f" That would make the total {total([*counted, *unsure])}."
    return found
