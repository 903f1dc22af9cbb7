"""Every change to the traces, by whatever means, leaves its sums in dashboard_change within the same transaction."""

from django.db import migrations


def noting(rows: str, sign: str = "") -> str:
    return f"""
        INSERT INTO dashboard_change (owner, start, level, band, domain, requests, degraded, tokens_used, tokens_saved)
        SELECT user_id, date_bin('15 minutes', created_at, '2000-01-01Z'), level, dashboard_band(latency_ms), domain,
               {sign}count(*), {sign}sum(degraded::int), {sign}sum(tokens_used), {sign}sum(tokens_saved)
        FROM {rows} AS traces GROUP BY 1, 2, 3, 4, 5;
    """


def function(name: str, body: str) -> str:
    return f"""
        CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NULL; END $$
    """


FORWARDS = (
    """CREATE FUNCTION dashboard_band(ms float) RETURNS smallint LANGUAGE sql IMMUTABLE PARALLEL SAFE
       RETURN floor(ln(greatest(ms, 0.1) / 500) / ln(1.05::float))::smallint""",
    function("dashboard_traces_came", noting("came")),
    function("dashboard_traces_went", noting("went", "-")),
    function("dashboard_trace_changed", noting("(SELECT OLD.*)", "-") + noting("(SELECT NEW.*)")),
    """CREATE TRIGGER dashboard_came AFTER INSERT ON routing_trace REFERENCING NEW TABLE AS came
       EXECUTE FUNCTION dashboard_traces_came()""",
    """CREATE TRIGGER dashboard_went AFTER DELETE ON routing_trace REFERENCING OLD TABLE AS went
       EXECUTE FUNCTION dashboard_traces_went()""",
    """CREATE TRIGGER dashboard_changed
       AFTER UPDATE OF user_id, created_at, level, latency_ms, domain, degraded, tokens_used, tokens_saved
       ON routing_trace FOR EACH ROW EXECUTE FUNCTION dashboard_trace_changed()""",
    noting("routing_trace"),
)
BACKWARDS = (
    "DROP FUNCTION dashboard_traces_came, dashboard_traces_went, dashboard_trace_changed, dashboard_band CASCADE",
    "TRUNCATE dashboard_change, dashboard_tally",
)


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0001_initial"), ("routing", "0003_trace_contributions")]

    operations = [migrations.RunSQL(FORWARDS, BACKWARDS)]
