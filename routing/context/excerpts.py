"""Chooses how much of a memory a model is given."""

from collections.abc import Sequence

from memories.models import Memory
from memories.retrieval.statements import Match
from nlp.sentences import own_sentences

SHORT = 240  # characters; a shorter message is given whole, unless it asks something too
_MAX_RUN = 330  # characters of a sentence together with those beside it
_NEARLY_AS_CLOSE = 0.7  # in standard deviations
_GAP = " … "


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
    return _GAP.join(text[start:end].strip() for start, end in runs)


def nearest_sentences(memory: Memory, statements: Sequence[Match], *, runs_on: bool) -> str:
    ranked = sorted(statements, key=lambda each: -each.closeness)
    wanted = [each for each in ranked[:3] if each.closeness >= ranked[0].closeness - _NEARLY_AS_CLOSE]
    return excerpt(memory, wanted, ranked[len(wanted) :]) if runs_on else _sentences(memory.content, wanted, ())
