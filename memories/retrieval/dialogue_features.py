"""The second look's signals for messages between named people.

Such talk is unlike notes, or prompts to an assistant: a subject runs over several short turns, and the other person
repeats it.
"""

import numpy as np

from inference.runtime import Floats
from memories.retrieval.relevance import Relevance
from memories.retrieval.second_stage import LOOKED_AT as LOOKED_AT
from memories.retrieval.second_stage import VECTOR_SIGNALS, Look, LookSignal, look_at
from memories.retrieval.signals import SIGNALS
from nlp.traits import Trait

_FADING = 5  # messages, over which a subject that was raised fades


def _held_before(r: Relevance) -> Floats:
    return np.maximum(r.beside(r.held, -1, 0), r.beside(r.held, -2, 0))


def _held_in_conversation(r: Relevance) -> Floats:
    held, (rows, terms) = np.zeros_like(r.held), r.held.nonzero()
    held[r.group[rows], terms] = 1
    return held[r.group]


def _subject_raised(look: Look) -> Floats:
    """The best match earlier in the conversation, fading with distance. People go on without naming it again."""
    r, rows = look.r, look.rows[:, None]
    match = r.semantic / 2 + r.keyword
    since = r.pool.position[rows] - r.pool.position
    faded = np.exp(match - match.max() - np.abs(since) / _FADING)
    return (faded * ((r.group[rows] == r.group) & (since > 0))).max(axis=1)


def _behind_in_conversation(look: Look) -> Floats:
    """How far the first look put it behind its conversation's best."""
    group = look.r.group[look.rows]
    return np.maximum(look.scores - np.where(group[:, None] == group, look.scores, -np.inf).max(axis=1), -5)


def _repeats_earlier(look: Look) -> Floats:
    pool = look.r.pool
    in_time = np.argsort(np.lexsort((pool.ids[look.rows], pool.seconds[look.rows])))
    return 3 * (look.directions @ look.directions.T * (in_time < in_time[:, None])).max(axis=1)


def _looks_back_on_period(look: Look) -> Floats:
    """As "last Friday" does, in the days after the one that is asked about."""
    return SIGNALS["just_after_period"](look.r)[look.rows] * look.has(Trait.TIME_WORDS)


TALK_SIGNALS: dict[str, LookSignal] = {
    **VECTOR_SIGNALS,
    "behind_in_conversation": _behind_in_conversation,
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


def measure(r: Relevance, signals: Floats, scores: Floats) -> Floats | None:
    """A column for each of COLUMNS, given the first look. None if there is no talk."""
    return look_at(r, np.flatnonzero(r.is_talk), signals, scores, TALK_SIGNALS)
