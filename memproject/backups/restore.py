"""Fills an empty instance from a backup. The file is checked whole before anything is touched."""

import os
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import AppConfig
from django.conf import settings

from memproject import db_pool, instance
from memproject.backups import archive, clients
from memproject.instance import SetupError
from memproject.launcher import postgres

_UNKNOWN_BEFORE_17 = b"\nSET transaction_timeout = 0;"
_NO_DEADLINES = b"SET statement_timeout = 0;\nSET lock_timeout = 0;"
_TABLES = """
    SELECT 1 FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND nspname = ANY(current_schemas(false) || 'public'::name) AND nspname != 'pg_catalog'
"""


def restore(path: Path) -> archive.Manifest:
    path = path.expanduser()
    manifest = archive.manifest_of(path)
    archive.verify(path)
    if manifest.migrations - _known_migrations():
        raise archive.newer(path)
    with postgres.database(), postgres.connected() as connection, archive.opened(path) as zipped:
        connection.execute("SELECT pg_advisory_lock(%s)", [postgres.SCHEMA_LOCK])
        if connection.execute(_TABLES).fetchone():
            raise _not_empty()
        with _secret_key_replaced(archive.small_part(zipped, archive.SECRET_KEY)):
            _load(zipped, connection.info.server_version)
        connection.execute("VACUUM ANALYZE")  # keyword search is slow until then
    return manifest


def _known_migrations() -> set[str]:
    """Loads the settings with a temporary home, since loading them creates a secret key in the home."""
    variables = dict(os.environ)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RECOLLECT_HOME"] = scratch
        try:
            apps = [AppConfig.create(name) for name in settings.INSTALLED_APPS]
        finally:
            os.environ.clear()
            os.environ.update(variables)
    return {f"{app.label}.{file.stem}" for app in apps for file in Path(app.path).glob("migrations/*.py")}


def _not_empty() -> SetupError:
    if instance.database_url():
        return SetupError("The database at DATABASE_URL is not empty, so nothing was restored. Create a new one.")
    return SetupError(f"{instance.home()} is not empty, so nothing was restored. Set RECOLLECT_HOME to a new folder.")


@contextmanager
def _secret_key_replaced(key: bytes) -> Iterator[None]:
    """Installs the key before the data is loaded, so that the data is never served under another key."""
    if instance.given_secret_key().encode() not in (b"", key):
        raise SetupError("RECOLLECT_SECRET_KEY is not the backup's secret key, so nothing was restored. Unset it.")
    path = instance.secret_key_path()
    former = path.with_name(f"{path.name}.replaced-{time.time_ns()}")
    if path.exists():
        if path.read_bytes() == key:
            yield
            return
        if instance.address_path().exists() or (instance.database_url() and instance.database_folder().exists()):
            raise SetupError(
                f"{instance.home()} holds another instance's secret key, so nothing was restored. "
                "Set RECOLLECT_HOME to a new folder."
            )
        path.rename(former)  # probably made by `doctor` or a mistyped command, but keep it to be safe
    try:
        instance.save_secret_key(key)
        yield
    except SetupError:  # only this error guarantees that nothing was committed
        if former.exists():
            former.replace(path)
        else:
            path.unlink()
        raise


def _load(zipped: zipfile.ZipFile, server_version: int) -> None:
    with clients.loading() as database, zipped.open(archive.DATABASE) as sql:
        preamble = sql.read(2048).replace(_NO_DEADLINES, f"{db_pool.JOB_DEADLINES};".encode(), 1)
        database.write(preamble if server_version >= 170_000 else preamble.replace(_UNKNOWN_BEFORE_17, b"", 1))
        shutil.copyfileobj(sql, database, archive.CHUNK)
