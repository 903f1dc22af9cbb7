"""Checks an external database, or runs a private one for as long as any command uses it."""

import fcntl
import os
import pwd
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import psutil

from core.cleaning import first_line
from memproject import instance
from memproject.instance import SetupError
from memproject.launcher.programs import are_installed, ensure_programs

if TYPE_CHECKING:
    import psycopg

MAJOR_VERSION = 18  # a data folder is tied to it
SCHEMA_LOCK = 0x7265636F  # advisory lock held to migrate or restore; the value is arbitrary
_PROGRAMS = f"postgresql-{MAJOR_VERSION}"

_TUNING = """\
# Written by Recollect at every start. Put your own settings in postgresql.auto.conf (ALTER SYSTEM).
listen_addresses = ''
port = 5432
unix_socket_directories = '"{sockets}"'
timezone = 'UTC'
shared_buffers = 512MB  # only the pages in use take memory
wal_buffers = 2MB  # all of it comes into use, and each commit empties it
work_mem = 16MB
maintenance_work_mem = 256MB
random_page_cost = 1.1
io_method = sync
jit = off
max_logical_replication_workers = 0
max_parallel_workers_per_gather = 0
autovacuum_naptime = 10s
# Statements and their errors quote memories, which must not outlive forgetting in a log.
log_min_error_statement = panic
log_error_verbosity = terse
log_checkpoints = off
"""


@contextmanager
def database() -> Iterator[None]:
    if url := instance.database_url():
        _check_external(url)
        try:
            yield
        finally:
            _close_pools()
        return
    cluster = _Cluster()
    # Each process holds a shared lock. One that can upgrade to an exclusive lock is the last, and stops the server.
    with (instance.home() / "database-users.lock").open("w") as users:
        try:
            with _control_lock():
                fcntl.flock(users, fcntl.LOCK_SH)
                cluster.start()
            yield
        finally:
            _close_pools()
            with _control_lock(), suppress(BlockingIOError):
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                cluster.stop()


def address() -> str:
    sockets = quote(str(instance.socket_folder()), safe="")
    return instance.database_url() or f"postgres://{instance.DATABASE_USER}@{sockets}:5432/{instance.DATABASE_NAME}"


@contextmanager
def connected() -> Iterator["psycopg.Connection"]:
    """A connection for code that runs without Django."""
    import psycopg

    from memproject import db_pool

    try:
        with psycopg.connect(address(), connect_timeout=10, autocommit=True) as connection:
            connection.execute(db_pool.JOB_DEADLINES)
            yield connection
    except psycopg.Error as error:
        raise SetupError(f"The database failed: {first_line(error)}") from None


def is_running() -> bool:
    """Whether the private database is running."""
    return _is_held(instance.database_folder() / "postmaster.pid")


def start_again() -> None:
    if not instance.database_folder().exists():  # never create an empty database in its place
        raise SetupError(f"{instance.database_folder()} is gone.")
    with _control_lock():
        _Cluster().start()


def _is_held(lock: Path) -> bool:
    """After a crash, the recorded pid may be a zombie or, after a reboot, another program."""
    try:
        process = psutil.Process(abs(int(lock.read_text().partition("\n")[0])))
        return process.name() == "postgres" and process.status() != psutil.STATUS_ZOMBIE
    except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
        return False
    except psutil.AccessDenied:
        return True


def _close_pools() -> None:
    """A pool that outlives its database keeps reconnecting, and its threads hold up the exit."""
    if "django.db.backends.postgresql.base" in sys.modules:
        from django.db import connection

        connection.close_pool()  # type: ignore[attr-defined]


def _control_lock() -> AbstractContextManager[None]:
    return instance.file_lock(instance.home() / "database-control.lock")


def is_installed() -> bool:
    return are_installed(_PROGRAMS)


def programs() -> Path:
    specs = [f"postgresql {MAJOR_VERSION}.*", "pgvector >=0.8"]
    return ensure_programs(_PROGRAMS, "PostgreSQL with pgvector", specs)


class _Cluster:
    def __init__(self) -> None:
        self.programs = programs()
        self.data = instance.database_folder()
        self.sockets = instance.socket_folder()
        self.account = _unprivileged_account() if instance.is_root() else None

    def start(self) -> None:
        if not self.data.exists():
            self._create()
        self._drop_stale_locks()
        if self._run("pg_ctl", "status", folder=self.data).returncode == 0:
            return
        if self.sockets != self.data:
            self._make_private(self.sockets)
        sockets = self._address(self.data) if self.sockets == self.data else self.sockets
        tuning = self.data / "recollect.conf"
        tuning.write_text(_TUNING.format(sockets=str(sockets).replace("'", "''")))
        tuning.chmod(0o644)
        if self._run("pg_ctl", "start", "--wait", "--log=server.log", folder=self.data).returncode:
            raise SetupError(f"The private database did not start. The cause is in {self.data / 'server.log'}.")

    def stop(self) -> None:
        if self.data.exists():
            self._run("pg_ctl", "stop", "--wait", "--mode=fast", folder=self.data)
        if self.sockets != self.data:
            with suppress(OSError):
                self.sockets.rmdir()

    def _drop_stale_locks(self) -> None:
        """PostgreSQL refuses to start if any process has the recorded pid. It handles a dead pid itself."""
        for lock in (self.data / "postmaster.pid", self.sockets / ".s.PGSQL.5432.lock"):
            with suppress(FileNotFoundError, ValueError):
                if psutil.pid_exists(int(lock.read_text().partition("\n")[0])) and not _is_held(lock):
                    lock.unlink()

    def _create(self) -> None:
        instance.notify(f"Creating a private database in {self.data}...")
        draft = self.data.with_suffix(".new")  # an interrupted first start leaves no half-made cluster
        shutil.rmtree(draft, ignore_errors=True)
        self._make_private(draft)
        # Trust is safe here: there is no TCP port, and only the owner can enter the socket's folder.
        options = ["--auth=trust", f"--username={instance.DATABASE_USER}", "--encoding=UTF8", "--no-locale"]
        made = self._run("initdb", *options, "--locale-provider=builtin", "--builtin-locale=C.UTF-8", folder=draft)
        if made.returncode:
            raise SetupError(f"Could not create the private database: {' '.join(made.stderr.split())}")
        with (draft / "postgresql.conf").open("a") as configuration:
            configuration.write("include_if_exists = 'recollect.conf'\n")
        draft.rename(self.data)

    def _make_private(self, folder: Path) -> None:
        with suppress(FileExistsError):
            folder.mkdir(0o700)
            if self.account:
                os.chown(folder, self.account.pw_uid, self.account.pw_gid)
        found = folder.lstat()
        if found.st_uid != (self.account.pw_uid if self.account else os.geteuid()) or found.st_mode != (
            stat.S_IFDIR | 0o700 | (found.st_mode & stat.S_ISGID)
        ):
            raise SetupError(f"{folder} is not private to this instance. Remove it and try again.")

    def _address(self, folder: Path) -> Path:
        # Through /proc/self/cwd the unprivileged account reaches the data folder without access to its parents,
        # so the home can stay readable by root alone.
        return Path("/proc/self/cwd") if self.account and sys.platform == "linux" else folder

    def _run(self, program: str, *arguments: str, folder: Path) -> subprocess.CompletedProcess[str]:
        account = self.account
        try:
            return subprocess.run(
                [self.programs / program, *arguments],
                cwd=folder,
                env={"PGDATA": str(self._address(folder)), "LC_ALL": "C", "PATH": os.defpath},
                user=account.pw_uid if account else None,
                group=account.pw_gid if account else None,
                extra_groups=[] if account else None,
                start_new_session=True,  # Ctrl-C must not reach the database before its clients have gone
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
        except PermissionError:
            who = f"The account {account.pw_name!r}" if account else "This account"
            raise SetupError(
                f"{who} cannot run PostgreSQL from {self.programs}. Set RECOLLECT_CACHE to a folder that it can reach."
            ) from None


def _unprivileged_account() -> pwd.struct_passwd:
    """Whoever owns the data already, else a dedicated account if the operator made one, else `nobody`."""
    with suppress(KeyError, FileNotFoundError):
        if owner := instance.database_folder().stat().st_uid:
            return pwd.getpwuid(owner)
    for name in ("recollect", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise SetupError("PostgreSQL cannot run as root. Create an account named 'recollect', or set DATABASE_URL.")


def _check_external(url: str) -> None:
    import psycopg

    try:
        connection = psycopg.connect(url, connect_timeout=10, autocommit=True)
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0].replace(url, "DATABASE_URL")
        raise SetupError(f"Cannot reach the database ({cause}). Check DATABASE_URL, or unset it.") from None
    with connection:
        if connection.info.parameter_status("server_encoding") != "UTF8":
            raise SetupError("The database at DATABASE_URL must use UTF-8. Create one with ENCODING 'UTF8'.")
        if not connection.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchone():
            raise SetupError(
                "The database at DATABASE_URL has no pgvector. Install pgvector 0.8 or newer there, "
                "or unset DATABASE_URL to use a private database."
            )
        try:
            connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
        except (psycopg.errors.UniqueViolation, psycopg.errors.DuplicateObject):
            pass  # another server was quicker
        except psycopg.errors.InsufficientPrivilege:
            raise SetupError("pgvector is not enabled. As a superuser, run: CREATE EXTENSION vector;") from None
        ((version,),) = connection.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'").fetchall()
        if tuple(map(int, version.split(".")[:2])) < (0, 8):
            raise SetupError(
                f"pgvector {version} is too old. Install 0.8 or newer, then: ALTER EXTENSION vector UPDATE;"
            )
