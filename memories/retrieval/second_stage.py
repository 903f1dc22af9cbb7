"""The second ranking stage: rescores the best candidates of one kind, using their vectors and separate weights.

Candidates are compared only within their kind, so no kind is favoured. The kinds are dialogue between named people
(`talk`, with more features in `dialogue_features`) and the `rest`: notes, pages and chats with an assistant.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from django.utils.functional import cached_property

from core.db import Ids
from inference.runtime import Floats
from memories.retrieval.relevance import Relevance
from memories.retrieval.signals import SIGNALS
from nlp.traits import Trait

SHORTLIST_SIZE = 40
_ENOUGH = 20
_TINY = 1e-6


@dataclass(frozen=True)
class Shortlist:
    r: Relevance
    rows: Ids
    # Vectors minus these memories' mean, which removes what they share: names, tone and the broad subject.
    directions: Floats
    closeness: Floats  # of each direction to the question's, as a z-score
    scores: Floats  # from the first stage

    @cached_property
    def probabilities(self) -> Floats:
        raised = np.exp(self.scores - self.scores.max())
        return raised / raised.sum()

    @cached_property
    def cosines(self) -> Floats:
        """Between their directions, and 0 for one with itself."""
        cosines = self.directions @ self.directions.T
        np.fill_diagonal(cosines, 0)
        return cosines

    @property
    def trust(self) -> float:
        """The weight of mean-centred features. With few rows they mean little: two vectors are always opposite."""
        return min((len(self.rows) - 2) / (_ENOUGH - 2), 1)

    def has(self, trait: Trait) -> Floats:
        return self.r.has(trait)[self.rows]


ShortlistSignal = Callable[[Shortlist], Floats]


def _z_scores(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() + 1e-3)


def _agrees_with_the_best(top: Shortlist) -> Floats:
    """The parts of one answer resemble each other, even where only one of them resembles the question."""
    return top.trust * 10 * top.cosines @ top.probabilities


VECTOR_SIGNALS: dict[str, ShortlistSignal] = {
    "distinctly_close": lambda top: top.trust * top.closeness,
    "agrees_with_the_best": _agrees_with_the_best,
}
REST_COLUMNS = (*SIGNALS, *VECTOR_SIGNALS)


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
    vectors = r.pool.vectors(rows)
    known = vectors.any(axis=1, keepdims=True)
    mean = vectors.sum(axis=0) / max(int(known.sum()), 1)
    directions = _unit(vectors - mean) * known
    top = Shortlist(r, rows, directions, _z_scores(directions @ _unit(r.pool.vector.values - mean)), scores[rows])
    values = np.column_stack([signals[rows], *(signal(top) for signal in further.values())])
    table = np.zeros((len(scores), values.shape[1]))
    table[rows] = values - top.probabilities @ values
    return table


def measure_rest(r: Relevance, signals: Floats, scores: Floats) -> Floats | None:
    """A column for each of REST_COLUMNS, given the first stage's scores."""
    return measure_shortlist(r, np.flatnonzero(r.is_talk == 0), signals, scores, VECTOR_SIGNALS)
