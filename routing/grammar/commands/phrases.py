"""The registry of command patterns, their shared fragments, and checks that an argument is a literal."""

import re
from collections.abc import Callable
from datetime import date
from functools import cache

from kos.tools.types import Call

Reader = Callable[[re.Match[str], date], list[Call] | None]
_FORMS: list[tuple[str, Reader]] = []

SHOW = r"(?:show|list|display|open|view|see|read|get|check|give|tell|print|pull up|bring up|let me see)(?: me)?(?: up)?"
WHAT_IS = r"what(?:['’]?s| is)"
CALLED = r"(?:called|named|titled|entitled|with the (?:title|name))"
NAME = r"[^:\n]{1,200}?|[\"“][^\"“”\n]{1,200}[\"”]"
# A text to be stored as it is. It may run over many lines.
BODY = (
    r"(?:,? (?:with (?:the |this )?(?:following )?(?:text|contents?|body|words|note|description)|saying|"
    r"that says|which says|that reads|containing the text)(?::\s*|\s+)|\s?:\s+|"
    r",? (?:with|containing):\s*|,? (?:with|containing) (?=[\"“]))(?P<body>\S[\s\S]*)"
)

_QUOTED = re.compile(r"\"([^\"]+)\"|“([^“”]+)”|'(.+)'|‘(.+)’|`([^`]+)`|\[\[([^\[\]]+)\]\]", re.DOTALL)
_COMPOSING = (
    r"write|draft|summari[sz]e|explain|generate|describe|compose|suggest|translate|brainstorm|come up with|fill"
)
_ASKING = (
    rf"{_COMPOSING}|tell me|give me|show|list|search|find|put|add|make|create|link|include|help|let me|what|how|why"
)
_SECOND_CLAUSE = re.compile(
    rf"(?:\b(?:and|then|also)|[,;.?!]) (?:then |also |please |(?:can|could) you )*(?:{_ASKING})\b", re.I
)
_FURTHER_REQUEST = re.compile(
    rf"\b(?:and|then) (?:then |also |please )*(?:(?:{_COMPOSING})\b|(?:{_ASKING}|close|pause) (?:it|that|me|my)\b)",
    re.I,
)
_INSTRUCTION = re.compile(rf"(?:please )?(?:{_COMPOSING}|a summary|whatever|everything|what (?:i|we|you)|your)\b", re.I)
_IS_REFERENCE = re.compile(
    r"(?:(?:all|both|each|one|some|any) (?:of )?)?(?:it|that|this|them|these|those|the (?:above|rest|same|following))"
    r"(?: (?:all|one|ones|too|back|item|items|task|tasks|idea|ideas|steps?))*$|(?:all|both|me|us|one|a|an|the|my|new)$|"
    r"(?:all|these|those|each|every|any|your|whatever|whichever|what|everything|something|anything|nothing)\b|"
    r".*\b(?:(?:you|we) (?:just )?(?:said|wrote|suggested|mentioned|discussed|think|made|talked)|above$|"
    r"(?:from|in|based on) (?:my|our|the|this|that) (?:\w+ )?(?:notes|memor\w+|wiki|page|conversation|chat|thread))",
    re.IGNORECASE,
)
_MORE_THAN_A_NAME = re.compile(
    r"[?!;\"“”]|(?<!\b\w)(?<!\b\w\w)(?<!\bMrs)\. |\b(?:then|if|unless|because|but|so that|when)\b", re.I
)


def form(source: str) -> Callable[[Reader], Reader]:
    """Registers a pattern for a reader. Patterns are tried in source order, even when the decorators are stacked."""

    def register(reader: Reader) -> Reader:
        place = next((place for place, (_, other) in enumerate(_FORMS) if other is reader), len(_FORMS))
        _FORMS.insert(place, (source, reader))
        return reader

    return register


@cache
def forms() -> list[tuple[re.Pattern[str], Reader]]:
    """Compiled on first use, since most management commands and the worker never need them."""
    return [(re.compile(source, re.IGNORECASE), reader) for source, reader in _FORMS]


def unquoted(text: str) -> str | None:
    """The text inside the quotes, if the whole text is one quotation."""
    found = _QUOTED.fullmatch(text.strip())
    return found[found.lastindex or 0].strip() or None if found else None


def is_reference(text: str) -> bool:
    return bool(_IS_REFERENCE.match(text))


def is_literal(text: str) -> bool:
    """Whether the text can be used as it is, without the conversation or a search."""
    return bool(text) and not (_IS_REFERENCE.match(text) or _MORE_THAN_A_NAME.search(text))


def asks_for_more(text: str) -> bool:
    return bool(_FURTHER_REQUEST.search(text[-2000:]))


def name_in(text: str, doubtful: re.Pattern[str] | None = None, max_words: int = 10) -> str | None:
    """A title or a similar name, or None. A quoted name is always accepted."""
    if quoted := unquoted(text):
        return quoted
    is_plain = is_literal(text) and len(text.split()) <= max_words and not _SECOND_CLAUSE.search(text)
    return text.strip(" ,") if is_plain and not (doubtful and doubtful.search(text)) else None


def body_in(text: str) -> str | None:
    """The text to store, or None if it is an instruction to write one."""
    if quoted := unquoted(text.rstrip(".")):
        return quoted
    points = len(text) < 30 and _IS_REFERENCE.match(text) and not text.lower().startswith(("all ", "every"))
    return None if points or _INSTRUCTION.match(text) or asks_for_more(text) else text


def call(name: str, /, **arguments: str | None) -> list[Call] | None:
    """None if any argument could not be parsed."""
    return None if None in arguments.values() else [Call(name, arguments)]
