"""Orders to keep something: "Remember that my locker word is plumtree"."""

from dataclasses import dataclass

from accounts.access import Scope
from routing.grammar.words import pattern

_BACK = pattern(r"(?:please )?(?:remember|save) (?:that|this)[.! ]*")
_LEADING = pattern(r"(?:please )?(?:remember that |(?:remember|note|save this): ?|(?:don't forget|keep in mind) that )")


@dataclass(frozen=True)
class Fact:
    text: str = ""  # empty when the order points at what was just said
    workspace: str | None = None


def read_fact(message: str, scope: Scope) -> Fact | None:
    if _BACK.fullmatch(message):
        return Fact()
    found = _LEADING.match(message)
    return Fact(message[found.end() :].strip()) if found and not message.endswith("?") else None
