"""Fills an empty instance from a backup. The file is checked whole before anything is touched."""

import io
import os
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import django
import psycopg
from psycopg.sql import SQL, Identifier

from memproject import db_pool, instance
from memproject.backups import archive, clients, dump
from memproject.backups.inventory import Inventory, UnknownMigration, inventory_after
from memproject.instance import SetupError
from memproject.launcher import postgres

_UNKNOWN_BEFORE_17 = "\nSET transaction_timeout = 0;"
_NO_DEADLINES = "SET statement_timeout = 0;\nSET lock_timeout = 0;"
_TAKEN = "SELECT min(name) FROM unnest(%s::text[]) AS name WHERE to_regclass(quote_ident(name)) IS NOT NULL"


def restore(path: Path) -> archive.Manifest:
    path = path.expanduser()
    manifest = archive.manifest_of(path)
    archive.verify(path)
    _load_apps()
    try:
        inventory = inventory_after(manifest.migrations)
    except UnknownMigration:
        raise archive.newer(path) from None
    with postgres.database(), postgres.connected() as connection, archive.opened(path) as zipped:
        connection.execute("SELECT pg_advisory_lock(%s)", [postgres.SCHEMA_LOCK])
        ((taken,),) = connection.execute(_TAKEN, [sorted(inventory.tables)])
        if taken:
            raise _not_empty(taken)
        with _secret_key_replaced(archive.small_part(zipped, archive.SECRET_KEY)):
            _load(zipped, inventory, connection)
        tables = SQL(", ").join(map(Identifier, sorted(inventory.tables)))
        connection.execute(SQL("VACUUM ANALYZE {}").format(tables))  # keyword search is slow until then
    return manifest


def _load_apps() -> None:
    """With a temporary home, since loading the settings creates a secret key in the home."""
    variables = dict(os.environ)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RECOLLECT_HOME"] = scratch
        try:
            django.setup()
        finally:
            os.environ.clear()
            os.environ.update(variables)


def _not_empty(table: str) -> SetupError:
    if instance.database_url():
        return SetupError(
            f"The database at DATABASE_URL has a table {table} already, so nothing was restored. "
            "Use a new database or schema."
        )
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


def _load(zipped: zipfile.ZipFile, inventory: Inventory, connection: psycopg.Connection) -> None:
    with _lines(zipped) as sql:
        layout = dump.layout_of(sql)
    ((destination,),) = connection.execute("SELECT current_schema()")
    schemas = _own_schemas(layout, inventory, destination)
    with clients.loading() as database, _lines(zipped) as sql:
        for entry in dump.entries(sql):
            if dump.is_own(entry, inventory, schemas):
                text = dump.without_schemas(entry.text, inventory, {*schemas, layout.vector_schema})
                text = text.replace(_NO_DEADLINES, f"{db_pool.JOB_DEADLINES};")
                if connection.info.server_version < 170_000:
                    text = text.replace(_UNKNOWN_BEFORE_17, "")
                database.write(text.encode())
                database.writelines(entry.rows)


def _lines(zipped: zipfile.ZipFile) -> io.BufferedReader:
    """A zip's own `readline` is several times slower."""
    return io.BufferedReader(cast(io.RawIOBase, zipped.open(archive.DATABASE)), archive.CHUNK)


def _own_schemas(layout: dump.Layout, inventory: Inventory, destination: str | None) -> set[str]:
    """Earlier releases dumped the whole database, where another schema may have tables of the same names."""
    if missing := sorted(inventory.tables - layout.tables.keys()):
        raise SetupError(f"The backup lacks the table {missing[0]}, so nothing was restored.")
    places = [layout.tables[name] for name in inventory.tables]
    if certain := {schema for schemas in places if len(schemas) == 1 for schema in schemas}:
        return certain
    instances = set.intersection(*places)
    if destination not in instances:
        raise SetupError(
            f"The backup holds several instances, in the schemas {', '.join(sorted(instances))}, so nothing was "
            "restored. Restore into a schema that is named like the one you want."
        )
    return instances & {destination}
