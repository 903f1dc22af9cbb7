"""Advisory locks for imports. PostgreSQL releases one when its process dies, so no timeout is needed."""

from contextlib import AbstractContextManager
from enum import IntEnum

from core.db import try_advisory_lock


class Work(IntEnum):
    STORING = 0x696D7031
    RESTORING = 0x696D7033  # keyed by user, not by import


def claim(work: Work, pk: int) -> AbstractContextManager[bool]:
    return try_advisory_lock(work.value, pk)
