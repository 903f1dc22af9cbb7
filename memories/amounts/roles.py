"""Says what a number is, from the words around it. It learns from `examples/`, where the number is in brackets."""

import re
import zlib
from enum import StrEnum, auto
from itertools import pairwise, takewhile
from pathlib import Path

from inference.classifier import Examples, Task, register
from nlp.amounts import find_amounts, is_measure, is_money, unit_named
from nlp.english import IRREGULAR, STOP_WORDS
from nlp.people import FAMILY, ROLES
from nlp.wording import hashed


class Role(StrEnum):
    DONE = auto()  # the speaker spent it, or did it
    INCOME = auto()
    REFUND = auto()
    GOAL = auto()
    UNREAL = auto()  # a plan, a price, a debt, or what did not happen
    OTHERS = auto()  # someone else spent it, or did it
    RECURRING = auto()  # a rate, a habit or a running total
    CORRECTION = auto()
    DENIED = auto()  # the 120 of "95, not 120"
    NONE = auto()  # an age, a size, a time


_REACH = 120  # characters on either side
_SURELY = 0.8
_TOKEN = re.compile(r"[$£€₹¥]?\d+(?:[.,]\d+)*|[^\W\d]+|[,.;:!?*\n]")
_STOPS = frozenset(".!?\n")
_JOINTS = _STOPS | {",", ";", "but", "and", "so", "because", "which", "then"}
# What is learned about one word of a class holds for the others.
_CLASSES = {
    word: name
    for name, listed in {
        "I": "i im ive we weve",
        "OTHER": " ".join(["he she they his their someone", *FAMILY, *ROLES]),
        "MAYBE": "will ill gonna going might may should would could if maybe planning thinking supposed nearly almost",
        "WANT": "want wants wanted wanna hoping trying aiming",
        "GOAL": "goal target budget budgeted limit limiting cap capping allowed allowance under max",
        "NOT": "not didnt never wasnt havent wont",
        "OOPS": "oops whoops sorry typo wait wrong mistake misread correction forgot meant",
        "PAPER": "receipt invoice statement bank",
        "PAID": "spent paid bought cost charged ordered",
        "PERIOD": "day week month year night hour daily weekly monthly",
    }.items()
    for word in listed.split()
}


def _class(token: str) -> str:
    if token[-1].isdigit():
        return "0"
    if is_money(unit := unit_named(token)) or is_measure(unit):
        return "MONEY" if is_money(unit) else "MEASURE"
    if token in _CLASSES or token in STOP_WORDS or not token.isalpha():
        return _CLASSES.get(token, token)
    return "PAST" if token.endswith("ed") or token in IRREGULAR else "PLURAL" if token.endswith("s") else "_"


def _side(name: str, tokens: list[str]) -> dict[str, float]:
    """The tokens lead away from the number. Those of its own phrase count most, and those of other sentences least."""
    plain = ["0" if token[-1].isdigit() else token for token in tokens]
    phrase = len([*takewhile(lambda token: token not in _JOINTS, tokens)])
    sentence = len([*takewhile(lambda token: token not in _STOPS, tokens)])
    found: dict[str, float] = {}
    for row in (plain, [*map(_class, tokens)]):
        found |= {f"{name} far {each}": 0.12 for each in row[sentence:][:8]}
        found |= {f"{name} sentence {each}": 0.2 for each in row[phrase:sentence][:10]}
        found |= {f"{name} phrase {each}": 0.3 for each in row[:phrase][:10]}
        found |= {f"{name} pair {first} {second}": 0.2 for first, second in pairwise([*row[:sentence], "|"][:9])}
        found |= {f"{name} next {[*row[:sentence], '|'][:size]}": 0.3 for size in (1, 2, 3)}
        found |= {f"{name} end {row[:phrase][-size:]}": 0.25 for size in (1, 2)}
    return found


def _wording(marked: str) -> dict[int, float]:
    before, _, after = re.sub(r"['’\]]", "", marked.lower()).partition("[")
    left, (number, *right) = _TOKEN.findall(before)[::-1], _TOKEN.findall(after)
    is_year = re.fullmatch(r"19[5-9]\d|20[0-3]\d", number)
    shape = "year" if is_year else re.sub(r"\d", "0", re.sub(r"^\D(?=\d)", "$", number))
    found = {f"shape {shape}": 0.4, f"sign {shape[0]}": 0.3}
    found[f"between {[*map(_class, [*left, '.'][:1] + [*right, '.'][:1])]}"] = 0.3
    return hashed(found | _side("left", left) | _side("right", right))


def _among_other_talk(examples: Examples) -> Examples:
    """Each line again, before and after another, which must not change its role."""
    idle = [re.sub(r"[\[\]]", "", text) for text, label in examples if label in (Role.NONE, Role.UNREAL, Role.DONE)]
    mixed = []
    for text, label in examples:
        first, second = (idle[zlib.crc32(f"{n} {text}".encode()) % len(idle)] for n in range(2))
        mixed += [(f"{first}. {text}", label), (f"{text.rstrip('.')}{',.'[len(text) % 2]} {second}", label)]
    return examples + mixed


ROLES_TASK = register(
    Task(
        "amounts",
        Path(__file__).with_name("examples"),
        Path(__file__).with_name("roles.npz"),
        _wording,
        _among_other_talk,
        reads_embedding=False,
    )
)


def roles_at(text: str, start: int) -> dict[Role, float]:
    """The probability of each role, for the number that starts there."""
    before, after = text[max(start - _REACH, 0) : start].replace("[", " "), text[start : start + _REACH]
    return {Role(label): probability for label, probability in ROLES_TASK.classify_wording(f"{before}[{after}").items()}


def is_done(text: str, start: int, end: int) -> bool:
    """Whether that part of the text surely tells of something spent or done, and corrects nothing."""
    found = [roles_at(text, start + at) for at, _ in find_amounts(text[start:end])]
    return bool(found) and all(each[Role.DONE] >= _SURELY for each in found)
