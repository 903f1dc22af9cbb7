"""A second look at the best candidates of one kind, with their vectors in hand and with weights of its own.

It only weighs those candidates against each other, so it favours no kind of memory over another. There are two kinds:
talk between named people, which has further signals in `talk`, and the rest: notes, pages and chats with an assistant.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from core.db import Ids, fetch
from inference.runtime import Floats
from memories.retrieval.candidates import Pool
from memories.retrieval.relevance import Relevance
from memories.retrieval.signals import SIGNALS
from nlp.traits import Trait

LOOKED_AT = 40
_ENOUGH = 20
_TINY = 1e-6
_HEADER = 2  # half floats' worth of bytes, before the values of a `halfvec`

_VECTORS = """
    SELECT (
        SELECT halfvec_send(vector) FROM memories_passage
        WHERE memory_id = wanted.id AND ordinal = wanted.ordinal AND encoder = %(encoder)s
    ) FROM unnest(%(ids)s::bigint[], %(ordinals)s::int[]) WITH ORDINALITY AS wanted (id, ordinal, place) ORDER BY place
"""


@dataclass(frozen=True)
class Look:
    r: Relevance
    rows: Ids
    # From the mean of these memories, which takes out what they all share: the names, the tone, the broad subject.
    directions: Floats
    asked: Floats  # the question's direction
    likeness: Floats = field(default_factory=lambda: np.zeros(0))  # to that mean
    scores: Floats = field(default_factory=lambda: np.zeros(0))  # of the first look

    @property
    def chances(self) -> Floats:
        raised = np.exp(self.scores - self.scores.max())
        return raised / raised.sum()

    @property
    def trust(self) -> float:
        """In what is measured from the mean. Of two memories, each lies opposite the other, whatever they say."""
        return min((len(self.rows) - 2) / (_ENOUGH - 2), 1)

    def share(self, held: Floats) -> Floats:
        """Of the question's IDF, leaving out the speakers' names."""
        idf = self.r.subject.idf * ~self.r.subject.is_speaker
        return held[self.rows] @ idf / (idf.sum() + _TINY)

    def has(self, trait: Trait) -> Floats:
        return self.r.has(trait)[self.rows]


LookSignal = Callable[[Look], Floats]


def _standard(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() + 1e-3)


def _agrees_with_the_best(look: Look) -> Floats:
    """The parts of one answer resemble each other, even where only one of them resembles the question."""
    cosines = look.directions @ look.directions.T
    np.fill_diagonal(cosines, 0)
    return look.trust * 10 * cosines @ look.chances


VECTOR_SIGNALS: dict[str, LookSignal] = {
    "distinctly_close": lambda look: look.trust * _standard(look.directions @ look.asked),
    "agrees_with_the_best": _agrees_with_the_best,
    "typical": lambda look: look.trust * _standard(look.likeness),
}
REST_COLUMNS = (*SIGNALS, *VECTOR_SIGNALS)


def _vectors(pool: Pool, rows: Ids) -> Floats:
    """Of each row's nearest passage. Zeros where the current encoder has not embedded it yet."""
    wanted = {"encoder": pool.vector.encoder, "ids": pool.ids[rows], "ordinals": pool.nearest_passage[rows]}
    blank = bytes(2 * (_HEADER + len(pool.vector.values)))
    packed = b"".join(vector or blank for (vector,) in fetch(_VECTORS, wanted, binary=True))
    return np.frombuffer(packed, ">f2").reshape(len(rows), -1)[:, _HEADER:].astype(np.float32)


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + _TINY)


def look_at(
    r: Relevance, among: Ids, signals: Floats, scores: Floats, further: Mapping[str, LookSignal]
) -> Floats | None:
    """A row for each candidate, and a column for each of SIGNALS and `further`. None if there is nothing to compare.

    Each value is the lead over what is usual among the likely ones, and 0 for a candidate that is not looked at.
    """
    if len(among) < 2:
        return None
    rows = among[np.argsort(-scores[among], kind="stable")[:LOOKED_AT]]
    vectors = _vectors(r.pool, rows)
    known = vectors.any(axis=1, keepdims=True)
    mean = vectors.sum(axis=0) / max(int(known.sum()), 1)
    likeness = np.where(known, vectors, mean) @ _unit(mean)
    look = Look(r, rows, _unit(vectors - mean) * known, _unit(r.pool.vector.values - mean), likeness, scores[rows])
    values = np.column_stack([signals[rows], *(signal(look) for signal in further.values())])
    table = np.zeros((len(scores), values.shape[1]))
    table[rows] = values - look.chances @ values
    return table


def measure_rest(r: Relevance, signals: Floats, scores: Floats) -> Floats | None:
    """A column for each of REST_COLUMNS, given the first look."""
    return look_at(r, np.flatnonzero(r.is_talk == 0), signals, scores, VECTOR_SIGNALS)
