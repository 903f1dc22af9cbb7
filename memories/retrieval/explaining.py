"""Takes a ranking's scores apart."""

import numpy as np

from inference.runtime import Floats
from memories.retrieval.bm25 import Ids
from memories.retrieval.pipeline import Ranking, add_logits
from memories.retrieval.talk import COLUMNS

PARTS = (*COLUMNS, "cross_encoder", "prefer_recent", "whole_period", "version", "formula")


def score_parts(ranking: Ranking, rows: Ids) -> dict[str, Floats]:
    """For those rows of the pool. The parts add up to what the rows were ordered by."""
    if ranking.ranker is None:
        return {"formula": ranking.scores[rows]}
    parts = ranking.ranker.contributions(ranking.signals, rows, ranking.talk, ranking.rest)
    if ranking.logits:
        parts["cross_encoder"] = add_logits(np.zeros(len(ranking.scores)), ranking.logits, ranking.ranker.rerank)[rows]
    parts["prefer_recent"] = ranking.boost[rows]
    moved = ranking.ordering[rows] - np.sum(list(parts.values()), axis=0)
    parts["whole_period" if ranking.relevance.question.is_only_a_period else "version"] = moved.round(4)
    return parts
