"""Whether a question that fits a form means the store, and not notes on a piano or things in the attic."""

from dataclasses import dataclass

from routing.grammar.lookup import Lookup
from routing.grammar.words import KEEPING, VAGUE_NOUNS, pattern

_IS_VAGUE = pattern(VAGUE_NOUNS).fullmatch
_NAMES_THE_STORE = pattern(rf"\b(?:{KEEPING}|wiki|in t?here about|(?:jot|log|record) anything|tagged)\b").search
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
    """A question, taken apart by the form that it fits."""

    frame: str  # its words, less the topic and the modifier
    verb: str = ""
    modifier: str = ""  # a topic that stands before the noun
    noun: str = ""
    about: str = ""  # a word that surely leads to a topic
    link: str = ""  # one that may: on, for, of
    topic: str = ""


def means_the_store(lookup: Lookup, parts: Parts) -> bool:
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
        return _vague_noun_means_it(lookup, parts, is_named=is_named, is_owned=is_owned)
    return is_named or _noun_alone_means_it(lookup, parts, is_owned=is_owned)


def _vague_noun_means_it(lookup: Lookup, parts: Parts, *, is_named: bool, is_owned: bool) -> bool:
    if parts.modifier or (parts.link == "for" and "on file" not in parts.frame):  # "saved anything for retirement"
        return False
    if is_named:
        return True
    if parts.noun in ("entry", "entries"):
        return is_owned or bool(parts.about or lookup.is_dated)
    if parts.noun == "anything":  # but "Is there anything on TV?" and "Do I have anything today?" are about life
        return bool((parts.topic and _I_HAVE(parts.frame)) or (parts.about and _ON_HAND(parts.frame)))
    return bool(parts.about and parts.topic.lower().startswith("my ") and _ON_HAND(parts.frame))


def _noun_alone_means_it(lookup: Lookup, parts: Parts, *, is_owned: bool) -> bool:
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
    """As "today's notes" and "show my patterns" do, and "give me notes on Hamlet" and "what are memories" do not."""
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
