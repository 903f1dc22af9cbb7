"""Second-stage features for dialogue: messages between named people.

Dialogue differs from notes and from prompts to an assistant: a subject spans several short turns, and the other person
repeats it.
"""

import numpy as np

from inference.runtime import Floats
from memories.retrieval.relevance import Relevance
from memories.retrieval.second_stage import VECTOR_SIGNALS, Shortlist, ShortlistSignal, measure_shortlist
from memories.retrieval.signals import SIGNALS
from nlp.traits import Trait

_FADING = 5  # messages over which a subject's weight decays


def _held_before(r: Relevance) -> Floats:
    return np.maximum(r.beside(r.held, -1, 0), r.beside(r.held, -2, 0))


def _held_in_conversation(r: Relevance) -> Floats:
    held, (rows, terms) = np.zeros_like(r.held), r.held.nonzero()
    held[r.group[rows], terms] = 1
    return held[r.group]


def _subject_raised(top: Shortlist) -> Floats:
    """The best match earlier in the conversation, fading with distance. People go on without naming it again."""
    r, rows = top.r, top.rows[:, None]
    match = r.semantic / 2 + r.keyword
    since = r.pool.position[rows] - r.pool.position
    faded = np.exp(match - match.max() - np.abs(since) / _FADING)
    return (faded * ((r.group[rows] == r.group) & (since > 0))).max(axis=1)


def _behind_in_conversation(top: Shortlist) -> Floats:
    """How far the first stage put it behind the best message of its conversation."""
    group = top.r.group[top.rows]
    return np.maximum(top.scores - np.where(group[:, None] == group, top.scores, -np.inf).max(axis=1), -5)


def _repeats_earlier(top: Shortlist) -> Floats:
    pool = top.r.pool
    in_time = np.argsort(np.lexsort((pool.ids[top.rows], pool.seconds[top.rows])))
    return 3 * (top.directions @ top.directions.T * (in_time < in_time[:, None])).max(axis=1)


def _looks_back_on_period(top: Shortlist) -> Floats:
    """As "last Friday" does, in the days after the one that is asked about."""
    return SIGNALS["just_after_period"](top.r)[top.rows] * top.has(Trait.TIME_WORDS)


TALK_SIGNALS: dict[str, ShortlistSignal] = {
    **VECTOR_SIGNALS,
    "behind_in_conversation": _behind_in_conversation,
    "repeats_earlier": _repeats_earlier,
    "brings_up_terms": lambda top: top.share(top.r.held * (1 - _held_before(top.r))),
    "lead_up_coverage": lambda top: top.share(np.maximum(top.r.held, _held_before(top.r))),
    "conversation_coverage": lambda top: top.share(_held_in_conversation(top.r)),
    "subject_raised": _subject_raised,
    "opens_conversation": lambda top: (top.r.pool.position[top.rows] < 2).astype(float),
    # In dialogue, a name mostly addresses that person: "Thanks, Sam!" is not about Sam.
    "addresses_named": lambda top: top.r.held[top.rows][:, top.r.subject.is_speaker].max(axis=1, initial=0),
    "keyword_for_when": lambda top: top.r.keyword[top.rows] * top.r.question.asks_when,
    "past_for_past": lambda top: top.has(Trait.PAST) * top.r.question.asks_past,
    "near_period": lambda top: np.exp(-np.abs(top.r.days_from_period[top.rows]) / 30),
    "looks_back_on_period": _looks_back_on_period,
}
COLUMNS = (*SIGNALS, *TALK_SIGNALS)


def measure(r: Relevance, signals: Floats, scores: Floats) -> Floats | None:
    """A column for each of COLUMNS, given the first stage's scores. None if there is no dialogue."""
    return measure_shortlist(r, np.flatnonzero(r.is_talk), signals, scores, TALK_SIGNALS)
