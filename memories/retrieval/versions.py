"""Among the versions of one fact, puts first the one that is asked for. It runs after the fitted ranker."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from accounts.access import Scope
from core.db import Ids, fetch
from inference.runtime import Floats
from memories.changes import overtaking, question_intent
from memories.changes.links import chain, successors_from
from memories.models import Pair
from memories.retrieval.candidates import Pool
from memories.retrieval.later_statements import find_contests, newer_is_better
from memories.retrieval.question import Question
from memories.retrieval.relevance import Relevance
from nlp.terms import query_terms

# In the ranker's log-odds: how far behind the newer version may be, and still be moved first.
_DOUBTFUL_REACH = 20.0  # times the chance that it replaces the older
_OVERTAKING_REACH = 30.0  # its model has weighed the distance already
_PERIOD_REACH = 4.0  # about what a date within the period is worth
_LEAD = 1.0

_LINKS = f"""
    SELECT link.* FROM unnest(%(ids)s::bigint[]) AS wanted, LATERAL (
        SELECT id, superseded_by_id, true, 1 FROM memories_memory WHERE id = wanted AND superseded_by_id IS NOT NULL
        UNION ALL SELECT older_id, newer_id, state = '{Pair.State.CONFIRMED}', score FROM memories_pair
        WHERE older_id = wanted AND kind = '{Pair.Kind.CONTRADICTION}' AND state <> '{Pair.State.DISMISSED}' OFFSET 0
    ) AS link
"""
_FAMILIES = """
    WITH RECURSIVE later AS (
        SELECT unnest(%(later)s::bigint[]) AS id
        UNION SELECT m.superseded_by_id FROM later,
        LATERAL (SELECT superseded_by_id FROM memories_memory WHERE id = later.id OFFSET 0) AS m
    ), earlier AS (
        SELECT unnest(%(earlier)s::bigint[]) AS id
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
    found = _by_links(scope, relevance, best)
    first = int(relevance.pool.ids[best[0]])
    is_settled = any(each.second == first for each in found)
    if not is_settled and (later := overtaking.winner(find_contests(scope, relevance, fitted, best[0]))):
        found.append(Preference(chain(later, successors_from({later}))[-1], first, _OVERTAKING_REACH))
    return found


def _by_links(scope: Scope, relevance: Relevance, best: Ids) -> list[Preference]:
    question, ids = relevance.question, relevance.pool.ids[best].tolist()
    may_be_linked = relevance.pool.is_linked is None or relevance.pool.is_linked[best].any()
    links = sorted(set(fetch(_LINKS, {"ids": ids}))) if may_be_linked else []
    looks_back = question.asks_earlier or (question.asks_past and question.period is not None)
    if not (links or looks_back):
        return []
    later = [pk for older, newer, *_ in links for pk in (older, newer)]
    wanted = {"later": later, "earlier": ids if looks_back else [], "scope": scope.workspace_ids}
    versions = {row[0]: _Version(*row) for row in fetch(_FAMILIES, wanted)}
    successors = {pk: version.successor for pk, version in versions.items() if version.successor in versions}
    links = [link for link in links if link[0] in versions and link[1] in versions]
    if looks_back:
        return list(_for_the_past(question, ids, versions, successors))
    found = []
    for older, newer, is_sure, probability in links:
        onward = chain(newer, successors)
        texts = question.text, versions[older].text, versions[newer].text
        is_preferred = is_sure or (newer_is_better(relevance) and question_intent.may_answer_instead(*texts))
        if is_preferred and question_intent.wants_the_newer(*texts, question.asks_past):
            found.append(Preference(onward[-1], older, np.inf if is_sure else _DOUBTFUL_REACH * probability))
    return found


def _for_the_past(
    question: Question, ids: Sequence[int], versions: Mapping[int, _Version], successors: Mapping[int, int | None]
) -> Iterator[Preference]:
    families = defaultdict(list)
    for version in sorted(versions.values(), key=lambda version: (version.seconds, version.pk)):
        families[chain(version.pk, successors)[-1]].append(version)
    for current, members in families.items():
        family = [*(each for each in members if each.pk != current), versions[current]]
        found = [each for each in family if each.pk in ids]
        if len(family) > 1 and found:
            wanted = _version_at_the_time(question, family)
            for other in found:
                if other is not wanted and question_intent.is_about_change(question.text, other.text, wanted.text):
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
    if question_intent.wants_the_first(question.text):
        return family[0]
    named = question_intent.named_as_later(question.text, [version.text for version in family])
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
