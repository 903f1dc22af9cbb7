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
    return 3 * (top.cosines * (in_time < in_time[:, None])).max(axis=1)


def _follows_a_close_one(top: Shortlist) -> Floats:
    """An answer often leaves the subject to the turn before it."""
    closeness = np.full(len(top.r.pool), -1.0)
    closeness[top.rows] = top.closeness
    return top.trust * top.r.beside(closeness, -1, -1)[top.rows]


TALK_SIGNALS: dict[str, ShortlistSignal] = {
    **VECTOR_SIGNALS,
    "behind_in_conversation": _behind_in_conversation,
    "repeats_earlier": _repeats_earlier,
    "follows_a_close_one": _follows_a_close_one,
    "subject_raised": _subject_raised,
    "opens_conversation": lambda top: (top.r.pool.position[top.rows] < 2).astype(float),
    "past_for_past": lambda top: top.has(Trait.PAST) * top.r.question.asks_past,
    "near_period": lambda top: np.exp(-np.abs(top.r.days_from_period[top.rows]) / 30),
}
COLUMNS = (*SIGNALS, *TALK_SIGNALS)


def measure(r: Relevance, signals: Floats, scores: Floats) -> Floats | None:
    """A column for each of COLUMNS, given the first stage's scores. None if there is no dialogue."""
    return measure_shortlist(r, np.flatnonzero(r.is_talk), signals, scores, TALK_SIGNALS)
