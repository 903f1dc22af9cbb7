"""Who is working on an import. PostgreSQL drops a claim when its process dies, so nothing has to time out."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum

from django.db import Error, connection


class Work(IntEnum):
    STORING = 0x696D7031
    EMBEDDING = 0x696D7032
    RESTORING = 0x696D7033  # claimed for a user


@contextmanager
def claim(work: Work, pk: int) -> Iterator[bool]:
    """Gives whether it was had. It never waits, since a concurrent index build would deadlock with that."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s, %s)", [work.value, pk])
        (is_ours,) = cursor.fetchone()
    try:
        yield is_ours
    finally:
        if is_ours:
            with suppress(Error), connection.cursor() as cursor:  # a lost connection has let go already
                cursor.execute("SELECT pg_advisory_unlock(%s, %s)", [work.value, pk])
