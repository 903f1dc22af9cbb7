"""Requests to check a claim: "Did I say that Sam has three pets?"."""

from routing.grammar.lookup import Lookup
from routing.grammar.words import pattern

_AGAINST_MEMORY = (
    r"did i (?:really |ever )?(?:say|tell you|mention|note|write) that|"
    r"(?:check|verify)(?: this| that)?(?: claim)? against my (?:notes|memory|memories):?|"
    r"(?:do|does) my (?:notes|memory|memories) (?:say|confirm) that"
)
_AGAINST_ANYTHING = r"is it (?:true|right|correct) that|(?:fact[ -]?check|check|verify|confirm)(?: that|:| the claim:?)"
_CHECK = pattern(rf"(?:(?P<own>{_AGAINST_MEMORY})|{_AGAINST_ANYTHING}) (?P<claim>\S+ .+)")


def read_claim(text: str) -> Lookup | None:
    found = _CHECK.fullmatch(text)
    return Lookup("check", claim=found["claim"], is_certain=bool(found["own"])) if found else None
