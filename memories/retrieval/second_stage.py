"""The second ranking stage: rescores the best candidates of one kind, using their vectors and separate weights.

Candidates are compared only within their kind, so no kind is favoured. The kinds are dialogue between named people
(`talk`, with more features in `dialogue_features`) and the `rest`: notes, pages and chats with an assistant.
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

SHORTLIST_SIZE = 40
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
class Shortlist:
    r: Relevance
    rows: Ids
    # Vectors minus these memories' mean, which removes what they share: names, tone and the broad subject.
    directions: Floats
    asked: Floats  # the question's direction
    centrality: Floats = field(default_factory=lambda: np.zeros(0))  # cosine with that mean
    scores: Floats = field(default_factory=lambda: np.zeros(0))  # from the first stage

    @property
    def probabilities(self) -> Floats:
        raised = np.exp(self.scores - self.scores.max())
        return raised / raised.sum()

    @property
    def trust(self) -> float:
        """The weight of mean-centred features. With few rows they mean little: two vectors are always opposite."""
        return min((len(self.rows) - 2) / (_ENOUGH - 2), 1)

    def share(self, held: Floats) -> Floats:
        """Of the question's IDF, leaving out the speakers' names."""
        idf = self.r.subject.idf * ~self.r.subject.is_speaker
        return held[self.rows] @ idf / (idf.sum() + _TINY)

    def has(self, trait: Trait) -> Floats:
        return self.r.has(trait)[self.rows]


ShortlistSignal = Callable[[Shortlist], Floats]


def _z_scores(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() + 1e-3)


def _agrees_with_the_best(top: Shortlist) -> Floats:
    """The parts of one answer resemble each other, even where only one of them resembles the question."""
    cosines = top.directions @ top.directions.T
    np.fill_diagonal(cosines, 0)
    return top.trust * 10 * cosines @ top.probabilities


VECTOR_SIGNALS: dict[str, ShortlistSignal] = {
    "distinctly_close": lambda top: top.trust * _z_scores(top.directions @ top.asked),
    "agrees_with_the_best": _agrees_with_the_best,
    "typical": lambda top: top.trust * _z_scores(top.centrality),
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


def measure_shortlist(
    r: Relevance, among: Ids, signals: Floats, scores: Floats, further: Mapping[str, ShortlistSignal]
) -> Floats | None:
    """A row for each candidate, and a column for each of SIGNALS and `further`. None if there is nothing to compare.

    Each value is centred on its probability-weighted mean, and is 0 for a candidate outside the top rows.
    """
    if len(among) < 2:
        return None
    rows = among[np.argsort(-scores[among], kind="stable")[:SHORTLIST_SIZE]]
    vectors = _vectors(r.pool, rows)
    known = vectors.any(axis=1, keepdims=True)
    mean = vectors.sum(axis=0) / max(int(known.sum()), 1)
    centrality = np.where(known, vectors, mean) @ _unit(mean)
    top = Shortlist(
        r, rows, _unit(vectors - mean) * known, _unit(r.pool.vector.values - mean), centrality, scores[rows]
    )
    values = np.column_stack([signals[rows], *(signal(top) for signal in further.values())])
    table = np.zeros((len(scores), values.shape[1]))
    table[rows] = values - top.probabilities @ values
    return table


def measure_rest(r: Relevance, signals: Floats, scores: Floats) -> Floats | None:
    """A column for each of REST_COLUMNS, given the first stage's scores."""
    return measure_shortlist(r, np.flatnonzero(r.is_talk == 0), signals, scores, VECTOR_SIGNALS)
