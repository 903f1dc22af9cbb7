"""Splits a ranking's scores into parts, so that a memory gets points only for what is true of it.

The ranker's own terms do not have that property. The second stage measures each signal from the candidates' mean, a
note stands in for its own neighbours, and overlapping signals have weights of opposite signs.
"""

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
    **dict.fromkeys(["keyword", "keyword_rank", "coverage", "prompt_coverage"], WORDS),
    **dict.fromkeys(["semantic", "semantic_squared", "semantic_rank"], MEANING),
    **dict.fromkeys(["note_semantic", "prompt_semantic", "assistant_semantic"], MEANING),
}
# For each signal of a memory's surroundings: the part that it goes to, and the signal that it equals for a memory
# that stands alone. That much of it is the memory's own match, and only the rest comes from its surroundings.
SURROUNDINGS = {
    **{f"{own}_{side}": ("neighbours", own) for own in ("keyword", "semantic") for side in ("before", "after")},
    "semantic_before_2": ("neighbours", "semantic"),
    "turn_coverage": ("neighbours", "coverage"),
    "window_coverage": ("neighbours", "coverage"),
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
_COLUMN = {name: column for column, name in enumerate(SIGNALS)}
_ALONE = [_COLUMN[SURROUNDINGS[name][1] if name in SURROUNDINGS else name] for name in SIGNALS]
# The part that gets each signal's points: as far as the memory would have them alone, and beyond that.
_OWN_PARTS = [OWN_MATCH.get(own, own) for own in (COLUMNS[column] for column in _ALONE)]
_OTHER_PARTS = [SURROUNDINGS[name][0] if name in SURROUNDINGS else "neighbours" for name in SIGNALS]
_SIGNAL_PARTS = [*dict.fromkeys(_OWN_PARTS + _OTHER_PARTS)]
_TO_PARTS = np.equal.outer(_OWN_PARTS + _OTHER_PARTS, _SIGNAL_PARTS).astype(float)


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
    parts: dict[str, Floats] = {}
    first, *second = ranker.weights
    weights = first
    for names, table, added in zip((COLUMNS, REST_COLUMNS), (ranking.talk, ranking.rest), second, strict=True):
        if table is None or not table.any():
            continue
        rescored = np.asarray(table.any(axis=1))
        further, is_rescored = names[len(SIGNALS) :], rescored[rows, None]
        weights = weights + is_rescored * added[: len(SIGNALS)]
        # The least is the value of a candidate that lacks the signal.
        least = table[rescored, len(SIGNALS) :].min(axis=0) * [name not in _RELATIVE for name in further]
        points = (table[rows, len(SIGNALS) :] - least) * is_rescored * added[len(SIGNALS) :]
        parts |= {name: parts.get(name, 0) + own for name, own in zip(further, points.T, strict=True)}
    values, rank = ranking.signals[rows], _COLUMN["keyword_rank"]
    # Replies are ranked apart from the rest, so one without any of the words may come first among its own kind.
    values[:, rank] = (values[:, rank] - ranking.signals[:, rank].min()) * (ranking.relevance.bm25[rows] > 0)
    alone = np.where(ranking.relevance.is_note[rows, None], values, values[:, _ALONE])
    points = np.hstack([weights * alone, weights * (values - alone)]) @ _TO_PARTS
    return parts | dict(zip(_SIGNAL_PARTS, points.T, strict=True))
