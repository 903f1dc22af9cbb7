"""The tool `daily_plan`."""

from datetime import date, datetime, time, timedelta

from django.utils import timezone

from accounts.models import User
from core.ids import pk_of
from kos.effects import journal
from kos.effects.models import Kind
from kos.tools.types import Arguments, Caller, Change, Confirmation, Result, ToolError, ToolSpec
from kos.work import agenda, plans, undo
from kos.work.agenda import Agenda, Line
from kos.work.api.serializers import PlanItemSerializer, PlanSerializer
from kos.work.clock import NO_TIME, at_time, read_shift, require_moment
from kos.work.days import format_day, plan_name, require_day, today_of
from kos.work.deletion import drawn_on
from kos.work.times import When, read_when, split_time
from kos.work.told import told_for
from kos.work.tools import argument, plain, quoted, schema, which_of
from memories.changes.selectors import later_versions
from memories.retrieval.pipeline import Hit
from memories.selectors import visible_memories

_MAX_SHOWN = 60
_MAX_QUOTED = 200  # characters
_WEEKS = ("this week", "next week", "this weekend", "the weekend", "next weekend")


def _when(user: User, arguments: Arguments, name: str) -> When:
    words = argument(arguments, name)
    return read_when(words, today_of(user)) or When(words)


def _day(user: User, arguments: Arguments, name: str) -> date | None:
    return require_day(words, today_of(user), name) if (words := _when(user, arguments, name).day) else None


def _item(arguments: Arguments) -> str:
    if words := argument(arguments, "item"):
        return words
    raise ToolError(f"Say which item to {arguments['action']}.")


def _listed(shown: Agenda, today: date) -> str:
    name = plan_name(shown.date, today)
    lines = [
        f"- {'☑' if line.done else '☐'} {plain(line.text)}{at_time(line.time)}"
        + (" (done)" if line.done else f" (from {format_day(line.carried_from, today)})" if line.carried_from else "")
        for line in shown.items[:_MAX_SHOWN]
    ]
    if more := len(shown.items[_MAX_SHOWN:]):
        lines.append(f"- and [{more} more]({shown.url})")
    return f"{name[0].upper()}{name[1:]}:\n\n" + "\n".join(lines) if lines else f"There is nothing on {name}."


def _with_told(caller: Caller, days: list[date], text: str, data: Arguments) -> Result:
    """Adds what the user told of those days, and what may have changed it since. The plan speaks for its own items."""
    scope, today = caller.scope, today_of(caller.scope.user)
    told = told_for(scope, days)
    items = agenda.items_of(scope.user).filter(given__overlap=[hit.memory.pk for hit in told]) if told else ()
    planned = {pk for item in items for pk in item.given}
    if not (hits := {hit.memory.pk: hit for hit in told if hit.memory.pk not in planned}):
        return Result(text, data)
    later = {each.newer_id for each in later_versions(scope, list(hits))} - hits.keys()
    newer = visible_memories(scope).filter(pk__in=later, indexed=True).order_by("timestamp")
    quotes = [*hits.values(), *(Hit(memory, memory.content[:_MAX_QUOTED]) for memory in newer)]
    lines = [
        f"- On {format_day(hit.memory.timestamp.astimezone(scope.user.zone).date(), today)}: "
        f"“{plain(hit.excerpt)}” [{hit.memory.public_id}]"
        for hit in quotes
    ]
    return Result("\n\n".join([text, "Apart from the plan, you told me:", "\n".join(lines)]), data, quotes)


def _show(caller: Caller, day: date) -> Result:
    user = caller.scope.user
    shown = agenda.agenda(user, day)
    return _with_told(caller, [day], _listed(shown, today_of(user)), PlanSerializer(shown).data)


def _show_week(caller: Caller, week: str) -> Result:
    user = caller.scope.user
    today = today_of(user)
    monday = today + timedelta(7 * week.startswith("next") - today.weekday())
    offsets = range(5 if week.endswith("weekend") else 0, 7)
    days = [day for offset in offsets if (day := monday + timedelta(offset)) >= today]
    filled = [each for each in agenda.agendas(user, days) if each.items]
    text = "\n\n".join(_listed(each, today) for each in filled) or f"Nothing is planned for {week}."
    return _with_told(caller, days, text, {"plans": PlanSerializer(filled, many=True).data})


def _clear(user: User, day: date) -> Result:
    name = plan_name(day, today_of(user))
    if not plans.clear_day(user=user, day=day):
        return Result(f"There is nothing on {name}.")
    return Result(f"Cleared {name}.", changes=[Change("plan", "cleared", name, url=agenda.url_of(day))])


def _find(user: User, words: str, day: date | None, action: str) -> Line:
    today = today_of(user)
    if pk_of("item", words):
        return agenda.get_line(user, agenda.day_showing(user, day or today, words), words)
    found = agenda.find_lines(user, words, day, action)
    if len(found) > 1:
        raise which_of(
            words, [f"{quoted(line.text)} ({format_day(line.day, today)}{at_time(line.time)})" for line in found]
        )
    if not found:
        shown = agenda.agenda(user, day or today).items
        there = f" It holds {', '.join(quoted(line.text) for line in shown[:10])}." if shown else ""
        raise ToolError(f"There is nothing like {quoted(words)} on {plan_name(day or today, today)}.{there}")
    return found[0]


def _result(text: str, line: Line, action: str | None = None) -> Result:
    changes = [Change("plan", action, line.text, line.id, agenda.url_of(line.day))] if action else []
    return Result(text, {"date": line.day.isoformat(), "item": PlanItemSerializer(line).data}, changes=changes)


def _new_item(user: User, arguments: Arguments) -> tuple[str, date, time | None]:
    """A model may put the time in any of the arguments."""
    name = "day" if argument(arguments, "day") else "to"
    when, day, own = _when(user, arguments, name), _day(user, arguments, name), split_time(_item(arguments))
    words = argument(arguments, "time") or own.time or when.time
    if not words or words.lower() == NO_TIME:
        return _item(arguments), day or today_of(user), None
    now, text = timezone.now().astimezone(user.zone), _item(arguments)
    moment = require_moment(words, now, day, day_words=when.day, task=text)
    is_repeated = (
        own.time and require_moment(own.time, now, day, day_words=when.day, task=text, old=moment[1]) == moment
    )
    return own.rest if is_repeated else text, *moment


def _add(caller: Caller, text: str, day: date, at: time | None) -> Result:
    user = caller.scope.user
    name = plan_name(day, today_of(user)) + at_time(at)
    if journal.kept_effect(caller, [Kind.ITEM], text, day=day):
        return Result(journal.not_repeated_text(f"put {quoted(text)} on the plan"))
    (added,) = plans.add_items(user=user, day=day, items=[plans.NewItem(text, given=drawn_on(caller, text), time=at)])
    if not caller.audience.is_private:  # the same answer either way, or it would tell others what is on the plan
        change = Change("plan", "added", text, url=agenda.url_of(day))
        return Result(f"Added {quoted(text)} to {name}.", {"date": day.isoformat()}, changes=[change])
    item = quoted(added.line.text)
    if added.is_new:
        return _result(f"Added {item} to {name}.", added.line, "added")
    return _result(f"{item} is already on {name}.", added.line)


def _shifted(line: Line, shift: timedelta) -> tuple[date, time | None]:
    if line.time is None and shift % timedelta(1):
        raise ToolError(f"{quoted(line.text)} has no time yet. Say which time to move it to.")
    moment = datetime.combine(line.day, line.time or time()) + shift
    return moment.date(), None if line.time is None else moment.time()


def _move(user: User, arguments: Arguments, day: date | None) -> Result:
    """An item keeps its time on a new day, and its day at a new time."""
    if shift := read_shift(argument(arguments, "time") or argument(arguments, "to")):
        line = _find(user, _item(arguments), day, "move")
        return _move_to(user, line, *_shifted(line, shift))
    field = "to" if argument(arguments, "to") else "day"  # a model may give the new day as `day`
    when, to = _when(user, arguments, field), _day(user, arguments, field)
    words = argument(arguments, "time") or when.time
    if to is None and not words:
        raise ToolError(f"Say which day or time to move {quoted(_item(arguments))} to.")
    line = _find(user, _item(arguments), None if day == to else day, "move")
    to, at = to or line.day, None if words else line.time
    if words and words.lower() != NO_TIME:
        now = timezone.now().astimezone(user.zone)
        to, at = require_moment(words, now, to, day_words=when.day, task=line.text, old=line.time)
    return _move_to(user, line, to, at)


def _move_to(user: User, line: Line, to: date, at: time | None) -> Result:
    name = plan_name(to, today_of(user)) + (at_time(at) or f", with {NO_TIME}" * bool(line.time))
    if (to, at) == (line.day, line.time) and line.time == line.time_on_day:
        return _result(f"{quoted(line.text)} is already on {name}.", line)
    line = plans.change_item(user=user, day=line.day, id=line.id, to=to, time=at)
    return _result(f"Moved {quoted(line.text)} to {name}.", line, "moved")


def _change(caller: Caller, arguments: Arguments, day: date | None, today: date) -> Result:
    user, action = caller.scope.user, arguments["action"]
    if action == "add":
        return _add(caller, *_new_item(user, arguments))
    if action == "clear":
        return _clear(user, day or today)
    if action == "move":
        return _move(user, arguments, day)
    line = _find(user, _item(arguments), day, action)
    item, done = quoted(line.text), action == "complete"
    if action == "remove":
        plans.remove_item(user=user, day=line.day, id=line.id)
        return _result(f"Removed {item} from {plan_name(line.day, today)}.", line, "removed")
    if line.done == done:
        return _result(f"{item} is {'already done' if done else 'still open'} on {plan_name(line.day, today)}.", line)
    line = plans.change_item(user=user, day=line.day, id=line.id, done=done)
    text = f"{'Ticked off' if done else 'Reopened'} {item} on {plan_name(line.day, today)}."
    return _result(text, line, "completed" if done else "reopened")


def _run(caller: Caller, arguments: Arguments) -> Result:
    user, action = caller.scope.user, arguments["action"]
    if action == "show" and (week := argument(arguments, "day").lower()) in _WEEKS:
        return _show_week(caller, week)
    today, day = today_of(user), _day(user, arguments, "day")
    if action == "show":
        return _show(caller, day or today)
    with undo.recording_plan(caller, [day or today, today, today - timedelta(1)]):
        return _change(caller, arguments, day, today)


def _confirmation(caller: Caller, arguments: Arguments) -> Confirmation | None:
    if arguments["action"] not in ("remove", "clear"):
        return None
    user = caller.scope.user
    if arguments["action"] == "clear":
        day = _day(user, arguments, "day") or today_of(user)
        count = len(agenda.agenda(user, day).items)
        text = f"remove {f'all {count} items' if count > 1 else 'the one item'} from {plan_name(day, today_of(user))}"
        return Confirmation(text, {"action": "clear", "day": day.isoformat()}) if count else None
    line = _find(user, _item(arguments), _day(user, arguments, "day"), "remove")
    pinned = {"action": "remove", "item": line.id, "day": line.day.isoformat()}
    return Confirmation(f"remove {quoted(line.text)} from {plan_name(line.day, today_of(user))}", pinned)


DAILY_PLAN = ToolSpec(
    name="daily_plan",
    description="Show or change the user's to-do list for a day: add a task, tick it off, move it or remove it.",
    parameters=schema(
        "show add complete reopen move remove clear",
        "complete ticks an item off; reopen undoes that; clear empties the whole day.",
        item="The text of one task, or a few words of an existing one.",
        day="Which day's plan, as the user said it: tomorrow, Friday at 5pm, 3 March. Default: today.",
        time=f"For add and move: when it is due, as the user said it: 5pm, in 20 minutes, or {NO_TIME}.",
        to="For move only: the new day or time, or an hour later.",
    ),
    service="work",
    run=_run,
    only_reads=lambda arguments: arguments.get("action") == "show",
    confirmation=_confirmation,
    is_personal=True,
    reveals_nothing=lambda arguments: arguments["action"] == "add",
    examples=(
        "Add the dentist to today's plan",
        "Put it on tomorrow's plan",
        "What's on my to-do list?",
        "What do I still have to get done today?",
        "I've paid the rent, tick that off",
        "Mark the tax return as done",
        "Push the gym session to Friday",
        "Take the car wash off my list",
        "Remind me to call the plumber on Monday",
        "Schedule some time next Tuesday to review the draft",
        "Show my agenda for 3 March",
        "Turn these steps into tasks for this week",
    ),
)
