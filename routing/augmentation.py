"""The examples as people also type them: after a long preamble, amid other news, politely, or in haste."""

import random
import re
from pathlib import Path

PREAMBLES = Path(__file__).with_name("preambles.txt")
_RAMBLING, _POLITE, _HASTY = 0.14, 0.05, 0.07  # the share of the examples that is given again in each manner
_AMID_NEWS = 0.16
_LONGEST = 90
_NEWS = re.compile(r"(?:I|I'm|I've|[Mm]y|[Ww]e|[Oo]ur|[Tt]he) (?!.*(?:[?:]|\b(?:how|what|why|you|want|need|help)\b))")
_JOINS = (". ", ", so ", ", ", " and ", ". Anyway, ", " so ")
_BEFORE = ("hey, ", "ok so ", "quick one: ", "um ", "Hi there. ", "Sorry to bother you, ", "btw ", "oh and ")
_AFTER = (" please", " pls", ", thanks", " thx", ", if you don't mind", ". Thank you!", " when you get a sec")


def _mistyped(message: str, chance: random.Random) -> str:
    words = re.sub(r"['’?,.!]", "", message.lower()).split()
    if long := [place for place, word in enumerate(words) if len(word) > 3]:
        place = chance.choice(long)
        word = words[place]
        at = chance.randrange(1, len(word) - 1)
        words[place] = word[:at] + word[at + 1] + chance.choice(("", word[at])) + word[at + 2 :]
    return " ".join(words)


def _amid_news(message: str, news: list[str], chance: random.Random) -> str:
    """People give their reasons before a request or after it, and the route is that of the request."""
    first, second = (chance.choice(news).rstrip(".!") for _ in range(2))
    lead, join = chance.choice((first, f"{first} and {second}")), chance.choice(_JOINS)
    forms = (
        f"{lead}{join}{message}",
        f"{first}{join}{message.rstrip('.')}, {second}",
        f"{message.rstrip('.')}, {lead}",
    )
    return chance.choices(forms, (3, 1, 1))[0]


def _variant(message: str, preambles: list[str], news: list[str]) -> str | None:
    chance = random.Random(message)  # its own, so that adding an example changes few others
    draw = chance.random()
    if draw < _RAMBLING:
        return f"{chance.choice(preambles)} {message}"
    if draw < _RAMBLING + _POLITE:
        return f"{chance.choice(_BEFORE)}{message.rstrip('?.!')}{chance.choice(_AFTER)}"
    if draw < _RAMBLING + _POLITE + _HASTY:
        return _mistyped(message, chance)
    return _amid_news(message, news, chance) if news and draw > 1 - _AMID_NEWS else None


def variants_of(examples: list[tuple[str, str]]) -> list[tuple[str, str]]:
    preambles = PREAMBLES.read_text("utf-8").splitlines()
    news = [message for message, label in examples if label == "direct" and _NEWS.match(message)]
    varied = ((_variant(message, preambles, news), label) for message, label in examples if len(message) <= _LONGEST)
    return [(message, label) for message, label in varied if message]
