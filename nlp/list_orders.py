"""Finds a list's name and its items in a sentence. Whether a sentence is a task at all is for a classifier to say."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby, pairwise

from nlp import goods
from nlp.english import STOP_WORDS
from nlp.terms import query_terms, words

Span = tuple[int, int]

SHOPPING, TO_DO = "shopping", "to-do"
_SAME_LIST = dict.fromkeys(["grocery", "groceries", "food shopping", "shop", "supermarket", "weekly shop"], SHOPPING)
_SAME_LIST |= dict.fromkeys(["todo", "todos", "to do", "to dos", "to-dos", "task", "tasks", "things to do"], TO_DO)
_MAX_ITEM = 120  # characters
_OPENING = (
    r"\W*(?:(?:ok(?:ay)?|oh|so|and|also|right|hey|hi|please|pls|plz|just|now|then|btw|lets|let's|"
    r"(?:can|could|would|will) (?:you|u|we))\b[ ,!]*){0,4}"
)
_LIST = (
    r"(?:(?P<whose>my|our|the|a new|an?) )?"
    r"(?:(?P<todo>to[- ]?dos?)(?: list)?|(?P<name>(?:(?!(?:my|our|the|to|on|off|from)\b)[\w'’-]+ ){0,2})list)\b"
    r"(?! of\b)(?: for (?:the |my |our )?(?P<purpose>[^\W\d]+))?"
)
_ADD = r"(?:add|put|stick|pop|chuck|throw|bung|write|note|jot)(?: down)?"
_MORE = r"(?!\w+ (?:me|us|you|i)\b|wh(?:at|en|ere|y)|how\b)(?P<more>.+)"  # but not "and tell me a joke"


def _form(text: str) -> re.Pattern[str]:
    return re.compile(_OPENING + text, re.IGNORECASE | re.DOTALL)


_STARTS = _form(
    rf"(?:start|make|create|begin|keep|new)(?: me| us)? {_LIST}[^:,–—-]{{0,30}}?(?:[:,–—-]| with |$)(?P<items>.*)"
)
_ADDS = (
    _form(rf"{_ADD} (?P<items>.{{1,400}}?) (?:to|on|onto|in) {_LIST}(?:[ a-z]{{0,12}},? (?:and|plus) {_MORE})?"),
    _form(rf"(?:{_ADD} )(?:to|on) {_LIST} ?[:,-]? (?P<items>.+)"),
    _form(rf"(?:(?:to|on|for|here'?s) )?{_LIST}(?: is| has| so far)? ?(?::| -)(?P<items>.*)"),
    _form(rf"(?P<items>.{{1,200}}?) (?:(?:needs?|has|have) to go|should go|can go|goes) on {_LIST}"),
)
_CONTINUES = _form(r"(?:(?P<verb>add) |(?<=and )|(?<=also )|plus )(?P<items>[^?]+)$")
_INTENDS = _form(
    r"(?:(?:i|we|ive|i've|weve|we've|im|i'm|we're|were) )?(?:(?:still|also|really|just|do) )?"
    r"(?:(?P<to>(?:need|have|got|remember|ought|meaning|(?:dont|don't|mustn't) forget) to|gotta|must|should)"
    r"|needs?|(?P<out>(?:ran |run |nearly )?out of|(?:running )?low on)) (?P<buy>(?:buy|pick up some|get more) )?"
    r"(?P<items>[^?]+)$"
)
_CLEARS = _form(
    rf"(?:clear|empty|wipe|scrap|reset|(?:got|bought|did|done) (?:everything|it all) (?:on|from)) {_LIST}\W*$"
)
_REMOVES = re.compile(
    r"(?i)\b(?:(?:cross|tick|strike|scratch)(?:ed)?\b(?:[^,.]{0,80}?\b(?:off|out)\b| (?:it|that|those|them)\b)|"
    rf"(?:remove|delete|drop|take|knock|come|check)\b[^,.]{{0,80}}?\b(?:off|from) {_LIST})"
)
# These are about a list only if all that they name is on one.
_MAY_REMOVE = _form(
    r"(?:remove|delete|drop|scrap|(?:check|take|knock|mark) off|"
    r"(?:take|check|knock|mark)(?=.* (?:off|done|bought)\W*$))"
    r" (?P<items>[^?]{1,200}?)(?: off| (?:as )?(?:done|bought))?\W*$"
)
_ASKS = _form(
    r"(?:wh(?:at|ats|ich)|how (?:many|much|long)|is|are|was|do|did|have|any\w*|show|read|tell|give|list|see|check|open|"
    r"remind me (?:what|of))\b"
)
_ANY_LIST = re.compile(rf"(?i)\b{_LIST}")
_NAMES_A_LIST = re.compile(rf"(?i)\b(?:on|off|from) {_LIST}")
_NEXT_ORDER = re.compile(r"(?i)(?:, ?| )(?:(?:and|but|then) )+(?=(?:also )?(?:add|put|remove|cross|tick) )")
_BETWEEN_ITEMS = re.compile(r"(?i)\s*(?:[,;](?!\d)|\n)\s*(?:and |& |plus )?| (?:and|&|plus) ")
_ITEM = re.compile(
    r"(?is)\s*(?:(?:[-*•]|\d+[.)]) +)?(?:\[ \] )?(?P<item>.*?)"
    r"(?:[ ,]+(?:too|tho|though|as well|please|pls|then|thanks|would you|for me|btw))*[\s.!?]*"
)
_PAIRS = re.compile(r"(?i)\b(?:fish and chips|salt and vinegar|mac and cheese|half and half|sweet and sour)\b")
_NOT_DONE = re.compile(r"(?i)\b(?:not|no|still|need|forgot|except|out of|(?:have|did|could|has|ca)n'?t)\b")
_NOT_WANTED = re.compile(r"(?i)\b(?:no longer|any ?more|(?:dont|don't|no) need|not needed)\b")
_FETCHED = _form(
    r"(?:(?:i|we|ive|i've|weve|we've|finally|just|already) )*(?:got|bought|ordered|grabbed|fetched|picked up)\b"
)
_FETCHING = frozenset(query_terms("buy get pick order grab new need"))


class Act(Enum):
    START = auto()
    ADD = auto()  # to a list that the sentence speaks of
    CONTINUE = auto()  # "and some stamps", which adds only right after another order
    INTEND = auto()  # "I need to renew my passport"
    REMOVE = auto()
    CLEAR = auto()


@dataclass(frozen=True)
class Order:
    act: Act
    name: str = ""  # empty for "the list", or if none is spoken of
    items: tuple[Span, ...] = ()
    is_own: bool = False  # "my ... list"


def list_name(text: str) -> str:
    """One spelling for each list: "Grocery list" is "shopping"."""
    name = re.sub(r"^(?:my|our|the) |\s*\blist$", "", " ".join(text.lower().replace(":", " ").split()))
    return _SAME_LIST.get(name, name)


def _order(act: Act, found: re.Match[str], items: tuple[Span, ...] = ()) -> Order:
    name = TO_DO if found["todo"] else list_name(found["name"].strip() or found["purpose"] or "")
    return Order(act, "" if name in STOP_WORDS else name, items, (found["whose"] or "").lower() in ("my", "our"))


def split_orders(text: str, start: int, end: int) -> list[Span]:
    """A sentence may hold several, as in "cross off the milk and add eggs"."""
    joints = [place for found in _NEXT_ORDER.finditer(text, start, end) for place in found.span()]
    places = [start, *joints, end]
    return list(zip(places[::2], places[1::2], strict=True))


def read_order(text: str, start: int, end: int) -> Order | None:
    """For one sentence of the text."""
    if found := _CLEARS.match(text, start, end):
        return _order(Act.CLEAR, found)
    if _REMOVES.search(text, start, end) and not text[start:end].lower().startswith(("how", "what", "why", "did")):
        named = _NAMES_A_LIST.search(text, start, end)
        return _order(Act.REMOVE, named) if named else Order(Act.REMOVE)
    if found := _MAY_REMOVE.match(text, start, end):
        return Order(Act.REMOVE, items=(found.span("items"),))
    if found := _STARTS.match(text, start, end):
        items = items_in(text, *found.span("items"))
        return _order(Act.START, found, items if len(items) > 1 or ":" in found[0] else ())
    for form in _ADDS:
        if found := form.match(text, start, end):
            more = items_in(text, *found.span("more")) if found.groupdict().get("more") else ()
            items = items_in(text, *found.span("items")) + more
            return _order(Act.START if form is _ADDS[2] else Act.ADD, found, items)
    if found := _INTENDS.match(text, start, end):
        if found["buy"] or found["out"]:
            return Order(Act.INTEND, SHOPPING, items_in(text, *found.span("items")))
        if found["to"]:  # "and" more often joins the parts of one task
            return Order(Act.INTEND, TO_DO, items_in(text, *found.span("items"), splits=False))
        return Order(Act.INTEND, "", items_in(text, *found.span("items"))[:1])
    found = _CONTINUES.match(text, start, end)
    return Order(Act.CONTINUE, "", items_in(text, *found.span("items"))) if found else None


def asked_list(text: str) -> str | None:
    """The name of the list that a question is about, perhaps after another word. Empty for "the list"."""
    found = _ANY_LIST.search(text)
    if not found or found["todo"] or not (_ASKS.match(text) or found[0] == text.strip(" ?.")):
        return None
    return _order(Act.ADD, found).name


def runs_on(sentence: str) -> bool:
    """Whether something else is asked after the list's name."""
    return bool(re.search(rf"(?i)\blist,? (?:and|then) (?!{_MORE})", sentence))


def items_in(text: str, start: int, end: int, *, splits: bool = True) -> tuple[Span, ...]:
    kept = [found.span() for found in _PAIRS.finditer(text, start, end)]
    joints = [
        found.span()
        for found in (_BETWEEN_ITEMS.finditer(text, start, end) if splits else ())
        if not any(first < found.start() < last for first, last in kept)
    ]
    if splits:
        parts = pairwise([(start, start), *joints, (end, end)])
        joints = sorted(joints + [gap for (_, a), (b, _) in parts for gap in goods.gaps_between(text, a, b)])
    items: list[Span] = []
    for (_, first), (last, _) in pairwise([(start, start), *joints, (end, end)]):
        found = _ITEM.fullmatch(text, first, last) if last - first <= _MAX_ITEM else None
        if not found or not query_terms(found["item"]):  # "put me on the list"
            continue
        if items and words(found["item"])[-1:] in (["one"], ["ones"], ["kind"]):  # "stakes, the hardwood ones"
            items[-1] = (items[-1][0], found.end("item"))
        else:
            items.append(found.span("item"))
    return tuple(items)


def item_terms(item: str) -> list[str]:
    """Without the verb of "buy milk"."""
    terms = query_terms(item)
    return [term for term in terms if term not in _FETCHING] or terms


@dataclass(frozen=True)
class Report:
    """A sentence that says what was done."""

    terms: frozenset[str]
    unqualified: frozenset[str]  # "pegs" in "got the pegs", but not in "got the clothes pegs"


def read_report(text: str) -> Report:
    parts = re.split(r"(?i),|;|\bbut\b|(?=\bexcept\b)", text)
    done = [words(part) for part in parts if _NOT_WANTED.search(part) or not _NOT_DONE.search(part)]
    bare = [
        word
        for said in done
        for at, word in enumerate(said)
        if at < 2 or said[at - 1] in STOP_WORDS or not _FETCHING.isdisjoint(query_terms(said[at - 1]))
    ]
    terms = query_terms(" ".join(word for said in done for word in said))
    return Report(frozenset(terms), frozenset(query_terms(" ".join(bare))))


def left_of(text: str, item: Span, done: frozenset[str]) -> list[Span] | None:
    """The rest of an item that may be several things typed without commas. None if it is surely one thing."""
    found = list(re.compile(r"\S+").finditer(text, *item))
    if not all(word[0].isalpha() and word[0].lower() not in STOP_WORDS for word in found):
        return None
    runs = [(is_done, list(run)) for is_done, run in groupby(found, lambda word: set(query_terms(word[0])) <= done)]
    left = [(run[0].start(), run[-1].end()) for is_done, run in runs if not is_done]
    taken = [word[0] for is_done, run in runs if is_done for word in run]
    if not (left and taken) or (len(taken) == 1 and goods.only_qualifies(taken[0], "")):  # "dog" of "dog food"
        return None
    if not runs[0][0] and goods.only_qualifies(text[slice(*left[0])], taken[0]):
        del left[0]
    return left


def says_fetched(text: str) -> bool:
    return bool(_FETCHED.match(text))


def head_term(item: str) -> str:
    """What the item is, or is done to: "sandpaper" in "120 grit sandpaper for the door"."""
    head = re.split(r"(?i)[,(]| (?:for|from|to|at|by|before|about|with|on|in) ", item)[0]
    return next(reversed(item_terms(head) or item_terms(item)), "")
