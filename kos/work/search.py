"""Finds thread notes and plan items, by words and by meaning."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
from django.db import connection

from accounts.audience import Audience
from core.ids import public_id
from inference.encoder import QueryVector
from kos.work.agenda import url_of
from nlp.passages import split_passages
from nlp.terms import index_terms

_CANDIDATES = 20
_FULL_COVERAGE = 4.0  # holding every term counts as much as this many standard deviations of closeness

# Raw SQL, as in context.py: every question waits for it. A title has no entry, since it can be renamed and forgotten
# apart from its notes, so LIKE stands in for its terms until `find` counts them.
_SEARCH_SQL = """
    WITH texts AS (
        SELECT 'note' AS kind, n.id, n.text, t.id AS thread, t.title, NULL::date AS day, n.created_at,
            t.status = 'closed' AS done, n.given, e.terms, e.encoder, e.vector
        FROM work_thread t JOIN work_note n ON n.thread_id = t.id JOIN work_searchentry e ON e.note_id = n.id
        WHERE t.workspace_id = ANY(%(workspaces)s) AND (NOT n.private OR n.author_id = %(author)s)
        UNION ALL
        SELECT 'item', i.id, i.text || coalesce(to_char(i.time, '" at "HH24:MI'), ''), NULL,
            '', coalesce(i.done_on, p.date), i.created_at,
            i.done_on IS NOT NULL, i.given, e.terms, e.encoder, e.vector
        FROM work_item i JOIN work_plan p ON p.id = i.plan_id JOIN work_searchentry e ON e.item_id = i.id
        WHERE i.user_id = %(planner)s
    ), scored AS (
        SELECT *, CASE WHEN encoder = %(encoder)s THEN -(vector <#> %(vector)s::halfvec) END AS cosine, (
            SELECT count(*) FROM unnest(%(terms)s::text[]) AS term
            WHERE term = ANY(terms) OR (title <> '' AND strpos(lower(title), rtrim(term, 'i')) > 0)
                OR (NOT done AND to_char(day, 'FMday') = term)
        ) AS held
        FROM texts
    )
    SELECT kind, id, text, thread, title, day, created_at, done, given, terms, cosine FROM scored
    ORDER BY coalesce(cosine, %(mean)s) + held * %(per_term)s DESC, created_at DESC LIMIT %(limit)s
"""


@dataclass(frozen=True)
class WorkHit:
    id: str  # of the note or the item
    text: str  # of a long note, the passage with most of the terms; of a plan item, with its time
    thread: str  # its thread's title; empty for a plan item
    day: date | None  # for a plan item: the day on which it was done, or else for which it is planned
    time: datetime  # when it was written
    done: bool  # the item is ticked off, or the thread is closed
    closeness: float  # the cosine as a z-score; 0 until the current encoder has embedded it
    coverage: float  # the share of the terms that its text or its thread's title holds
    url: str
    given: tuple[int, ...]  # the memories that it drew on, such as the message that added it

    @property
    def score(self) -> float:
        return self.closeness + _FULL_COVERAGE * self.coverage


def _excerpt(text: str, terms: set[str]) -> str:
    passages = [text[start:end].strip() for start, end in split_passages(text)]
    return max(passages, key=lambda each: len(terms.intersection(index_terms(each)))) if passages[1:] else text


def _weekday(day: date | None, done: bool) -> list[str]:
    return index_terms(f"{day:%A}") if day and not done else []


def find(audience: Audience, terms: Collection[str], vector: QueryVector, limit: int = 5) -> list[WorkHit]:
    """The best that the audience may read, best first, in one query. The caller decides which are close enough."""
    user, wanted = audience.scope.user, set(terms)
    params = {
        "workspaces": audience.scope.workspace_ids,
        # A private note names things outside its workspace.
        "author": user.pk if audience.is_private and not (audience.workspace or user.confinement) else None,
        "planner": user.pk if audience.may_see_plan else None,
        "terms": sorted(wanted),
        "encoder": vector.encoder,
        "vector": vector.literal,
        "mean": vector.background_mean,
        "per_term": _FULL_COVERAGE * vector.background_spread / max(len(wanted), 1),
        "limit": max(limit, _CANDIDATES),
    }
    with connection.cursor() as cursor:
        cursor.execute(_SEARCH_SQL, params)
        rows = cursor.fetchall()
    hits = [
        WorkHit(
            public_id(kind, pk),
            _excerpt(text, wanted),
            title,
            day,
            time,
            done,
            closeness=0.0 if cosine is None else float(vector.standardise(np.array(cosine))),
            coverage=len(wanted.intersection([*held, *index_terms(title), *_weekday(day, done)])) / max(len(wanted), 1),
            url=url_of(day) if day else f"/threads/{public_id('thread', thread)}",
            given=tuple(given),
        )
        for kind, pk, text, thread, title, day, time, done, given, held, cosine in rows
    ]
    return sorted(hits, key=lambda hit: -hit.score)[:limit]
