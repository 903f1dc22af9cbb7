"""Runs the checks in order, and prints each finding as it comes."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack

from django.db import Error

from core.cleaning import first_line
from memproject import instance
from memproject.doctor import checks
from memproject.doctor.checks import Finding, State
from memproject.instance import SetupError
from memproject.launcher import postgres
from memproject.upgrade import pending_migrations

Check = tuple[str, Iterable[Finding]]


def examine() -> None:
    failed: dict[str, None] = {}
    with ExitStack() as stack:
        for name, findings in _checks(stack):
            for finding in _guarded(findings):
                print(f"{finding.state:<6}{name:<16}{finding.detail}", flush=True)
                if finding.remedy:
                    print(f"{'':<22}{finding.remedy}", flush=True)
                if finding.state == State.FAILURE:
                    failed[name] = None
    if failed:
        raise SetupError(f"Recollect cannot work until this is fixed: {', '.join(failed)}.")


def _guarded(findings: Iterable[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except Error as error:
        yield Finding(State.FAILURE, first_line(error), "Check the database's log, and this account's rights in it.")


def _checks(stack: ExitStack) -> Iterator[Check]:

    yield "disk", checks.disk()
    yield "home", checks.modes()
    yield "backups", checks.backups()
    stored = yield from _database_checks(stack)
    yield "secret key", checks.secret_key() if stored else ()
    yield "redis", checks.redis()
    yield "encoder", checks.encoder(stored=stored)
    yield "tool encoder", checks.tool_encoder()
    yield "reranker", checks.reranker()
    yield "changed facts", checks.change_judge()
    yield "language model", checks.language_model(stored=stored)


def _database_checks(stack: ExitStack) -> Generator[Check, None, bool]:
    """Returns whether all migrations are applied."""
    obstacle = _open_database(stack)
    if obstacle:
        yield "database", [obstacle]
        for name in ("extension", "migrations", "worker"):
            yield name, [Finding(State.NOTE, "Not checked without the database.")]
        return False
    yield "database", checks.postgresql()
    yield "extension", checks.extension()
    yield "migrations", checks.migrations()
    try:
        is_current = not pending_migrations()
    except Error:  # already reported by the migrations check
        is_current = False
    yield "worker", checks.worker() if is_current else [Finding(State.NOTE, "Not checked before migrating.")]
    return is_current


def _open_database(stack: ExitStack) -> Finding | None:
    if not instance.database_url():
        if not postgres.is_installed():
            return Finding(State.NOTE, "PostgreSQL is not downloaded yet.", "`serve` fetches it from conda-forge.")
        if not instance.database_folder().exists():
            return Finding(State.NOTE, f"There is none in {instance.home()} yet.", "`serve` creates it.")
    try:
        stack.enter_context(postgres.database())
    except (SetupError, OSError) as error:
        return Finding(State.FAILURE, str(error))
    return None
