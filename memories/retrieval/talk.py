"""A second look at the best messages between named people, with weights and signals of its own.

Such talk is unlike notes, or prompts to an assistant: a subject runs over several short turns, and the other person
repeats it. The look only weighs these messages against each other, so it favours no kind of memory over another.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from database.prepared import fetch
from inference.runtime import Floats
from memories.retrieval.bm25 import Ids
from memories.retrieval.candidates import Pool
from memories.retrieval.relevance import Relevance
from memories.retrieval.signals import SIGNALS
from memories.text.traits import Trait

LOOKED_AT = 40
_TINY = 1e-6
_FADING = 5  # messages, over which a subject that was raised fades
_HEADER = 2  # half floats' worth of bytes, before the values of a `halfvec`

_VECTORS = """
    SELECT (
        SELECT halfvec_send(vector) FROM memories_passage
        WHERE memory_id = wanted.id AND ordinal = wanted.ordinal AND encoder = %(encoder)s
    ) FROM unnest(%(ids)s::bigint[], %(ordinals)s::int[]) WITH ORDINALITY AS wanted (id, ordinal, place)
    ORDER BY place
"""


@dataclass(frozen=True)
class Look:
    r: Relevance
    rows: Ids
    # From the mean of these messages, which takes out what they all share: the names, the tone, the broad subject.
    directions: Floats
    asked: Floats  # the question's direction

    def share(self, held: Floats) -> Floats:
        """Of the question's IDF, leaving out the speakers' names."""
        idf = self.r.subject.idf * ~self.r.subject.is_speaker
        return held[self.rows] @ idf / (idf.sum() + _TINY)

    def has(self, trait: Trait) -> Floats:
        return self.r.has(trait)[self.rows]


def _held_before(r: Relevance) -> Floats:
    return np.maximum(r.beside(r.held, -1, 0), r.beside(r.held, -2, 0))


def _held_in_conversation(r: Relevance) -> Floats:
    held = np.zeros_like(r.held)
    np.maximum.at(held, r.group, r.held)
    return held[r.group]


def _subject_raised(look: Look) -> Floats:
    """The best match earlier in the conversation, fading with distance. People go on without naming it again."""
    r, rows = look.r, look.rows[:, None]
    match = r.semantic / 2 + r.keyword
    since = r.pool.position[rows] - r.pool.position
    faded = np.exp(match - match.max() - np.abs(since) / _FADING)
    return (faded * ((r.group[rows] == r.group) & (since > 0))).max(axis=1)


def _distinctly_close(look: Look) -> Floats:
    cosines = look.directions @ look.asked
    return (cosines - cosines.mean()) / (cosines.std() + _TINY)


def _repeats_earlier(look: Look) -> Floats:
    pool = look.r.pool
    in_time = np.argsort(np.lexsort((pool.ids[look.rows], pool.seconds[look.rows])))
    return 3 * (look.directions @ look.directions.T * (in_time < in_time[:, None])).max(axis=1)


def _looks_back_on_period(look: Look) -> Floats:
    """As "last Friday" does, in the days after the one that is asked about."""
    return SIGNALS["just_after_period"](look.r)[look.rows] * look.has(Trait.TIME_WORDS)


TALK_SIGNALS: dict[str, Callable[[Look], Floats]] = {
    "distinctly_close": _distinctly_close,
    "repeats_earlier": _repeats_earlier,
    "brings_up_terms": lambda look: look.share(look.r.held * (1 - _held_before(look.r))),
    "lead_up_coverage": lambda look: look.share(np.maximum(look.r.held, _held_before(look.r))),
    "conversation_coverage": lambda look: look.share(_held_in_conversation(look.r)),
    "subject_raised": _subject_raised,
    "opens_conversation": lambda look: (look.r.pool.position[look.rows] < 2).astype(float),
    # In talk, a name is mostly said to its bearer: "Thanks, Sam!" is not about Sam.
    "addresses_named": lambda look: look.r.held[look.rows][:, look.r.subject.is_speaker].max(axis=1, initial=0),
    "keyword_for_when": lambda look: look.r.keyword[look.rows] * look.r.question.asks_when,
    "past_for_past": lambda look: look.has(Trait.PAST) * look.r.question.asks_past,
    "near_period": lambda look: np.exp(-np.abs(look.r.days_from_period[look.rows]) / 30),
    "looks_back_on_period": _looks_back_on_period,
}
COLUMNS = (*SIGNALS, *TALK_SIGNALS)


def _vectors(pool: Pool, rows: Ids) -> Floats:
    """Of each row's nearest passage. Zeros where the current encoder has not embedded it yet."""
    wanted = {"encoder": pool.vector.encoder, "ids": pool.ids[rows], "ordinals": pool.nearest_passage[rows]}
    blank = bytes(2 * (_HEADER + len(pool.vector.values)))
    packed = b"".join(vector or blank for (vector,) in fetch(_VECTORS, wanted, binary=True))
    return np.frombuffer(packed, ">f2").reshape(len(rows), -1)[:, _HEADER:].astype(np.float32)


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + _TINY)


def measure(r: Relevance, signals: Floats, scores: Floats) -> Floats | None:
    """A row for each candidate and a column for each of COLUMNS, given the first look. None if there is no talk.

    Each value is the lead over what is usual among the likely messages, and 0 for a candidate that is not looked at.
    """
    talk = np.flatnonzero(r.is_talk)
    if len(talk) < 2:
        return None
    rows = talk[np.argsort(-scores[talk], kind="stable")[:LOOKED_AT]]
    vectors = _vectors(r.pool, rows)
    known = vectors.any(axis=1, keepdims=True)
    mean = vectors.sum(axis=0) / max(int(known.sum()), 1)
    look = Look(r, rows, _unit(vectors - mean) * known, _unit(r.pool.vector.values - mean))
    values = np.column_stack([signals[rows], *(signal(look) for signal in TALK_SIGNALS.values())])
    table = np.zeros((len(scores), len(COLUMNS)))
    table[rows] = values - np.average(values, axis=0, weights=np.exp(scores[rows] - scores[rows[0]]))
    return table
