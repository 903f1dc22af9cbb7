"""Finds later statements by the same speaker that could replace the best hit, and compares each with it."""

import numpy as np

from accounts.access import Scope
from core.db import fetch
from inference.runtime import Floats
from memories.changes import question_intent
from memories.changes.overtaking import Contest
from memories.documents import DOCUMENT_PREFIX
from memories.models import Pair
from memories.retrieval.relevance import Relevance
from nlp.terms import query_terms

_FETCHED, _READ = 10, 3
_MIN_NEARNESS = 3.0
_MAX_CHARS = 600  # characters

_TEXTS = """
    SELECT m.id, m.content, -(p.vector <#> (
        SELECT vector FROM memories_passage WHERE memory_id = %(first)s AND encoder = %(encoder)s
        ORDER BY ordinal LIMIT 1
    ))
    FROM unnest(%(ids)s::bigint[]) AS wanted,
    LATERAL (SELECT * FROM memories_memory WHERE id = wanted OFFSET 0) AS m,
    LATERAL (
        SELECT vector FROM memories_passage WHERE memory_id = m.id AND encoder = %(encoder)s ORDER BY ordinal LIMIT 1
    ) AS p
    WHERE m.workspace_id = ANY(%(scope)s::bigint[]) AND NOT starts_with(coalesce(m.external_id, ''), %(document)s)
    AND NOT EXISTS (
        SELECT FROM memories_pair WHERE older_id = %(first)s AND newer_id = m.id AND state = %(dismissed)s OFFSET 0
    )
"""


def newer_is_better(relevance: Relevance) -> bool:
    """Applies when no link is known. False for dialogue, where people return to a subject without changing it."""
    question = relevance.question
    return question_intent.asks_about_now(question.text) or not (question.asks_past or relevance.named_speakers)


def _later_rows(relevance: Relevance, first: int) -> list[int]:
    pool, question = relevance.pool, relevance.question

    def is_comparable(row: int) -> bool:
        is_first_hand = pool.roles[row] == "user" or (pool.roles[row] is None and pool.types[row] == "note")
        return is_first_hand and pool.speakers[row] == pool.speakers[first] and pool.length[row] <= _MAX_CHARS

    if not (newer_is_better(relevance) and is_comparable(first)) or question.asks_earlier or question.period:
        return []
    seconds, ids = pool.seconds, pool.ids
    later = np.flatnonzero((seconds > seconds[first]) | ((seconds == seconds[first]) & (ids > ids[first])))
    promise = (relevance.closeness + 4 * relevance.coverage())[later]
    return [row for row in later[np.argsort(-promise, kind="stable")].tolist() if is_comparable(row)][:_FETCHED]


def find_contests(scope: Scope, relevance: Relevance, fitted: Floats, first: int) -> dict[int, Contest]:
    """By the id of the later memory. There are none unless the question is about the present."""
    pool = relevance.pool
    if not (rows := _later_rows(relevance, first)):
        return {}
    parameters = {
        "first": int(pool.ids[first]),
        "ids": pool.ids[[first, *rows]].tolist(),
        "encoder": pool.vector.encoder,
        "scope": scope.workspace_ids,
        "document": DOCUMENT_PREFIX,
        "dismissed": Pair.State.DISMISSED.value,
    }
    stored = {pk: (text, cosine) for pk, text, cosine in fetch(_TEXTS, parameters)}
    if pool.ids[first] not in stored:
        return {}
    shares = relevance.subject.idf / relevance.total_idf
    unasked = set(query_terms(stored[pool.ids[first]][0])).difference(relevance.question.terms)
    found = {
        int(pool.ids[row]): Contest(
            question=relevance.question.text,
            older=stored[pool.ids[first]][0],
            newer=stored[pool.ids[row]][0],
            behind=float(fitted[first] - fitted[row]),
            older_closeness=float(relevance.closeness[first]),
            newer_closeness=float(relevance.closeness[row]),
            likeness=float(pool.vector.standardise(np.array(stored[pool.ids[row]][1]))),
            covered=float(relevance.held[row] @ shares),
            missed=float(np.maximum(relevance.held[first] - relevance.held[row], 0) @ shares),
            echoed=len(unasked.intersection(query_terms(stored[pool.ids[row]][0]))),
        )
        for row in rows
        if pool.ids[row] in stored
    }
    nearest = sorted(found, key=lambda pk: -found[pk].nearness)[:_READ]
    return {pk: found[pk] for pk in nearest if found[pk].nearness >= _MIN_NEARNESS}
