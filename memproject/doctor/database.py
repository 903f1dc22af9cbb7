"""Checks that need the database to answer."""

from collections.abc import Iterator
from typing import Any

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.template.defaultfilters import filesizeformat

from memproject import instance
from memproject.doctor.findings import Finding, State
from memproject.instance import SetupError
from memproject.launcher import server
from memproject.upgrade import check_not_newer, pending_migrations

_MENDED_PGVECTOR = (0, 8, 4)


def _row(query: str, *parameters: str) -> tuple[Any, ...]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return cursor.fetchone()


def postgresql() -> Iterator[Finding]:
    version, size, read_only, fsync = _row(
        "SELECT current_setting('server_version'), pg_database_size(current_database()), "
        "current_setting('transaction_read_only')::bool, current_setting('fsync')::bool"
    )
    place = "at DATABASE_URL" if instance.database_url() else f"in {instance.database_folder()}"
    yield Finding(State.OK, f"PostgreSQL {version} {place}, {filesizeformat(size)}.")
    if read_only:
        yield Finding(State.FAILURE, "It is read-only.", "Use the primary, with default_transaction_read_only off.")
    if not fsync:
        yield Finding(State.WARNING, "fsync is off, so a power cut may ruin it.", "Run: ALTER SYSTEM RESET fsync;")
    (quotes,) = _row(
        "SELECT current_setting('log_min_error_statement') != 'panic' "
        "OR current_setting('log_error_verbosity') != 'terse' OR current_setting('log_statement') IN ('mod', 'all')"
    )
    if quotes:
        remedy = "Set log_min_error_statement = panic, log_error_verbosity = terse and log_statement = none."
        yield Finding(State.WARNING, "Its log can quote memories, where forgetting does not reach.", remedy)


def extension() -> Iterator[Finding]:
    offered, enabled = _row(
        "SELECT max(default_version), max(installed_version) FROM pg_available_extensions WHERE name = 'vector'"
    )
    if not offered:
        remedy = f"Delete {instance.cache() / 'programs'}, and the next start downloads it again."
        yield Finding(State.FAILURE, "PostgreSQL has no pgvector.", remedy)
    elif tuple(map(int, offered.split("."))) >= _MENDED_PGVECTOR:
        yield Finding(State.OK, f"pgvector {offered}.")
    else:
        (indexes,) = _row("SELECT count(*) FROM pg_indexes WHERE starts_with(indexname, 'passage_hnsw_')")
        faults = f"pgvector {offered} has faults in vacuuming HNSW indexes, mended in 0.8.4"
        if indexes:
            remedy = (
                "If vacuum or search fails, drop the indexes named passage_hnsw_* and run `reindex`. No text is lost."
            )
            yield Finding(State.WARNING, f"{faults}. You have {indexes}.", remedy)
        else:
            yield Finding(State.NOTE, f"{faults}. You have none: only large workspaces get one.")
    if offered and enabled and enabled != offered:
        detail = f"The database still has the definitions of pgvector {enabled}."
        yield Finding(State.WARNING, detail, "As a superuser, run: ALTER EXTENSION vector UPDATE;")


def migrations() -> Iterator[Finding]:
    try:
        check_not_newer()
    except SetupError as error:
        yield Finding(State.FAILURE, str(error))
        return
    if pending := pending_migrations():
        yield Finding(State.NOTE, f"{pending} to apply.", "The next `serve` applies them.")
    else:
        yield Finding(State.OK, f"All {len(MigrationRecorder(connection).applied_migrations())} are applied.")


def worker() -> Iterator[Finding]:
    # A heartbeat outlasts its worker by a while, and a connection may be that of one that hangs. So both are needed.
    is_alive, waiting, failed = _row(
        "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = %s) "
        "AND EXISTS (SELECT FROM procrastinate_workers WHERE last_heartbeat > now() - interval '1 minute'), "
        "count(*) FILTER (WHERE status = 'todo'), count(*) FILTER (WHERE status = 'failed') FROM procrastinate_jobs",
        instance.WORKER_NAME,
    )
    queue = f"Jobs waiting: {waiting:,}."
    if is_alive:
        yield Finding(State.OK, f"Running. {queue}")
    elif server.is_serving():
        remedy = "Unless `serve` has only just started, its output has the cause. Start it again."
        yield Finding(State.WARNING, f"The server runs without one, so uploads and summaries wait. {queue}", remedy)
    else:
        yield Finding(State.NOTE, f"Not running. {queue}", "`serve` starts it.")
    if failed:
        remedy = (
            "The causes are in the output of `serve`. `python manage.py procrastinate shell` lists and retries jobs."
        )
        yield Finding(State.WARNING, f"Jobs that failed: {failed:,}.", remedy)
