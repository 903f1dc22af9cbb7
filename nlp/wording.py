"""Features of a text's wording for the small classifiers: phrases, spelling and sentence structure."""

import re
import zlib
from collections.abc import Mapping
from itertools import groupby, pairwise

from nlp.english import STOP_WORDS

BUCKETS = 2**18
EDGE = 500  # characters read at either end of a long text
_SPELLING_WEIGHT = 0.7
_CLAUSE_WEIGHT = 0.8
_SKELETON_WEIGHT = 0.8
_GRAMMAR = STOP_WORDS | {"u", "please"}
_SHORT = 16  # tokens
_MAX_WORDS = 30  # at either end
_TOKEN = re.compile(r"\w+|[?#:\n]")
_CLAUSE_BREAK = re.compile(r"(?<=[.,;:?!])\s+(?:(?:so|but|and|then|anyway)\b)?")


def clipped(text: str) -> str:
    return (text if len(text) <= 2 * EDGE else f"{text[:EDGE]} {text[-EDGE:]}").replace("’", "'")


def named_features(text: str, marked: str) -> dict[str, float]:
    """`marked` is the text in lower case, in which a word that starts with "K" stands for a class of synonyms."""
    tokens = _tokens(text)
    weights = _normalized(_phrases(tokens), 1) | _normalized(_spelling(tokens), _SPELLING_WEIGHT)
    weights |= _normalized(_skeleton(marked), _SKELETON_WEIGHT)
    if len(tokens) > _SHORT:
        for feature, weight in _normalized(_phrases(_last_clause(text)), _CLAUSE_WEIGHT).items():
            weights[feature] = max(weights.get(feature, 0), weight)
    return weights


def hashed(weights: Mapping[str, float]) -> dict[int, float]:
    return {zlib.crc32(feature.encode()) % BUCKETS: weight for feature, weight in weights.items()}


def wording(text: str) -> dict[int, float]:
    """The weight of each bucket. All numbers count as the same word."""
    text = re.sub(r"\d+(?:[.,]\d+)*", "0", clipped(text))
    return hashed(named_features(text, text.lower()))


def _tokens(text: str) -> list[str]:
    tokens = _TOKEN.findall(text)
    return tokens if len(tokens) <= 2 * _MAX_WORDS else tokens[:_MAX_WORDS] + tokens[-_MAX_WORDS:]


def _skeleton(marked: str) -> set[str]:
    """N-grams of the structure without the topic: "wipe what I said about Ana" is "Kerase what Ktold about _"."""
    parts = (each if each in _GRAMMAR or each[0] == "K" or not each.isalnum() else "_" for each in _tokens(marked))
    frame = ["^", *(part for part, _ in groupby(parts)), "$"]
    return {"%" + " ".join(frame[n : n + size]) for size in (2, 3) for n in range(len(frame) - size + 1)}


def _last_clause(text: str) -> list[str]:
    """A long message usually ends with its request."""
    tokens: list[str] = []
    for clause in reversed(_CLAUSE_BREAK.split(text)):
        tokens = _TOKEN.findall(clause) + tokens
        if len(tokens) > 4:
            break
    return tokens[:_MAX_WORDS]


def _normalized(features: set[str], length: float) -> dict[str, float]:
    return dict.fromkeys(sorted(features), length / max(len(features), 1) ** 0.5)


def _phrases(tokens: list[str]) -> set[str]:
    """Unigrams and bigrams, as written and with names masked."""
    plain = ["^", *(token.lower() for token in tokens), "$"]
    shapes = [
        "^",
        *("N" if n and token.istitle() and token != "I" else token.lower() for n, token in enumerate(tokens)),
        "$",
    ]
    return {
        *plain,
        *shapes,
        *map(" ".join, pairwise(plain)),
        *map(" ".join, pairwise(shapes)),
        " ".join(shapes[:4]),
    }


def _spelling(tokens: list[str]) -> set[str]:
    """Character 4-grams, which survive typos and inflection."""
    words = {f"<{token.lower()[:20]}>" for token in tokens if len(token) > 3}
    return {f"={word[n : n + 4]}" for word in words for n in range(len(word) - 3)}
