"""The strategies: each says where candidates come from and what orders them. The pipeline is the same for all."""

from collections.abc import Callable
from dataclasses import dataclass

from inference.runtime import Floats
from memories.retrieval.candidates import Sources
from memories.retrieval.relevance import Relevance


@dataclass(frozen=True)
class Strategy:
    sources: Callable[[int], Sources]  # given the number of results wanted
    formula: Callable[[Relevance], Floats] | None = None  # None: the fitted ranker
    reranked: int = 0  # how many of the best the cross-encoder reads


def _from_everywhere(limit: int) -> Sources:
    most = max(30, limit)
    return Sources(
        keyword=most, semantic=most, statements=40, widened=max(20, limit // 2), dated=max(25, limit), instructions=5
    )


def _all_words(r: Relevance) -> Floats:
    return r.pool.keyword_scores(r.pool.matches)[0]


def _classic(r: Relevance) -> Floats:
    bm25 = _all_words(r)
    return 0.6 * r.cosine + 0.4 * bm25 / (bm25.max() or 1)


STRATEGIES = {
    "default": Strategy(_from_everywhere),
    "thorough": Strategy(_from_everywhere, reranked=12),
    "keyword": Strategy(lambda limit: Sources(keyword=max(50, limit), side_terms=True), _all_words),
    "semantic": Strategy(lambda limit: Sources(semantic=max(10, limit)), lambda r: r.cosine),
    "classic": Strategy(lambda limit: Sources(semantic=5 * limit, side_terms=True), _classic),
}
