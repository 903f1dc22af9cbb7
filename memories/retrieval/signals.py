"""What the ranker knows about a candidate. To add a signal, add a line here and run `refit`.

Every signal is on a scale that does not depend on the encoder or on the size of the store.
"""

import re
from collections.abc import Callable

import numpy as np

from inference.runtime import Floats
from memories.retrieval.relevance import DAY, Relevance
from nlp.traits import Trait

Signal = Callable[[Relevance], Floats]

_IDENTIFIER = re.compile(r"\w_+\w|[a-z]\d{3}|\d[a-z]+\d")


def _rank(values: Floats) -> Floats:
    """Minus the logarithm of the rank. Ties share the best rank."""
    return -np.log1p(np.searchsorted(np.sort(-values), -values))


def _among_own_kind(r: Relevance, values: Floats) -> Floats:
    """Long replies outscore what prompted them, so each side is also ranked on its own."""
    ranks = np.zeros(len(values))
    for kind in (r.is_assistant == 1, r.is_assistant == 0):
        ranks[kind] = _rank(values[kind])
    return ranks


def _statement(r: Relevance) -> Floats:
    return np.maximum(r.statement_closeness - r.statement_closeness.max(), -4)


def _length(r: Relevance) -> Floats:
    return np.log(np.clip(r.pool.length, 10, 400) / 100)


def _just_after_period(r: Relevance) -> Floats:
    days = r.days_from_period
    return np.exp(-np.abs(days) / 7) * (days > 0)


def _freshness(r: Relevance) -> Floats:
    """Bounded, and halved after three months: an exponential decay would bury everything old."""
    return 1 / (1 + np.maximum(r.pool.now.timestamp() - r.pool.seconds, 0) / (90 * DAY))


def _asked_before(r: Relevance) -> Floats:
    return r.beside(r.has(Trait.ASKS), -1, 0) * (1 - r.is_note)


def _first_mention(r: Relevance) -> Floats:
    """How much better it matches than all that the same side said earlier. Later messages tend to echo a fact."""
    match, gain = r.semantic + 2 * r.keyword, np.zeros(len(r.pool))
    in_time = np.lexsort((r.pool.ids, r.pool.seconds))
    for side in (0, 1):
        rows = in_time[r.is_assistant[in_time] == side]
        gain[rows] = match[rows] - np.maximum.accumulate(np.concatenate([[-3], match[rows]]))[:-1]
    return np.clip(gain, -2, 2) * (1 - r.is_note)


def _holds_identifier(r: Relevance) -> Floats:
    """ERR_4470 and ERR_4471 have nearly the same vector, so an exact match needs a signal of its own."""
    is_identifier = np.array([bool(_IDENTIFIER.search(term)) for term in r.subject.terms], dtype=bool)
    return r.held[:, is_identifier].max(axis=1, initial=0)


def _alone_holds_all(r: Relevance) -> Floats:
    """The only note with all of the question's known terms. Vectors barely distinguish similar notes."""
    known = r.held[:, ~r.subject.is_absent]
    holds_all = known.all(axis=1)
    return r.is_note * holds_all * (known.shape[1] >= 3 and holds_all.sum() == 1)


def _is_own(r: Relevance) -> Floats:
    """A short prompt or note by the user. In a long text, one word says little about the whole."""
    return (1 - r.is_assistant) * (1 - r.is_talk) * (r.pool.length <= 600)


def _instructs(r: Relevance) -> Floats:
    return _is_own(r) * r.has(Trait.INSTRUCTION)


def _only_asks_alike(r: Relevance) -> Floats:
    """A penalty, from 0 to -1, for an earlier asking of the same question: it matches closely but answers nothing."""
    is_bare = r.is_prompt * r.has(Trait.ENDS_ASKING) * (r.pool.length <= min(1.25 * len(r.question.text) + 10, 120))
    return -is_bare * np.clip((r.closeness - 4) / 2, 0, 1) * r.question.wants_an_answer


SIGNALS: dict[str, Signal] = {
    # The candidate's own match
    "keyword": lambda r: r.keyword,
    "keyword_rank": lambda r: _among_own_kind(r, r.bm25),
    "coverage": lambda r: r.coverage(),
    "holds_identifier": _holds_identifier,
    "literal_coverage": lambda r: r.coverage() ** 2 * r.question.is_literal,
    "semantic": lambda r: r.semantic,
    "semantic_squared": lambda r: r.semantic**2 / 4,
    "semantic_rank": lambda r: _among_own_kind(r, r.cosine),
    "statement": _statement,
    "statement_rank": lambda r: _among_own_kind(r, r.statement_closeness),
    "tells": lambda r: r.tells * (1 - r.is_note),
    # Its neighbours
    "keyword_before": lambda r: r.beside(r.keyword, -1, 0),
    "keyword_after": lambda r: r.beside(r.keyword, 1, 0),
    "semantic_before": lambda r: r.beside(r.semantic, -1, -3),
    "semantic_before_2": lambda r: r.beside(r.semantic, -2, -3),
    "semantic_after": lambda r: r.beside(r.semantic, 1, -3),
    "turn_coverage": lambda r: r.coverage(-1),
    "window_coverage": lambda r: r.coverage(-2, -1, 1, 2),
    "answers_keyword": lambda r: _asked_before(r) * r.beside(r.keyword, -1, 0),
    "answers_semantic": lambda r: _asked_before(r) * r.beside(r.semantic, -1, -3),
    "reply_keyword": lambda r: r.is_prompt * r.beside(r.keyword, 1, 0),
    # Its conversation
    "conversation_best_keyword": lambda r: r.best_in_conversation(r.keyword),
    "conversation_best_semantic": lambda r: r.best_in_conversation(r.semantic),
    "conversation_top_semantic": lambda r: r.best_in_conversation(r.semantic, 3),
    "first_mention": _first_mention,
    # Who said it
    "speaker_named": lambda r: r.spoken_by(r.named_speakers),
    "speaker_named_first": lambda r: r.spoken_by(r.named_speakers[:1]),
    "assistant": lambda r: r.is_assistant,
    "assistant_asked_for": lambda r: r.is_assistant * r.question.asks_assistant,
    "assistant_when_self_asked_for": lambda r: (
        r.is_assistant * (r.question.asks_self and not r.question.asks_assistant)
    ),
    "assistant_long": lambda r: r.is_assistant * np.log(np.clip(r.pool.length, 400, 4000) / 400),
    "assistant_semantic": lambda r: r.is_assistant * r.semantic,
    "assistant_for_overview": lambda r: r.is_assistant * r.question.asks_overview,
    "prompt": lambda r: r.is_prompt,
    "prompt_semantic": lambda r: r.is_prompt * r.semantic,
    "prompt_coverage": lambda r: r.is_prompt * r.coverage(),
    "prompt_length": lambda r: r.is_prompt * _length(r),
    "prompt_resolves": lambda r: r.is_prompt * r.has(Trait.RESOLVE),
    "prompt_echoes": lambda r: r.is_prompt * r.beside(r.keyword, -1, 0),
    "only_asks_alike": _only_asks_alike,
    "note": lambda r: r.is_note,
    "note_alone_holds_all": _alone_holds_all,
    "note_semantic": lambda r: r.is_note * r.semantic,
    # When
    "in_period": lambda r: r.in_period,
    "note_in_period": lambda r: r.in_period * r.is_note,
    "just_after_period": _just_after_period,
    "freshness": _freshness,
    # How it is worded
    "length": lambda r: _length(r) * (1 - r.is_note),
    "asks": lambda r: r.has(Trait.ASKS),
    "ends_asking": lambda r: r.has(Trait.ENDS_ASKING),
    "follows_question": _asked_before,
    "time_words_for_when": lambda r: r.has(Trait.TIME_WORDS) * r.question.asks_when,
    "numbers_for_quantity": lambda r: r.has(Trait.NUMBERS) * r.question.asks_quantity,
    "names": lambda r: r.has(Trait.NAMES),
    "names_for_which": lambda r: r.has(Trait.NAMES) * r.question.asks_name,
    "standing_preference": lambda r: r.has(Trait.PREFERENCE) * (1 - r.is_assistant) * (not r.question.asks_past),
    "standing_choice": lambda r: _is_own(r) * r.has(Trait.CHOICE) * (not r.question.asks_past),
    "standing_instruction": lambda r: _instructs(r) * (not r.question.asks_past) * np.clip(r.closeness, 0, 5) / 2,
    "tells_of_the_past": lambda r: r.has(Trait.PAST),
}

# Signals overlap, so a free fit can give one of these the wrong sign and make up for it elsewhere. That holds only
# on data like the training sets: other things equal, an exact match or the newer memory must never lose.
MIN_WEIGHTS = {
    **dict.fromkeys(["keyword", "keyword_rank", "semantic", "statement", "freshness"], 0.0),
    # The sets hold too few identifiers, other scripts, repeated questions and look-alike notes to decide these.
    "note_alone_holds_all": 2.5,
    "only_asks_alike": 6.0,
    "holds_identifier": 3.0,
    "literal_coverage": 3.0,
}


def measure(relevance: Relevance) -> Floats:
    """A row for each candidate, a column for each signal."""
    return np.array([signal(relevance) for signal in SIGNALS.values()]).T
