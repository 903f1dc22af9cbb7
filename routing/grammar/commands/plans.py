"""Commands on a day's plan."""

import re
from datetime import date

from kos.tools.types import Call
from kos.work.days import read_day
from kos.work.matching import POSITION
from nlp.english import MONTHS, WEEKDAYS
from routing.grammar.commands.items import begins_with_a_verb, items_in
from routing.grammar.commands.phrases import SHOW, WHAT_IS, call, form, unquoted

_MONTH = rf"(?:{'|'.join(name[:3] for name in MONTHS)})[a-z]*"
_WEEKDAY = rf"(?:{'|'.join(WEEKDAYS)}|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
_NUMBER = r"\d\d?(?:st|nd|rd|th)?"
# Only locates a possible day. `read_day` validates it.
_DAY = (
    r"(?:(?:the )?day after tomorrow|(?:today|tonight|yesterday|tomm?orr?ow|tmrw?|"
    rf"(?:(?:this coming|this|next|last) )?{_WEEKDAY}(?: next week)?)(?: morning| afternoon| evening| night)?|"
    r"this (?:morning|afternoon|evening)|\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}|"
    rf"(?:{_WEEKDAY},? )?(?:(?:the )?{_NUMBER} (?:of )?{_MONTH}|{_MONTH} (?:the )?{_NUMBER})(?:,? \d{{4}})?|"
    r"the \d\d?(?:st|nd|rd|th))"
)
_TO_DO = r"(?:to[- ]?do(?: list|['’]?s)?|task ?list|daily plan|day plan|day['’]s plan|planner)"
_LIST = rf"(?:{_TO_DO}|plan|agenda|list|tasks|schedule|checklist)"
# "The plan" alone is more often one that is being talked about.
_PLAN = (
    rf"(?:(?:my |the )?(?P<day>{_DAY})(?:['’]?s)? {_LIST}|(?:my |the )?{_LIST},? (?:for |on )?(?P<day2>{_DAY})|"
    rf"(?:my |the )?{_TO_DO}|my (?:plan|agenda|list|tasks)(?: for the day)?|the plan for the day|plan)"
)
_ADD = r"(?:add|put|stick|pop|append|schedule|jot down|write down|pencil in)"
_ONTO = r"(?:to|on|onto|on to|in|into)"
_ITEMS = r"(?P<items>[^\n]{1,400}?)"
_DONE = r"(?:done|complete|completed|finished)"
_TICK = r"(?:tick|check|cross|strike)"
_ON_PLAN = rf"(?: (?:on|in|from|off|off of) (?P<plan>{_PLAN})| (?:for )?(?P<day3>{_DAY}))?"
_MOVE = r"(?:move|push|postpone|reschedule|shift|bump|defer)"
_ENDS_WITH_DAY = re.compile(rf"(.+?) (?:for|on) ({_DAY})|(.+?) (today|tonight|tomorrow)", re.IGNORECASE)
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
_AT_ANOTHER_TIME = re.compile(
    r"\b(?:every|each|daily|weekly|hourly|next|later|in (?:\d+|an?|two|three) \w+)\b", re.IGNORECASE
)
_MEANT_AS_A_DATE = re.compile(rf"\b(?:{'|'.join(MONTHS)})\b|\d{{4}}-", re.IGNORECASE)  # the tool says what is wrong
_TASK = r"(?:the |my )?(?:task|to-?do|plan item)"
_NAMES_A_PLAN = re.compile(rf"\b{_ONTO} (?:my|the|\w+['’]s) (?:\w+ )?{_LIST}\b", re.IGNORECASE)


def _day(found: re.Match[str]) -> str | None:
    groups = found.groupdict()
    return groups.get("day") or groups.get("day2") or groups.get("day3")


def _calls(action: str, items: list[str], today: date, **days: str | None) -> list[Call] | None:
    named = {name: words for name, words in days.items() if words}
    are_days = all(read_day(words, today) or _MEANT_AS_A_DATE.search(words) for words in named.values())
    if not are_days or any(map(_NAMES_A_PLAN.search, items)):
        return None
    return [Call("daily_plan", {"action": action, "item": item, **named}) for item in items]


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
    items = [found["items"]] if POSITION.fullmatch(found["items"]) else items_in(found["items"])
    return _calls(action, items, today, day=_day(found), to=groups.get("to"))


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
@form(r"what are my plans (?:for )?(?P<day>today|tomorrow)")
@form(rf"what did i plan (?:for )?(?P<day>{_DAY})")
@form(rf"(?:show|list)(?: me)? my plans (?:for )?(?P<day>{_DAY})")
@form(r"what do i (?:still )?(?:have|need) to do (?P<day>today|tomorrow)")
def _show(found: re.Match[str], today: date) -> list[Call] | None:
    day = _day(found)
    if (day and not read_day(day, today)) or _ASKS_FOR_ONE.search(found[0]):
        return None
    return [Call("daily_plan", {"action": "show", **({"day": day} if day else {})})]


@form(rf"(?:{SHOW}|{WHAT_IS}(?: on)?) (?:my|the) {_LIST} (?:for )?(?:the week|(?P<week>(?:this|next) week))")
@form(rf"(?:{SHOW}|{WHAT_IS}(?: on)?) (?P<week>(?:this|next) week)['’]?s {_LIST}")
def _show_week(found: re.Match[str], today: date) -> list[Call] | None:
    return call("daily_plan", action="show", day=(found["week"] or "this week").lower())


@form(rf"(?:(?:for |on )?(?P<day3>{_DAY}),? )?{_ADD} {_ITEMS} {_ONTO} {_PLAN}(?: too| as well)?")
@form(rf"(?:add|put) (?P<items>(?:an? )?(?:new )?(?:task|to-?do):? [^\n]{{1,400}}?) for (?P<day>{_DAY})")
@form(r"(?:add|put) (?P<items>[\"“'][^\n]{1,400}[\"”']) (?:to|on) the plan")
def _add(found: re.Match[str], today: date) -> list[Call] | None:
    text, day = found["items"], _day(found)
    if not day and (dated := _ENDS_WITH_DAY.fullmatch(text)) and len(items_in(text)) == 1:
        text, day = dated[1] or dated[3], dated[2] or dated[4]
    return _calls("add", items_in(text), today, day=day)


@form(rf"remind me (?:on )?(?P<day>{_DAY}) to {_ITEMS}")
@form(rf"remind me to {_ITEMS}(?: (?:on )?(?P<day>{_DAY}))?")
@form(rf"add {_ITEMS} (?:for|to) (?P<day>{_DAY})")
@form(rf"(?:add|create|make) an? (?:new )?(?:task|to-?do) to {_ITEMS}(?: (?:for |on )?(?P<day>{_DAY}))?")
@form(rf"add to {_PLAN},? {_ITEMS}")
@form(rf"i (?:need|have) to {_ITEMS}[,.;] (?:so |please )?(?:add|put) (?:it|that) {_ONTO} {_PLAN}")
def _add_task(found: re.Match[str], today: date) -> list[Call] | None:
    """These forms hardly mention the plan, so the item must start with a verb or be quoted."""
    items = items_in(found["items"], is_last=True)
    is_task = items and (begins_with_a_verb(items[0]) or unquoted(found["items"]))
    return (
        _calls("add", items, today, day=_day(found))
        if is_task and not _AT_ANOTHER_TIME.search(found["items"])
        else None
    )


@form(
    rf"{_ADD}(?: these| this| the following)?(?: items| tasks| an? (?:task|item))? {_ONTO} {_PLAN}(?::\s*|\n| - )"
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
    return _calls("add", items_in(found["body"].rstrip(". "), is_last=True), today, day=_day(found))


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
    rf"{_MOVE} {_ITEMS} (?:from|on|in) (?P<plan>{_PLAN}|(?P<day3>{_DAY})) (?:to|until|till) (?P<to>{_DAY})"
    rf"(?:['’]?s(?: {_LIST})?)?"
)
@form(rf"{_MOVE} {_ITEMS} to (?P<plan>(?:my |the ){_LIST} for) (?P<to>{_DAY})")
@form(rf"{_MOVE} {_ITEMS}(?: back| over)? (?:to|until|till) (?P<to>{_DAY}|next week)(?P<plan>(?:['’]?s)? {_LIST})?")
def _move(found: re.Match[str], today: date) -> list[Call] | None:
    return _on_items("move", found, today)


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
