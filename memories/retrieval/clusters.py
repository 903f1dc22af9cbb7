"""Groups memories by meaning, and names each group by the words that set it apart."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from inference.encoder import encoder_name
from memories.models import Memory, Passage
from nlp.terms import query_terms, words

_MAX_CLUSTERS = 12
_LABEL_WORDS = 3


def cluster(memories: Sequence[Memory]) -> tuple[list[list[Memory]], float]:
    """Groups, largest first, and how well they separate (the mean silhouette). Ward's method makes them."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist, squareform
    from sklearn.metrics import silhouette_score

    openings = Passage.objects.filter(memory__in=memories, ordinal=0, encoder=encoder_name())
    vectors = dict(openings.filter(vector__isnull=False).values_list("memory_id", "vector"))
    embedded = [memory for memory in memories if memory.pk in vectors]
    waiting = [memory for memory in memories if memory.pk not in vectors]
    labels, quality = np.ones(len(embedded), dtype=int), 0.0
    if len(embedded) > 2:
        distances = pdist(np.array([vectors[memory.pk] for memory in embedded], dtype=float))
        tree, table = linkage(distances, "ward"), squareform(distances)
        most = min(_MAX_CLUSTERS, max(2, len(embedded) // 2))
        for cut in (fcluster(tree, count, "maxclust") for count in range(2, most + 1)):
            if cut.max() > 1 and (score := float(silhouette_score(table, cut, metric="precomputed"))) > quality:
                labels, quality = cut, score
    groups = [[m for m, own in zip(embedded, labels, strict=True) if own == label] for label in np.unique(labels)]
    return sorted(filter(None, [*groups, waiting]), key=len, reverse=True), quality


def name_groups(groups: Sequence[Sequence[Memory]]) -> list[str]:
    spelling: dict[str, str] = {}
    counts = []
    for group in groups:
        own: Counter[str] = Counter()
        for memory in group:
            spelled = {term: word for word in words(memory.content[:1000]) for term in query_terms(word)[:1]}
            own.update(term for term in spelled if not term.isdigit())
            spelling = spelled | spelling
        counts.append(own)
    everywhere, total = sum(counts, Counter()), sum(map(len, groups))

    def label(own: Counter[str]) -> str:
        distinctive = sorted(
            own, key=lambda term: -(own[term] ** 2) / everywhere[term] * math.log1p(total / everywhere[term])
        )
        return ", ".join(spelling[term][:30] for term in distinctive[:_LABEL_WORDS]) or "other"

    return [label(own) for own in counts]
