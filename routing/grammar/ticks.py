"""Parses replies to a numbered deletion preview: "yes", "yes except 2", "only 1 and 3", "4 too", "whole 2"."""

import re
from dataclasses import dataclass
from typing import Literal

from kos.work.matching import ORDINALS
from routing.grammar.dialogue import is_no, is_yes
from routing.grammar.words import pattern

_MAX_LENGTH = 500  # characters
_NUMBERS = pattern(rf"\b(\d{{1,4}})(?:st|nd|rd|th)?(?: ?(?:-|–|to|through) ?(\d{{1,4}}))?\b|\b({'|'.join(ORDINALS)})\b")
_EXCEPT = pattern(
    r"\b(?:except|excluding|apart from|other than|without|but(?! (?:only|just|also))|not|keep|leave|spare)\b"
)
_ALSO = pattern(r"\b(?:also|too|as well|plus|add|including)\b|^\W*(?:yes\W+)?and\b")
_ONLY = pattern(r"\b(?:only|just)\b")
_WHOLE = pattern(r"\b(?:whole|entire(?:ly)?|(?:in )?full|complete(?:ly)?|all of(?= (?:number )?#?\d))\b")
_ENTRY = pattern(r"\b(?:messages?|msgs?|notes?|memory|memories|things?|no|actually|rather|instead|that|too)\b")
_FILLER = pattern(
    r"\b(?:yes|yeah|yep|ok|okay|sure|go ahead|please|pls|thanks|forget|delete|remove|all|everything|of|them|it|the|"
    r"for|and|but|numbers?|items?|ones?|nos?(?=\.? ?#?\d))\b|\W"
)


@dataclass(frozen=True)
class Ticks:
    change: Literal["none", "only", "except", "also"] = "none"
    numbers: frozenset[int] = frozenset()
    is_plain: bool = True  # if False, the preview is shown again before anything is deleted
    whole: frozenset[int] | None = None  # those that go whole, not just in part; if empty, all that are ticked

    def applied_to(self, ticked: set[int]) -> set[int]:
        changed = {"only": set(self.numbers), "except": ticked - self.numbers, "also": ticked | self.numbers}
        return changed.get(self.change, ticked)


def _numbers_in(text: str) -> frozenset[int]:
    return frozenset(
        number
        for low, high, ordinal in _NUMBERS.findall(text)
        for number in ([ORDINALS.index(ordinal) + 1] if ordinal else range(int(low), int(high or low) + 1))
    )


def _read_whole(text: str) -> Ticks | None:
    """More would go than was shown, so the answer is never plain."""
    if _FILLER.sub("", _ENTRY.sub(" ", _NUMBERS.sub(" ", _WHOLE.sub(" ", text)))):
        return None
    return Ticks(is_plain=False, whole=_numbers_in(text))


def read_ticks(message: str) -> Ticks | None:
    """None unless the whole message agrees to the list, or to a part of it."""
    if is_yes(message):
        return Ticks()
    text = " ".join(message.lower().split())
    if len(text) > _MAX_LENGTH or "?" in text:
        return None
    if _WHOLE.search(text) and (whole := _read_whole(text)):
        return whole
    if not _NUMBERS.search(text):  # "yes except the birthday" needs a number
        cue = _EXCEPT.search(text) or _ONLY.search(text)
        return Ticks(is_plain=False) if cue and is_yes(text[: cue.start()]) else None
    rest = _NUMBERS.sub(" ", _FILLER.sub(lambda word: word[0] if word[0] in "-–" else " ", _ALSO.sub(" ", text)))
    if _EXCEPT.sub("", _ONLY.sub("", rest)).strip(" -–"):
        return None
    numbers = _numbers_in(text)
    cues = [cue for cue in (_EXCEPT, _ALSO, _ONLY) if cue.search(text)]
    before = _EXCEPT.search(text)
    if len(cues) > 1 or (before and _NUMBERS.search(text[: before.start()])):  # "1 but not 2", "keep only 2"
        return Ticks(is_plain=False)
    if before:
        return Ticks("except", numbers, is_plain=bool(numbers))
    # A bare "2" could mean that one alone, or all but that one.
    is_plain = bool(cues or re.search(r"\b(?:yes|forget|delete|remove)\b", text))
    return Ticks("also" if cues == [_ALSO] else "only", numbers, is_plain)


def answers_a_preview(message: str) -> bool:
    return is_no(message) or read_ticks(message) is not None
