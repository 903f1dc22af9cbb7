"""The pairs that the models of changed facts learn from. All are model-written and model-labelled.

A file in change_examples/ has blocks, separated by empty lines, under "# subject" headings. Each line of a block starts
with a sign. Every "=" line is an older statement, and is paired with each of the others:

    +  replaces it          ~  replaces part of it, or may        !  replaces it, but only if said right after it
    -  does not             .  does not, though said right after it
"""

import json
import random
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from evaluation.datasets import BUNDLED
from inference.runtime import Floats

_FOLDER = Path(__file__).with_name("change_examples")
_ASIDES = Path(__file__).with_name("change_asides.txt")
_LABELS = {"+": 1.0, "!": 1.0, "~": 0.5, "-": 0.0, ".": 0.0}
_OLDERS_PER_LINE = 3
_MIXED = ("", "code", "languages", "mined", "people", "past")  # their blocks share subjects with the others
_DISTINCT = ("car", "diet", "doctor", "home", "job", "medicine", "partner", "phone", "provider")


@dataclass(frozen=True)
class Example:
    older: str
    newer: str
    replaces: float
    follows: bool | None = None  # whether the newer comes right after; None if that makes no difference
    subject: str = ""


def _blocks() -> Iterator[tuple[str, list[str]]]:
    for path in sorted(_FOLDER.glob("*.txt")):
        subject = ""
        for block in path.read_text("utf-8").split("\n\n"):
            lines = block.strip().splitlines()
            if lines[0].startswith("#"):
                subject = lines.pop(0)[2:]
            yield from [(subject, lines)] * (2 if path.stem in ("plain", "twins") else 1)  # the hardest ones


def written(chance: random.Random) -> list[Example]:
    """A new sample on each call, since large blocks have too many pairs."""
    found = []
    for subject, lines in _blocks():
        olders = [line[2:] for line in lines if line[0] == "="]
        for sign, newer in ((line[0], line[2:]) for line in lines if line[0] != "="):
            for older in chance.sample(olders, min(len(olders), _OLDERS_PER_LINE if sign == "+" else 2)):
                found.append(Example(older, newer, _LABELS[sign], True if sign in "!." else None, subject))
                if sign == "!" and chance.random() < 0.5:
                    found.append(Example(older, newer, 0.0, False, subject))
    return found


def is_held_back(older: str) -> bool:
    """A quarter of the bundled fitting pairs are kept for choosing thresholds."""
    return zlib.crc32(older.encode()) % 4 == 0


def bundled() -> list[Example]:
    paths = sorted((BUNDLED / "changes").glob("fit*.json"))
    records = [record for path in paths for record in json.loads(path.read_bytes())]
    return [Example(each["older"], each["newer"], float(each["replaces"])) for each in records]


def merely_near(examples: list[Example], vectors: Mapping[str, Floats], chance: random.Random) -> list[Example]:
    """Each real change, set against similar statements on other subjects, as a search for candidates would."""
    own = [each for each in examples if each.subject not in _MIXED]
    changing = {text for each in examples if each.replaces for text in (each.older, each.newer)}
    everyday = {each.older: "" for each in examples if each.subject == "mined" and each.older not in changing}
    changes = {each.newer: each.subject for each in own if each.replaces and not each.follows}
    found = []
    for subjects in ({each.older: each.subject for each in own}, everyday):
        olders = list(subjects)
        matrix = np.array([vectors[older] for older in olders])
        for newer, subject in changes.items():
            nearest = (olders[row] for row in np.argsort(-matrix @ vectors[newer]))
            others = list(islice((older for older in nearest if subjects[older] != subject), 25))
            found.append(Example(chance.choice(others), newer, 0.0))
    return found


def unrelated(examples: list[Example], chance: random.Random) -> list[Example]:
    """Plain facts on different subjects, which the judge would otherwise take for rivals."""
    facts = sorted({(each.subject, each.older) for each in examples if each.subject in _DISTINCT})
    pairs = zip(facts, chance.sample(facts, len(facts)), strict=True)
    return [Example(older, newer, 0.0) for (ours, older), (theirs, newer) in pairs if ours != theirs]


def varied(examples: list[Example], chance: random.Random) -> list[Example]:
    """As people type: among other remarks, and with fewer marks."""
    asides = _ASIDES.read_text("utf-8").splitlines()

    def vary(text: str) -> str:
        if len(text) < 60 and chance.random() < 0.2:
            parts = chance.sample([text, chance.choice(asides)], 2)
            text = chance.choice([", ", ". "]).join(part.rstrip(".") for part in parts)
        return text.replace("'", "").replace(",", "") if chance.random() < 0.2 else text

    return [
        replace(
            each,
            older=vary(each.older),
            newer=vary(each.newer),
            follows=chance.random() < 0.2 if each.follows is None else each.follows,
        )
        for each in examples
    ]
