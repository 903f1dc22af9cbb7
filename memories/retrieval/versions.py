"""Among the versions of one fact, puts first the one that is asked for. It runs after the fitted ranker."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from accounts.access import Scope
from core.db import Ids, fetch
from inference.runtime import Floats
from memories.changes import questions
from memories.changes.links import chain
from memories.changes.models import DOUBTFUL
from memories.changes.selectors import Later, later_versions
from memories.retrieval.candidates import Pool
from memories.retrieval.question import Question
from memories.retrieval.relevance import Relevance
from nlp.terms import query_terms

# In the ranker's log-odds: how far behind the newer version may be, and still be moved first.
_DOUBTFUL_REACH = 40.0  # times the chance that it replaces the older
_PERIOD_REACH = 5.0  # about what a date within the period is worth
_LEAD = 1.0
_WORTH_MOVING = 0.3  # nothing is hidden on its word, so it is less than review needs
# A doubtful successor pushes other hits out, so it is moved only ahead of the best few, and only of short ones.
_CONTESTED, _SHORT = 3, 600

_FAMILIES = """
    WITH RECURSIVE later AS (
        SELECT unnest(%(ids)s::bigint[]) AS id
        UNION SELECT m.superseded_by_id FROM later,
        LATERAL (SELECT superseded_by_id FROM memories_memory WHERE id = later.id OFFSET 0) AS m
    ), earlier AS (
        SELECT unnest(%(ids)s::bigint[]) AS id
        UNION SELECT m.id FROM earlier,
        LATERAL (SELECT id FROM memories_memory WHERE superseded_by_id = earlier.id OFFSET 0) AS m
    )
    SELECT m.id, m.superseded_by_id, date_part('epoch', m.timestamp), m.content
    FROM (SELECT id FROM later UNION (SELECT id FROM earlier LIMIT 200)) AS wanted,
    LATERAL (SELECT * FROM memories_memory WHERE id = wanted.id OFFSET 0) AS m
    WHERE m.workspace_id = ANY(%(scope)s::bigint[])
"""


@dataclass(frozen=True)
class Preference:
    """One memory goes ahead of another."""

    first: int
    second: int
    reach: float = np.inf


@dataclass(frozen=True)
class _Version:
    pk: int
    successor: int | None
    seconds: float
    text: str


def preferences(scope: Scope, relevance: Relevance, fitted: Floats, best: Ids) -> list[Preference]:
    """`best` are the rows worth looking at, best first."""
    question, ids = relevance.question, relevance.pool.ids[best].tolist()
    if question.asks_earlier or (question.asks_past and question.period is not None):
        return list(_for_the_past(scope, relevance, ids))
    contested = {pk for pk, row in zip(ids[:_CONTESTED], best, strict=False) if relevance.pool.length[row] <= _SHORT}
    later = [
        each
        for each in later_versions(scope, ids)
        if each.is_sure or (each.older_id in contested and _is_likely_enough(each, relevance))
    ]
    if not later:
        return []
    texts = questions.read(
        scope, relevance.pool.vector, {pk for each in later for pk in (each.older_id, each.newer_id)}
    )
    found = []
    for each in later:
        older, newer = texts.get(each.older_id), texts.get(each.newer_id)
        if not (older and newer) or questions.names_the_older(question.text, question.asks_past, older, newer):
            continue
        if questions.is_about_change(question.text, older, each.outdated, newer):
            reach = np.inf if each.is_sure else _DOUBTFUL_REACH * each.probability
            found.append(Preference(each.newer_id, each.older_id, reach))
    return found


def _is_likely_enough(later: Later, relevance: Relevance) -> bool:
    """In dialogue people return to a subject without changing it, and what once happened stays so."""
    question = relevance.question
    if questions.asks_about_now(question.text):
        return later.probability >= _WORTH_MOVING
    return not relevance.named_speakers and later.probability >= (DOUBTFUL if question.asks_past else _WORTH_MOVING)


def _for_the_past(scope: Scope, relevance: Relevance, ids: Sequence[int]) -> Iterator[Preference]:
    question = relevance.question
    versions = {row[0]: _Version(*row) for row in fetch(_FAMILIES, {"ids": ids, "scope": scope.workspace_ids})}
    successors = {pk: version.successor for pk, version in versions.items() if version.successor in versions}
    families = defaultdict(list)
    for version in sorted(versions.values(), key=lambda version: (version.seconds, version.pk)):
        families[chain(version.pk, successors)[-1]].append(version)
    for current, members in families.items():
        family = [*(each for each in members if each.pk != current), versions[current]]
        found = [each for each in family if each.pk in ids]
        if len(family) > 1 and found:
            wanted = _version_at_the_time(question, family)
            texts = questions.read(scope, relevance.pool.vector, {each.pk for each in (wanted, *found)})
            for other in (each for each in found if each is not wanted and {each.pk, wanted.pk} <= texts.keys()):
                if questions.is_about_change(question.text, texts[other.pk], texts[other.pk].changed, texts[wanted.pk]):
                    yield Preference(wanted.pk, other.pk)
            # What still held in the period belongs to it as much as what was said in it.
            if question.period and wanted.pk != ids[0] and set(question.terms) & set(query_terms(wanted.text)):
                yield Preference(wanted.pk, ids[0], _PERIOD_REACH)


def _version_at_the_time(question: Question, family: list[_Version]) -> _Version:
    """`family` is oldest first."""
    if period := question.period:
        start, end = period.start.timestamp(), period.end.timestamp()
        until = [*(later.seconds for _, later in pairwise(family)), np.inf]
        held = [min(stop, end) - max(version.seconds, start) for version, stop in zip(family, until, strict=True)]
        return family[int(np.argmax(held))]
    if questions.wants_the_first(question.text):
        return family[0]
    named = questions.named_as_later(question.text, [version.text for version in family])
    return family[max((len(family) - 1 if named is None else named) - 1, 0)]


def apply(found: Sequence[Preference], pool: Pool, fitted: Floats) -> tuple[Floats, Ids]:
    """The adjusted scores, and for each row the row of the version that replaces it."""
    scores, leaders = fitted.copy(), np.arange(len(pool))
    for preference in found:
        rows, _ = pool.rows_of(np.array([preference.first, preference.second]))
        if len(rows) == 2 and fitted[rows[1]] - fitted[rows[0]] <= preference.reach:
            scores[rows[0]] = max(scores[rows[0]], fitted[rows[1]] + _LEAD)
            if preference.reach == np.inf:
                leaders[rows[1]] = rows[0]
                scores[rows[1]] = max(scores[rows[1]], min(scores[rows[0]], fitted[rows].max()) - 3 * _LEAD)
    return scores, leaders


def pooled(probabilities: Floats, leaders: Ids) -> Floats:
    """Give the summed probability of a fact's versions to the likeliest of them."""
    merged = probabilities.copy()
    for leader in set(leaders[leaders != np.arange(len(leaders))].tolist()):
        rows = np.union1d(np.flatnonzero(leaders == leader), [leader])
        total, likeliest = merged[rows].sum(), rows[np.argmax(merged[rows])]
        merged[rows] = 0
        merged[likeliest] = total
    return merged
