"""Orders to forget: "Forget what I said about the loan"."""

from dataclasses import dataclass

from routing.grammar.words import pattern, without_courtesies

_FACT = pattern(r"forget that ((?:i|my) [^,.]+)")
_SUBJECT = pattern(r"(?:forget|delete) (?:what i (?:said|told you)|my notes) about ([^,.]+)")


@dataclass(frozen=True)
class Target:
    """With nothing set, it is everything."""

    subject: str = ""
    ids: tuple[str, ...] = ()
    type: str | None = None
    refers_back: bool = False
    this_conversation: bool = False


def request_to_forget(message: str) -> str | None:
    text = without_courtesies(message)
    return text if text.lower().startswith(("forget ", "delete ")) else None


def read_denied_fact(text: str) -> str | None:
    return found[1] if (found := _FACT.fullmatch(text)) else None


def read_target(text: str, *, is_narrowed: bool) -> Target | None:
    if text.lower() in ("forget what i just said", "delete that from your memory"):
        return Target(refers_back=True)
    return Target(found[1]) if (found := _SUBJECT.fullmatch(text)) else None
