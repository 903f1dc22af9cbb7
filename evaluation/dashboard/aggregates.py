"""Sums over traces, without reading the traces.

Triggers append a `Change` for whatever happens to them, which locks nothing. The worker folds those into `Tally`.
A query adds up both in one snapshot, so it is exact whether or not the worker has run.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from django.db import connection, transaction
from django.utils import timezone

from evaluation.dashboard.filters import DAY, Filters
from evaluation.dashboard.models import Tally

FAST_MS, _BAND_RATIO = 500, 1.05  # as in the database's function dashboard_band
EXACT_UP_TO = 20_000  # requests, whose percentiles are read from the traces themselves
_SUMS = "sum(requests)::bigint, sum(degraded)::bigint, sum(failed)::bigint, sum(tokens_saved)::bigint"
_COLUMNS = "start, level, band, domain, requests, degraded, failed, tokens_saved"

_FOLD = f"""
    WITH taken AS (DELETE FROM dashboard_change RETURNING *)
    INSERT INTO dashboard_tally AS t (owner, facet, {_COLUMNS})
    SELECT owners.owner, facets.*, {_SUMS}
    FROM taken, LATERAL (VALUES (taken.owner), (0)) AS owners (owner), LATERAL (
        VALUES ('time', start, level, 0, ''),
               ('latency', date_trunc('day', start, 'UTC'), level, band, ''),
               ('domain', date_trunc('day', start, 'UTC'), 0, 0, domain)
    ) AS facets
    GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, 3
    ON CONFLICT ON CONSTRAINT one_tally DO UPDATE
    SET requests = t.requests + excluded.requests, degraded = t.degraded + excluded.degraded,
        failed = t.failed + excluded.failed, tokens_saved = t.tokens_saved + excluded.tokens_saved
"""
_TALLIED = f"""
    SELECT {_COLUMNS} FROM dashboard_tally
    WHERE owner = coalesce(%(user)s, 0) AND facet = %(facet)s AND start >= %(first)s AND start < %(last)s
    UNION ALL SELECT {_COLUMNS} FROM dashboard_change
    WHERE (%(user)s::bigint IS NULL OR owner = %(user)s) AND start >= %(first)s AND start < %(last)s
"""
# Daily tallies do not cover the partial days at the ends of the period, so those are read from the traces.
_WITH_ENDS = f"""
    {_TALLIED} UNION ALL
    SELECT created_at, level, dashboard_band(latency_ms), domain, 1, degraded::int, failed::int, tokens_saved
    FROM routing_trace WHERE (%(user)s::bigint IS NULL OR user_id = %(user)s)
    AND (created_at >= %(since)s AND created_at < %(first)s OR created_at >= %(last)s AND created_at < %(until)s)
"""
_EXACT = """
    SELECT coalesce(level, 0), count(*), count(*) FILTER (WHERE latency_ms < %(fast)s AND NOT failed),
           percentile_cont(ARRAY[0.5, 0.95]) WITHIN GROUP (ORDER BY latency_ms)
    FROM routing_trace WHERE (%(user)s::bigint IS NULL OR user_id = %(user)s)
    AND created_at >= %(since)s AND created_at < %(until)s GROUP BY ROLLUP (level) HAVING count(*) > 0
"""


@dataclass(frozen=True)
class Sums:
    requests: int = 0
    degraded: int = 0
    failed: int = 0
    tokens_saved: int = 0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(one + two for one, two in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class Speed:
    requests: int
    fast: int  # of those that did not fail
    p50: float
    p95: float


@transaction.atomic
def fold() -> None:
    with connection.cursor() as cursor:
        cursor.execute("LOCK dashboard_tally IN SHARE ROW EXCLUSIVE MODE")  # blocks another fold, but not readers
        cursor.execute(_FOLD)
    Tally.objects.filter(requests=0).delete()


def _day_of(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def _by_day(select: str, grouped: str, filters: Filters, facet: str) -> list[tuple]:
    since, until = filters.period.since, filters.period.until
    first = since if since == _day_of(since) else _day_of(since) + DAY
    last = _day_of(until) + DAY if until > timezone.now() else _day_of(until)  # nothing lies in the future
    if first >= last:
        first = last = until
    query = f"SELECT {grouped}, {select} FROM ({_WITH_ENDS}) AS rows GROUP BY {grouped} HAVING sum(requests) > 0"
    return filters.query(f"{query} ORDER BY {grouped}", facet=facet, first=first, last=last)


def over_time(filters: Filters) -> list[dict[int, Sums]]:
    """For each step of the period, by level."""
    query = f"SELECT width_bucket(start, %(starts)s), level, {_SUMS} FROM ({_TALLIED}) AS rows GROUP BY 1, 2"
    steps = [dict.fromkeys((1, 2, 3), Sums()) for _ in filters.period.steps]
    for step, level, *sums in filters.query(query, facet="time", first=filters.period.since, last=filters.period.until):
        steps[step - 1][level] = Sums(*sums)
    return steps


def by_domain(filters: Filters) -> dict[str, Sums]:
    return {domain: Sums(*sums) for domain, *sums in _by_day(_SUMS, "domain", filters, "domain")}


def speeds(filters: Filters, requests: int) -> dict[int, Speed]:
    """By level; key 0 covers all levels. Above `EXACT_UP_TO` requests, percentiles are interpolated in a band."""
    if requests <= EXACT_UP_TO:
        return {level: Speed(count, fast, *ends) for level, count, fast, ends in filters.query(_EXACT, fast=FAST_MS)}
    bands: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    fast: dict[int, int] = defaultdict(int)
    sums = "sum(requests)::bigint, sum(failed)::bigint"
    for level, band, count, failed in _by_day(sums, "level, band", filters, "latency"):
        for each in (level, 0):
            bands[each][band] += count
            fast[each] += (count - failed) * (band < 0)
    return {level: _from_bands(counts, fast[level]) for level, counts in bands.items()}


def _from_bands(counts: dict[int, int], fast: int) -> Speed:
    bands, sizes = np.array(sorted(counts.items())).T
    reached = sizes.cumsum()
    wanted = np.array([0.5, 0.95]) * reached[-1]
    at = np.searchsorted(reached, wanted)
    p50, p95 = (FAST_MS * _BAND_RATIO ** (bands[at] + 1 - (reached[at] - wanted) / sizes[at])).tolist()
    return Speed(int(reached[-1]), fast, p50, p95)
