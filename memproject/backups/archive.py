"""The backup file: a zip of a manifest, the secret key and the database as SQL."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from memproject.instance import SetupError

MANIFEST, SECRET_KEY, DATABASE = "manifest.json", "secret-key", "database.sql"
CHUNK = 2**20
_FORMAT = "recollect-backup"
_VERSION = 1
_MAX_SMALL_PART_BYTES = 2**20


@dataclass(frozen=True)
class Manifest:
    created_at: datetime
    postgresql: str
    migrations: frozenset[str]  # as "app.name"

    def as_json(self) -> str:
        fields = {"created_at": self.created_at.isoformat(), "postgresql": self.postgresql}
        return json.dumps(
            {"format": _FORMAT, "version": _VERSION, **fields, "migrations": sorted(self.migrations)}, indent=1
        )


def newer(path: Path) -> SetupError:
    return SetupError(f"{path} was made by a newer Recollect. Upgrade this one, then restore again.")


def _not_a_backup(path: Path) -> SetupError:
    return SetupError(f"{path} is not a Recollect backup. (A user's export is read by `import`.)")


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise SetupError(f"There is no file at {path}.")
    try:
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                raise _not_a_backup(path)
            with zipfile.ZipFile(file) as archive:
                yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError):
        raise SetupError(f"{path} is cut short or damaged. Copy it again, or take another backup.") from None
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename or path} ({error.strerror}).") from None


def manifest_of(path: Path) -> Manifest:
    with opened(path) as archive:
        try:
            fields = json.loads(small_part(archive, MANIFEST))
            if fields["format"] != _FORMAT:
                raise _not_a_backup(path)
            if fields["version"] > _VERSION:
                raise newer(path)
            if not (small_part(archive, SECRET_KEY) and archive.getinfo(DATABASE).file_size):
                raise _not_a_backup(path)
            created_at = datetime.fromisoformat(fields["created_at"])
            return Manifest(created_at, fields["postgresql"], frozenset(fields["migrations"]))
        except (LookupError, TypeError, ValueError, RuntimeError):  # zipfile raises RuntimeError for a password
            raise _not_a_backup(path) from None


def small_part(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as part:
        return part.read(_MAX_SMALL_PART_BYTES)


def verify(path: Path) -> None:
    """Read the whole file, which verifies its checksums."""
    with opened(path) as archive:
        if archive.testzip():
            raise zipfile.BadZipFile
