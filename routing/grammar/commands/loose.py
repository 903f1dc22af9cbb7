"""Reads words that are a command only because of what is on the plan, or because no model is there to ask."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cache
from operator import attrgetter

from kos.tools.types import Call
from kos.work.agenda import Line, narrowed_by_time
from kos.work.clock import AMOUNT, at_time, read_clock
from kos.work.days import read_day
from kos.work.matching import ORDINALS, holding_all
from kos.work.times import When, find_time, read_when, split_day
from nlp.english import IRREGULAR
from nlp.terms import query_terms, words
from routing.grammar.commands import without_courtesies
from routing.grammar.commands.items import items_in
from routing.grammar.commands.phrases import is_reference
from routing.grammar.commands.plans import ADD, MOVE, WHEN, additions, split_plan_day
from routing.grammar.words import pattern

_MAX_LENGTH = 200
_IT = r"(?P<item>[^?]+?)"
_I_HAVE = r"(?:(?:i|we)(?:['’]?(?:ve|m|re)| have| am| are)? )?(?:(?:just|finally|already|all|now) )*"
_IS = r"(?:['’]s| is| are| was| has been| have been|[,:]| -)?(?: (?:now|all|finally|already))*"
_DONE = r"done|finished|completed?|sorted|handled|dealt with|taken care of|ticked off"
_TO = r"(?:to|until|till|til|for|on)"
_FORMS = {
    "complete": (
        rf"{_I_HAVE}(?:(?:done|finished) with|{_DONE}|did|took care of|been to|went to|back from)[,:]? {_IT}",
        rf"(?:{_I_HAVE}got |set )?{_IT}{_IS} (?:to |as )?(?:{_DONE}|[✓✔✅☑]\ufe0f?)",
        rf"(?:tick|complete|finish|cross out|cross off|check off|tick off) {_IT}",
        rf"(?:tick|cross|strike|check) {_IT} (?:out|off)",
    ),
    "move": (
        rf"(?:{MOVE}|change|switch|leave|save) {_IT}(?: back| forward| over)? {_TO} (?P<to>{WHEN})(?: instead)?",
        rf"{MOVE} {_IT} (?P<to>{WHEN})",
        rf"{_IT} (?:can|will have to|has to) wait {_TO} (?P<to>{WHEN})",
        rf"{_IT}{_IS}(?: got)? (?:moved|postponed|rescheduled|pushed(?: back)?) {_TO} (?P<to>{WHEN})",
        rf"(?:i['’]?ll |i will )?(?:do |make )?{_IT} (?P<to>{WHEN}) instead",
    ),
    "remove": (
        rf"(?:remove|delete|cancel|drop|scrap|scratch|skip|get rid of|never mind) {_IT}",
        rf"take {_IT} off",
        rf"{_IT}{_IS} (?:cancell?ed|called off|not needed|no longer needed)(?: any ?more)?",
        rf"(?:no need|(?:i )?(?:no longer|don['’]?t) (?:need|have)) (?:to|for) {_IT}(?: any ?more| after all)?",
    ),
}
_WAY = r"back|later|forwards?|earlier|up"
_SHIFTS = pattern(
    rf"(?P<verb>{MOVE}|bring|put|make) {_IT}(?: (?P<way>{_WAY}))?(?: by)? (?P<amount>{AMOUNT})(?: (?P<way2>{_WAY}))?"
)
_ASKS_WHEN = pattern(
    r"(?:when|what time|(?:what|which) day)(?:['’]?s| is| are| do i have| have i got) (?P<item>.+?)(?: again| due)?"
)
_BESIDE_ITS_NAME = pattern(r"^(?:see|visit|go to|attend) | (?:with|w/?|at|in|to) .*")
_MAX_DAYS_SHOWN = 3
_TICK_IT = pattern(
    r"[,.;!]? (?:so |and )?(?:you can |please )?(?:tick|cross|check|mark) (?:it|that|them|those)(?: one)? "
    r"(?:off|out|(?:as )?done)$"
)
_ASIDES = pattern(
    r"\b(?:just|finally|already|now|earlier|at last|today|tonight|yesterday|this (?:morning|afternoon|evening))\b"
)
_NOT_DONE = pattern(
    r"\?|n['’]t\b|\b(?:not|no|never|nor|almost|nearly|half|when|once|if|until|how|why|who|what|should|would|could|will|"
    r"must|be|being|havent|didnt|hasnt|isnt|wasnt)\b|^(?:have|has|did|is|was|are|were) (?:i|we|you|the|my|it)\b"
)
_SAME_VERB = {"rang": "call", "rung": "call", "ring": "call", "phone": "call", "get": "buy"}
_GO_BOTH_WAYS = frozenset(query_terms("call email text message visit ask"))  # "the vet called" is not "call the vet"
_IS_PASSIVE = pattern(r"['’]s |\b(?:is|are|been) ")
_WITHOUT_A_MODEL = (
    rf"(?:(?P<lead>{WHEN}),? )?(?:i|we)(?: (?:really|also|still))?(?: need to| have to| must| gotta|['’]?ve got to) "
    r"(?P<items>[^?]+)",
    rf"(?:{ADD}|book in) (?P<items>[^?\d][^?]*?)(?: down| in)?(?: (?:to|on) (?P<lead>{WHEN}))?",
)
_ANSWER_FILLER = pattern(
    r"\b(?:i meant?|oh|um|ok|sorry|yes|just|please|pls|thanks|the|one|number|that|it['’]?s)\b|[#,.!]"
)


@cache
def _forms() -> list[tuple[str, re.Pattern[str]]]:
    return [(action, pattern(source)) for action, sources in _FORMS.items() for source in sources]


def _call(action: str, said: str, lines: Sequence[Line], to: str | None = None) -> Call:
    """With several candidates the tool is given the user's words, so that it asks which one."""
    item = {"item": lines[0].id, "day": lines[0].day.isoformat()} if len(lines) == 1 else {"item": said}
    return Call("daily_plan", {"action": action, **item, **({"to": to} if to else {})})


def _named(said: str, lines: Sequence[Line], today: date) -> tuple[str, list[Line]]:
    """An item that is due today is meant before a later one."""
    rest, day = split_plan_day(said, today)
    on_that_day = [line for line in lines if day and line.day == read_day(day, today)]
    due = [line for line in lines if line.day <= today]
    for wanted, among in ((rest, on_that_day), (said, due), (said, lines)):
        named = narrowed_by_time(wanted, among)
        if not is_reference(wanted) and (found := holding_all(*named, attrgetter("text"))):
            return wanted, found
    return said, []


def _verb_terms(text: str) -> list[str]:
    return [_SAME_VERB.get(term, term) for term in query_terms(text)]


def _reported(said: str, lines: Sequence[Line], today: date) -> list[Line]:
    """The items whose own verb is in the past tense: "paid the rent", "the rent is paid"."""
    past = [word for word in words(said) if word in IRREGULAR or word in ("rang", "rung") or word.endswith("ed")]
    verbs, terms = set(_verb_terms(" ".join(past))), set(_verb_terms(said))
    if past and past[-1] == words(said)[-1] and _IS_PASSIVE.search(said) is None:
        verbs -= _GO_BOTH_WAYS
    held = [(line, _verb_terms(line.text)) for line in lines] if len(terms) > 1 else []
    found = [line for line, own in held if own and own[0] in verbs and terms <= set(own)]
    return [line for line in found if line.day <= today] or found


def _on_each(action: str, said: str, to: str | None, lines: Sequence[Line], today: date) -> list[Call]:
    """The words name one item, or each of their parts does."""
    for parts in ([said], re.split(r",? and |, ", said)):
        found = [_named(part, lines, today) for part in parts]
        if all(named for _, named in found):
            return [_call(action, part, named, to) for part, named in found]
    return []


def _readings(text: str, today: date) -> Iterator[tuple[str, str, str | None]]:
    report = " ".join(_ASIDES.sub("", _TICK_IT.sub("", text)).split()).strip(" ,")
    if shift := _SHIFTS.fullmatch(text):
        way = (shift["way"] or shift["way2"] or "").lower()
        if way or shift["verb"].lower() not in ("bring", "put", "make"):
            yield "move", shift["item"], f"{shift['amount']} {'later' if way in ('', 'back', 'later') else 'earlier'}"
    for action, form in _forms():
        found = form.fullmatch(report if action == "complete" else text)
        if not found or (action == "complete" and _NOT_DONE.search(report)):
            continue
        if action != "move" or read_when(found["to"], today):
            yield action, found["item"], found.groupdict().get("to")
    if not _NOT_DONE.search(report):
        yield "report", report, None
        if _TICK_IT.search(text):
            yield "complete", report, None


def read_on_items(message: str, today: date, open_lines: Callable[[], Sequence[Line]]) -> list[Call]:
    """Calls for a message that says of open items, and of nothing else, that they are done, moved or off."""
    text = without_courtesies(message) if len(message) <= _MAX_LENGTH else ""
    is_a_question = message.rstrip().endswith("?")
    for action, said, to in _readings(text, today) if text else ():
        if is_a_question and not re.search(r"(?i)\b(?:can|could|would) (?:you|u)\b", message):
            continue
        if action != "report":
            calls = _on_each(action, said, to, open_lines(), today)
        else:
            parts = re.split(r",? and |, ", said)
            whole, each = _reported(said, open_lines(), today), [_reported(part, open_lines(), today) for part in parts]
            pairs = [(said, whole)] if whole else list(zip(parts, each, strict=True)) if all(each) else []
            calls = [_call("complete", " ".join(query_terms(part)[1:]), found) for part, found in pairs]
        if calls:
            return calls
    return []


def read_asking_when(message: str, today: date, open_lines: Callable[[], Sequence[Line]]) -> list[Call]:
    """Shows the day of the item that is asked about. "Buy a hat for the wedding" does not say when the wedding is."""
    if not (found := _ASKS_WHEN.fullmatch(without_courtesies(message) if len(message) <= _MAX_LENGTH else "")):
        return []
    said, day = split_plan_day(found["item"].replace(" w ", " "), today)
    dated = [line for line in open_lines() if line.time_on_day is not None or line.day > today]
    days = {
        line.day
        for line in holding_all(said, dated, attrgetter("text"))
        if (not day or line.day == read_day(day, today))
        and holding_all(_BESIDE_ITS_NAME.sub("", line.text), [said], str)
    }
    return [Call("daily_plan", {"action": "show", "day": each.isoformat()}) for each in sorted(days)[:_MAX_DAYS_SHOWN]]


def read_without_model(message: str, today: date) -> list[Call]:
    """Adds a task that has a day. A model would be better placed to tell it from conversation."""
    text = without_courtesies(message) if len(message) <= _MAX_LENGTH else ""
    for source in _WITHOUT_A_MODEL:
        found = pattern(source).fullmatch(text)
        if (
            found
            and (when := read_when(found["lead"] or "", today))
            and not re.search(r"(?i)calendar|, ", found["items"])
        ):
            items = items_in(found["items"], is_last=True)
            calls = additions(items, today, When(when.day, when.time), takes_for=source is _WITHOUT_A_MODEL[1]) or []
            if calls and all("day" in each.arguments for each in calls):
                return calls
    return []


def read_showing(message: str, today: date) -> list[Call]:
    """For a message that the classifier takes to be about the plan: shows the plan, if it is a question."""
    text = without_courtesies(message) if len(message) <= _MAX_LENGTH else ""
    if not re.match(r"(?i)(?:what|which|how|any|show|list|read|(?:do|have|am) i|(?:is|are) there)", text):
        return []
    day = split_day(re.sub(r"['’]s\b.*|\bfor\b", "", text[4:]), today).day or split_day(text, today, takes_for=True).day
    return [Call("daily_plan", {"action": "show", **({"day": day} if day else {})})]


def read_choice(answer: str, choices: Sequence[tuple[str, date | None]], today: date) -> list[int]:
    """The places of the choices, each a text with its day, that an answer to "Which one?" leaves."""
    text = " ".join(_ANSWER_FILLER.sub(" ", answer.lower()).split()) if len(answer) <= _MAX_LENGTH else ""
    places = list(range(len(choices)))
    named = {word: place for place in places[:10] for word in (ORDINALS[place], str(place + 1))}
    named |= {"1st": 0, "2nd": 1, "former": 0, "latter": places[-1], "last": places[-1]}
    if text in named:
        return [named[text]]
    if day := read_day(re.sub(r"(?<=day)s$|(?<=tomorrow)s$", "", text), today):
        return [place for place in places if choices[place][1] == day]
    if clock := read_clock(find_time(answer)):
        return [place for place in places if choices[place][0].endswith(tuple(map(at_time, clock.times)))]
    return holding_all(text, places, lambda place: choices[place][0]) if "?" not in answer else []
