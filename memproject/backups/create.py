"""Takes a backup, from one snapshot, while others go on writing."""

import io
import os
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, cast

import django
import psycopg

from core.crypto import key_digest
from memproject import instance
from memproject.backups import archive, clients, dump, retention
from memproject.backups.inventory import Inventory, UnknownMigration, inventory_after
from memproject.instance import SetupError
from memproject.launcher import postgres

WARNING = "It holds every user's text and the secret key, and keeps whatever is forgotten later."
_RELATIONS = """
    SELECT nspname, relname, pg_table_is_visible(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'S') AND nspname = ANY(current_schemas(false))
"""


def back_up(path: Path) -> Path:
    """A folder gets a file named after the time."""
    path = path.expanduser().resolve()
    if path.is_dir():
        path /= f"recollect-{_now()}.zip"
    _check_replaceable(path)
    if not (instance.database_url() or instance.database_folder().exists()):
        raise _nothing_to_back_up()
    if not (instance.given_secret_key() or instance.secret_key_path().exists()):
        raise SetupError(f"There is no secret key in {instance.home()}. Set RECOLLECT_HOME to the instance's home.")
    django.setup()
    with postgres.database():
        _write(path)
        if _secret_key_differs():  # reported only now, since such a backup is better than none
            raise SetupError(
                f"Wrote {path}, but not with the secret key that first served this database, so a restore could not "
                "open saved keys or recognise forgotten text. Set RECOLLECT_HOME to the instance's home."
            )
    return path


def _secret_key_differs() -> bool:
    with postgres.connected() as connection:
        try:
            digests = connection.execute("SELECT digest FROM memproject_keyprint").fetchall()
        except psycopg.errors.UndefinedTable:  # as in the first release
            return False
    return any(digest != key_digest(instance.secret_key()) for (digest,) in digests)


def back_up_before_upgrade(migrations: int) -> Path:
    folder = instance.backup_folder()
    folder.mkdir(0o700, exist_ok=True)
    for leftover in retention.unfinished_backups():
        leftover.unlink()
    path = folder / f"{retention.PREFIX}-{_now()}-schema{migrations}.zip"
    _write(path)
    retention.delete_surplus(path)
    return path


def _now() -> str:
    return datetime.now(UTC).strftime(retention.TIME_FORMAT)


def _nothing_to_back_up() -> SetupError:
    return SetupError(f"There is nothing to back up in {instance.home()} yet. Check RECOLLECT_HOME and DATABASE_URL.")


def _check_replaceable(path: Path) -> None:
    if retention.is_automatic(path):
        raise SetupError(f"Recollect names its own backups like {path.name}, and deletes them. Choose another name.")
    if path.exists() and not (path.is_file() and path.stat().st_size == 0):
        try:
            archive.manifest_of(path)
        except SetupError:
            raise SetupError(f"{path} exists and is not a backup, so it is left alone. Choose another name.") from None


def _write(path: Path) -> None:
    """The file gets its final name only after it is fully on disk."""
    try:
        handle, draft = tempfile.mkstemp(".partial", f".{path.name[:100]}.", path.parent)  # mode 0600
        try:
            with os.fdopen(handle, "wb") as file:
                _fill(file)
                file.flush()
                os.fsync(file)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
        instance.sync_folder(path.parent)
    except OSError as error:
        raise SetupError(f"Cannot write {path} ({error.strerror}).") from None


def _fill(file: IO[bytes]) -> None:
    with postgres.connected() as connection, connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        ((snapshot,),) = connection.execute("SELECT pg_export_snapshot()")
        try:
            applied = frozenset(name for (name,) in connection.execute("SELECT app||'.'||name FROM django_migrations"))
        except psycopg.errors.UndefinedTable:
            raise _nothing_to_back_up() from None
        inventory = _inventory(applied)
        relations = connection.execute(_RELATIONS).fetchall()
        own = {(schema, name) for schema, name, is_visible in relations if is_visible and inventory.has_relation(name)}
        schemas = {schema for schema, _ in own}
        foreign = {(schema, name) for schema, name, _ in relations if schema in schemas} - own
        major = connection.info.server_version // 10_000
        # Vectors barely compress, so a higher level would only cost time.
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
            zipped.writestr(archive.MANIFEST, archive.Manifest(datetime.now(UTC), str(major), applied).as_json())
            zipped.writestr(archive.SECRET_KEY, instance.secret_key())
            with (
                clients.dumping(snapshot, major, schemas, foreign) as sql,
                zipped.open(archive.DATABASE, "w", force_zip64=True) as raw,
                io.BufferedWriter(cast(io.RawIOBase, raw), archive.CHUNK) as part,
            ):
                for entry in dump.entries(sql):
                    if dump.is_own(entry, inventory, schemas):
                        part.write(entry.text.encode())
                        part.writelines(entry.rows)


def _inventory(applied: frozenset[str]) -> Inventory:
    try:
        return inventory_after(applied)
    except UnknownMigration as error:
        raise SetupError(
            f"A newer Recollect has used this database ({error}), so this one would miss tables. Back up with that one."
        ) from None
