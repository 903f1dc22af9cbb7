"""The examples as people also type them: after a long preamble, politely, or in haste."""

import random
import re
from pathlib import Path

PREAMBLES = Path(__file__).with_name("preambles.txt")
_RAMBLING, _POLITE, _HASTY = 0.14, 0.05, 0.07  # the share of the examples that is given again in each manner
_LONGEST = 90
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


def _variant(message: str, preambles: list[str]) -> str | None:
    chance = random.Random(message)  # its own, so that adding an example changes no other
    draw = chance.random()
    if draw < _RAMBLING:
        return f"{chance.choice(preambles)} {message}"
    if draw < _RAMBLING + _POLITE:
        return f"{chance.choice(_BEFORE)}{message.rstrip('?.!')}{chance.choice(_AFTER)}"
    return _mistyped(message, chance) if draw < _RAMBLING + _POLITE + _HASTY else None


def variants_of(examples: list[tuple[str, str]]) -> list[tuple[str, str]]:
    preambles = PREAMBLES.read_text("utf-8").splitlines()
    varied = ((_variant(message, preambles), label) for message, label in examples if len(message) <= _LONGEST)
    return [(message, label) for message, label in varied if message]
