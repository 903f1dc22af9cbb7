"""One function for each check. A `stored` argument says whether settings can be read from the database."""

import shlex
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.template.defaultfilters import filesizeformat

from core.cleaning import first_line
from core.redis import connection as redis_connection
from inference.downloads import model_folder
from inference.encoder import encoder_name, load_encoder
from inference.llm import configuration
from inference.llm.connection_test import diagnose
from inference.models import ChosenModel
from inference.reranker import relevance_logits
from memories.changes import judge
from memories.indexing import hnsw
from memories.indexing.maintenance import stale_passages
from memproject import instance, key_check
from memproject.backups.retention import automatic_backups, expires_at
from memproject.instance import SetupError
from memproject.launcher import local_model, server
from memproject.upgrade import check_not_newer, pending_migrations


class State(StrEnum):
    OK = "ok"
    NOTE = "note"  # as it should be, but worth knowing
    WARNING = "warn"
    FAILURE = "FAIL"  # Recollect cannot work


@dataclass(frozen=True)
class Finding:
    state: State
    detail: str
    remedy: str = ""


_FULL = 50 * 2**20  # PostgreSQL takes 16 MB at a time for its log, and stops when it cannot
_LOW = 2**30


def disk() -> Iterator[Finding]:
    home, cache = instance.home(), instance.cache()
    for folder in [home] if home.stat().st_dev == cache.stat().st_dev else [home, cache]:
        free = shutil.disk_usage(folder).free
        detail = f"{filesizeformat(free)} free in {folder}."
        if free >= _LOW:
            yield Finding(State.OK, detail)
        else:
            state = State.FAILURE if free < _FULL and folder == home else State.WARNING
            yield Finding(state, detail, "Free some space, or move the folder to a larger disk.")


def modes() -> Iterator[Finding]:
    private = [instance.home(), instance.secret_key_path(), instance.backup_folder(), *automatic_backups()]
    if exposed := [str(path) for path in private if path.exists() and path.stat().st_mode & 0o077]:
        detail = f"Open to other accounts: {', '.join(exposed)}."
        yield Finding(State.WARNING, detail, f"Run: chmod go-rwx {shlex.join(exposed)}")
    else:
        yield Finding(State.OK, f"{instance.home()} is private.")


def backups() -> Iterator[Finding]:
    if found := automatic_backups():
        size = filesizeformat(sum(path.stat().st_size for path in found))
        yield Finding(
            State.NOTE,
            f"{len(found)} from before upgrades in {instance.backup_folder()} ({size}).",
            f"They still hold text that was forgotten since. The last expires on {expires_at(found[-1]):%Y-%m-%d}.",
        )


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
    elif _row("SELECT to_regclass('memories_statement')")[0] and (tables := hnsw.unguarded()):
        detail = f"pgvector {offered}. A vacuum may damage the HNSW indexes of {' and '.join(sorted(tables))}."
        yield Finding(
            State.WARNING, detail, "The worker rebuilds and protects them, or run `reindex`. No text is lost."
        )
    else:
        yield Finding(
            State.OK, f"pgvector {offered}. Vacuuming enters no HNSW index, so its faults there do not apply."
        )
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
    # A heartbeat outlives its worker for a while, and a hung worker keeps its connection, so check both.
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


def secret_key() -> Iterator[Finding]:
    if key_check.is_foreign():
        yield Finding(State.FAILURE if key_check.is_unsafe() else State.WARNING, key_check.PROBLEM, key_check.REMEDY)


def redis() -> Iterator[Finding]:
    if not redis_connection.is_configured():
        return
    from redis import RedisError

    client: Any = redis_connection.client()
    try:
        client.set(f"{redis_connection.prefix()}:doctor", 1, ex=1)
        client.publish(f"{redis_connection.prefix()}:doctor", 1)
    except (RedisError, OSError) as error:
        detail = f"It cannot be used ({first_line(error).rstrip('.')}). Recollect answers without it."
        yield Finding(State.WARNING, detail, "Start it, or check REDIS_URL and that account's rights.")
    else:
        yield Finding(State.OK, "It answers at REDIS_URL, and takes writes and messages.")


def _check_model(name: str, use: Callable[[], object], updates: Path | None = None) -> Finding:
    folder = model_folder(name, updates)
    if not folder.exists():
        return Finding(State.NOTE, f"{name} is not downloaded yet.", "The next `serve` fetches it from huggingface.co.")
    try:
        use()
    except Exception as error:  # the runtimes' errors share no base class
        remedy = f"Delete {folder}, and the next `serve` fetches it again."
        return Finding(State.FAILURE, f"{name} does not run ({first_line(error)}).", remedy)
    return Finding(State.OK, f"{name} runs.")


def _check_encoder(name: str) -> Finding:
    return _check_model(name, lambda: load_encoder(name).encode_query("ready"))


def encoder(*, stored: bool) -> Iterator[Finding]:
    yield _check_encoder(encoder_name() if stored else settings.RECOLLECT_ENCODER)
    if stored and (stale := stale_passages().count()):
        detail = f"Passages that it has yet to embed, found only by keyword: {stale:,}."
        yield Finding(State.WARNING, detail, "Leave it to the worker, or run `reindex`.")


def tool_encoder() -> Iterator[Finding]:
    yield _check_encoder(settings.RECOLLECT_TOOL_ENCODER)


def reranker() -> Iterator[Finding]:
    yield _check_model(settings.RECOLLECT_RERANKER, lambda: relevance_logits("ready", ["ready"]))


def change_judge() -> Iterator[Finding]:
    yield _check_model(judge.BASE, lambda: judge.log_odds([judge.Case("ready", "ready")]), judge.UPDATES)


def language_model(*, stored: bool) -> Iterator[Finding]:
    if endpoints := configuration.from_environment():
        for endpoint in endpoints:
            yield _check_endpoint(endpoint, "Check OPENAI_BASE_URL, OPENAI_API_KEY and RECOLLECT_MODEL.")
    elif stored and (choices := list(ChosenModel.objects.all())):
        yield from map(_check_chosen_model, choices)
    elif settings.RECOLLECT_MODEL:
        yield Finding(State.WARNING, "RECOLLECT_MODEL is set, but no server.", "Set OPENAI_BASE_URL or OPENAI_API_KEY.")
    elif settings.OPENAI_BASE_URL:
        yield Finding(State.WARNING, "OPENAI_BASE_URL is set, but no model.", "Set RECOLLECT_MODEL.")
    else:
        detail = "None is chosen" if stored else "The environment names none"
        remedy = "Choose one at /settings/model, or run `serve --local-model`."
        yield Finding(State.NOTE, f"{detail}. Everything but generation works without.", remedy)


def _check_chosen_model(chosen: ChosenModel) -> Finding:
    endpoint = configuration.endpoint_of(chosen)
    if chosen.sealed_key and not endpoint.api_key:
        remedy = f"Put the original {instance.secret_key_path()} back, or enter the key again at /settings/model."
        return Finding(State.WARNING, f"The key for {chosen.name} was saved under another secret key.", remedy)
    if not chosen.is_local:
        return _check_endpoint(endpoint, "Change it at /settings/model.")
    if server.is_serving():
        return _check_endpoint(endpoint, f"See /settings/model and {local_model.log_path()}.")
    return Finding(State.NOTE, f"{chosen.name} is not running.", "`serve` starts it.")


def _check_endpoint(endpoint: configuration.Endpoint, remedy: str) -> Finding:
    diagnosis = diagnose(endpoint)
    if diagnosis.works:
        return Finding(State.OK if diagnosis.calls_tools else State.NOTE, diagnosis.message)
    return Finding(State.WARNING, f"{endpoint.name}: {diagnosis.message}", f"{remedy} Search works meanwhile.")
