"""Says what kind of thing a clause tells, if anything. It learns from the lines in `examples/`."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from inference.classifier import Examples, Task, register
from inference.runtime import Floats
from nlp.people import FAMILY, ROLES
from nlp.wording import clipped, hashed, named_features

NONE = "none"
MIN_WEIGHT = 0.2  # a missed statement costs more than a needless one
# The kinds and topics that make a memory an anchor, most important first.
CORE = (
    ("attribute", "health"),
    ("attribute", "name"),
    ("preference", "instruction"),
    ("relation", "family"),
    ("attribute", "work"),
    ("attribute", "home"),
)
_SPEAKERS = "Maya Tom Priya Jonas Caleb Ines Wei Olga Sam Nadia Luis Ruth".split()
_FRAMES = (
    "{idle}, especially since {told}.",
    "{idle}, which reminds me that {told}.",
    "{idle}, because {told}.",
    "{idle}, although {told}.",
    "{idle} now that {told}.",
    "{told}, so {idle}.",
    "Speaking of {topic}, {told}.",
    "{idle}, and it makes me think of how {told}.",
)
_MINE = re.compile(r"\b(?:i|im|ive|me|my|we|our|ich|mein\w*|je|jai|mon|ma|mi|soy|tengo)\b")
_WORD = re.compile(r"[^\W\d]+")


@dataclass(frozen=True)
class Tag:
    kind: str
    topic: str
    weight: float  # the probability that the clause tells anything
    certainty: float  # the probability of this kind and topic; for a core one, that of any core one


def _wording(text: str) -> dict[int, float]:
    """Blind to capitals and apostrophes, which hasty typing leaves out."""
    text = re.sub(r"^[A-Z][a-z]+: ", "", clipped(text)).lower().replace("'", "")
    text = re.sub(r"\d+(?:[.,]\d+)*", "0", re.sub(r"[$£€₹¥]|(?<=\d)\.\d\d\b", " money ", text))
    marked = _WORD.sub(lambda word: "Kkin" if word[0] in FAMILY else "Krole" if word[0] in ROLES else word[0], text)
    # Among many words, the one "I" that makes a remark personal would count for too little.
    voice = f"!{bool(_MINE.search(text))}"
    shape = {voice: 0.4, f"{voice} {min(len(text.split()) // 4, 4)}": 0.4, f"{voice} {'money' in text.split()}?": 0.4}
    return hashed(named_features(text, marked) | shape)


def _draw(text: str, purpose: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{purpose} {text}".encode()).digest()[:4]) % size


def _in_passing(examples: Examples) -> Examples:
    """Some statements again, inside small talk or a request, which must not hide them."""
    idle = [text.rstrip(".!?") for text, label in examples if label == NONE and len(text.split()) > 3]
    mixed = []
    for text, label in examples:
        if text.startswith(("I ", "I'", "My ")) and _draw(text, "mixed", 1 if label.startswith("amount") else 3) == 0:
            frame, other = _FRAMES[_draw(text, "frame", len(_FRAMES))], idle[_draw(text, "other", len(idle))]
            mixed.append((frame.format(idle=other, topic=other.split()[-1], told=text.rstrip(".")), label))
    return mixed


def _with_speakers(examples: Examples) -> Examples:
    """A message with a speaker is embedded after their name, which must not change its tag."""
    draws = (_draw(text, "speaker", 3 * len(_SPEAKERS)) for text, _ in examples)
    return [
        (f"{_SPEAKERS[draw]}: {text}" if draw < len(_SPEAKERS) else text, label)
        for draw, (text, label) in zip(draws, examples, strict=True)
    ]


TAGGER = register(
    Task(
        "statements",
        Path(__file__).with_name("examples"),
        Path(__file__).with_name("tagger.npz"),
        _wording,
        lambda examples: _with_speakers(examples + _in_passing(examples)),
        reads_passages=True,
    )
)


def tag(text: str, encoder: str, vector: Floats) -> Tag:
    """The likeliest kind and topic, supposing that the clause tells something."""
    probabilities = TAGGER.classify(text, encoder, vector)
    weight = 1 - probabilities.pop(NONE)
    label = max(probabilities, key=probabilities.__getitem__)
    kind, _, topic = label.partition("/")
    # "I'm Ana, a nurse from Porto" is surely core, though no one topic is sure.
    alike = ["/".join(each) for each in CORE] if (kind, topic) in CORE else [label]
    return Tag(kind, topic, weight, sum(probabilities[each] for each in alike))


def tells_something(text: str, encoder: str, vector: Floats, *, at_least: float = 0.5) -> bool:
    """For a sentence or a short message. Pass `MIN_WEIGHT` where a miss costs more than a false alarm."""
    return tag(text, encoder, vector).weight >= at_least
