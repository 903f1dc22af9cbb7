"""Uploads are kept in PostgreSQL until imported. A worker has a copy on disk only while it reads one."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db import connection

from transfer.importer.locks import Work, claim
from transfer.importer.progress import Cancelled
from transfer.models import Chunk, Import

_CHUNK_BYTES = 2**20


def keep(job: Import, file: IO[bytes]) -> None:
    statement = "COPY transfer_chunk (job_id, data) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        while data := file.read(_CHUNK_BYTES):
            with cursor.copy(statement) as copy:  # one COPY a chunk, or the driver could buffer the whole file
                copy.set_types(["int8", "bytea"])
                copy.write_row((job.pk, data))


def fetch(job: Import, folder: Path) -> Path:
    path = folder / "upload"
    with path.open("wb") as file:
        for pk in job.chunks.order_by("pk").values_list("pk", flat=True):
            data = Chunk.objects.filter(pk=pk).values_list("data", flat=True).first()
            if data is None:
                raise Cancelled
            file.write(data)
    return path


def _scratch() -> Path:
    return Path(settings.RECOLLECT_HOME, "scratch")


@contextmanager
def scratch_folder(job: Import) -> Iterator[Path]:
    """For the holder of the import's claim."""
    folder = _scratch() / str(job.pk)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_leftovers() -> None:
    """Remove the scratch folders of killed processes."""
    for folder in _scratch().glob("*"):
        if folder.name.isdecimal():
            with claim(Work.STORING, int(folder.name)) as is_abandoned:
                if is_abandoned:
                    shutil.rmtree(folder, ignore_errors=True)
