"""Noisy variants of the example messages, so that a classifier learns what people really type."""

import random
import re
from pathlib import Path

from routing.grammar.names import GIVEN_NAMES, replace_names

_PREAMBLES = Path(__file__).with_name("preambles.txt")
_WITH_PREAMBLE, _POLITE, _MISTYPED = 0.14, 0.05, 0.07  # the share of examples that get each kind of variant
_WITH_CONTEXT = 0.16
_MAX_LENGTH = 90
_STATEMENT = re.compile(
    r"(?:I|I'm|I've|[Mm]y|[Ww]e|[Oo]ur|[Tt]he) (?!.*(?:[?:]|\b(?:how|what|why|you|want|need|help)\b))"
)
_JOINS = (". ", ", so ", ", ", " and ", ". Anyway, ", " so ")
_BEFORE = ("hey, ", "ok so ", "quick one: ", "um ", "Hi there. ", "Sorry to bother you, ", "btw ", "oh and ")
_AFTER = (" please", " pls", ", thanks", " thx", ", if you don't mind", ". Thank you!", " when you get a sec")


def _mistyped(message: str, rng: random.Random) -> str:
    words = re.sub(r"['’?,.!]", "", message.lower()).split()
    if long := [place for place, word in enumerate(words) if len(word) > 3]:
        place = rng.choice(long)
        word = words[place]
        at = rng.randrange(1, len(word) - 1)
        words[place] = word[:at] + word[at + 1] + rng.choice(("", word[at])) + word[at + 2 :]
    return " ".join(words)


def _with_context(message: str, statements: list[str], rng: random.Random) -> str:
    """People give their reasons before a request or after it, and the route is that of the request."""
    first, second = (rng.choice(statements).rstrip(".!") for _ in range(2))
    lead, join = rng.choice((first, f"{first} and {second}")), rng.choice(_JOINS)
    forms = (
        f"{lead}{join}{message}",
        f"{first}{join}{message.rstrip('.')}, {second}",
        f"{message.rstrip('.')}, {lead}",
    )
    return rng.choices(forms, (3, 1, 1))[0]


def _variant(message: str, preambles: list[str], statements: list[str]) -> str | None:
    rng = random.Random(message)  # seeded by the message, so that adding an example changes few other variants
    draw = rng.random()
    if draw < _WITH_PREAMBLE:
        return f"{rng.choice(preambles)} {message}"
    if draw < _WITH_PREAMBLE + _POLITE:
        return f"{rng.choice(_BEFORE)}{message.rstrip('?.!')}{rng.choice(_AFTER)}"
    if draw < _WITH_PREAMBLE + _POLITE + _MISTYPED:
        return _mistyped(message, rng)
    return _with_context(message, statements, rng) if statements and draw > 1 - _WITH_CONTEXT else None


def _renamed(message: str) -> str | None:
    """So that a route is learned from there being a name, and not from which one it is."""
    rng = random.Random(message)
    renamed = replace_names(message, lambda name: rng.choice(GIVEN_NAMES).title())
    return renamed if renamed != message else None


def with_variants(examples: list[tuple[str, str]]) -> list[tuple[str, str]]:
    preambles = _PREAMBLES.read_text("utf-8").splitlines()
    statements = [message for message, label in examples if label == "statement" and _STATEMENT.match(message)]
    varied = (
        (_variant(message, preambles, statements), label) for message, label in examples if len(message) <= _MAX_LENGTH
    )
    renamed = ((_renamed(message), label) for message, label in examples if label in ("recall", "statement"))
    return examples + [(message, label) for message, label in (*varied, *renamed) if message]
