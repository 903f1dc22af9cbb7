"""Where this instance keeps its data and downloads. Free of Django, so that the launcher stays small."""

import fcntl
import hashlib
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

DATABASE_NAME = "postgres"
DATABASE_USER = "recollect"
WORKER_NAME = "recollect-worker"  # of its database connections
_MIN_SECRET_LENGTH = 50
_MAX_SOCKET_FOLDER_BYTES = 85  # a socket's whole path is limited to 107 bytes, 103 on macOS


class SetupError(Exception):
    """A problem that the operator must fix. The message is one line that says how."""


def notify(line: str) -> None:
    with suppress(OSError):  # stderr may be a file on a full disk
        print(line, file=sys.stderr, flush=True)


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def is_root() -> bool:
    return os.geteuid() == 0


def _folder(variable: str, for_root: str, for_users: Path) -> Path:
    # PostgreSQL will not run as root, and the account that runs it cannot enter root's own home.
    default = for_root if is_root() else for_users
    return Path(os.environ.get(variable) or default).expanduser().resolve()


def home() -> Path:
    path = _folder("RECOLLECT_HOME", "/var/lib/recollect", platformdirs.user_data_path("recollect"))
    return _create(path, 0o700, "RECOLLECT_HOME")


def cache() -> Path:
    path = _folder("RECOLLECT_CACHE", "/var/cache/recollect", platformdirs.user_cache_path("recollect"))
    return _create(path, 0o755, "RECOLLECT_CACHE")


def _create(path: Path, mode: int, variable: str) -> Path:
    if not path.is_dir():
        try:
            path.mkdir(mode, parents=True, exist_ok=True)
            path.chmod(mode)  # whatever the umask
        except OSError as error:
            raise SetupError(f"Cannot create {path} ({error.strerror}). Set {variable} to a writable folder.") from None
    return path


def database_folder() -> Path:
    return home() / "postgres"


def socket_folder() -> Path:
    data = database_folder()
    if len(os.fsencode(data)) <= _MAX_SOCKET_FOLDER_BYTES and "," not in str(data):  # libpq splits hosts at commas
        return data
    return Path("/tmp") / f"recollect-{hashlib.sha256(os.fsencode(data)).hexdigest()[:16]}"


def backup_folder() -> Path:
    return home() / "backups"


def address_path() -> Path:
    """Holds the address that was last served, for commands that print links."""
    return home() / "address"


def secret_key_path() -> Path:
    return home() / "secret-key"


def given_secret_key() -> str:
    """The key from the environment, which several servers can share. It overrides the home's own."""
    key = os.environ.get("RECOLLECT_SECRET_KEY", "").strip()
    if 0 < len(key) < _MIN_SECRET_LENGTH:
        raise SetupError(f"RECOLLECT_SECRET_KEY must have at least {_MIN_SECRET_LENGTH} random characters.")
    return key


def secret_key() -> str:
    if given := given_secret_key():
        return given
    if not secret_key_path().exists():
        with suppress(FileExistsError):
            save_secret_key(secrets.token_urlsafe(50).encode())
    return secret_key_path().read_text()


def save_secret_key(key: bytes) -> None:
    """The file is hard-linked into place when complete, so that two concurrent first runs agree on one key."""
    with tempfile.NamedTemporaryFile(dir=home()) as draft:
        draft.write(key)
        draft.flush()
        os.fsync(draft)
        os.link(draft.name, secret_key_path())
    sync_folder(home())


def sync_folder(folder: Path) -> None:
    """Makes a new file name survive a power cut. Some network file systems do not support this."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def database_url() -> str:
    return _url("DATABASE_URL", ("postgres", "postgresql"), "postgres://user:password@host/name", needs_host=False)


def redis_url() -> str:
    url = _url("REDIS_URL", ("redis", "rediss", "unix"), "redis://host:6379/0", needs_host=False)
    if url:
        from redis import ConnectionPool, RedisError

        try:
            ConnectionPool.from_url(url).make_connection()  # which does not connect yet
        except (ValueError, TypeError, RedisError):
            raise SetupError("REDIS_URL must look like redis://host:6379/0, with only redis-py's options.") from None
    return url


def web_url(variable: str, example: str) -> str:
    return _url(variable, ("http", "https"), example, needs_host=True).rstrip("/")


def _url(variable: str, schemes: tuple[str, ...], example: str, *, needs_host: bool) -> str:
    value = os.environ.get(variable, "")
    with suppress(ValueError):
        parts = urlsplit(value)
        if not value or (parts.scheme in schemes and parts.port != 0 and (parts.hostname or not needs_host)):
            return value
    raise SetupError(f"{variable} must look like {example}.")  # not quoted, since it may hold a password


def listed(variable: str) -> list[str]:
    return [item.strip() for item in os.environ.get(variable, "").split(",") if item.strip()]


def seconds(variable: str, default: float) -> float:
    return amount(variable, default, "seconds")


def amount(variable: str, default: float, unit: str) -> float:
    value = os.environ.get(variable) or str(default)
    if not value.replace(".", "", 1).isdecimal() or float(value) == 0:
        raise SetupError(f"{variable} must be a positive number of {unit}, not {value!r}.")
    return float(value)


def tokens(variable: str, default: int) -> int:
    value = os.environ.get(variable, "").strip() or str(default)
    if not value.isdecimal():
        raise SetupError(f"{variable} must be a whole number of tokens, not {value!r}.")
    return int(value)


def choice(variable: str, choices: list[str]) -> str:
    """The first is the default."""
    value = os.environ.get(variable, "").strip().lower() or choices[0]
    if value not in choices:
        raise SetupError(f"{variable} must be one of {', '.join(choices)}, not {value!r}.")
    return value
