"""Splits a text into passages that together cover all of it."""

import re
from collections import Counter

import regex

from nlp.english import STOP_WORDS

# In UTF-8 bytes, which track tokens across scripts better than characters do.
PASSAGE_BYTES = 1000

_SENTENCE_END = re.compile(r"\n|[.!?…][\"')\]”’]*\s|[。！？।؟]")
# From the best place to cut to the worst.
_BREAKS = [re.compile(r"\n\s*\n"), _SENTENCE_END, re.compile(r"[\s、，]")]
_WORD = regex.compile(r"\w[\w']*")  # unlike in `re`, with the vowel marks of scripts such as Devanagari
_LONG_WORD = 8  # characters


def split_passages(text: str) -> list[tuple[int, int]]:
    """Start and end offsets. Passages are of similar size, so that the last one is not tiny."""
    spans = []
    start, remaining = 0, len(text.encode())
    while remaining > PASSAGE_BYTES:
        share = min(PASSAGE_BYTES, remaining // 2 + PASSAGE_BYTES // 5)
        window = text[start : start + share].encode()[:share].decode(errors="ignore")
        length = _cut(window)
        spans.append((start, start + length))
        remaining -= len(window[:length].encode())
        start += length
    return [*spans, (start, len(text))]


def _cut(window: str) -> int:
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(window, len(window) // 2)]:
            return ends[-1]
    return len(window)


def sentences(text: str) -> list[str]:
    ends = [found.end() for found in _SENTENCE_END.finditer(text)]
    pieces = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [piece for piece in pieces if piece]


def key_words(text: str, count: int) -> str:
    """That many of its words, in order and once each. Long and repeated ones are taken to say the most."""
    found = Counter(word for word in _WORD.findall(text.lower()) if word not in STOP_WORDS)
    chosen = set(sorted(found, key=lambda word: -found[word] * min(len(word), _LONG_WORD))[:count])
    return " ".join(word for word in found if word in chosen)
