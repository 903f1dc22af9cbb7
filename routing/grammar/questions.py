"""Parses counts, lists and questions of whether something is on record.

A question must match one of the forms, and must mean the store: "How many notes are on a piano?" does not.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime

from accounts.access import Scope
from memories.models import MemoryType
from routing.grammar.conditions import split_bare_workspace, split_period, split_workspace
from routing.grammar.lookup import Lookup
from routing.grammar.topics import read_modifier, read_topic
from routing.grammar.words import (
    ABOUT,
    ASIDES,
    DETERMINERS,
    FILLER,
    IN_THE_STORE,
    STORED_NOUNS,
    STORING_VERBS,
    VAGUE_NOUNS,
    any_run_of,
    pattern,
    without_courtesies,
)

_IS_VAGUE = pattern(VAGUE_NOUNS).fullmatch
_NAMES_THE_STORE = pattern(rf"\b(?:{STORING_VERBS}|wiki|in t?here about|(?:jot|log|record) anything|tagged)\b").search
_IS_OWNED = pattern(r"\b(?:i|ive|my|mine|we|our)\b").search
_IS_INDEFINITE = pattern(r"\b(?:an?|any|some|anything|something)\b").search
_I_HAVE = pattern(r"\b(?:i have|i got|i've)\b").search
_ON_HAND = pattern(r"\b(?:is there|there's|(?:you|u) (?:have|got|hold))\b").search
_WAS_UNDERGONE = pattern(r"\b(?:did (?:i|we)(?: ever)? (?:have|get|do)|had)\b").search
_WAS_RECEIVED = pattern(r"\bi get\b").search
_HAS_ARTICLE = pattern(r"(?:an?|the) ").match
_SAYS_IS = pattern(r"\b(?:is|are|was|were)\b").search


@dataclass(frozen=True)
class Parts:
    """The named groups of the form that a question matched."""

    frame: str  # the question without the topic and the modifier
    verb: str = ""
    modifier: str = ""  # a topic that stands before the noun
    noun: str = ""
    about: str = ""  # a word that always introduces a topic
    link: str = ""  # a word that may introduce one: on, for, of
    topic: str = ""


def _means_the_store(lookup: Lookup, parts: Parts) -> bool:
    is_named = bool(lookup.workspace or _NAMES_THE_STORE(parts.frame))
    is_owned = bool(_IS_OWNED(parts.frame))
    if lookup.operation == "list":
        return _asks_for_a_list(lookup, parts, is_ours=is_named or is_owned)
    if lookup.operation == "exists" and not (parts.topic or _IS_INDEFINITE(parts.frame) or _I_HAVE(parts.frame)):
        return False  # "Are my chats saved?" is about the product
    if parts.link == "of":
        is_ours = is_named or bool(_I_HAVE(parts.frame) or _ON_HAND(parts.frame))
        return is_ours and parts.noun.startswith(("record", "mention", "trace"))
    if _IS_VAGUE(parts.noun):
        return _vague_noun_means_store(lookup, parts, is_named=is_named, is_owned=is_owned)
    return is_named or _noun_means_store(lookup, parts, is_owned=is_owned)


def _vague_noun_means_store(lookup: Lookup, parts: Parts, *, is_named: bool, is_owned: bool) -> bool:
    if parts.modifier or (parts.link == "for" and "on file" not in parts.frame):  # "saved anything for retirement"
        return False
    if is_named:
        return True
    if parts.noun in ("entry", "entries"):
        return is_owned or bool(parts.about or lookup.is_dated)
    if parts.noun == "anything":  # but "Is there anything on TV?" and "Do I have anything today?" are about life
        return bool((parts.topic and _I_HAVE(parts.frame)) or (parts.about and _ON_HAND(parts.frame)))
    return bool(parts.about and parts.topic.lower().startswith("my ") and _ON_HAND(parts.frame))


def _noun_means_store(lookup: Lookup, parts: Parts, *, is_owned: bool) -> bool:
    is_plain, is_count = not (parts.link or parts.modifier), lookup.operation == "count"
    if parts.noun == "memory" and not (parts.topic or is_count):  # "Do I have a photographic memory?"
        return False
    if parts.noun.startswith("memor"):
        return is_owned or is_plain or is_count
    if parts.noun.startswith("note"):  # "Any notes on tea?", but not "How many notes are on a piano?"
        is_on_a_subject = parts.link == "on" and not parts.modifier and not (is_count and _HAS_ARTICLE(parts.topic))
        return is_owned or is_plain or (is_on_a_subject and not (is_count and _SAYS_IS(parts.frame)))
    if parts.noun.startswith(("pattern", "procedure")):
        if _WAS_UNDERGONE(parts.frame) or (lookup.is_dated and not is_count):  # "Do I have a procedure on Friday?"
            return False
        return is_owned or (is_plain and (is_count or bool(parts.about)))
    # Messages and conversations are mostly had with other people, and on other apps.
    if _WAS_RECEIVED(parts.frame):
        return False
    is_with_us = parts.noun.startswith(("conv", "chat")) and lookup.is_dated and " i " not in parts.frame
    return is_plain and (is_count or is_with_us or bool(parts.about and is_owned))


def _asks_for_a_list(lookup: Lookup, parts: Parts, *, is_ours: bool) -> bool:
    """True for "today's notes" and "show my patterns", but not for "give me notes on Hamlet"."""
    if not parts.noun.endswith("s") or _IS_VAGUE(parts.noun) or parts.noun.startswith(("conv", "chat")):
        return False
    if parts.link in ("for", "of") or (not parts.verb and _SAYS_IS(parts.frame)):
        return False
    if is_ours or parts.modifier:
        return is_ours
    if parts.verb in ("show", "list", "see", "display", ""):
        return parts.noun in ("notes", "memories") or not parts.topic
    if parts.verb in ("what", "which") and parts.about:
        return parts.noun in ("notes", "memories")
    return lookup.is_dated and not parts.topic


# Every part of a form starts with its own space.
_FILLER, _ASIDES, _DETERMINERS = any_run_of(FILLER), any_run_of(ASIDES), any_run_of(DETERMINERS)
_CLOSING_CLAUSE = rf" (?:do|did|have|has|are|is|were|that|i|i've|we|you)(?= ){_FILLER}| are| were"
_ENDING = rf"{any_run_of(f'{STORING_VERBS}|{ASIDES}')}(?:{_CLOSING_CLAUSE})?"
_TOPIC = r" (?P<topic>.+?)"
_NOUN = rf" (?P<noun>{STORED_NOUNS}|{VAGUE_NOUNS})"
_AFTER_NOUN = rf"{_FILLER}(?: (?:(?P<about>{ABOUT})|(?P<link>on|for|of)){_TOPIC}{_ENDING})?"
_ITEMS = rf"{_DETERMINERS}(?: (?P<modifier>[^ ,]+(?: [^ ,]+)??))??{_NOUN}{_AFTER_NOUN}"
_WHETHER = r"(?:(?:check|see|mind checking) )?(?:if|whether)|(?:verify|confirm)(?: that)?"
_SAYING = (
    r"mention(?:ed)?|discuss(?:ed)?|(?:bring|brought) up|(?:(?:talk(?:ed)?|spoken?|speak|chat(?:ted)?)"
    r"(?: (?:to|with) you)?|writ(?:e|ten)|(?:ask(?:ed)?|tell|told) you(?: anything)?|(?:say|said) anything) about"
)
_HOLD = r"(?:have|hold|contain|say) anything"
_I_SAID = rf" (?:i|we|i've|we've)(?: have)?{_ASIDES} (?:{_SAYING})(?P<said>){_TOPIC}{_ENDING}"
_CAME_UP = rf"{_TOPIC}{_ASIDES} (?:come up|(?:been )?(?:mentioned|covered|saved|stored|recorded)){_ASIDES}"

_FORMS = [
    (operation, pattern(source))
    for operation, source in [
        ("count", rf" (?:(?:count )?how many|count(?: up)?(?: the number)?|tally(?: up)?|total|what number){_ITEMS}"),
        (
            "count",
            r"(?: (?:what'?s|what is|give me|show me|get|do))?(?: the| a)?(?: total)? (?:number|count|tally|amount)"
            rf"(?= of ){_ITEMS}",
        ),
        ("count", rf"(?: what'?s| what is)?{_DETERMINERS}{_NOUN} count{_AFTER_NOUN}"),
        ("count", rf" how (?:many times|often) (?:did|have|do){_I_SAID}"),
        ("count", rf" how (?:many times|often) (?:did|has|does|is|was){_CAME_UP} (?:{IN_THE_STORE}){_ASIDES}"),
        ("exists", rf" (?:do|does) (?:my|your) (?:notes|memory|memories) (?:mention|(?:{_HOLD}) (?:about|on)){_TOPIC}"),
        ("exists", rf" (?:did|have|had|{_WHETHER}){_I_SAID}"),
        (
            "exists",
            rf"(?: (?:do|does|did|have|has|is|are|was|were|got|{_WHETHER})|(?= any))"
            rf"{any_run_of(f'{FILLER}|record|log|jot')}{_ITEMS}",
        ),
        ("exists", rf" (?:is|are|was|has|did){_CAME_UP} (?:{IN_THE_STORE}){_ASIDES}"),
        ("exists", rf" (?:has|did)(?= the (?:topic|subject) of ){_CAME_UP}"),
        ("exists", rf" (?:is|are){_TOPIC}{_ASIDES} (?:{IN_THE_STORE}){_ASIDES}"),
        ("exists", rf" (?:is|are|do you(?: already)? have)(?= my ){_TOPIC} on (?:record|file){_ASIDES}"),
        ("list", rf" what (?:did|have) (?:i|we) (?:{STORING_VERBS}|note){_ASIDES}"),
        (
            "list",
            r"(?: (?P<verb>show|list|see|display|get|give|what are|what|which)(?: me)?)?"
            rf"{_DETERMINERS}(?: latest| newest| recent| most recent)?{_ITEMS}",
        ),
    ]
]

_TYPES = {kind: kind for kind in MemoryType.values} | {"summarie": "summary", "msg": "message"}
_SAID_ELSEWHERE = pattern(r" (?:to|with|at|in|on) ").search  # "Did I mention the leak to the landlord?"


def read_question(text: str, scope: Scope, now: datetime) -> Lookup | None:
    text, workspace = split_workspace(text, scope)
    text, filters = split_period(text, now)
    text = " ".join(re.sub(r",(?= |$)", " , ", text).split())
    if workspace is None:
        text, workspace = split_bare_workspace(text, scope)
    text = f" {without_courtesies(text.strip(', '))}"
    for operation, form in _FORMS:
        if found := form.fullmatch(text):
            lookup = Lookup(operation, filters, workspace)
            if "noun" in form.groupindex:
                read = _lookup_with_noun(lookup, _parts(found), scope)
            else:
                read = _lookup_without_noun(lookup, found)
            if read:
                return read
    return None


def _parts(found: re.Match[str]) -> Parts:
    groups = {name: value.lower() for name, value in found.groupdict().items() if value}
    frame = found.string
    for name in ("topic", "modifier"):  # right to left, so that the earlier offsets stay valid
        if name in groups:
            groups[name] = found[name]
            frame = frame[: found.start(name)] + frame[found.end(name) :]
    return Parts(frame.lower(), **groups)


def _lookup_without_noun(lookup: Lookup, found: re.Match[str]) -> Lookup | None:
    """For a form with no noun: "What did I save today?", "Did I mention the fence?"."""
    if "topic" not in found.re.groupindex:
        return lookup if lookup.is_dated else None
    topic = read_topic(found["topic"])
    if topic is None or ("said" in found.re.groupindex and _SAID_ELSEWHERE(topic)):
        return None
    return replace(lookup, filters=replace(lookup.filters, topic=topic))


def _lookup_with_noun(lookup: Lookup, parts: Parts, scope: Scope) -> Lookup | None:
    topic = read_topic(parts.topic, may_be_a_date=bool(parts.about)) if parts.topic else ""
    modifier = read_modifier(parts.modifier) if parts.modifier else ""
    if topic is None or modifier is None or (modifier and " or " in topic) or not _means_the_store(lookup, parts):
        return None
    if modifier and topic and lookup.workspace is None and scope.find(modifier):  # "coding notes about Python"
        lookup, modifier = replace(lookup, workspace=modifier), ""
    kind = _TYPES.get(parts.noun.removesuffix("s"))
    filters = replace(lookup.filters, type=kind, topic=f"{modifier} {topic}".strip() or None)
    lookup = replace(lookup, filters=filters, conversations=parts.noun.startswith(("conv", "chat")))
    if lookup.operation == "list" and filters.topic and not lookup.is_dated:
        return replace(lookup, operation="search")  # search also finds other wordings
    return lookup
