"""Reads the statements of a memory. It calls no language model, and makes no query."""

import re
from collections.abc import Sequence
from datetime import datetime

from inference.runtime import Floats
from memories.documents import is_first_hand
from memories.models import Memory, Statement
from nlp.amounts import find_amount
from nlp.dates import mentions
from nlp.sentences import own_sentences

Span = tuple[int, int]

_MAX_CLAUSES = 60  # of one memory
_MINE = re.compile(r"\b(?:i|im|ive|my|we|our)\b", re.IGNORECASE)


def clauses_of(memory: Memory) -> list[Span]:
    """The stretches of its text that may be statements."""
    sentences = own_sentences(memory.content) if is_first_hand(memory) else []
    return [(each.start, each.start + len(each.text)) for each in sentences[:_MAX_CLAUSES]]


def extract(memory: Memory, clauses: Sequence[Span], encoder: str, vectors: Floats) -> list[Statement]:
    """Unsaved, and without their workspace and time, which `index.add` sets."""
    found = []
    for (start, end), vector in zip(clauses, vectors, strict=True):
        text = memory.content[start:end]
        if text.endswith("?") or len(text.split()) < 3:
            continue
        amount = find_amount(text)
        found.append(
            Statement(
                start=start,
                end=end,
                kind=Statement.Kind.AMOUNT if amount else Statement.Kind.EVENT,
                weight=0.9 if _MINE.search(text) else 0.5,
                amount=amount and amount.value,
                unit=amount.unit if amount else "",
                encoder=encoder,
                vector=vector,
            )
        )
    return found


def held_at(text: str, said: datetime) -> datetime:
    """The earlier day that the text names, such as "yesterday", or else when it was said, in the user's zone."""
    if not 100 < said.year < 9900:
        return said
    named = next((each for each in mentions(text, said) if each.relative and each.end <= said), None)
    return named.start + (named.end - named.start) / 2 if named else said
