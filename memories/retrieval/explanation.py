"""Splits a ranking's scores into parts, so that a memory gets points only for what is true of it.

The ranker's own terms do not have that property. The second stage measures each signal from the candidates' mean, a
note stands in for its own neighbours, and overlapping signals have weights of opposite signs.
"""

from collections import defaultdict

import numpy as np

from core.db import Ids
from inference.runtime import Floats
from memories.retrieval.dialogue_features import COLUMNS
from memories.retrieval.pipeline import Ranking, add_logits
from memories.retrieval.ranker import Ranker
from memories.retrieval.second_stage import REST_COLUMNS, VECTOR_SIGNALS
from memories.retrieval.signals import SIGNALS

WORDS, MEANING = "word_match", "meaning_match"
# These overlap, so only their sum means anything.
OWN_MATCH = {
    **dict.fromkeys(["keyword", "keyword_rank", "coverage", "holds_every_term"], WORDS),
    **dict.fromkeys(["note_keyword", "prompt_coverage"], WORDS),
    **dict.fromkeys(["semantic", "semantic_squared", "semantic_rank"], MEANING),
    **dict.fromkeys(["note_semantic", "prompt_semantic", "assistant_semantic"], MEANING),
}
# For each signal of a memory's surroundings: the part that it goes to, and the signal that it equals for a memory
# that stands alone. That much of it is the memory's own match, and only the rest comes from its surroundings.
SURROUNDINGS = {
    **{f"{own}_{side}": ("neighbours", own) for own in ("keyword", "semantic") for side in ("before", "after")},
    **{f"{own}_{side}_2": ("neighbours", own) for own in ("keyword", "semantic") for side in ("before", "after")},
    "turn_coverage": ("neighbours", "coverage"),
    "window_coverage": ("neighbours", "coverage"),
    "conversation_keyword": ("conversation", "keyword"),
    "conversation_best_keyword": ("conversation", "keyword"),
    "conversation_best_semantic": ("conversation", "semantic"),
    "conversation_top_semantic": ("conversation", "semantic"),
}
_RELATIVE = (*VECTOR_SIGNALS, "behind_in_conversation")  # to the other candidates, by their nature
PARTS = (
    *COLUMNS,
    *(WORDS, MEANING, "neighbours", "conversation", "baseline"),
    *("cross_encoder", "prefer_recent", "whole_period", "version", "formula"),
)


def score_parts(ranking: Ranking, rows: Ids) -> dict[str, Floats]:
    """For those rows of the pool. The parts add up to what the rows were ordered by."""
    if ranking.ranker is None:
        return {"formula": ranking.scores[rows]}
    parts = _signal_parts(ranking, ranking.ranker, rows)
    parts["baseline"] = (ranking.scored_by(ranking.ranker)[rows] - np.sum(list(parts.values()), axis=0)).round(4)
    if ranking.logits:
        parts["cross_encoder"] = add_logits(np.zeros(len(ranking.scores)), ranking.logits, ranking.ranker.rerank)[rows]
    parts["prefer_recent"] = ranking.boost[rows]
    moved = ranking.ordering[rows] - np.sum(list(parts.values()), axis=0)
    parts["whole_period" if ranking.relevance.question.is_only_a_period else "version"] = moved.round(3)
    return parts


def _signal_parts(ranking: Ranking, ranker: Ranker, rows: Ids) -> dict[str, Floats]:
    parts: dict[str, Floats] = defaultdict(lambda: np.zeros(len(rows)))
    weights = np.tile([ranker.signals.get(name, 0.0) for name in SIGNALS], (len(rows), 1))
    for names, table, stage_weights in (
        (COLUMNS, ranking.talk, ranker.talk),
        (REST_COLUMNS, ranking.rest, ranker.rest),
    ):
        if table is None or not (rescored := np.count_nonzero(table, axis=1) > 0).any():
            continue
        weights += np.outer(rescored[rows], [stage_weights.get(name, 0.0) for name in SIGNALS])
        least = table[rescored].min(axis=0)  # the value of a candidate that lacks the signal
        for column, name in enumerate(names[len(SIGNALS) :], len(SIGNALS)):
            from_nothing = table[rows, column] - (0 if name in _RELATIVE else least[column])
            parts[name] += from_nothing * rescored[rows] * stage_weights.get(name, 0.0)
    values, is_note = dict(zip(SIGNALS, ranking.signals[rows].T, strict=True)), ranking.relevance.is_note[rows]
    # Replies are ranked apart from the rest, so one without any of the words may come first among its own kind.
    last = ranking.signals[:, list(SIGNALS).index("keyword_rank")].min()
    values["keyword_rank"] = (values["keyword_rank"] - last) * (ranking.relevance.bm25[rows] > 0)
    for (name, value), weight in zip(values.items(), weights.T, strict=True):
        if name in SURROUNDINGS:
            part, own = SURROUNDINGS[name]
            alone = np.where(is_note, value, values[own])
            parts[OWN_MATCH[own]] += weight * alone
            parts[part] += weight * (value - alone)
        else:
            parts[OWN_MATCH.get(name, name)] += weight * value
    return dict(parts)
