"""Chooses how much of a memory is quoted, or given to a model."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from memories.models import Memory
from memories.retrieval.pipeline import Hit
from memories.retrieval.statements import Match
from nlp.layout import is_code
from nlp.sentences import own_sentences
from nlp.terms import query_terms
from routing.formatting import GAP

SHORT = 240  # characters; a shorter message is given whole, unless it asks something too
_ONE_THOUGHT = 90  # characters; its sentences lean on each other
_MAX_RUN = 330  # characters of a sentence together with those beside it
_NEARLY_AS_CLOSE = 0.7  # in standard deviations
_LONG_QUOTE, _HEADING = 500, 60  # characters


def _sentences_around(text: str, statements: Sequence[Match]) -> list[tuple[int, int]]:
    """The whole sentence of each statement, since a clause may lean on the one before it."""
    spans = [(each.start, each.start + len(each.text)) for each in own_sentences(text)]
    return [
        next(((start, max(end, each.end)) for start, end in spans if start <= each.start < end), (each.start, each.end))
        for each in statements
    ]


def excerpt(memory: Memory, wanted: Sequence[Match], others: Sequence[Match] = ()) -> str:
    """A short message whole. Of any other, the sentences of the wanted statements."""
    text = memory.content
    return text.strip() if len(text) <= SHORT and "?" not in text else _sentences(text, wanted, others)


def _sentences(text: str, wanted: Sequence[Match], others: Sequence[Match]) -> str:
    """With any of the others that run on from them."""
    spans = _sentences_around(text, [*wanted, *others])
    runs: list[list[int]] = []
    for start, end in sorted(set(spans[: len(wanted)])):
        if runs and not text[runs[-1][1] : start].strip():
            runs[-1][1] = max(end, runs[-1][1])
        else:
            runs.append([start, end])
    for run in runs:
        for start, end in sorted(set(spans) - set(spans[: len(wanted)]), key=lambda span: abs(span[0] - run[1])):
            touches = not text[min(run[1], end) : max(run[0], start)].strip()
            if touches and max(run[1], end) - min(run[0], start) <= _MAX_RUN:
                run[:] = min(run[0], start), max(run[1], end)
    return GAP.join(text[start:end].strip() for start, end in runs)


def nearest_sentences(memory: Memory, statements: Sequence[Match], *, runs_on: bool) -> str:
    if memory.length <= _ONE_THOUGHT and "?" not in memory.content:
        return memory.content.strip()
    ranked = sorted(statements, key=lambda each: -each.closeness)
    wanted = [each for each in ranked[:3] if each.closeness >= ranked[0].closeness - _NEARLY_AS_CLOSE]
    return excerpt(memory, wanted, ranked[len(wanted) :]) if runs_on else _sentences(memory.content, wanted, ())


def paragraph_on(hit: Hit, terms: Collection[str]) -> str:
    """Of a long passage of someone's prose, the one paragraph that has more of the terms than any other."""
    text = hit.excerpt
    if len(text) <= _LONG_QUOTE or hit.memory.role == "assistant" or is_code(text):
        return text
    # A heading, or a line that opens a list, stays with what follows it.
    ends = [gap.end() for gap in re.finditer(r"\n[ \t\r]*\n\s*", text)]
    starts = [0]
    for end in ends:
        if len(before := text[starts[-1] : end].strip()) > _HEADING and not before.endswith(":"):
            starts.append(end)
    paragraphs = [text[start:end].strip() for start, end in pairwise([*starts, len(text)])]
    held = [len(set(terms).intersection(query_terms(each))) for each in paragraphs]
    return paragraphs[held.index(max(held))] if max(held) and held.count(max(held)) == 1 else text
