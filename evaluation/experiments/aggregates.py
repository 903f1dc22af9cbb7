"""Adds up an experiment's outcomes in SQL: first within each unit of assignment, then over each arm's units."""

from dataclasses import astuple
from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.db.backends.postgresql.psycopg_any import DateTimeTZRange
from django.db.models import Exists, OuterRef
from django.utils import timezone

from evaluation.experiments.models import SHARES, Arm, Experiment, Unit
from evaluation.experiments.sequential import Sample
from evaluation.labels.judgements import SERVED

FRESH = timedelta(minutes=10)
LATE_FEEDBACK = timedelta(days=1)  # after the end, thumbs and marks on its replies are still taken in

Totals = dict[str, tuple[Sample, Sample]]  # by outcome, and "conversations": the control's and the treatment's

_UNITS = {Unit.USER.value: "t.user_id", Unit.CONVERSATION.value: "coalesce(t.conversation, -t.user_id)"}
_TOTALS = f"""
    WITH requests AS MATERIALIZED (
        SELECT t.id, t.arm, {{unit}} AS unit, t.user_id, t.conversation, t.latency_ms, t.tokens_used,
               (t.sources <> ARRAY[]::bigint[])::int AS retrieved,
               (t.degraded OR t.failed)::int AS failed
        FROM routing_trace t
        WHERE t.arm = ANY(%(arms)s) AND t.created_at >= %(start)s AND t.created_at <@ ANY(%(stretches)s::tstzrange[])
    ), conversations AS (
        SELECT DISTINCT arm, unit, user_id, conversation FROM requests WHERE conversation IS NOT NULL
    ), by_unit AS (
        SELECT arm, name, observations, value FROM (
            SELECT arm, count(*) AS observations, avg(latency_ms) AS latency, avg(tokens_used::float) AS tokens,
                   avg(retrieved::float) AS retrieved, avg(failed::float) AS failed
            FROM requests GROUP BY arm, unit
        ) AS own, LATERAL (
            VALUES ('latency', latency), ('tokens', tokens), ('retrieval_rate', retrieved), ('errors', failed)
        ) AS outcome (name, value)
        UNION ALL SELECT arm, 'conversations', count(DISTINCT conversation), 0 FROM conversations GROUP BY arm, unit
        UNION ALL SELECT arm, name, count(*), avg(value)
        FROM conversations JOIN (
            SELECT chat_rating.*, t.conversation FROM chat_rating JOIN routing_trace t ON t.id = trace_id
        ) AS r USING (user_id, conversation), LATERAL (
            VALUES ('rating', r.rating::float, r.rating_at), ('conversation_success', r.goal_met::int, r.goal_met_at)
        ) AS outcome (name, value, given_at)
        WHERE value IS NOT NULL AND given_at <@ ANY(%(stretches)s::tstzrange[]) GROUP BY arm, unit, name
        UNION ALL SELECT arm, 'thumbs', count(*), avg(f.helpful::int::float)
        FROM requests JOIN chat_feedback f ON f.trace_id = requests.id
        WHERE f.helpful IS NOT NULL GROUP BY arm, unit
        UNION ALL SELECT requests.arm, 'precision@5', count(*), avg(precision)
        FROM requests JOIN ({SERVED}) AS served ON served.trace_id = requests.id GROUP BY requests.arm, unit
    )
    SELECT name, arm, count(*), sum(observations)::bigint, avg(value), coalesce(var_samp(value), 0)
    FROM by_unit GROUP BY name, arm
"""


def count(experiment: Experiment) -> Totals:
    start, _ = experiment.window
    if start is None:
        return {}
    control, treatment = (arm.pk for arm in experiment.pair)
    with connection.cursor() as cursor:
        stretches = [DateTimeTZRange(*each) for each in experiment.stretches]
        parameters: dict[str, Any] = {"arms": [control, treatment], "start": start, "stretches": stretches}
        cursor.execute(_TOTALS.format(unit=_UNITS[experiment.unit]), parameters)
        found = {(name, arm): Sample(*figures) for name, arm, *figures in cursor.fetchall()}
    return {name: (found.get((name, control), Sample()), found.get((name, treatment), Sample())) for name, _ in found}


def is_being_compared() -> Exists:
    """Matches the traces of a running experiment, which retention must keep."""
    return Exists(Arm.objects.filter(pk=OuterRef("arm"), experiment__stage__in=SHARES))


def is_final(experiment: Experiment) -> bool:
    _, end = experiment.window
    return bool(end and experiment.counted_at and experiment.counted_at > end + LATE_FEEDBACK)


def totals_of(experiment: Experiment, *, fresh: bool = False) -> tuple[Totals, datetime]:
    """The totals and their time. Prefers the worker's stored count, because a million traces take seconds."""
    counted_at, now = experiment.counted_at, timezone.now()
    if counted_at and (is_final(experiment) or (now - counted_at < FRESH and not fresh)):
        stored = experiment.totals or {}
        return {name: (Sample(*one), Sample(*other)) for name, (one, other) in stored.items()}, counted_at
    return count(experiment), now


def recount() -> None:
    for experiment in Experiment.objects.prefetch_related("arms", "history"):
        if experiment.window[0] and not is_final(experiment):
            totals = {name: [*map(astuple, samples)] for name, samples in count(experiment).items()}
            Experiment.objects.filter(pk=experiment.pk).update(totals=totals, counted_at=timezone.now())
