"""Commands on a day's plan."""

import re
from datetime import date

from kos.tools.types import Call
from kos.work.clock import NO_TIME, read_clock
from kos.work.days import DAY_WORDS, read_day
from kos.work.matching import POSITION
from kos.work.times import TIME, When, read_when, split_day, split_time
from nlp.english import MONTHS
from routing.grammar.commands.items import begins_with_a_verb, items_in
from routing.grammar.commands.phrases import SHOW, WHAT_IS, call, form, unquoted

_DAY = DAY_WORDS
# A day, a time or both.
WHEN = rf"(?:{TIME},? (?:on )?{_DAY}|{_DAY}(?:,? {TIME})?|{TIME})"
_TO_DO = r"(?:to[- ]?do(?: list|['’]?s)?|task ?list|daily plan|day plan|day['’]s plan|planner)"
_LIST = rf"(?:{_TO_DO}|plan|agenda|list|tasks|schedule|checklist)"
# "The plan" alone is more often one that is being talked about.
_PLAN = (
    rf"(?:(?:my |the )?(?P<day>{_DAY})(?:['’]?s)? {_LIST}|(?:my |the )?{_LIST},? (?:for )?(?P<day2>{_DAY})|"
    rf"(?:my |the )?{_TO_DO}|my (?:plan|agenda|list|tasks|schedule)(?: for the day)?|the plan for the day|plan)"
)
ADD = r"(?:add|put|stick|pop|append|schedule|jot down|write down|pencil in|slot in)"
_ONTO = r"(?:to|on|onto|on to|in|into)"
_ITEMS = r"(?P<items>[^\n]{1,400}?)"
_DONE = r"(?:done|complete|completed|finished)"
_TICK = r"(?:tick|check|cross|strike)"
_ON_PLAN = rf"(?: (?:on|in|from|off|off of) (?P<plan>{_PLAN})| (?:for )?(?P<day3>{_DAY}))?"
MOVE = r"(?:move|push|postpone|reschedule|shift|bump|defer|delay|put off|carry)"
# Without a word of the plan, these are more likely in a calendar, a form or a text.
_ELSEWHERE = re.compile(
    r"\b(?:meetings?|appointments?|flights?|reservations?|bookings?|events?|alarms?|deliver\w+|deadline|tickets?|"
    r"issues?|"
    r"orders?|box|boxes|checkbox|answers?|options?|words?|sentences?|paragraphs?|thread|calendar|list|plan|jira|"
    r"#\d+)\b",
    re.IGNORECASE,
)
_IS_A_STATEMENT = re.compile(r"\b(?:is|are|was|were|has|have|had|been|be|gets?|got|not|just|already)$", re.IGNORECASE)
_ASKS_FOR_ONE = re.compile(r"^plan (?!for)|^what.{0,3} (?:plan|to.?do)$", re.IGNORECASE)  # "plan tomorrow"
_RECURS = re.compile(r"\b(?:every|each) \w|\b(?:daily|weekly|hourly)$|^(?:always|never)\b|\bnext time\b", re.IGNORECASE)
_MEANT_AS_A_DATE = re.compile(rf"\b(?:{'|'.join(MONTHS)})\b|\d{{4}}-", re.IGNORECASE)  # the tool says what is wrong
_TASK = r"(?:the |my )?(?:task|to-?do|plan item)"
_NAMES_A_PLAN = re.compile(rf"\b{_ONTO} (?:my|the|\w+['’]s) (?:\w+ )?{_LIST}\b", re.IGNORECASE)


def asks_to_repeat(text: str) -> bool:
    is_an_addition = re.match(rf"(?i){REMIND}\b(?! (?:wh|how|if))", text) or (
        re.match(rf"(?i){ADD} ", text) and _NAMES_A_PLAN.search(text)
    )
    return bool(is_an_addition and _RECURS.search(text))


def _day(found: re.Match[str]) -> str | None:
    groups = found.groupdict()
    return groups.get("day") or groups.get("day2") or groups.get("day3")


def _calls(action: str, items: list[str], today: date, time: str = "", **days: str | None) -> list[Call] | None:
    named = {name: words for name, words in days.items() if words}
    are_days = all(read_when(words, today) or _MEANT_AS_A_DATE.search(words) for words in named.values())
    if not are_days or any(map(_NAMES_A_PLAN.search, items)):
        return None
    named |= {"time": time} if time else {}
    return [Call("daily_plan", {"action": action, "item": item, **named}) for item in items]


def additions(items: list[str], today: date, when: When, *, takes_for: bool = False) -> list[Call] | None:
    """Unless `when` has a day, each item may name its own. One that names none is due with the next that does."""
    own = [When(rest=item) if when.day else split_day(item, today, takes_for=takes_for) for item in items]
    calls, day = [], when.day or next((each.day for each in reversed(own) if each.day), "")
    clock = read_clock(when.time)  # in "remind me at 4 to catch the train at 5", the second time is part of the task
    is_exact = bool(when.time) and not (clock and clock.is_vague)
    for each in reversed(own):
        day, timed = each.day or day, When(rest=each.rest) if is_exact else split_time(each.rest)
        calls.append(_calls("add", [timed.rest], today, timed.time or when.time or each.time, day=day))
    return [made for each in reversed(calls) for made in each or ()] if all(calls) else None


def _when(found: re.Match[str], today: date) -> When | None:
    groups = found.groupdict()
    words = " ".join(filter(None, [groups.get("lead"), groups.get("when"), _day(found), groups.get("time")]))
    if when := read_when(words, today):
        return When(re.sub(r"(?i)^(?:on|by|for) ", "", when.day), when.time)
    return When(words) if words == _day(found) else None


def _on_items(action: str, found: re.Match[str], today: date) -> list[Call] | None:
    groups = found.groupdict()
    if _IS_A_STATEMENT.search(found["items"]):  # "Mark has finished"
        return None
    if not groups.get("plan") and _ELSEWHERE.search(found["items"]) and action == "move":
        return None
    if not groups.get("plan") and re.search(
        r"\b(?:box\w*|checkbox\w*|answers?|options?|thread|issue|ticket|list)\b", found["items"], re.I
    ):
        return None
    words, day = (found["items"], _day(found)) if _day(found) else split_plan_day(found["items"], today)
    items = [words] if POSITION.fullmatch(words) else items_in(words)
    return _calls(action, items, today, day=day, to=groups.get("to"))


def split_plan_day(words: str, today: date) -> tuple[str, str | None]:
    """The words for an existing item, and the day that they name for it: "Friday's gym", "gym on Friday"."""
    if (owned := re.fullmatch(r"(.{3,30}?)['’]s (.+)", words)) and read_day(owned[1], today):
        return owned[2], owned[1]
    when = split_day(words, today)
    return when.rest, when.day or None


@form(
    rf"(?:{SHOW}(?: {WHAT_IS} (?:left )?on)?|{WHAT_IS}(?: (?:still )?(?:left |open )?(?:on|in))?|"
    rf"what are|what was(?: on)?) {_PLAN}"
)
@form(rf"(?:what (?:do i have|have i got|else is)|(?:is there |do i have )?anything) (?:left )?on {_PLAN}")
@form(rf"what does {_PLAN} look like")
@form(rf"(?=.* ){_PLAN}")
@form(rf"{WHAT_IS} (?:planned|(?:still )?left(?: to do)?|on my plate)(?: for| on)? (?P<day>{_DAY})")
@form(rf"what (?:do i have|have i got)(?: planned| left(?: to do)?| to do| on)?(?: for| on)? (?P<day>{_DAY})")
@form(
    rf"(?:{SHOW}|what are) my (?:open|remaining|unfinished|outstanding) (?:tasks|items|to-?dos)"
    rf"(?: for (?P<day>{_DAY}))?"
)
@form(rf"{WHAT_IS} (?:on|due|scheduled)(?: for)? (?!tonight)(?P<day>{_DAY})")
@form(rf"(?:(?:is there|do i have|have i got) )?anything (?:on|planned|due|to do)(?: for)? (?P<day>{_DAY})")
@form(rf"what are my plans (?:for )?(?P<day>{_DAY})")
@form(rf"what did i plan (?:for )?(?P<day>{_DAY})")
@form(rf"(?:show|list)(?: me)? my plans (?:for )?(?P<day>{_DAY})")
@form(rf"what do i (?:still )?(?:have|need) to (?:do|get done) (?P<day>{_DAY})")
def _show(found: re.Match[str], today: date) -> list[Call] | None:
    day = _day(found)
    if (day and not read_day(day, today)) or _ASKS_FOR_ONE.search(found[0]):
        return None
    return [Call("daily_plan", {"action": "show", **({"day": day} if day else {})})]


@form(rf"(?:{SHOW}|{WHAT_IS}(?: on)?) (?:my|the) {_LIST} (?:for )?(?:the week|(?P<week>(?:this|next) week))")
@form(rf"(?:{SHOW}|{WHAT_IS}(?: on)?) (?P<week>(?:this|next) week)['’]?s {_LIST}")
def _show_week(found: re.Match[str], today: date) -> list[Call] | None:
    return call("daily_plan", action="show", day=(found["week"] or "this week").lower())


@form(
    rf"(?:(?:for )?(?P<lead>{WHEN}),? )?{ADD} {_ITEMS} {_ONTO} {_PLAN}(?:,? (?:for )?(?P<time>{TIME}))?"
    r"(?: too| as well)?"
)
@form(rf"{ADD} {_ITEMS} {_ONTO} (?:my|the) (?:{_TO_DO}|plan|list),? (?:for|by) (?P<when>{WHEN})")
@form(rf"(?:add|put) (?P<items>(?:an? )?(?:new )?(?:task|to-?do):? [^\n]{{1,400}}?) for (?P<day>{_DAY})")
@form(r"(?:add|put) (?P<items>[\"“'][^\n]{1,400}[\"”']) (?:to|on) the plan")
def _add(found: re.Match[str], today: date) -> list[Call] | None:
    when, items = _when(found, today), items_in(found["items"])
    if when and unquoted(found["items"]):
        return _calls("add", items, today, when.time, day=when.day)
    return additions(items, today, when, takes_for=True) if when else None


REMIND = (
    r"(?:(?:remind|reminde|remid|rmind) me|(?:(?:set|add|create|make|give me)(?: me)? an? )?reminder|"
    r"don['’]?t let me forget)"
)
_LEAD = rf"(?:(?:by |for |at |later )?(?P<lead>{WHEN})[,:]? (?:please |(?:can|could) you )*)?"


@form(rf"{_LEAD}{REMIND}(?P<when> [^\n]{{1,50}}?)??,? to {_ITEMS}")
@form(rf"{REMIND}(?P<when> [^\n:]{{1,50}})?: {_ITEMS}")
@form(rf"(?:add|create|make) an? (?:new )?(?:task|to-?do)(?P<when> [^\n]{{1,50}}?)?? to {_ITEMS}")
@form(rf"{ADD} {_ONTO} {_PLAN},? {_ITEMS}")
@form(
    rf"(?:i )?(?:need|have) to {_ITEMS}[,.;] (?:so |please )?"
    rf"(?:(?:add|put) (?:it|that) {_ONTO} {_PLAN}|remind me(?P<when> [^\n]{{1,50}})?)"
)
def _add_task(found: re.Match[str], today: date) -> list[Call] | None:
    when = _when(found, today)
    if when is None or _RECURS.search(found["items"]):
        return None
    text = re.sub(r"(?i)\band (?:also )?to (?!the |my )", "and ", found["items"])  # "to call Jo and to pay the rent"
    return additions(items_in(text, is_last=True), today, when)


@form(rf"{_LEAD}{REMIND}(?P<when> [^\n]{{1,50}}?)??,? (?:about|that) {_ITEMS}")
@form(rf"{REMIND}(?P<when> [^\n]{{1,50}}?) of {_ITEMS}")
@form(rf"set an? reminder for {_ITEMS}")
@form(
    rf"{_LEAD}(?:need to|have to|got to|gotta|must(?! (?:i|we|you|be|have)\b)|remember to|don['’]?t forget to) {_ITEMS}"
)
def _add_dated_task(found: re.Match[str], today: date) -> list[Call] | None:
    """Without a day, these words ask a question or tell a fact."""
    if (
        re.search(r"(?i)^(?:wh|how |know |find out|understand )|, ", found["items"])
        and "remind" not in found[0].lower()
    ):
        return None
    calls = None if re.match(r"(?i)wh(?:at|ere|en|o|y)\b|how\b", found["items"]) else _add_task(found, today)
    needed = {"day", "time"} if "remind" in found[0].lower() else {"day"}
    return calls if calls and all(needed & each.arguments.keys() for each in calls) else None


@form(rf"(?:add|put) {_ITEMS}(?: down| in)? (?:for|to|on) (?P<when>{WHEN})")
def _add_to_a_day(found: re.Match[str], today: date) -> list[Call] | None:
    """The plan is not mentioned, so the item must start with a verb or be quoted."""
    is_task = begins_with_a_verb(found["items"]) or unquoted(found["items"])
    return _add_dated_task(found, today) if is_task else None


@form(
    rf"{ADD}(?: these| this| the following)?(?: items| tasks| an? (?:task|item))? {_ONTO} {_PLAN}(?::\s*|\n| - )"
    rf"(?P<body>[\s\S]{{1,4000}})"
)
@form(
    r"(?:(?:add (?:an? )?|create an? )?(?:new )?to-?do|(?:add (?:an? )?(?:new )?|new )task)"
    rf"(?: for (?P<day>{_DAY}))?:\s*(?P<body>[^\n]{{1,400}})"
)
@form(
    rf"(?:(?:my )?plan for (?P<day>{_DAY})|(?P<day2>{_DAY})['’]?s (?:plan|tasks|to-?dos))"
    r"(?::\s*|\n)(?P<body>[\s\S]{1,2000})"
)
def _add_what_follows(found: re.Match[str], today: date) -> list[Call] | None:
    when = _when(found, today)
    return additions(items_in(found["body"].rstrip(". "), is_last=True), today, when) if when else None


@form(rf"(?:mark|set) {_ITEMS} (?:as )?(?:not done|not finished|not complete|undone|incomplete|unfinished){_ON_PLAN}")
@form(rf"(?:untick|un-tick|uncross) {_ITEMS}{_ON_PLAN}")
@form(rf"(?:reopen|uncheck) {_ITEMS} (?:on|in) (?P<plan>{_PLAN})")
def _reopen(found: re.Match[str], today: date) -> list[Call] | None:
    return _on_items("reopen", found, today)


@form(rf"mark {_ITEMS} (?:on|in|from) (?P<plan>{_PLAN}) (?:as )?{_DONE}")
@form(rf"mark {_ITEMS} (?:off )?(?:as )?{_DONE}{_ON_PLAN}")
@form(rf"{_TICK} {_ITEMS} off(?: of| on| from)? (?P<plan>{_PLAN}|the list)")
@form(rf"(?:{_TICK}|mark) off {_ITEMS}{_ON_PLAN}")
@form(rf"{_TICK} {_ITEMS} off")
@form(
    rf"(?:complete|tick|cross out|i(?:['’]ve| have)? (?:finished|completed|done|did)) {_ITEMS} (?:on|in|from) "
    rf"(?P<plan>{_PLAN})"
)
@form(
    rf"(?:complete|finish) {_TASK} (?P<items>(?!(?:of|by|for|in|with|below|using|you|i|we)\b)[^\n:]{{1,80}}?){_ON_PLAN}"
)
@form(
    rf"i(?:['’]ve| have)? (?:finished|completed|did|done) {_ITEMS}[,.;] (?:so )?(?:mark it (?:as )?done|{_TICK} it off)"
)
@form(r"done: (?P<items>[^\n]{1,100})")
def _complete(found: re.Match[str], today: date) -> list[Call] | None:
    return _on_items("complete", found, today)


@form(
    rf"{MOVE} {_ITEMS} (?:from|on|in) (?P<plan>{_PLAN}|(?P<day3>{_DAY})) (?:to|until|till) (?P<to>{WHEN})"
    rf"(?:['’]?s(?: {_LIST})?)?"
)
@form(rf"{MOVE} {_ITEMS} to (?P<plan>(?:my |the ){_LIST} for) (?P<to>{WHEN})")
@form(rf"{MOVE} {_ITEMS}(?: back| over)? (?:to|until|till) (?P<to>{_DAY}(?:,? {TIME})?)(?P<plan>(?:['’]?s)? {_LIST})?")
def _move(found: re.Match[str], today: date) -> list[Call] | None:
    return _on_items("move", found, today)


@form(rf"(?:remove|clear|take) the time (?:from|off) (?P<items>[^\n]{{1,80}}?) (?:on|in) (?P<plan>{_PLAN})")
def _clear_time(found: re.Match[str], today: date) -> list[Call] | None:
    return _calls("move", items_in(found["items"]), today, NO_TIME, day=_day(found))


@form(rf"(?:remove|delete|drop|take|scratch|erase) {_ITEMS} (?:from|off|off of|out of) (?P<plan>{_PLAN})")
@form(rf"(?:cancel|delete|remove) {_ITEMS} (?:on|in) (?P<plan>{_PLAN})")
@form(rf"(?:remove|delete) {_TASK} (?P<items>(?!of |from |in |bar|manager|scheduler)[^\n:]{{1,80}}?){_ON_PLAN}")
def _remove(found: re.Match[str], today: date) -> list[Call] | None:
    is_about_code = re.match(r"(?:the )?(?:duplicate|empty|null)", found["items"], re.IGNORECASE)
    return None if is_about_code else _on_items("remove", found, today)


@form(rf"(?:clear|empty|wipe|delete)(?: out)? (?!plan$){_PLAN}")
def _clear(found: re.Match[str], today: date) -> list[Call] | None:
    day = _day(found) or "today"
    return call("daily_plan", action="clear", day=day) if read_day(day, today) else None
