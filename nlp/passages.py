"""Splits a text into passages that together cover all of it."""

import re

# In UTF-8 bytes, which track tokens across scripts better than characters do.
PASSAGE_BYTES = 1000

_SENTENCE_END = re.compile(r"\n|[.!?…][\"')\]”’]*\s|[。！？।؟]")
# From the best place to cut to the worst.
_BREAKS = [re.compile(r"\n\s*\n"), _SENTENCE_END, re.compile(r"[\s、，]")]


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
