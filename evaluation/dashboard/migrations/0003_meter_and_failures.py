"""Tokens used move from the tallies to the meter, and the tallies count failed requests."""

from importlib import import_module

import django.core.validators
from django.db import migrations, models

before = import_module("evaluation.dashboard.migrations.0002_count_traces")


def noting(rows: str, sign: str = "") -> str:
    return f"""
        INSERT INTO dashboard_change (owner, start, level, band, domain, requests, degraded, failed, tokens_saved)
        SELECT user_id, date_bin('15 minutes', created_at, '2000-01-01Z'), level, dashboard_band(latency_ms), domain,
               {sign}count(*), {sign}sum(degraded::int), {sign}sum(failed::int), {sign}sum(tokens_saved)
        FROM {rows} AS traces GROUP BY 1, 2, 3, 4, 5;
    """


BAND, *_, CAME, WENT, _, _ = before.FORWARDS
COUNT = (
    BAND,
    before.function("dashboard_traces_came", noting("came")),
    before.function("dashboard_traces_went", noting("went", "-")),
    before.function("dashboard_trace_changed", noting("(SELECT OLD.*)", "-") + noting("(SELECT NEW.*)")),
    CAME,
    WENT,
    """CREATE TRIGGER dashboard_changed
       AFTER UPDATE OF user_id, created_at, level, latency_ms, domain, degraded, failed, tokens_saved
       ON routing_trace FOR EACH ROW EXECUTE FUNCTION dashboard_trace_changed()""",
    noting("routing_trace"),
)
# A trace has only a total. It is split by the share that priced it until now, so the money stays the same.
MOVE_TOKENS = """
    INSERT INTO inference_modelcall
        (created_at, user_id, purpose, model, outcome, prompt_tokens, completion_tokens, is_estimate)
    SELECT created_at, user_id, 'earlier', '', 'done', tokens_used - written, written, false
    FROM routing_trace, LATERAL (
        SELECT round(tokens_used * coalesce((SELECT max(output_percent) FROM dashboard_prices), 10)::numeric / 100)
    ) AS split (written)
    WHERE tokens_used > 0;
    SET CONSTRAINTS ALL IMMEDIATE
"""


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0003_lasting_votes"),
        ("dashboard", "0002_count_traces"),
        ("inference", "0003_model_calls"),
    ]

    operations = [
        migrations.RunSQL(before.BACKWARDS, before.FORWARDS),
        migrations.RenameField("change", "tokens_used", "failed"),
        migrations.RenameField("tally", "tokens_used", "failed"),
        migrations.RunSQL(COUNT, before.BACKWARDS),
        migrations.AlterField(
            "prices",
            "output_percent",
            models.PositiveSmallIntegerField(
                "percent of saved tokens that would be out",
                default=10,
                validators=[django.core.validators.MaxValueValidator(100)],
            ),
        ),
        migrations.RunSQL(MOVE_TOKENS, "DELETE FROM inference_modelcall WHERE purpose = 'earlier'"),
    ]
